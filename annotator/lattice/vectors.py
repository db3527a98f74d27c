"""A Numba type for LANES float32 values that live in vector registers.

Numba vectorises a loop over lanes only when it is long (64 or more), and then keeps each partial sum in
memory. LLVM's own vector type has neither cost, and LLVM maps it to whatever the CPU has.

Vectors are stored as the rows of a C-contiguous float32 array of shape (rows, LANES). Nothing checks bounds.
"""

import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

from annotator.arrays import Floats
from annotator.lattice.jit import helper

LANES = 16
Vector = Any  # What annotations call the type: its values exist in compiled code only.

FLOATS = ir.VectorType(ir.FloatType(), LANES)
_INTEGERS = ir.VectorType(ir.IntType(32), LANES)


class _VectorType(types.Type):
    pass


_vector = _VectorType("annotator.Vector")
register_model(_VectorType)(lambda manager, type_: models.PrimitiveModel(manager, type_, FLOATS))


def _address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
    return builder.gep(builder.bitcast(data, FLOATS.as_pointer()), [arguments[1]], source_etype=FLOATS)


def _number_address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    return builder.gep(context.make_array(signature.args[0])(context, builder, arguments[0]).data, [arguments[1]])


def _call(builder: Any, name: str, outcome: Any, *arguments: Any) -> Any:
    type_ = ir.FunctionType(outcome, [one.type for one in arguments])
    return builder.call(cgutils.get_or_insert_function(builder.module, type_, name), arguments)


def everywhere(builder: Any, number: Any) -> Any:
    first = builder.insert_element(FLOATS(ir.Undefined), number, ir.IntType(32)(0))
    return builder.shuffle_vector(first, first, _INTEGERS([0] * LANES))


@intrinsic
def load(typing: Any, rows: Any, row: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_address(context, builder, signature, arguments), align=4, typ=FLOATS)

    return _vector(rows, types.intp), generate


