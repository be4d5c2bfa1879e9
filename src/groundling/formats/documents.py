"""The XML and JSON documents that labelling tools write, parsed within limits and validated."""

import io
from pathlib import Path
from typing import Annotated, Any, TypeVar
from xml.etree.ElementTree import Element, ParseError

from defusedxml import DefusedXmlException
from defusedxml.ElementTree import iterparse
from pydantic import BaseModel, ConfigDict, Field, TypeAdapter, ValidationError

from groundling.data import limits
from groundling.data.files import read_bytes, too_deep
from groundling.errors import GroundlingError

Parsed = TypeVar("Parsed")
Number = Annotated[float, Field(allow_inf_nan=False, gt=-1e15, lt=1e15)]


class Record(BaseModel):
    """A part of a tool's document. Fields that are not declared are ignored."""

    model_config = ConfigDict(frozen=True, coerce_numbers_to_str=True)


def validated(shape: TypeAdapter[Parsed], document: Any, path: Path | str, what: str) -> Parsed:
    try:
        return shape.validate_python(document)
    except ValidationError as error:
        fault = error.errors()[0]
        place = "".join(f"[{p}]" if isinstance(p, int) else f".{p}" for p in fault["loc"])
        cause = "expected a JSON object" if fault["type"] == "model_type" else fault["msg"]
        found = "" if fault["type"] == "missing" else f", but found {fault['input']!r:.60}"
        raise GroundlingError(
            f"{path}: not valid {what} at `{place.lstrip('.') or 'the top'}`: {cause}{found}"
        ) from error


def read_xml(path: Path) -> Element:
    """The root of an XML file, with tags in lower case and without namespaces."""
    # Hand edits leave blank lines above the declaration, where XML forbids them.
    content = io.BytesIO(read_bytes(path).lstrip())
    depth = 0
    try:
        for event, element in iterparse(content, events=("start", "end")):
            depth += 1 if event == "start" else -1
            if depth > limits.MAX_NESTING:
                raise too_deep()
            element.tag = element.tag.rpartition("}")[2].lower()
    except DefusedXmlException as error:
        raise GroundlingError(
            f"{path}: XML entities are not expanded; remove the <!DOCTYPE> and write values out"
        ) from error
    except GroundlingError as error:
        raise GroundlingError(f"{path}: {error}") from error
    except (ParseError, ValueError, LookupError) as error:
        raise GroundlingError(
            f"{path}: not valid XML ({error}); repair it, and save it as UTF-8"
        ) from error
    root: Element = element
    return root
