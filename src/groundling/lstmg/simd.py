"""Vectors of 16 numbers for Numba, as portable LLVM vector operations.

LLVM maps one to a 512-bit register where there is one, and to several narrower ones elsewhere.
Nothing here uses fast-math, so a NaN stays a NaN. Pointers are unchecked: callers check sizes.
"""

import importlib
import math
import operator
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeAlias, TypeVar, cast

import numba
from numba.core import cgutils
from numba.extending import intrinsic, models, overload, register_model

from groundling.compiling import compile_cached

# Neither module has usable type stubs.
ir: Any = importlib.import_module("llvmlite.ir")
types: Any = importlib.import_module("numba.core.types")

LANES = 16

Vector: TypeAlias = Any
Pointer: TypeAlias = Any
Function = TypeVar("Function", bound=Callable[..., Any])


def compiled(function: Function) -> Function:
    # Numba's cache notices a change only in the function's own file, not in those that it inlines.
    parts = ("simd.py", "layout.py", "forward.py", "backward.py")
    sources = b"".join(Path(__file__).with_name(name).read_bytes() for name in parts)
    function.__qualname__ += f"_{zlib.crc32(sources):08x}"
    return compile_cached(function, error_model="numpy")


def inlined(function: Function) -> Function:
    options = {"forceinline": True, "no_cpython_wrapper": True, "no_cfunc_wrapper": True}
    return cast(Function, numba.njit(error_model="numpy", **options)(function))


def _primitive(definition: Callable[..., Any]) -> Callable[..., Any]:
    return cast(Callable[..., Any], intrinsic(definition))


class VectorType(types.Type):  # type: ignore[misc]
    def __init__(self, dtype: Any) -> None:
        self.dtype = dtype
        super().__init__(name=f"Vector({dtype})")


class _VectorModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, vector: VectorType) -> None:
        element = manager.lookup(vector.dtype).get_value_type()
        super().__init__(manager, vector, ir.VectorType(element, LANES))


register_model(VectorType)(_VectorModel)


def _constant(like: Any, value: float) -> Any:
    return ir.Constant(like.type, [value] * LANES)


def _is_single(vector: Any) -> bool:
    return isinstance(vector.type.element, ir.FloatType)


def _call(builder: Any, name: str, *vectors: Any) -> Any:
    kind = vectors[0].type
    name = f"llvm.{name}.v{LANES}f{32 if _is_single(vectors[0]) else 64}"
    signature = ir.FunctionType(kind, [kind] * len(vectors))
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, name), vectors)


def _shuffle(builder: Any, vector: Any, lanes: list[int]) -> Any:
    order = ir.Constant(ir.VectorType(ir.IntType(32), LANES), lanes)
    return builder.shuffle_vector(vector, vector, order)


def _broadcast(builder: Any, number: Any) -> Any:
    empty = ir.Constant(ir.VectorType(number.type, LANES), ir.Undefined)
    return _shuffle(builder, builder.insert_element(empty, number, ir.IntType(32)(0)), [0] * LANES)


def _address(context: Any, builder: Any, vector: VectorType, start: Any, index: Any) -> Any:
    element = builder.gep(start, [index], inbounds=True)
    return builder.bitcast(element, context.get_value_type(vector).as_pointer())


@_primitive
def pointer(typing: Any, array: Any, index: Any) -> Any:
    """The address of `array[index]`, for a flat contiguous array or another pointer."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        start = arguments[0]
        if isinstance(array, types.Array):
            start = context.make_array(array)(context, builder, start).data
        return builder.gep(start, [arguments[1]], inbounds=True)

    return types.CPointer(array.dtype)(array, types.intp), emit


@_primitive
def load(typing: Any, start: Any, index: Any) -> Any:
    vector = VectorType(start.dtype)

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_address(context, builder, vector, *arguments), align=4)

    return vector(start, types.intp), emit


@_primitive
def store(typing: Any, start: Any, index: Any, vector: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        builder.store(arguments[2], _address(context, builder, vector, *arguments[:2]), align=4)
        return context.get_dummy_value()

    return types.none(start, types.intp, VectorType(start.dtype)), emit


@_primitive
def fill(typing: Any, like: Any, number: Any) -> Any:
    """`number` in every lane, at the precision of the pointer or vector `like`."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return _broadcast(builder, arguments[1])

    return VectorType(like.dtype)(like, like.dtype), emit


