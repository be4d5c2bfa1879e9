"""Pickles of plain data and NumPy arrays, read without an unpickler.

The stream's instructions are followed here, one by one. Nothing that it names is ever imported or
called, and the memory that it can ask for is bounded by its size.
"""

import codecs
import io
import pickletools
import re
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from groundling.errors import GroundlingError
from groundling.files.reading import read_bytes

MAX_INSTRUCTIONS = 5_000_000
_COPIES_OF_THE_FILE = 3
_OPCODES = {opcode.code.encode("latin-1"): opcode for opcode in pickletools.opcodes}
_LITERALS = re.compile(r"(SHORT_)?(BIN)?(INT|LONG|FLOAT|STRING|UNICODE|BYTES|BYTEARRAY)\d?")
_CONSTANTS = {"NONE": None, "NEWTRUE": True, "NEWFALSE": False}
_TUPLE_SIZES = {"EMPTY_TUPLE": 0, "TUPLE1": 1, "TUPLE2": 2, "TUPLE3": 3}
_PLAIN_DTYPE = re.compile(r"b1|[iu][1248]|f[248]|[SU][1-9]\d{0,3}")
_KNOWN_NAMES = re.compile(
    r"numpy\.(ndarray|dtype|_?core\.(multiarray\.(_reconstruct|scalar)|numeric\._frombuffer))"
    r"|_codecs\.encode|collections\.OrderedDict|(__builtin__|builtins)\.bytes"
)


def read_pickles(path: Path) -> list[Any]:
    """Each object pickled into a file, in turn. Python 2's strings are read as Latin-1.

    Containers may share members or hold themselves, so look no deeper than you need.
    """
    content = read_bytes(path)
    reader = _Reader(content)
    objects: list[Any] = []
    try:
        while not objects or reader.stream.tell() < len(content):
            objects.append(reader.load())
    except GroundlingError as error:
        raise GroundlingError(f"{path}: {error}") from error
    except (ValueError, TypeError, LookupError, AttributeError, OverflowError) as error:
        raise GroundlingError(
            f"{path} is cut off or damaged near byte {reader.stream.tell():,}, or is not a "
            "pickle; download it again"
        ) from error
    return objects


@dataclass(frozen=True)
class _Name:
    """Stands for a function or a class."""

    name: str


@dataclass
class _Unfinished:
    """An array or a dtype whose state comes later, and the memo's entries that wait for it."""

    finish: Callable[[Any], Any]
    memo_keys: list[int] = field(default_factory=list)


