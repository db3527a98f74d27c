"""Where the letters of a batch bar a grammar's states."""

from functools import cache

import numpy as np

from annotator.arrays import Flags, Integers, code_points
from annotator.batch import Batch
from annotator.errors import UsageError
from annotator.grammar.compiler import Grammar
from annotator.models.symbols import shifted


def barred(grammar: Grammar, batch: Batch) -> dict[int, Flags]:
    """For each column that is restricted, the positions that it may not have."""
    if not grammar.graph.restricted:
        return {}
    points = code_points("".join(record.sequence for record in batch.records))
    if len(points) != batch.positions:
        raise UsageError("a grammar that names letters is for a task that labels every letter")
    points = points.astype(np.min_scalar_type(points.max(initial=0)))

    @cache
    def letters(back: int) -> Integers:
        return shifted(points, batch.bounds, back, 0)

    spellings = {column: one.spelling for column, one in enumerate(grammar.emitters) if any(one.spelling)}
    return {column: ~spelling.allows(letters) for column, spelling in spellings.items()}