@intrinsic
def store(typing: Any, rows: Any, row: Any, value: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        builder.store(arguments[2], _address(context, builder, signature, arguments), align=4)

    return types.void(rows, types.intp, _vector), generate


@intrinsic
def load_first(typing: Any, rows: Any, index: Any, count: Any) -> Any:
    """Up to `count` numbers from this index of the flattened rows on, and then zeros. It reads no others."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        address = builder.bitcast(_number_address(context, builder, signature, arguments), FLOATS.as_pointer())
        wanted = builder.fcmp_ordered("<", FLOATS(list(range(LANES))), everywhere(builder, arguments[2]))
        return _call(builder, f"llvm.masked.load.v{LANES}f32", FLOATS, address, ir.IntType(32)(4), wanted, FLOATS(None))

    return _vector(rows, types.intp, types.float32), generate


@intrinsic
def store_at(typing: Any, rows: Any, index: Any, value: Any) -> Any:
    """From this index of the flattened rows on."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        address = _number_address(context, builder, signature, arguments)
        builder.store(arguments[2], builder.bitcast(address, FLOATS.as_pointer()), align=4)

    return types.void(rows, types.intp, _vector), generate


@intrinsic
def transpose(typing: Any, rows: Any, first: Any) -> Any:
    """The square of LANES rows from `first` on, in place.

    Each round trades one bit of the row's number for the same bit of the lane's.
    """

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        array, top = arguments
        places = [_address(context, builder, signature, (array, builder.add(top, top.type(i)))) for i in range(LANES)]
        square = [builder.load(place, align=4, typ=FLOATS) for place in places]
        for bit in (8, 4, 2, 1):
            upper = [lane + (LANES - bit if lane & bit else 0) for lane in range(LANES)]
            for row in (row for row in range(LANES) if not row & bit):
                pair = square[row], square[row + bit]
                square[row] = builder.shuffle_vector(*pair, _INTEGERS(upper))
                square[row + bit] = builder.shuffle_vector(*pair, _INTEGERS([lane + bit for lane in upper]))
        for vector, place in zip(square, places, strict=True):
            builder.store(vector, place, align=4)

    return types.void(rows, types.intp), generate


@intrinsic
def prefetch(typing: Any, rows: Any, index: Any) -> Any:
    """Start to bring this index of the flattened rows into the cache. Any index is safe."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        address = builder.bitcast(_number_address(context, builder, signature, arguments), cgutils.voidptr_t)
        _call(builder, "llvm.prefetch.p0", ir.VoidType(), address, *map(ir.IntType(32), (0, 3, 1)))  # To read, as data.

    return types.void(rows, types.intp), generate


@intrinsic
def splat(typing: Any, value: Any) -> Any:
    """One number in every lane."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return everywhere(builder, arguments[0])

    return _vector(types.float32), generate


@intrinsic
def load_one(typing: Any, rows: Any, index: Any) -> Any:
    """The number at this index of the flattened rows, in every lane."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return everywhere(builder, builder.load(_number_address(context, builder, signature, arguments)))

    return _vector(rows, types.intp), generate


@intrinsic
def if_greater(typing: Any, left: Any, right: Any, then: Any, otherwise: Any) -> Any:
    """Lane by lane, `then if left > right else otherwise`."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.select(builder.fcmp_ordered(">", *arguments[:2]), *arguments[2:])

    return _vector(_vector, _vector, _vector, _vector), generate


@intrinsic
def select(typing: Any, condition: Any, then: Any, otherwise: Any) -> Any:
    """For integers, `then if condition else otherwise` with no branch, which the CPU would often guess wrong."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        choice = builder.select(*arguments)
        choice.set_metadata("unpredictable", builder.module.add_metadata([]))
        return choice

    return types.int64(types.boolean, types.int64, types.int64), generate


@intrinsic
def _truncate(typing: Any, value: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.sitofp(builder.fptosi(arguments[0], _INTEGERS), FLOATS)

    return _vector(_vector), generate


@intrinsic
def _power_of_two(typing: Any, exponent: Any) -> Any:
    """2 ** exponent for whole numbers in -126..127, written straight into the exponent bits."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        biased = builder.add(builder.fptosi(arguments[0], _INTEGERS), _INTEGERS([127] * LANES))
        return builder.bitcast(builder.shl(biased, _INTEGERS([23] * LANES)), FLOATS)

    return _vector(_vector), generate


def _define(operation: Callable[..., Any], instruction: str) -> None:
    @type_callable(operation)
    def type_it(context: Any) -> Any:
        return lambda left, right: _vector if left == right == _vector else None

    @lower_builtin(operation, _VectorType, _VectorType)
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        # "contract" lets a * b + c be one fused instruction, and allows no other reordering.
        return getattr(builder, instruction)(*arguments, flags=["contract"])


_define(operator.add, "fadd")
_define(operator.sub, "fsub")
_define(operator.mul, "fmul")
_define(operator.truediv, "fdiv")


@helper
def maximum(left: Vector, right: Vector) -> Vector:
    return if_greater(left, right, left, right)


@helper
def exp(x: Vector) -> Vector:
    """e ** x for -87 <= x <= 0, to about one rounding error.

    With n the whole number nearest to x / ln 2, e ** x = 2 ** n * e ** r and |r| <= 0.35, where the Taylor
    series to r ** 7 is exact in float32. ln 2 is split in two so that n times its first part is exact.
    """
    n = _truncate(x * splat(1.442695041) - splat(0.5))
    r = x - n * splat(0.693359375) + n * splat(2.12194440e-4)
    series = splat(1 / 5040)
    for coefficient in (1 / 720, 1 / 120, 1 / 24, 1 / 6, 1 / 2, 1.0, 1.0):
        series = series * r + splat(coefficient)
    return series * _power_of_two(n)


@helper
def fill(rows: Floats, first: int, last: int, value: float) -> None:
    for row in range(first, last):
        store(rows, row, splat(value))


@helper
def copy(source: Floats, source_row: int, target: Floats, target_row: int, count: int) -> None:
    for offset in range(count):
        store(target, target_row + offset, load(source, source_row + offset))


def empty(*shape: int) -> Floats:
    """A float32 array that starts on a cache line, so that no vector straddles two. Called from Python."""
    size = int(math.prod(shape))
    buffer = np.empty(size + 16, np.float32)
    start = -buffer.__array_interface__["data"][0] % 64 // 4
    return buffer[start : start + size].reshape(shape)


def padded(matrix: Floats) -> Floats:
    """With columns of zeros up to whole vectors. Called from Python."""
    rows, columns = matrix.shape
    wide = empty(rows, columns + -columns % LANES)
    wide[:, :columns], wide[:, columns:] = matrix, 0
    return wide
