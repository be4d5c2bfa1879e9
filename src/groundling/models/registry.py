"""Models by name. A class is imported only when asked for, so names cost no PyTorch."""

import importlib
import os
import re
import sys
from typing import TYPE_CHECKING

from groundling.errors import GroundlingError

if TYPE_CHECKING:
    from groundling.interface import Model

BUILT_IN = {
    "nes": "nes.model:Nes",
    "nes-paper": "nes.paper:PaperNes",
    "nes-plus": "nes.model:NesPlus",
    "nes-true": "baselines.routed:TrueNes",
    "nes-paper-true": "baselines.routed:TruePaperNes",
    "nes-restricted": "baselines.routed:RestrictedNes",
    "nes-paper-restricted": "baselines.routed:RestrictedPaperNes",
    "poe": "baselines.poe:ProductOfExperts",
    "lstm": "baselines.black_boxes:Lstm",
    "cnn-lstm": "baselines.black_boxes:CnnLstm",
    "lstm-attention": "baselines.black_boxes:LstmAttention",
    "mac": "baselines.mac:Mac",
    "nmn": "baselines.nmn:Nmn",
    "nmn-true": "baselines.nmn:TrueNmn",
    "shapeglot": "baselines.shapeglot:ShapeGlot",
    "shapeglot-attention": "baselines.shapeglot:ShapeGlotAttention",
}
_IMPORT_PATH = re.compile(r"\w+(\.\w+)*:\w+")


def check_name(name: object) -> None:
    if not isinstance(name, str) or not (name in BUILT_IN or _IMPORT_PATH.fullmatch(name)):
        raise GroundlingError(
            f"there is no model {name!r:.80}; use {', '.join(BUILT_IN)}, a class of your own as "
            "my_package:MyModel, or lstmg on the command line"
        )


def model_class(name: str) -> "type[Model]":
    from groundling.interface import Model

    check_name(name)
    if name in BUILT_IN:
        module, _, attribute = f"groundling.{BUILT_IN[name]}".partition(":")
        found = getattr(importlib.import_module(module), attribute)
    else:
        found = _outside(name)
    if not (isinstance(found, type) and issubclass(found, Model)):
        raise GroundlingError(f"{name} must be a subclass of groundling.Model")
    return found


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
