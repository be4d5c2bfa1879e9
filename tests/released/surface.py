"""The public surface as JSON data, shaped so that an addition only adds keys."""

import importlib
import inspect
import re
from dataclasses import fields, is_dataclass
from enum import EnumType
from typing import Literal, get_args, get_origin, get_type_hints

import typer

import groundling
from groundling import Grounder
from groundling.cli.app import application
from groundling.cli.reproduce import RECIPES
from groundling.models.registry import BUILT_IN
from tests.released.answers import SAVED

DOCUMENTED_IMPORTS = {
    "groundling.lstmg.kernel": ["run"],
    "groundling.lstmg.network": ["Input", "Memory", "Network", "Output"],
    "groundling.lstmg.sequences": ["Sequences"],
}
_ADDRESS = re.compile(r" at 0x\w+")


def python_names() -> dict:
    names = {name: described(getattr(groundling, name)) for name in groundling.__all__}
    return names | {
        "GroundlingError is a ValueError": ValueError in groundling.GroundlingError.mro()
    }


def documented_imports() -> dict:
    return {
        f"{module}.{name}": described(getattr(importlib.import_module(module), name))
        for module, names in DOCUMENTED_IMPORTS.items()
        for name in names
    }


def commands() -> dict:
    return dict(_commands(typer.main.get_command(application()), "groundling"))


def routes() -> dict:
    from groundling.web.app import create_app

    server = create_app(Grounder.load(SAVED / "nes-objects-1"))
    description = server.openapi()
    schemas = description["components"]["schemas"]

    def body(part):
        reference = part.get("content", {}).get("application/json", {}).get("schema", {})
        return schemas.get(reference.get("$ref", "").rpartition("/")[2], {})

    found = {
        f"{method} {route.path}": {}
        for route in server.routes
        for method in getattr(route, "methods", None) or ["GET"]
    }
    for path, methods in description["paths"].items():
        for method, operation in methods.items():
            request = body(operation.get("requestBody", {}))
            required = request.get("required", ())
            found[f"{method.upper()} {path}"] = {
                "parameters": {
                    name: {} if name in required else {"optional": True}
                    for name in request.get("properties", ())
                },
                "reply": _keys(body(operation["responses"]["200"])["properties"]),
            }
    return found


def choices() -> dict:
    from groundling.lstmg.config import Config, LayerConfig

    config = type(Grounder.load(SAVED / "nes-objects-1").info.config)
    return {
        "models": _keys(BUILT_IN),
        "experiments": _keys(RECIPES),
        "configuration": _configuration(config),
        "lstmg configuration": _configuration(Config),
        "lstmg layer configuration": _configuration(LayerConfig),
    }


PARTS = {
    part.__name__: part for part in (python_names, documented_imports, commands, routes, choices)
}


def new_requirements(released, today, place=""):
    """The parameters that a released program does not give, and now would have to."""
    for key, value in released.items():
        if isinstance(value, dict) and isinstance(today.get(key), dict):
            if key == "parameters":
                added = today[key].keys() - value.keys()
                yield from (
                    f"{place}/{n} is required" for n in added if not today[key][n].get("optional")
                )
            yield from new_requirements(value, today[key], f"{place}/{key}")


def _keys(names) -> dict:
    return {str(name): {} for name in names}


def described(thing) -> dict:
    if not inspect.isclass(thing):
        return _signature(thing)
    members = {}
    for base in reversed(thing.mro()):
        if base.__module__.startswith("groundling"):
            for name in vars(base):
                if not name.startswith("_"):
                    member = getattr(thing, name)
                    members[name] = _signature(member) if inspect.isroutine(member) else {}
    if is_dataclass(thing):
        members |= _keys(field.name for field in fields(thing))
    # A Grounder comes from `train` or `load`, and the others' constructors are inherited.
    is_built_by_users = thing not in (Grounder, groundling.Model, groundling.GroundlingError)
    return {"members": members} | (_signature(thing) if is_built_by_users else {})


def _signature(function) -> dict:
    parameters = {}
    for position, one in enumerate(inspect.signature(function).parameters.values()):
        facts = parameters[one.name] = {}
        if one.kind in (one.POSITIONAL_ONLY, one.POSITIONAL_OR_KEYWORD):
            facts["position"] = position
        if one.kind in (one.KEYWORD_ONLY, one.POSITIONAL_OR_KEYWORD):
            facts["by_keyword"] = True
        if one.default is not one.empty or one.kind in (one.VAR_POSITIONAL, one.VAR_KEYWORD):
            facts |= {"optional": True, "default": _ADDRESS.sub("", repr(one.default))}
    return {"parameters": parameters}


def _commands(command, name):
    parameters = {}
    arguments = [one for one in command.params if one.param_type_name == "argument"]
    for one in command.params:
        facts = {} if one.required else {"optional": True}
        if one.default is not None:
            facts["default"] = str(one.default)
        if one.multiple or one.nargs == -1:
            facts["repeats"] = True
        if allowed := _keys(_allowed(get_type_hints(command.callback)[one.name])):
            facts["choices"] = allowed
        if one in arguments:
            parameters[f"argument {arguments.index(one)}"] = facts | {"name": one.name}
        else:
            facts["takes_value"] = not one.is_flag
            parameters |= dict.fromkeys((*one.opts, *one.secondary_opts), facts)
    yield name, {"parameters": parameters}
    for word, inner in getattr(command, "commands", {}).items():
        yield from _commands(inner, f"{name} {word}")


def _configuration(config) -> dict:
    return {key: _keys(_allowed(field.annotation)) for key, field in config.model_fields.items()}


def _allowed(annotation):
    """The words that a flag or key accepts, if it takes one of a few."""
    if get_origin(annotation) is Literal:
        yield from get_args(annotation)
    elif isinstance(annotation, EnumType):
        yield from (member.value for member in annotation)
    else:
        for inner in get_args(annotation):
            yield from _allowed(inner)
