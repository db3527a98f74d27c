"""The model `localisation`: `python recipes/localisation.py`, after `membrane`. It takes a quarter of an hour."""

from functools import cache
from typing import Any

from common import DATA, WORK, bundle, figures, records, reliability
from located import Located, located
from predicted import NOTE, at_effort, with_predictions
from swissprot import TEST_FOLD, TUNING_FOLD, fold_of, yeast

import annotator
from annotator import Model, Record
from annotator_disulfide.jsonl import STATED_LOCATION
from annotator_disulfide.sites import ORGANELLES

SETTINGS: dict[str, Any] = {"iterations": 6, "members": 2, "channels": 64, "noise": 0.03}
SOURCES = ["swissprot", "deeploc", "psortb"]
NOTES = [
    f"Family folds {TEST_FOLD} and {TUNING_FOLD} and all of yeast were left out of its training.",
    f"Fold {TUNING_FOLD} decided when training stopped, and its calibration was fitted to that fold.",
    NOTE,
]


@cache
def proteins() -> list[tuple[Located, Record]]:
    known = located()
    return list(zip(known, with_predictions([one.record() for one in known], ("membrane", "sorting")), strict=True))


def training_set() -> list[Record]:
    return [
        record for one, record in proteins() if one.fold not in (TEST_FOLD, TUNING_FOLD) and one.sequence not in yeast()
    ]


def of_fold(fold: str, domain: str | None = None) -> list[Record]:
    chosen = ((one, record) for one, record in proteins() if one.fold == fold and one.compartments)
    return [record for one, record in chosen if domain in (None, one.domain)]


def scores_of(model: Model, fold: str, **options: Any) -> dict[str, Any]:
    scores = {}
    for domain in ("eukaryote", "prokaryote"):
        print(run := f"family fold {fold}, {domain}s")
        known = at_effort(of_fold(fold, domain), options)
        scores[run] = figures(annotator.evaluate(known, model, jobs=1, **options), "correct")
    return scores


def print_reliability(model: Model, **options: Any) -> None:
    known = at_effort(of_fold(TEST_FOLD), options)
    said = (result.attributes for result in annotator.annotate(known, models=model, jobs=1, **options))
    judged = [
        (own["compartment_confidence"], own["compartment"] in STATED_LOCATION[one][0])
        for one, own in zip(known, said, strict=True)
    ]
    print(reliability(judged))


def print_organelles_of_e_coli(model: Model) -> None:
    proteome = records(DATA / "proteins/proteomes/ecoli_k12_UP000000625.fasta.gz")
    results = annotator.annotate(proteome, models=model, jobs=1)
    print(results.summary)
    trained_on = {one.sequence for one in training_set()}
    for name, own in (
        ("all", results),
        ("not trained on", [one for one in results if one.sequence not in trained_on]),
        ("of the test fold", [one for one in results if fold_of(one.sequence) == TEST_FOLD]),
    ):
        print(f"  E. coli, {name}: {sum(one.attributes['compartment'] in ORGANELLES for one in own)} of {len(own)}")


if __name__ == "__main__":
    keeping = {"output": WORK / "localisation.npz", "resume": True}
    model = annotator.train(
        training_set(), "localisation", "neural", validation=of_fold(TUNING_FOLD), jobs=1, **keeping, **SETTINGS
    )
    bundle(model, "annotator_disulfide", "localisation", SOURCES, scores_of(model, TEST_FOLD), NOTES)
    print_reliability(model)
    print_organelles_of_e_coli(model)
