"""Text, JSON and TOML from files, gzipped or not, with errors that say where the fault is."""

import gzip
import io
import json
import re
import tomllib
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import jiter

from groundling.errors import GroundlingError
from groundling.files import limits

_CHUNK_BYTES = 2**18
_TOML_KEY = r"""(?:[\w-]++|"(?:[^"\\\n]|\\.)*+"|'[^'\n]*+')"""
_TOO_DEEP = f"nesting is deeper than the limit of {limits.MAX_NESTING} levels"
_PLAINER_JSON_CAUSES = {
    "EOF while .*": "it ends too early, so it may be cut off",
    "Detected duplicate key (.{,60}).*": r"the key \1 is repeated; keep one",
    "recursion limit .*": _TOO_DEEP,
    "number out of range": "a number has too many digits",
    ".* hex escape": r"a string holds half of a character (a lone \\ud800-\\udfff escape)",
}


@contextmanager
def located(place: object) -> Iterator[None]:
    """Put `place` in front of any error that the block raises about its input."""
    try:
        yield
    except GroundlingError as error:
        raise GroundlingError(f"{place}: {error}") from error


def read_lines(path: Path, encoding: str | None = None) -> Iterator[str]:
    """The lines of a Unicode file, or of one in `encoding`, each ending in a plain newline."""
    row, longest = 1, limits.MAX_LINE_CHARACTERS
    try:
        with _opened(path) as raw:
            file = io.TextIOWrapper(raw, encoding or json.detect_encoding(raw.peek(4)[:4]))
            while line := file.readline(longest + 1):
                if len(line) > longest or "\0" in line:
                    cause = (
                        "there is a NUL character, so the file is damaged or is not text"
                        if len(line) <= longest
                        else f"the line is longer than the limit of {longest:,} characters"
                    )
                    raise GroundlingError(f"{path}, row {row}: {cause}")
                # Files joined end to end have a byte-order mark at each seam.
                yield line.removeprefix("\ufeff")
                row += 1
    except UnicodeError as error:
        raise _not_text(path, row, error) from error
    except LookupError as error:
        raise GroundlingError(f"unknown encoding {encoding!r}; try cp1252, say") from error


def read_json_lines(path: Path) -> Iterator[tuple[int, Any]]:
    """The value on each line that is not blank, with the line's number."""
    for number, line in enumerate(read_lines(path), start=1):
        if text := line.strip():
            try:
                yield number, parse_json(line.rstrip())
            except GroundlingError as error:
                hint = "; JSON Lines has one whole object on each line" if len(text) == 1 else ""
                raise GroundlingError(f"{path}, row {number}: {error}{hint}") from error


def read_bytes(path: Path, limit: int | None = None) -> bytes:
    """A whole file, unless it is too large to parse in memory."""
    limit = limit or limits.MAX_DOCUMENT_BYTES
    with _opened(path) as file:
        # A pipe states no size, and a gzipped file too small a one.
        content, stated = io.BytesIO(), path.stat().st_size
        while max(stated, content.tell()) <= limit:
            if not content.write(file.read(_CHUNK_BYTES)):
                return content.getvalue()
    raise GroundlingError(f"{path} is larger than the limit of {limit:,} bytes")


def decode(content: bytes, place: object) -> str:
    """Unicode bytes as text, read as `json.loads` reads them."""
    try:
        return content.decode(json.detect_encoding(content))
    except UnicodeError as error:
        raise _not_text(place, 1, error) from error


def read_json(path: Path, limit: int | None = None) -> Any:
    text = decode(read_bytes(path, limit), path)
    with located(path):
        return parse_json(text)


def read_toml(path: Path) -> dict[str, Any]:
    text = re.sub(r"\r\n?", "\n", decode(read_bytes(path, limits.MAX_SETTINGS_BYTES), path))
    try:
        # The parser takes time and memory in the square of a dotted key's length.
        if re.search(rf"(?:\.[ \t]*+{_TOML_KEY}[ \t]*+){{{limits.MAX_NESTING}}}", text):
            raise too_deep()
        _check_nesting(values := tomllib.loads(text))
    except (GroundlingError, RecursionError) as error:
        raise GroundlingError(f"{path}: {_TOO_DEEP}") from error
    except ValueError as error:
        hint = "; it has a no-break space, so retype the spaces there" * ("\xa0" in text)
        hint += "; remove the Markdown fences" * text.lstrip().startswith("```")
        raise GroundlingError(f"{path} is not valid TOML: {error}{hint}") from error
    return values


def parse_json(text: str) -> Any:
    """Strict JSON: no repeated key, no NaN or Infinity, and bounded nesting."""
    content = text.encode(errors="surrogatepass")
    try:
        value = jiter.from_json(content, allow_inf_nan=False, catch_duplicate_keys=True)
    except ValueError as error:
        cause, _, place = str(error).rpartition(" at line ")
        line, column = map(int, place.split(" column "))
        for wording, plainer in _PLAINER_JSON_CAUSES.items():
            cause = re.sub(f"^{wording}$", plainer, cause)
        at_fault = content.split(b"\n", line)[line - 1][max(column - 1, 0) :]
        if word := re.match(b"NaN|Infinity", at_fault):
            cause = f"{word[0].decode()} is not a finite number; give one, or null for no value"
        elif at_fault.startswith((b"//", b"/*", b"#", b"```")):
            cause = "JSON has no comments or Markdown fences; remove them"
        elif not text.strip():
            cause, column = "it is empty", 1
        place = f"line {line}, " if "\n" in text.strip() else ""
        raise GroundlingError(f"not valid JSON at {place}column {column}: {cause}") from error
    if text.count("[") + text.count("{") > limits.MAX_NESTING:
        _check_nesting(value)
    return value


def too_deep() -> GroundlingError:
    return GroundlingError(_TOO_DEEP)


@contextmanager
def _opened(path: Path) -> Iterator[Any]:
    try:
        with path.open("rb") as file:
            yield gzip.GzipFile(fileobj=file) if file.peek(2).startswith(b"\x1f\x8b") else file
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise GroundlingError(f"{path} is cut off or damaged ({error}); fetch it again") from error
    except OSError as error:
        raise GroundlingError(f"cannot read {path}: {error.strerror}") from error


def _not_text(place: object, row: int, error: UnicodeError) -> GroundlingError:
    # Windows code pages cannot be told apart reliably, and a wrong one would garble words silently.
    if isinstance(error, UnicodeDecodeError):
        row += error.object.count(b"\n", 0, error.start)
    return GroundlingError(
        f"{place}, row {row}: this is not text in the expected encoding. Save the file as UTF-8 "
        '("CSV UTF-8" in Excel) or, for a table, name its encoding: '
        "groundling import table --encoding cp1252"
    )


def _check_nesting(value: Any) -> None:
    level = [value]
    for _ in range(limits.MAX_NESTING + 1):
        if not (level := [item for item in level if type(item) in (list, dict)]):
            return
        level = [one for item in level for one in (item.values() if type(item) is dict else item)]
    raise too_deep()