class _Reader:
    def __init__(self, content: bytes) -> None:
        self.stream = io.BytesIO(content)
        self.instructions = 0
        self.bytes_left = _COPIES_OF_THE_FILE * len(content)
        self.stack: list[Any] = []
        self.marks: list[int] = []
        self.memo: dict[int, Any] = {}

    def load(self) -> Any:
        self.stack, self.marks, self.memo = [], [], {}
        while True:
            self.instructions += 1
            if self.instructions > MAX_INSTRUCTIONS:
                raise GroundlingError(
                    f"it holds more than the limit of {MAX_INSTRUCTIONS:,} items; save it as .npz"
                )
            opcode = _OPCODES[self.stream.read(1)]
            if opcode.name == "STOP":
                return self.stack.pop()
            if opcode.name == "STRING":  # pickletools would insist on ASCII.
                argument: Any = codecs.decode(self.stream.readline()[1:-2], "unicode_escape")
            else:
                argument = opcode.arg.reader(self.stream) if opcode.arg else None
            self._follow(opcode.name, argument)

    def _follow(self, instruction: str, argument: Any) -> None:
        stack = self.stack
        match instruction:
            case "PROTO" | "FRAME":
                pass
            case "MARK":
                self.marks.append(len(stack))
            case "PUT" | "BINPUT" | "LONG_BINPUT" | "MEMOIZE":
                key = _key(len(self.memo) if argument is None else argument)
                self.memo[key] = stack[-1]
                if isinstance(stack[-1], _Unfinished):
                    stack[-1].memo_keys.append(key)
            case "GET" | "BINGET" | "LONG_BINGET":
                stack.append(self.memo[argument])
            case "EMPTY_LIST" | "LIST":
                stack.append(self._marked() if instruction == "LIST" else [])
            case "EMPTY_DICT" | "DICT":
                stack.append(_pairs(self._marked() if instruction == "DICT" else []))
            case "TUPLE":
                stack.append(tuple(self._marked()))
            case "APPEND" | "APPENDS":
                items = self._last(1) if instruction == "APPEND" else self._marked()
                list.extend(stack[-1], items)
            case "SETITEM" | "SETITEMS":
                items = self._last(2) if instruction == "SETITEM" else self._marked()
                dict.update(stack[-1], _pairs(items))
            case "GLOBAL":
                stack.append(_known(*argument.split(" ", 1)))
            case "STACK_GLOBAL":
                stack.append(_known(*self._last(2)))
            case "REDUCE":
                function, arguments = self._last(2)
                stack.append(self._call(function.name, arguments))
            case "BUILD":
                unfinished, state = self._last(2)
                stack.append(unfinished.finish(state))
                while unfinished.memo_keys:
                    self.memo[unfinished.memo_keys.pop()] = stack[-1]
            case _ if instruction in _CONSTANTS:
                stack.append(_CONSTANTS[instruction])
            case _ if instruction in _TUPLE_SIZES:
                stack.append(tuple(self._last(_TUPLE_SIZES[instruction])))
            case _ if _LITERALS.fullmatch(instruction):
                stack.append(argument)
            case _:
                raise _not_plain(f"the pickle instruction {instruction}")

    def _marked(self) -> list[Any]:
        return self._last(len(self.stack) - self.marks.pop())

    def _last(self, count: int) -> list[Any]:
        return [self.stack.pop() for _ in range(count)][::-1]

    def _call(self, name: str, arguments: Any) -> Any:
        match name, arguments:
            case "dtype", (str(code), _, _):
                if not _PLAIN_DTYPE.fullmatch(code):
                    raise _not_plain(f"an array of the type {code!r:.20}")
                return _Unfinished(lambda state: np.dtype(code).newbyteorder(state[1]))
            case "_reconstruct", (_Name("ndarray"), _, _):
                return _Unfinished(
                    lambda state: self._array(state[4], state[2], state[1], "CF"[state[3]])
                )
            case "_frombuffer", (content, dtype, shape, order):
                return self._array(content, dtype, shape, order)
            case "scalar", (dtype, content):
                return self._array(content, dtype, (), "C").item()
            case "encode", (str(text), "latin1"):
                return self._bytes(text)
            case "bytes", ():
                return b""
            case "OrderedDict", ():
                return {}
            case "OrderedDict", (list(items),):
                self._spend(len(items))
                return {_key(key): value for key, value in items}
        raise _not_plain(f"an unusual call of {name}")

    def _array(self, content: Any, dtype: Any, shape: Any, order: Any) -> Any:
        if not isinstance(dtype, np.dtype) or not isinstance(shape, tuple):
            raise TypeError
        return np.frombuffer(self._bytes(content), dtype).reshape(shape, order=order)

    def _bytes(self, content: Any) -> bytes:
        if not isinstance(content, str | bytes | bytearray):
            raise TypeError
        self._spend(len(content))
        return content.encode("latin-1") if isinstance(content, str) else bytes(content)

    def _spend(self, count: int) -> None:
        # The memo lets a few bytes ask for any earlier value again and again.
        self.bytes_left -= count
        if self.bytes_left < 0:
            raise GroundlingError("it unpacks to several times its own size; save it as .npz")


def _known(module: Any, name: Any) -> _Name:
    if not isinstance(module, str) or not isinstance(name, str):
        raise TypeError
    if not _KNOWN_NAMES.fullmatch(f"{module}.{name}"):
        raise _not_plain(repr(f"{module:.60}.{name:.60}"))
    return _Name(name)


def _key(key: Any) -> Any:
    """Hashing a tuple or a huge number can be made to take for ever."""
    if isinstance(key, str | bytes) or (isinstance(key, int) and key.bit_length() < 60):
        return key
    raise _not_plain(f"a key of the type {type(key).__name__}")


def _pairs(items: list[Any]) -> dict[Any, Any]:
    return dict(zip(map(_key, items[::2]), items[1::2], strict=True))


def _not_plain(what: str) -> GroundlingError:
    return GroundlingError(
        f"it holds {what}, and only numbers, text, lists, dictionaries and NumPy arrays are "
        "read from a pickle; use the release's own file"
    )
