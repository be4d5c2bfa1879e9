"""Models by name. A class is imported only when asked for, so names cost no PyTorch."""

import importlib
import os
import re
import sys
from typing import TYPE_CHECKING, Any

from groundling.errors import GroundlingError

if TYPE_CHECKING:
    from groundling.models.recipe import Recipe
    from groundling.runtime.interface import Model

READY = "english"
"""The model that ships with the package. It is loaded or trained further, never started anew."""
BUILT_IN = {
    "nes": "models.nes.conjunctive.model:Nes",
    "nes-paper": "models.nes.conjunctive.paper:PaperNes",
    "nes-plus": "models.nes.conjunctive.model:NesPlus",
    "nes-true": "models.baselines.routed:TrueNes",
    "nes-paper-true": "models.baselines.routed:TruePaperNes",
    "nes-restricted": "models.baselines.routed:RestrictedNes",
    "nes-paper-restricted": "models.baselines.routed:RestrictedPaperNes",
    "linear": "models.baselines.linear:Linear",
    "poe": "models.baselines.poe:ProductOfExperts",
    "lstm": "models.baselines.black_boxes:Lstm",
    "cnn-lstm": "models.baselines.black_boxes:CnnLstm",
    "lstm-attention": "models.baselines.black_boxes:LstmAttention",
    "mac": "models.baselines.mac:Mac",
    "nmn": "models.baselines.nmn:Nmn",
    "nmn-true": "models.baselines.nmn:TrueNmn",
    "shapeglot": "models.baselines.shapeglot:ShapeGlot",
    "shapeglot-attention": "models.baselines.shapeglot:ShapeGlotAttention",
}
_RECIPES = {
    "nes": "models.nes.recipe:DefaultRecipe",
    "linear": "models.baselines.linear:LinearRecipe",
    "mac": "models.baselines.mac_recipe:MacRecipe",
    **dict.fromkeys(
        ["nes-plus", "nes-true", "nes-restricted"],
        "models.nes.conjunctive.training.recipe:NesRecipe",
    ),
    **dict.fromkeys(
        ["nes-paper", "nes-paper-true", "nes-paper-restricted"],
        "models.nes.paper_training.recipe:PaperNesRecipe",
    ),
}
_IMPORT_PATH = re.compile(r"\w+(\.\w+)*:\w+")


def check_name(name: object) -> None:
    if name == READY:
        raise GroundlingError(f"{READY} is trained already; go on from it with --from {READY}")
    if not isinstance(name, str) or not (name in BUILT_IN or _IMPORT_PATH.fullmatch(name)):
        raise GroundlingError(
            f"there is no model {name!r:.80}; use {', '.join(BUILT_IN)}, a class of your own as "
            "my_package:MyModel, or lstmg on the command line"
        )


def model_class(name: str) -> "type[Model]":
    from groundling.runtime.interface import Model

    check_name(name)
    found = _built_in(BUILT_IN[name]) if name in BUILT_IN else _outside(name)
    if not (isinstance(found, type) and issubclass(found, Model)):
        raise GroundlingError(f"{name} must be a subclass of groundling.Model")
    return found


def recipe_of(name: str) -> "Recipe":
    if name == READY:
        ready: type[Recipe] = _built_in("models.english.recipe:ReadyRecipe")
        return ready(_built_in("models.english.model:ReadyNes"))
    recipe: type[Recipe] = _built_in(_RECIPES.get(name, "models.recipe:Recipe"))
    return recipe(model_class(name))


def _built_in(path: str) -> Any:
    module, _, attribute = f"groundling.{path}".partition(":")
    return getattr(importlib.import_module(module), attribute)


def _outside(name: str) -> object:
    module, _, attribute = name.partition(":")
    # A console script, unlike `python -m`, does not look in the current folder.
    sys.path.append(os.curdir)
    importlib.invalidate_caches()
    try:
        return getattr(importlib.import_module(module), attribute)
    except (ImportError, AttributeError) as error:
        raise GroundlingError(
            f"cannot import the model {name}: {error}; install its package, or run from its folder"
        ) from error
    finally:
        sys.path.remove(os.curdir)
        sys.path_importer_cache.pop(os.curdir, None)
