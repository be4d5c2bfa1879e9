"""Pickles of plain data and NumPy arrays. Nothing that a pickle names is imported or called."""

import io
import pickle
import re
import struct
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from groundling.errors import GroundlingError
from groundling.files.reading import read_bytes

MAX_INSTRUCTIONS = 5_000_000
_COPIES_OF_THE_FILE = 3
_PLAIN_DTYPE = re.compile(r"b1|[iu][1248]|f[248]|[SU][1-9]\d{0,3}")
_MAKE_OTHER_OBJECTS = b"io\x81\x92\x82\x83\x84\x8f\x90\x91"  # instances, extensions and sets
_DAMAGE = (pickle.PickleError, EOFError, struct.error, ArithmeticError, AttributeError)


def read_pickles(path: Path) -> list[Any]:
    """Each object pickled into a file, in turn. Python 2's strings are read as Latin-1.

    Containers may share members or hold themselves, so look no deeper than you need.
    """
    content = read_bytes(path)
    unpickler = _PlainUnpickler(stream := io.BytesIO(content), len(content))
    objects: list[Any] = []
    try:
        while not objects or stream.tell() < len(content):
            objects.append(unpickler.load())
            unpickler.memo.clear()
    except GroundlingError as error:
        raise GroundlingError(f"{path}: {error}") from error
    except (*_DAMAGE, ValueError, TypeError, LookupError) as error:
        raise GroundlingError(
            f"{path} is cut off or damaged near byte {stream.tell():,}, or is not a pickle; "
            "download it again"
        ) from error
    return objects


class _Dtype:
    """Takes only the byte order from a pickled dtype, whose full state can describe pointers."""

    def __init__(self, code: str) -> None:
        if not _PLAIN_DTYPE.fullmatch(code):
            raise _not_plain(f"an array of the type {code!r:.20}")
        self.plain = np.dtype(code)

    def __setstate__(self, state: Any) -> None:
        self.plain = self.plain.newbyteorder(state[1])


class _Array(np.ndarray[Any, Any]):
    """An array whose pickled state is checked by `build` before NumPy sees it."""

    build: Any

    def __setstate__(self, state: Any) -> None:
        _, shape, dtype, is_fortran, content = state
        super().__setstate__(self.build(content, dtype, shape, "CF"[is_fortran]).__reduce__()[2])


class _PlainUnpickler(pickle._Unpickler):
    """The Python unpickler, since the C one allocates whatever size a file claims."""

    memo: dict[int, Any]
    stack: list[Any]
    read: Any

    def __init__(self, stream: io.BytesIO, size: int) -> None:
        super().__init__(stream, encoding="latin-1")
        self.instructions_left, self.bytes_left = MAX_INSTRUCTIONS, _COPIES_OF_THE_FILE * size
        self.dispatch = {code: partial(_PlainUnpickler._step, code=code) for code in self.dispatch}  # type: ignore[misc]

    def find_class(self, module: str, name: str) -> Any:
        allowed = {
            "numpy.ndarray": None,
            "numpy.dtype": lambda code, *_: _Dtype(code),
            "numpy.core.multiarray._reconstruct": self._empty_array,
            "numpy.core.multiarray.scalar": lambda dtype, one: self._array(one, dtype, ()).item(),
            "numpy.core.numeric._frombuffer": self._array,
            "_codecs.encode": lambda text, _: self._bytes(text),
            "builtins.bytes": lambda: b"",
            "collections.OrderedDict": lambda items=(): {_key(k): v for k, v in self._spend(items)},
        }
        full = f"{module}.{name}".replace("._core.", ".core.").replace("__builtin__", "builtins")
        if full not in allowed:
            raise _not_plain(f"{full!r:.120}")
        return allowed[full]

    def _step(self, code: int) -> None:
        self.instructions_left -= 1
        if self.instructions_left < 0:
            raise GroundlingError(
                f"it holds more than the limit of {MAX_INSTRUCTIONS:,} items; save it as .npz"
            )
        if code in _MAKE_OTHER_OBJECTS:
            raise _not_plain("a set or an instance of a class")
        if code in pickle.SETITEM + pickle.SETITEMS + pickle.DICT:
            for key in self.stack[-2:-1] if code in pickle.SETITEM else self.stack[::2]:
                _key(key)
        # A bytearray would be allocated before it is read.
        follow = pickle.BINBYTES8[0] if code in pickle.BYTEARRAY8 else code
        pickle._Unpickler.dispatch[follow](self)  # type: ignore[arg-type]

    def _empty_array(self, *_: object) -> _Array:
        array = _Array(0)
        array.build = self._array
        return array

    def _array(self, content: Any, dtype: _Dtype, shape: Any, order: Any = "C") -> Any:
        return np.frombuffer(self._bytes(content), dtype.plain).reshape(shape, order=order)

    def _bytes(self, content: Any) -> Any:
        return self._spend(content.encode("latin-1") if isinstance(content, str) else content)

    def _spend(self, content: Any) -> Any:
        # The memo lets a few bytes ask for any earlier value again and again.
        self.bytes_left -= len(content)
        if self.bytes_left < 0:
            raise GroundlingError("it unpacks to several times its own size; save it as .npz")
        return content


def _key(key: Any) -> Any:
    """Refuse a key such as a tuple or a huge number, whose hashing can take for ever."""
    if isinstance(key, str | bytes) or (isinstance(key, int) and key.bit_length() < 60):
        return key
    raise _not_plain(f"a key of the type {type(key).__name__}")


def _not_plain(what: str) -> GroundlingError:
    return GroundlingError(
        f"it holds {what}, and only numbers, text, lists, dictionaries and NumPy arrays are "
        "read from a pickle; use the release's own file"
    )
