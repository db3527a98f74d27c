"""Training on a sequence that is too long for one lattice."""

from dataclasses import dataclass, replace

import numpy as np

from annotator.lattice.chain import Chain
from annotator.lattice.lattice import Expectations, Lattice


@dataclass(frozen=True)
class Link:
    """Makes a window's lattice give its share of the whole sequence's expectations, so that any kind trains on it.

    Attributes:
        free, clamped: The chains without and with the known labels.
        core: The window's own positions in the lattice. The rest are there for the encoders to see.
    """

    free: Chain
    clamped: Chain
    index: int
    core: slice

    def expectations(self, lattice: Lattice) -> Expectations:
        chain, graph = self.free if lattice.allowed is None else self.clamped, lattice.graph
        own, columns = replace(lattice, link=None).part(self.core.start, self.core.stop), np.zeros_like(lattice.scores)
        columns[self.core], counts = chain.marginals(self.index, graph.column, graph.columns, own)
        return Expectations(0.0 if self.index else chain.log_z, graph.rule_counts(counts), columns)
