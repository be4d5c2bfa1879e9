"""Checks XML against the limits before any tree is built from it."""

from collections.abc import Iterable
from typing import NoReturn
from xml.parsers import expat

from groundling.errors import GroundlingError
from groundling.files import limits
from groundling.files.reading import too_deep


def check_xml(chunks: Iterable[bytes]) -> None:
    """Raise GroundlingError for deep nesting or anything that expands, and ExpatError if broken."""
    depth = 0

    def enter(*_: object) -> None:
        nonlocal depth
        depth += 1
        if depth > limits.MAX_NESTING:
            raise too_deep()

    def leave(_: str) -> None:
        nonlocal depth
        depth -= 1

    def refuse(*_: object) -> NoReturn:
        raise GroundlingError(
            "XML entities are not expanded; remove the <!DOCTYPE> and write values out"
        )

    parser = expat.ParserCreate()
    parser.StartElementHandler, parser.EndElementHandler = enter, leave
    # An attribute's default is copied into every element, so it expands as an entity does.
    parser.EntityDeclHandler = parser.AttlistDeclHandler = refuse
    for chunk in chunks:
        parser.Parse(chunk)
    parser.Parse(b"", True)
