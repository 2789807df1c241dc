"""A Numba type that holds the same entry of eight matrices, and computes on all eight at once.

A tile is a float array (rows, columns, WIDTH) aligned to 64 bytes; `row(tile, i)[j]` is one such
value. Kernels read like scalar code, and LLVM maps each operation to the vector unit at hand.
"""

import operator
from collections.abc import Callable, Iterator
from typing import Annotated, Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

from spdtool.linalg.kernels.layout import WIDTH

_VECTOR = ir.VectorType(ir.DoubleType(), WIDTH)


class LanesType(types.Type):
    def __init__(self) -> None:
        super().__init__(name="Lanes")


_LANES = LanesType()
register_model(LanesType)(lambda manager, kind: models.PrimitiveModel(manager, kind, _VECTOR))
Row = Annotated[Any, types.CPointer(_LANES)]


def _spread(builder: Any, value: Any) -> Any:
    if value.type == _VECTOR:
        return value
    first = builder.insert_element(_VECTOR(None), value, ir.IntType(32)(0))
    return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), WIDTH)(None))


def _lowered(emit: Callable[..., Any]) -> Callable[..., Any]:
    """Code for an operation on lanes, in which a float stands for the same value in all."""
    return lambda context, builder, signature, values: emit(
        builder, *(_spread(builder, value) for value in values)
    )


def _llvm(name: str) -> Callable[..., Any]:
    def emit(builder: Any, *values: Any) -> Any:
        kind = ir.FunctionType(_VECTOR, [_VECTOR] * len(values))
        function = cgutils.get_or_insert_function(builder.module, kind, f"llvm.{name}.v{WIDTH}f64")
        return builder.call(function, values)

    return _lowered(emit)


def _define_arithmetic(instruction: str, *operators: Any) -> None:
    operands = [(_LANES, _LANES), (_LANES, types.float64), (types.float64, _LANES)]
    code = _lowered(lambda builder, a, b: getattr(builder, instruction)(a, b, flags=["contract"]))
    for function in operators:
        type_callable(function)(lambda context: lambda a, b: _LANES if (a, b) in operands else None)
        for pair in operands:
            lower_builtin(function, *pair)(code)


_define_arithmetic("fadd", operator.add, operator.iadd)
_define_arithmetic("fsub", operator.sub, operator.isub)
_define_arithmetic("fmul", operator.mul, operator.imul)
_define_arithmetic("fdiv", operator.truediv)


def _pointer(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    array = context.make_array(signature.args[0])(context, builder, values[0])
    offset = builder.mul(values[1], builder.extract_value(array.strides, 0))
    pointer = context.get_value_type(signature.return_type)
    return cgutils.pointer_add(builder, array.data, offset, pointer)


@intrinsic
def row(context: Any, tile: Any, index: Any) -> Any:
    """A pointer to one row of a tile. Nothing checks its bounds."""
    return types.CPointer(_LANES)(tile, types.intp), _pointer


@intrinsic
def numbers(context: Any, array: Any, index: Any) -> Any:
    """A pointer to the plain numbers of `array[index]`, all in one run."""
    return types.CPointer(types.float64)(array, types.intp), _pointer


@intrinsic
def matrices(context: Any, x: Any, picks: Any, first: Any) -> Any:
    """Pointers to x[picks[first:]], one for each lane. The last is repeated to fill the lanes."""

    def code(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        stack = context.make_array(x)(context, builder, values[0])
        chosen = context.make_array(picks)(context, builder, values[1])
        place, pointers = values[2], []
        for _ in range(WIDTH):
            pick = builder.load(builder.gep(chosen.data, [place]))
            offset = builder.mul(pick, builder.extract_value(stack.strides, 0))
            pointers.append(cgutils.pointer_add(builder, stack.data, offset))
            following = builder.add(place, place.type(1))
            exists = builder.icmp_signed("<", following, chosen.nitems)
            place = builder.select(exists, following, place)
        return context.make_tuple(builder, signature.return_type, pointers)

    return types.UniTuple(types.CPointer(types.float64), WIDTH)(x, picks, types.intp), code


def _entries(builder: Any, pointers: Any, place: Any) -> Iterator[tuple[Any, Any]]:
    # One at a time is quicker than the processor's own gather and scatter.
    for lane, pointer in enumerate(cgutils.unpack_tuple(builder, pointers)):
        yield ir.IntType(32)(lane), builder.gep(pointer, [place])


@intrinsic
def gather(context: Any, pointers: Any, place: Any) -> Any:
    """The same entry of each of the `matrices`."""

    def code(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        lanes = _VECTOR(None)
        for lane, entry in _entries(builder, *values):
            lanes = builder.insert_element(lanes, builder.load(entry), lane)
        return lanes

    return _LANES(pointers, types.intp), code


@intrinsic
def scatter(context: Any, pointers: Any, place: Any, lanes: Any) -> Any:
    """Write the same entry of each of the `matrices`."""

    def code(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        for lane, entry in _entries(builder, *values[:2]):
            builder.store(builder.extract_element(values[2], lane), entry)

    return types.none(pointers, types.intp, lanes), code


@intrinsic
def spread(context: Any, number: Any) -> Any:
    """The same number in every lane."""
    return _LANES(types.float64), _lowered(lambda builder, value: value)


@intrinsic
def first_lane(context: Any, x: Any) -> Any:
    first = ir.IntType(32)(0)
    return types.float64(x), _lowered(lambda builder, x: builder.extract_element(x, first))


@intrinsic
def sqrt(context: Any, x: Any) -> Any:
    return _LANES(x), _llvm("sqrt")


@intrinsic
def magnitude(context: Any, x: Any) -> Any:
    return _LANES(x), _llvm("fabs")


@intrinsic
def copysign(context: Any, x: Any, sign: Any) -> Any:
    return _LANES(x, sign), _llvm("copysign")


@intrinsic
def if_above(context: Any, x: Any, limit: Any, then: Any, otherwise: Any) -> Any:
    """`then if x > limit else otherwise`, lane by lane."""
    return _LANES(x, limit, then, otherwise), _lowered(
        lambda builder, x, limit, a, b: builder.select(builder.fcmp_ordered(">", x, limit), a, b)
    )


@intrinsic
def any_above(context: Any, x: Any, limit: Any) -> Any:
    """Whether `x > limit` in some lane."""

    def emit(builder: Any, x: Any, limit: Any) -> Any:
        bits = builder.bitcast(builder.fcmp_ordered(">", x, limit), ir.IntType(WIDTH))
        return builder.icmp_unsigned("!=", bits, bits.type(0))

    return types.boolean(x, limit), _lowered(emit)
