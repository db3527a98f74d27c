"""Proteins with no labels, from all kingdoms, on which the language model teaches the small network."""

from collections.abc import Sequence
from functools import cache

import msgspec
import numpy as np
from common import DATA, WORK, keep_as_json, records
from precursors import CURATED, precursors
from pyhmmer import easel, phmmer
from swissprot import TEST_FOLD, yeast

from annotator_membrane.candidates import N_END

COUNT, LONGEST = 12_000, 600


def _digital(sequences: Sequence[str]) -> easel.DigitalSequenceBlock:
    texts = (easel.TextSequence(name=str(number), sequence=one) for number, one in enumerate(sequences))
    return easel.TextSequenceBlock(texts).digitize(easel.Alphabet.amino())


def _unrelated(sequences: Sequence[str]) -> list[str]:
    """Without those that phmmer finds from a test protein (E <= 0.001), or from its start if only that is scored."""
    tested = [one for one in precursors() if one.fold == TEST_FOLD and (one.source in CURATED or one.start)]
    queries = [one.sequence if one.source in CURATED else one.sequence[:N_END] for one in tested]
    searches = phmmer(_digital(queries), _digital(sequences), cpus=1, E=0.001, Z=10_000)
    related = {int(hit.name) for hits in searches for hit in hits.reported}
    return [one for number, one in enumerate(sequences) if number not in related]


@cache
def unlabelled() -> list[str]:
    """A random sample, so it has the true share of soluble proteins. None starts as one of yeast's does."""
    if not (path := WORK / "unlabelled.json").exists():
        starts = {sequence[:50] for sequence in (*yeast(), *(one.sequence for one in precursors()))}
        pool = [one.sequence for one in records(DATA / "annotated/pool.fasta.gz")]
        pool = [one for one in pool if one[0] == "M" and len(one) <= LONGEST and one[:50] not in starts]
        sample = [pool[index] for index in np.random.default_rng(0).permutation(len(pool))[:COUNT]]
        keep_as_json(path, _unrelated(sample))
    return msgspec.json.decode(path.read_bytes())
