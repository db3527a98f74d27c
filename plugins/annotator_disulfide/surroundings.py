"""What the predictor of bonding state sees of a cysteine. Model files hold weights for these very features."""

import numpy as np

from annotator.plugin import Batch, DenseWindow, Encoder, Features, Floats, Options, Record
from annotator_disulfide.chains import BEYOND, CLASSES, CYSTEINE, RESIDUES, Chains, enrichment, one_of, tallies
from annotator_disulfide.composition import Vectors, topology
from annotator_proteins import BACKGROUND, PROFILE, PROFILES, Profile

NEAR = np.array([-5, -4, -3, -2, -1, 1, 2, 3, 4, 5])
GAPS = (2, 3, 4, 5, 6, 8, 11, 15, 21, 31, 51, 101, 10**8)  # The last band is for no such neighbour.


class Surroundings(Vectors, frozen=True):
    """The residues near a cysteine, the composition farther out, the gaps to other cysteines, and the protein."""

    name = "cysteine-surroundings"
    ignores_headers = True

    def vectors(self, batch: Batch, chains: Chains) -> list[Floats]:
        count, owners = batch.positions, np.repeat(batch.owners, np.diff(batch.bounds))
        near = chains.around(owners, batch.starts, NEAR)
        blocks = [
            0.5 * RESIDUES[near].reshape(count, len(NEAR) * RESIDUES.shape[1]),
            0.5 * CLASSES[near].reshape(count, len(NEAR) * CLASSES.shape[1]),
            near == BEYOND,
        ]
        for reach in (10, 40):
            symbols = chains.around(owners, batch.starts, np.arange(-reach, reach + 1))
            blocks.append(enrichment(tallies(np.repeat(np.arange(count), 2 * reach + 1), symbols.ravel(), count)))
        for step in (-2, -1, 1, 2):
            has = np.roll(owners, step) == owners
            has[: max(step, 0)] = has[count + min(step, 0) :] = False
            blocks.append(one_of(np.where(has, abs(np.roll(batch.starts, step) - batch.starts), GAPS[-1]), GAPS))

        counts = chains.counts(chains.exposed)
        length, cysteines = counts.sum(axis=1), np.rint(counts[:, CYSTEINE]).astype(int)
        protein = [
            2 * enrichment(counts),
            one_of(length, (40, 60, 90, 130, 200, 300, 450, 700)),
            one_of(cysteines, (2, 3, 4, 5, 6, 7, 9, 13, 21)),
            (cysteines % 2)[:, None],
        ]
        if self.whole:  # A structure's chain in the training data has no topology, and the last feature says so.
            known = [[*topology(one), one.annotations["membrane"].labels is None] for one in chains.records]
            protein.append(np.array(known, float).reshape(-1, 6))
            blocks.append(~chains.exposed[chains.bounds[owners] + batch.starts, None])
        return [*blocks, np.hstack(protein)[owners]]


class Neighbour(Encoder, frozen=True):
    """The residue, or the row of the profile, at one offset from a cysteine. It is a distribution, as an HMM needs."""

    name = "cysteine-neighbour"
    ignores_headers = True
    options = (PROFILES,)
    offset: int = 0
    profile: bool = False

    @property
    def width(self) -> int:
        return len(BACKGROUND)

    def prepare(self, record: Record, options: Options) -> None:
        if self.profile and self.offset == 0:  # One of a model's neighbours reads the profile for all.
            Profile().prepare(record, options)

    def encode(self, batch: Batch) -> Features:
        chains, owners = Chains(batch.records, False), np.repeat(batch.owners, np.diff(batch.bounds))
        symbols = chains.around(owners, batch.starts, np.array([self.offset]))[:, 0]
        rows = RESIDUES[symbols]
        if self.profile:
            profiles = np.concatenate([PROFILE[record] for record in batch.records])
            rows = profiles.take(chains.bounds[owners] + batch.starts + self.offset, axis=0, mode="clip")
        return DenseWindow(np.where(symbols[:, None] == BEYOND, BACKGROUND, rows), batch.bounds, 0)