@_primitive
def multiply_add(typing: Any, left: Any, right: Any, addend: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return _call(builder, "fmuladd", *arguments)

    return left(left, left, left), emit


@_primitive
def select(typing: Any, bits: Any, chosen: Any, other: Any) -> Any:
    """`chosen` in the lanes whose bit is set, and `other` in the rest."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        lanes = builder.bitcast(arguments[0], ir.VectorType(ir.IntType(1), LANES))
        return builder.select(lanes, arguments[1], arguments[2])

    return chosen(types.uint16, chosen, chosen), emit


@_primitive
def total(typing: Any, vector: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        sums = arguments[0]
        for half in (8, 4, 2, 1):
            sums = builder.fadd(sums, _shuffle(builder, sums, [i ^ half for i in range(LANES)]))
        return builder.extract_element(sums, ir.IntType(32)(0))

    return vector.dtype(vector), emit


@_primitive
def flush(typing: Any, vector: Any) -> Any:
    """Zero in place of values so small that their products would be denormal, which is slow."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        values = arguments[0]
        floor = _constant(values, 1e-18 if _is_single(values) else 1e-150)
        tiny = builder.fcmp_ordered("<", _call(builder, "fabs", values), floor)
        return builder.select(tiny, _constant(values, 0.0), values)

    return vector(vector), emit


def _single_exp(builder: Any, x: Any) -> Any:
    """exp(x) = 2^n exp(r), with |r| ≤ ln(2)/2, for x clamped to ±20."""
    for comparison, limit in ((">", _constant(x, 20.0)), ("<", _constant(x, -20.0))):
        x = builder.select(builder.fcmp_ordered(comparison, x, limit), limit, x)
    # Adding this rounds to an integer and leaves the biased exponent in the low bits.
    rounder = _constant(x, 1.5 * 2**23 + 127)
    rounded = _call(builder, "fmuladd", x, _constant(x, 1 / math.log(2)), rounder)
    rest = _call(builder, "fmuladd", builder.fsub(rounded, rounder), _constant(x, -math.log(2)), x)
    series = _constant(x, 1 / math.factorial(6))
    for power in range(5, -1, -1):
        series = _call(builder, "fmuladd", series, rest, _constant(x, 1 / math.factorial(power)))
    bits = builder.bitcast(rounded, ir.VectorType(ir.IntType(32), LANES))
    return builder.fmul(series, builder.bitcast(builder.shl(bits, _constant(bits, 23)), x.type))


@_primitive
def logistic(typing: Any, vector: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        x = builder.fneg(arguments[0])
        exp = _single_exp(builder, x) if _is_single(x) else _call(builder, "exp", x)
        return builder.fdiv(_constant(x, 1.0), builder.fadd(_constant(x, 1.0), exp))

    return vector(vector), emit


def _define_operator(function: Callable[..., Any], instruction: str) -> None:
    @_primitive
    def apply(typing: Any, left: Any, right: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            return getattr(builder, instruction)(*arguments)

        return left(left, left), emit

    # Numba demands that this signature and the lambda's are the same, annotations included.
    def choose(left, right):  # type: ignore[no-untyped-def]
        if isinstance(left, VectorType) and left == right:
            return lambda left, right: apply(left, right)
        return None

    overload(function)(choose)


_define_operator(operator.add, "fadd")
_define_operator(operator.sub, "fsub")
_define_operator(operator.mul, "fmul")
