"""Symbols that each depend on those before them."""

import numpy as np

from annotator.arrays import Floats, Integers
from annotator.lattice.jit import allocating_kernel


@allocating_kernel
def draw_symbols(sums: Floats, columns: Integers, uniform: Floats) -> Integers:
    """`sums[column, context, symbol]` are cumulative probabilities. A context is as in `Contexts`.

    It stops early where no symbol is possible.
    """
    _, contexts, size = sums.shape
    symbols, context = np.empty(len(columns), np.int64), contexts - 1
    for position in range(len(columns)):
        own = sums[columns[position], context]
        if own[-1] == 0:
            return symbols[:position]
        symbols[position] = min(np.searchsorted(own, uniform[position] * own[-1], side="right"), size - 1)
        context = (context * (size + 1) + symbols[position]) % contexts
    return symbols
