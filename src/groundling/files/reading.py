"""Text and JSON from files, with errors that say where the fault is."""

import io
import json
import os
import re
import tomllib
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NoReturn

from groundling.errors import GroundlingError
from groundling.files import limits

_CHUNK_BYTES = 2**18
_TOML_KEY = r"""(?:[\w-]++|"(?:[^"\\\n]|\\.)*+"|'[^'\n]*+')"""
_SURROGATE = re.compile("[\ud800-\udfff]")
_STRING_OR_CONSTANT = re.compile(r'"(?:[^"\\]|\\.)*+"|(-?Infinity|NaN)')


@contextmanager
def located(place: object) -> Iterator[None]:
    """Put `place` in front of any error that the block raises about its input."""
    try:
        yield
    except GroundlingError as error:
        raise GroundlingError(f"{place}: {error}") from error


def read_lines(path: Path, encoding: str | None = None) -> Iterator[str]:
    """The lines of a Unicode file, or of one in `encoding`, each ending in a plain newline."""
    try:
        with path.open("rb") as raw:
            encoding = encoding or json.detect_encoding(raw.peek(4)[:4])
            # Undecodable bytes are let through so that the error can name their line.
            file = io.TextIOWrapper(raw, encoding, errors="surrogateescape")
            lines = iter(lambda: file.readline(limits.MAX_LINE_CHARACTERS + 1), "")
            for number, line in enumerate(lines, start=1):
                if len(line) > limits.MAX_LINE_CHARACTERS:
                    raise GroundlingError(
                        f"{path}, row {number}: the line is longer than the limit of "
                        f"{limits.MAX_LINE_CHARACTERS:,} characters"
                    )
                if "\0" in line:
                    raise GroundlingError(
                        f"{path}, row {number}: there is a NUL character, so the file is damaged "
                        "or is not text"
                    )
                if not line.isascii() and _SURROGATE.search(line):
                    raise _not_text(f"{path}, row {number}", encoding)
                # Files joined end to end have a byte-order mark at each seam.
                yield line.removeprefix("\ufeff")
    except UnicodeError as error:
        raise _not_text(path, encoding) from error
    except LookupError as error:
        raise GroundlingError(f"unknown encoding {encoding!r}; try cp1252, say") from error
    except OSError as error:
        raise GroundlingError(f"cannot read {path}: {error.strerror}") from error


def read_bytes(path: Path, limit: int | None = None) -> bytes:
    """A whole file, unless it is too large to parse in memory."""
    limit = limit or limits.MAX_DOCUMENT_BYTES
    try:
        with path.open("rb") as file:
            content = io.BytesIO()
            # A pipe or a device states no size.
            stated = os.fstat(file.fileno()).st_size
            while max(stated, content.tell()) <= limit:
                if not content.write(file.read(_CHUNK_BYTES)):
                    return content.getvalue()
    except OSError as error:
        raise GroundlingError(f"cannot read {path}: {error.strerror}") from error
    raise GroundlingError(f"{path} is larger than the limit of {limit:,} bytes")


def decode(content: bytes, place: object) -> str:
    try:
        return content.decode(json.detect_encoding(content))
    except UnicodeError as error:
        raise _not_text(place, None) from error


def read_json(path: Path) -> Any:
    text = decode(read_bytes(path), path)
    with located(path):
        return parse_json(text)


def read_toml(path: Path) -> dict[str, Any]:
    text = decode(read_bytes(path, limits.MAX_SETTINGS_BYTES), path)
    text = re.sub(r"\r\n?", "\n", text)
    try:
        # The parser takes time and memory in the square of a dotted key's length.
        if re.search(rf"(?:\.[ \t]*+{_TOML_KEY}[ \t]*+){{{limits.MAX_NESTING}}}", text):
            raise too_deep()
        _check_nesting(values := tomllib.loads(text))
    except (GroundlingError, RecursionError) as error:
        raise GroundlingError(f"{path}: {too_deep()}") from error
    except ValueError as error:
        raise GroundlingError(f"{path} is not valid TOML: {error}") from error
    return values


def parse_json(text: str) -> Any:
    """Strict JSON: no repeated key, no NaN or Infinity, and bounded nesting."""
    try:
        value = _decode(text)
    except json.JSONDecodeError as error:
        line = f"line {error.lineno}, " if "\n" in text.strip() else ""
        ended = error.pos >= len(text.rstrip()) or error.msg.startswith("Unterminated")
        cause = "it ends too early, so it may be cut off" if ended else error.msg
        raise GroundlingError(f"not valid JSON at {line}column {error.colno}: {cause}") from error
    except RecursionError as error:
        raise too_deep() from error
    except GroundlingError:
        raise
    except ValueError as error:
        raise GroundlingError("a number has too many digits") from error
    if text.count("[") + text.count("{") > limits.MAX_NESTING:
        _check_nesting(value)
    if ("\\ud" in text or "\\uD" in text) and _SURROGATE.search(
        json.dumps(value, ensure_ascii=False)
    ):
        raise GroundlingError("a string holds half of a character (a lone \\ud800-\\udfff escape)")
    return value


def too_deep() -> GroundlingError:
    return GroundlingError(f"nesting is deeper than the limit of {limits.MAX_NESTING} levels")


def _not_text(place: object, encoding: str | None) -> GroundlingError:
    # Windows code pages cannot be told apart reliably, and a wrong one would garble words silently.
    return GroundlingError(
        f"{place}: this is not text in the {encoding or 'utf-8'} encoding. Save the file as UTF-8 "
        '("CSV UTF-8" in Excel) or, for a table, name its encoding: '
        "groundling import table --encoding cp1252"
    )


def _check_nesting(value: Any) -> None:
    level = [value]
    for _ in range(limits.MAX_NESTING + 1):
        containers = [item for item in level if type(item) in (list, dict)]
        if not containers:
            return
        level = [
            child
            for item in containers
            for child in (item.values() if type(item) is dict else item)
        ]
    raise too_deep()


def _unique_keys(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    mapping = dict(pairs)
    if len(mapping) < len(pairs):
        [(key, _)] = Counter(key for key, _ in pairs).most_common(1)
        raise GroundlingError(f"the key {key!r:.60} is repeated; keep one")
    return mapping


def _decode(text: str) -> Any:
    try:
        return _DECODER.decode(text)
    except FloatingPointError:
        # The decoder does not say where it met the constant.
        found = next(match for match in _STRING_OR_CONSTANT.finditer(text) if match[1])
        cause = f"{found[1]} is not a finite number; give a number, or null for no value"
        raise json.JSONDecodeError(cause, text, found.start()) from None


def _refuse_constant(name: str) -> NoReturn:
    raise FloatingPointError(name)


_DECODER = json.JSONDecoder(object_pairs_hook=_unique_keys, parse_constant=_refuse_constant)
