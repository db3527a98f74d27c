"""The model `localisation-esm`: `python recipes/localisation_esm.py`, after `membrane-esm`. It takes an hour or two.

Embedding takes most of the time, so ESM-2 reads a sample of the training proteins. The rest train the other features.
"""

import hashlib
import random
from collections.abc import Sequence

import numpy as np
from common import BEST, ESM, WORK, bundle
from localisation import (
    NOTES,
    SETTINGS,
    SOURCES,
    of_fold,
    print_reliability,
    scores_of,
    training_set,
)
from swissprot import TEST_FOLD, TUNING_FOLD

import annotator
from annotator import Record
from annotator.plugin import complete_file
from annotator_disulfide.esm_summary import SUMMARY, EsmSummary
from annotator_disulfide.jsonl import STATED_LOCATION

SAMPLE = {"eukaryote": 8000, "prokaryote": 2500}
KEPT_TOGETHER = 250


def summarise(proteins: Sequence[Record]) -> None:
    """A second run finds the summaries, which are far smaller than the embeddings."""
    encoder = EsmSummary(ESM["esm"])
    for first in range(0, len(proteins), KEPT_TOGETHER):
        own = proteins[first : first + KEPT_TOGETHER]
        digest = hashlib.sha256(" ".join(one.sequence for one in own).encode()).hexdigest()[:16]
        if not (path := WORK / f"summaries-{digest}.npy").exists():
            copies = [Record("", one.sequence) for one in own]
            for one in copies:
                encoder.prepare(one, ESM | {"device": "cpu", "embedding_cache": None})
            with complete_file(path) as file:
                np.save(file, [encoder.summary(one) for one in copies])
        for one, summary in zip(own, np.load(path), strict=True):
            SUMMARY[one] = summary


def sample_of(proteins: Sequence[Record]) -> list[Record]:
    chosen = []
    for domain, count in SAMPLE.items():
        own = [one for one in proteins if STATED_LOCATION[one][0] and STATED_LOCATION[one][1] == domain]
        chosen += random.Random(0).sample(own, count)
    return chosen


if __name__ == "__main__":
    training, tuning = training_set(), of_fold(TUNING_FOLD)[::2]
    for record in training:
        SUMMARY[record] = None
    for proteins in (sample_of(training), tuning, of_fold(TEST_FOLD)):
        summarise(proteins)
    keeping = {"output": WORK / "localisation-esm.npz", "resume": True}
    model = annotator.train(training, "localisation", "neural", validation=tuning, jobs=1, **keeping, **SETTINGS, **ESM)
    notes = [
        f"ESM-2 read {sum(SAMPLE.values()):,} of its training proteins, and every second one of the tuning fold.",
        *NOTES,
    ]
    scores = scores_of(model, TEST_FOLD, **BEST)
    bundle(model, "annotator_disulfide", "localisation-esm", [*SOURCES, "esm2"], scores, notes)
    print_reliability(model, **BEST)
