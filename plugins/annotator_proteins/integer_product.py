"""A dense layer in 16-bit integers, of which an x86 CPU multiplies twice as many at once as of float32.

Each row of the input and each column of the weights is scaled to the Euclidean length LENGTH, and rounded. By Cauchy
and Schwarz no sum then overflows 32 bits. The relative error is about that of float16.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.registry import cpu_target
from numba.extending import intrinsic

from annotator.plugin import Floats, Integers, compiled

LENGTH = 32_700
# Numba's cache is keyed by these same features, so a stored kernel has the tile that is chosen here.
_HAS_AVX512 = "+avx512bw" in cpu_target.target_context.codegen().magic_tuple()[2]
ROWS = 6  # ROWS by LANES sums are in registers at once. More would not fit.
LANES = 64 if _HAS_AVX512 else 16
CACHE_LINE = 64  # In bytes.


class Dense:
    """`values @ weights + bias`, for an even number of inputs."""

    def __init__(self, weights: Floats, bias: Floats) -> None:
        columns, self._scales = _in_integers(weights.T.astype(np.float32), LANES)
        # `[slab of outputs, pair of inputs, output]`, with both weights of a pair in one 32-bit word.
        pairs = columns.view(np.int32).reshape(-1, LANES, len(weights) // 2)
        self._slabs, self._bias = _aligned(pairs.mT), bias.astype(np.float32)

    def __call__(self, values: Floats) -> Floats:
        rows, scales = _in_integers(values, ROWS)
        out = np.empty((len(rows), len(self._slabs) * LANES), np.float32)
        _multiply(rows.view(np.int32), scales, self._slabs, self._scales, self._bias, out)
        return np.ascontiguousarray(out[: len(values), : len(self._bias)])


def _aligned(words: Integers) -> Integers:
    """A copy that starts on a cache line, so that no vector straddles two."""
    buffer = np.empty(words.nbytes + CACHE_LINE, np.uint8)
    copy = np.ndarray(words.shape, words.dtype, buffer, -buffer.ctypes.data % CACHE_LINE)
    copy[:] = words
    return copy


def _in_integers(values: Floats, tile: int) -> tuple[Integers, Floats]:
    """The rows, with zeros up to a multiple of `tile`, and what a unit of each is worth."""
    values = np.ascontiguousarray(values)
    scales = (np.sqrt(np.vecdot(values, values)) + 1e-20) / LENGTH
    rows = np.zeros((len(values) + -len(values) % tile, values.shape[1]), np.int16)
    _round(values, scales, rows)
    return rows, scales


@compiled
def _round(values: Floats, scales: Floats, rows: Integers) -> None:
    for row in range(len(values)):
        factor = np.float32(1) / scales[row]
        for column in range(values.shape[1]):
            rows[row, column] = np.int32(np.rint(values[row, column] * factor))


@compiled
def _multiply(
    pairs: Integers, row_scales: Floats, slabs: Integers, column_scales: Floats, bias: Floats, out: Floats
) -> None:
    for slab in range(len(slabs)):
        for row in range(0, len(pairs), ROWS):
            _store_tile(pairs, row, slabs, slab, out)
    for row in range(len(row_scales)):
        scale = row_scales[row]
        for column in range(len(bias)):
            out[row, column] = out[row, column] * scale * column_scales[column] + bias[column]


@intrinsic
def _store_tile(typing: Any, pairs: Any, row: Any, slabs: Any, slab: Any, out: Any) -> Any:
    """`out[row + i, LANES * slab + j]` becomes the sum of the products of `pairs[row + i]` and `slabs[slab, :, j]`.

    Numba would widen each number first. In LLVM's vector types, the two products of a pair and their sum become one
    instruction (pmaddwd, or vpdpwssd) where the CPU has it.
    """

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        word = ir.IntType(32)
        words, floats = ir.VectorType(word, LANES), ir.VectorType(ir.FloatType(), LANES)

        def address(argument: int, *indices: Any) -> Any:
            type_ = signature.args[argument]
            array = context.make_array(type_)(context, builder, arguments[argument])
            return cgutils.get_item_pointer(context, builder, type_, array, indices)

        def picked(vector: Any, lanes: Any) -> Any:
            return builder.shuffle_vector(vector, vector, words(list(lanes)))

        def widened(vector: Any) -> Any:
            halves = builder.bitcast(vector, ir.VectorType(ir.IntType(16), 2 * LANES))
            return builder.sext(halves, ir.VectorType(word, 2 * LANES))

        _, first_row, _, own_slab, _ = arguments
        index = first_row.type
        sums = {builder.add(first_row, index(i)): cgutils.alloca_once_value(builder, words(None)) for i in range(ROWS)}
        depth = builder.extract_value(context.make_array(pairs)(context, builder, arguments[0]).shape, 1)
        with cgutils.for_range(builder, depth) as loop:
            source = builder.bitcast(address(2, own_slab, loop.index, index(0)), words.as_pointer())
            weights = widened(builder.load(source, align=4, typ=words))
            for own_row, total in sums.items():
                pair = builder.insert_element(words(None), builder.load(address(0, own_row, loop.index)), word(0))
                products = builder.mul(widened(picked(pair, [0] * LANES)), weights)
                both = builder.add(*(picked(products, range(half, 2 * LANES, 2)) for half in (0, 1)))
                builder.store(builder.add(builder.load(total), both), total)
        for own_row, total in sums.items():
            target = builder.bitcast(address(4, own_row, builder.mul(own_slab, index(LANES))), floats.as_pointer())
            builder.store(builder.sitofp(builder.load(total), floats), target, align=4)

    return types.void(pairs, types.intp, slabs, types.intp, out), generate
