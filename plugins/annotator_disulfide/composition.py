"""What the predictor of localisation sees of a protein. Model files hold weights for these very features."""

from functools import cached_property

import numpy as np

from annotator.plugin import Batch, DenseWindow, Encoder, Features, Floats, Record, places
from annotator_disulfide.chains import CLASSES, Chains, enrichment, one_of, tallies

BASIC = 3  # The class KR.


class Vectors(Encoder, frozen=True):
    """An encoder that computes a vector for each position from the residues.

    Attributes:
        whole: The proteins are full-length, with their targeting signals and their membrane annotation.
    """

    whole: bool = True

    def vectors(self, batch: Batch, chains: Chains) -> list[Floats]:
        """Matrices that stand side by side."""
        raise NotImplementedError

    @cached_property
    def width(self) -> int:
        empty = np.zeros(0, int)
        batch = Batch([], np.zeros(1, int), empty, empty, empty)
        return sum(block.shape[1] for block in self.vectors(batch, Chains([], self.whole)))

    def encode(self, batch: Batch) -> Features:
        return self._features(batch, Chains(batch.records, self.whole))

    def noisy(self, batch: Batch, share: float, random: np.random.Generator) -> Features:
        return self._features(batch, Chains(batch.records, self.whole).vary(share, random))

    def _features(self, batch: Batch, chains: Chains) -> Features:
        return DenseWindow(np.hstack(self.vectors(batch, chains), dtype=np.float32), batch.bounds, 0)


class Composition(Vectors, frozen=True):
    """Composition and length; of a full-length protein also the ends, where targeting signals are."""

    name = "composition"
    ignores_headers = True

    def vectors(self, batch: Batch, chains: Chains) -> list[Floats]:
        lengths, count = np.diff(chains.bounds), len(chains.records)
        owners, starts = np.arange(count), np.zeros(count, int)
        # A nuclear localisation signal is a cluster of basic residues.
        sums = np.cumsum((CLASSES[:, BASIC] == 1)[chains.symbols], dtype=np.int32)
        dense = np.zeros(len(sums), int)
        dense[7:] = sums[7:] - sums[:-7]
        densest = np.maximum.reduceat(dense * (places(chains.bounds) >= 7), chains.bounds[:-1]) if count else starts
        blocks = [
            2 * enrichment(tallies(chains.owner, chains.symbols, count)),
            one_of(lengths, (80, 130, 200, 300, 450, 700, 1100)),
            one_of(densest, (3, 4, 5, 6)),
        ]
        if not self.whole:
            return blocks
        for ends, offsets in (
            (starts, range(1, 20)),
            (starts, range(20, 45)),
            (starts, range(45, 90)),
            (lengths, range(-25, 0)),
        ):
            symbols = chains.around(owners, ends, np.array(offsets))
            blocks.append(enrichment(tallies(np.repeat(owners, len(offsets)), symbols.ravel(), count)))
        second = CLASSES[chains.around(owners, starts, np.array([1]))[:, 0]]
        # The topology is scaled up, or the many features of composition would outweigh its few.
        return [*blocks, second, 3 * np.array([topology(record) for record in chains.records]).reshape(count, 5)]


def topology(record: Record) -> list[float]:
    """Whether it has a signal peptide, a helix, and many helices, and how sure the first and the class are."""
    found = record.annotations["membrane"]
    labels, doubt = found.labels or "", 1 - found.attributes.get("membrane_confidence", 1)
    signal = labels.startswith("S")
    return [signal, "M" in labels, labels.count("M") > 60, doubt * signal, doubt * (not signal)]
