"""A small matrix product whose sums all stay in vector registers. Its shape is the largest that the CPU has room for.

A slab is LANES columns. The more slabs a tile has, the more multiplications each load serves.
"""

from typing import Any

from numba import types
from numba.core import cgutils
from numba.core.registry import cpu_target
from numba.extending import intrinsic

from annotator.lattice.vectors import FLOATS, LANES, everywhere

# Numba's cache is keyed by these same features, so a stored kernel has the tile that is chosen here.
_HAS_AVX512 = "+avx512f" in cpu_target.target_context.codegen().magic_tuple()[2]
TILE_ROWS = 6
TILE_SLABS = 3 if _HAS_AVX512 else 1
HALF = LANES // 2  # Inputs are taken so many at a time.


@intrinsic
def add_product(typing: Any, sums: Any, slabs: Any, inputs: Any, row: Any, weights: Any, slab: Any, tap: Any) -> Any:
    """`sums[j * TILE_ROWS + i] += inputs[:, row + i].ravel() @ weights[slab + j, tap]`, for each j under `slabs`.

    The arrays are `inputs[slab, row, lane]` and `weights[slab, tap, input, lane]`. The weights have whole HALFs of
    inputs, and any further input is ignored. `slabs` is at most TILE_SLABS, and `sums` has TILE_ROWS vectors for each.
    Nothing checks bounds.
    """

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        sums, slabs, inputs, row, weights, slab, tap = arguments
        type_of, index = dict(zip(arguments, signature.args, strict=True)), row.type

        def opened(array: Any) -> Any:
            return context.make_array(type_of[array])(context, builder, array)

        def address(array: Any, *indices: Any) -> Any:
            return cgutils.get_item_pointer(context, builder, type_of[array], opened(array), indices)

        def vector_at(start: Any, number: int) -> Any:
            return builder.gep(builder.bitcast(start, FLOATS.as_pointer()), [index(number)], source_etype=FLOATS)

        def load(start: Any, number: int) -> Any:
            return builder.load(vector_at(start, number), align=4, typ=FLOATS)

        def add_half(first: Any, totals: list[Any], width: int) -> None:
            numbers = address(inputs, builder.udiv(first, index(LANES)), row, builder.urem(first, index(LANES)))
            columns = [address(weights, builder.add(slab, index(j)), tap, first, index(0)) for j in range(width)]
            for step in range(HALF):
                factors = [load(column, step) for column in columns]
                for i in range(TILE_ROWS):
                    number = everywhere(builder, builder.load(builder.gep(numbers, [index(i * LANES + step)])))
                    for factor, total in zip(factors, totals[i::TILE_ROWS], strict=True):
                        product = builder.fmul(number, factor, flags=["contract"])
                        builder.store(builder.fadd(product, builder.load(total), flags=["contract"]), total)

        stored, halves = opened(sums).data, builder.udiv(builder.extract_value(opened(weights).shape, 2), index(HALF))
        for width in range(1, TILE_SLABS + 1):  # Registers have no index, so each number of slabs has its own code.
            with builder.if_then(builder.icmp_signed("==", slabs, index(width))):
                totals = [cgutils.alloca_once_value(builder, load(stored, at)) for at in range(width * TILE_ROWS)]
                with cgutils.for_range(builder, halves) as loop:
                    add_half(builder.mul(loop.index, index(HALF)), totals, width)
                for at, total in enumerate(totals):
                    builder.store(builder.load(total), vector_at(stored, at), align=4)

    return types.void(sums, types.intp, inputs, types.intp, weights, types.intp, types.intp), generate
