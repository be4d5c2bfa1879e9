"""The XML and JSON documents that other programs write, parsed within limits and validated."""

from pathlib import Path
from typing import Annotated, Any, TypeVar
from xml.etree.ElementTree import Element, ParseError
from xml.parsers.expat import ExpatError

from defusedxml.ElementTree import fromstring
from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, TypeAdapter, ValidationError

from groundling.errors import GroundlingError
from groundling.files.reading import read_bytes
from groundling.files.xml_guard import check_xml

Parsed = TypeVar("Parsed")
Number = Annotated[float, Field(allow_inf_nan=False, gt=-1e15, lt=1e15)]
# Data frames write the id 1 as 1.0 or 1E+00.
Identifier = Annotated[
    str, BeforeValidator(lambda one: int(one) if type(one) is float and one.is_integer() else one)
]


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
    content = read_bytes(path).lstrip()
    try:
        check_xml([content])
        root: Element = fromstring(content)
    except GroundlingError as error:
        raise GroundlingError(f"{path}: {error}") from error
    except (ExpatError, ParseError, ValueError, LookupError) as error:
        raise GroundlingError(
            f"{path}: not valid XML ({error}); repair it, and save it as UTF-8"
        ) from error
    for element in root.iter():
        element.tag = element.tag.rpartition("}")[2].lower()
    return root
