"""The models for the bonds of full-length proteins: `python recipes/disulfide.py [MODEL...]`, after `localisation`."""

import random
import sys
from collections.abc import Callable
from functools import cache
from typing import Any

from bonded import as_listed, entries, has_bonds, has_experimental_bonds, with_unknowns
from common import BEST, DATA, ESM, WORK, bundle, figures, reliability
from predicted import NOTE, at_effort, with_predictions
from swissprot import TEST_FOLD, TUNING_FOLD, Row, features, is_yeast

import annotator
from annotator import Model, Record
from annotator.plugin import Pipeline, read_table
from annotator_disulfide.bonds import CALIBRATION, calibration
from annotator_disulfide.known import true_bonds

SETTINGS: dict[str, dict[str, Any]] = {
    "disulfide": {"iterations": 8, "members": 2, "channels": 48, "language_model": True},
    "disulfide-esm": {"iterations": 10, "members": 3, "channels": 48, **ESM},
}
# The most proteins without bonds that training takes, and the longest protein.
SAMPLES = {"disulfide": (8000, 3000), "disulfide-esm": (1500, 700)}
NOTES = [
    f"Family folds {TEST_FOLD} and {TUNING_FOLD} and all of yeast were left out of its training.",
    f"Fold {TUNING_FOLD} decided when training stopped, and its calibration was fitted to that fold's listed bonds.",
    "Proteins with bonds shown by experiment count twice. Where a eukaryote's list of bonds leaves out over three in "
    "ten of the cysteines that `membrane` puts outside the cytoplasm, those count as unknown.",
    NOTE,
]


@cache
def proteins() -> list[tuple[Row, Record]]:
    """Those with bonds, and every third of the others."""
    rows = [row for at, row in enumerate(entries()) if has_bonds(row) or at % 3 == 0]
    annotated = with_predictions(list(map(as_listed, rows)), ("membrane", "sorting", "localisation"))
    return list(zip(rows, annotated, strict=True))


def training_set(most_free: int, longest: int) -> list[Record]:
    usable = [
        (row, with_unknowns(record, row))
        for row, record in proteins()
        if row["fold"] not in (TEST_FOLD, TUNING_FOLD) and not is_yeast(row) and len(record.sequence) <= longest
    ]
    bonded = [record for row, record in usable if has_bonds(row) for _ in range(1 + has_experimental_bonds(row))]
    free = [record for row, record in usable if not has_bonds(row)]
    return [*bonded, *random.Random(0).sample(free, min(most_free, len(free)))]


def of_fold(fold: str, rule: Callable[[Row], Any] = has_bonds) -> list[Record]:
    return [record for row, record in proteins() if row["fold"] == fold and rule(row)]


def tuning_set(longest: int) -> list[Record]:
    own = ((row, record) for row, record in proteins() if row["fold"] == TUNING_FOLD)
    return [with_unknowns(record, row) for row, record in own if len(record.sequence) <= longest]


def calibrate(model: Model, **options: Any) -> None:
    """Against the lists as they stand. Without the unknown cysteines, as in training, a curve states too much."""
    known, pipeline = [one.copy() for row, one in proteins() if row["fold"] == TUNING_FOLD], Pipeline([model], options)
    for one in known:
        pipeline.prepare(one)
    model.parts[CALIBRATION] = calibration(model, known)


def scores_of(model: Model, fold: str, run: str, **options: Any) -> dict[str, Any]:
    scores = {}
    for name, rule in {
        "proteins with bonds": has_bonds,
        "membrane proteins with bonds": lambda row: has_bonds(row) and features(row, "TRANSMEM"),
        "proteins with experimental bonds": has_experimental_bonds,
    }.items():
        print(key := f"family fold {fold}, {name}, {run}")
        known = at_effort(of_fold(fold, rule), options)
        scores[key] = figures(annotator.evaluate(known, model, jobs=1, **options), "bond", "given")
    return scores


def print_reliability(model: Model, **options: Any) -> None:
    known = at_effort(of_fold(TEST_FOLD), options)
    results = annotator.annotate(known, models=model, jobs=1, **options)
    judged = [
        (one.score, (one.start, one.end - 1) in true_bonds(record))
        for record, result in zip(known, results, strict=True)
        for one in result.features
    ]
    print(reliability(judged))


def print_yeast(model: Model) -> None:
    """How many proteins with and without UniProt's keyword get a bond."""
    table = read_table(DATA / "proteins/uniprot/yeast.keywords.tsv.gz", ("accession", "disulfide_bond"))
    marked = {accession for _, (accession, keyword) in table if keyword == "1"}
    results = annotator.annotate(DATA / "proteins/proteomes/yeast_UP000002311.fasta.gz", models=model, jobs=1)
    for wanted in (True, False):
        own = [bool(one.features) for one in results if (one.id.split("|")[1] in marked) == wanted]
        print(f"  yeast, {'with' if wanted else 'without'} the keyword: {sum(own)} of {len(own)} get a bond")


if __name__ == "__main__":
    for name in sys.argv[1:] or SETTINGS:
        settings, (most_free, longest) = SETTINGS[name], SAMPLES[name]
        model = annotator.train(
            training_set(most_free, longest),
            "disulfide",
            "neural",
            validation=tuning_set(longest),
            output=WORK / f"{name}.npz",
            resume=True,
            jobs=1,
            **settings,
        )
        calibrate(model, **(ESM if "esm" in settings else {}))
        if "esm" in settings:
            scores = scores_of(model, TEST_FOLD, "effort best", **BEST)
        else:
            scores = scores_of(model, TEST_FOLD, "effort standard")
            scores |= scores_of(model, TEST_FOLD, "effort fast", effort="fast")
        bundle(model, "annotator_disulfide", name, ["swissprot", "esm2"], scores, NOTES)
        print_reliability(model, **(BEST if "esm" in settings else {}))
        if "esm" not in settings:
            print_yeast(model)
