"""The networks for membrane topology. `membrane-esm` learns from the labelled sets, and then teaches `membrane`.

    python recipes/membrane.py strict [FOLD...]   cross-validates both on folds_strict.tsv, with shorter training
    python recipes/membrane.py bundle             trains both without fold 4, calibrates, scores and bundles them

Whatever is held out, its relatives stay out of the TMbed set and of the unlabelled proteins.
"""

import dataclasses
import sys
from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
from common import DATA, ESM, WORK, bundle, figures, folds
from membrane_data import SOLUBLE, deeptmhmm, relatives, tmbed, unlabelled
from msgspec.structs import replace

import annotator
from annotator import Model, Record
from annotator.plugin import Pipeline, text_file
from annotator.training.scores import Comparison, judge, score
from annotator_membrane import confidence
from annotator_membrane.topology import class_of

PUBLISHED, STRICT = (folds(DATA / "membrane/deeptmhmm" / name) for name in ("folds.tsv", "folds_strict.tsv"))
TEST = [one for one in deeptmhmm() if one.found_in(PUBLISHED) == "4"]
COPIES = {"TM": 2, "SP+TM": 2, "BETA": 4}
# The pool that the student learns from is mostly membrane proteins, so it finds too many. These log-weights for a
# helix and a barrel correct that. They did best in the strict cross-validation, on proteins outside fold 4.
PRIOR = (-2, -2)
CALIBRATED = "Its calibration was fitted afterwards, to the strict cross-validation's models outside fold 4."
NOTES = {
    "membrane-esm": [CALIBRATED],
    "membrane": [
        "Part of its data is model-labelled, by membrane-esm.",
        f"After training, each helix got a log-weight of {PRIOR[0]} and a barrel {PRIOR[1]}. "
        "This prior shift was chosen on three of the strict folds.",
        CALIBRATED,
    ],
}
OPTIONS: dict[str, dict[str, Any]] = {"membrane-esm": ESM, "membrane": {}}


def unrelated(proteins: Sequence[Record], held: Sequence[Record]) -> list[Record]:
    ids = {one.id for one in held}
    return [one for one, hits in zip(proteins, relatives(proteins), strict=True) if not hits & ids]


def balanced(proteins: Sequence[Record]) -> list[Record]:
    return [one for one in proteins for _ in range(COPIES.get(class_of(one.labels), 1))]


def embedded() -> list[Record]:
    """Without the long soluble proteins, which are half of the set's residues and slow to embed."""
    return [one for one in deeptmhmm() if len(one.sequence) < 600 or class_of(one.labels) not in SOLUBLE]


def teacher(held: Sequence[Record], **settings: Any) -> Model:
    ids = {one.id for one in held}
    own = [one for one in embedded() if one.id not in ids]
    settings = {"iterations": 6, "noise": 0.1, "learning_rate": 0.006, "channels": 64} | settings
    return annotator.train(
        balanced([*own, *unrelated(tmbed()[0], held)]), "membrane", "neural", jobs=1, **ESM, **settings
    )


def student(held: Sequence[Record], taught_by: Model, **settings: Any) -> Model:
    ids, pool = {one.id for one in held}, unrelated(unlabelled(), [*held, *TEST])
    results = annotator.annotate(enumerate(one.sequence for one in pool), models=taught_by, jobs=1, **ESM)
    taught = [Record(one.id, one.sequence, labels=_sure(one)) for one in results]
    own = [one for one in deeptmhmm() if one.id not in ids]
    own = [
        replace(one, sequence=one.sequence[:600], labels=one.labels[:600]) if class_of(one.labels) in SOLUBLE else one
        for one in own
    ]
    others = [*unrelated(tmbed()[0], held), *unrelated(tmbed()[1], held), *taught]
    barrels = [one for one in taught if "B" in one.labels]
    settings = {"iterations": 20, "noise": 0.15, "learning_rate": 0.005} | settings
    model = annotator.train([*balanced(own), *others, *barrels * 3], "membrane", "neural", jobs=1, **settings)
    return shifted(model, *PRIOR)


def _sure(result: annotator.Result) -> str:
    """The teacher's labels, unknown where it doubts a segment."""
    labels = result.labels["membrane"]
    return "".join(
        labels[one.start : one.end] if one.score > 0.6 else "?" * (one.end - one.start) for one in result.features
    )


def outcomes(model: Model, proteins: Sequence[Record], options: dict[str, Any]) -> list[tuple[str, float, bool]]:
    results = annotator.annotate(proteins, models=model, jobs=1, **options)
    found = (annotator.records.Annotation(one.features, one.labels["membrane"], one.attributes) for one in results)
    return [row for one, said in zip(proteins, found, strict=True) for row in confidence.outcomes(one.labels, said)]


def reliability(judged: list[tuple[str, float, bool]]) -> None:
    for title, curves in (("helix, strand", "MB"), ("other segments", "SIOP"), ("class", confidence.CURVES[6:])):
        stated, right = np.array([row[1:] for row in judged if row[0] in tuple(curves)], float).T
        band = np.searchsorted([0.7, 0.9, 0.98], stated, side="right")
        cells = (
            f"{stated[own].mean():.2f}, {right[own].mean():.2f} ({own.sum()})"
            for own in band == np.unique(band)[:, None]
        )
        print(f"  | {title} | {' | '.join(cells)} |")


def yeast(model: Model) -> None:
    """Our classes beside DeepTMHMM's predictions."""
    regions: dict[str, str] = {}
    with text_file(DATA / "proteins/predictions/yeast_fungidb.deeptmhmm.txt.gz") as file:
        for id_, region, *_ in (line.split("\t") for line in file if "\t" in line):
            regions[id_] = regions.get(id_, "") + {"signal": "S", "TMhelix": "M", "Beta sheet": "B"}.get(region, "O")
    results = annotator.annotate(DATA / "proteins/proteomes/yeast_fungidb.fasta.gz", models=model, jobs=1)
    pairs = Counter((class_of(regions[one.id]), one.attributes["membrane_class"]) for one in results)
    agreeing = sum(count for (theirs, ours), count in pairs.items() if theirs == ours)
    print(f"  yeast: {agreeing / len(results):.1%} agree; by DeepTMHMM's class and ours: {pairs.most_common()}")


def strict(names: Sequence[str]) -> None:
    for fold in names or "01234":
        held = [one for one in deeptmhmm() if one.found_in(STRICT) == fold]
        large = teacher(held, iterations=4)
        large.save(WORK / f"membrane-esm-{fold}.npz")
        student(held, large, iterations=4).save(WORK / f"membrane-{fold}.npz")


def shifted(model: Model, helix: float, barrel: float) -> Model:
    """The model with these log-weights added for each helix and for a barrel."""
    graph, weights = model.labeller.grammar.graph, model.weights.copy()
    labels = np.array([*np.array(graph.labels)[graph.label], ""])
    before, after = labels[graph.source], labels[graph.target]
    wanted = helix * ((before != "M") & (after == "M")) + barrel * ((before == "S") & (after == "P"))
    by_rule = np.column_stack([graph.arc_weights(rule) for rule in np.eye(graph.rules)])
    change = np.linalg.lstsq(by_rule, wanted)[0]
    assert np.allclose(by_rule @ change, wanted, atol=1e-6)
    model.labeller.arrays(weights)["members"][:, : graph.rules] += change
    return dataclasses.replace(model, weights=weights)


def finish(name: str, model: Model, sources: list[str]) -> None:
    """The curves come from the cross-validation's models, on the proteins outside fold 4."""
    verdicts, judged, options = [], [], OPTIONS[name]
    proteins = embedded() if options else deeptmhmm()
    for fold in "01234":
        other = annotator.load_model(WORK / f"{name}-{fold}.npz")
        pipeline, held = Pipeline([other], options), [one.copy() for one in proteins if one.found_in(STRICT) == fold]
        for one in held:
            pipeline.prepare(one)
        verdicts += judge(pipeline, held)[0, other.decoder]
        judged += outcomes(other, [one for one in held if one.found_in(PUBLISHED) != "4"], options)
    model.parts["calibration"] = confidence.fitted(judged)
    print(name, "strict folds")
    scores = {
        "strict cross-validation, shorter training": figures(Comparison([score(name, "", verdicts)], []), "correct")
    }
    print(name, "fold 4")
    scores["fold 4"] = figures(annotator.evaluate(TEST, model, jobs=1, **options), "correct")
    reliability(outcomes(model, TEST, options))
    bundle(model, "annotator_membrane", name, sources, scores, NOTES[name])


if __name__ == "__main__" and sys.argv[1] == "strict":
    strict(sys.argv[2:])
elif __name__ == "__main__":
    large = teacher(TEST, members=3)
    small = student(TEST, large)
    finish("membrane-esm", large, ["deeptmhmm", "tmbed", "esm2"])
    finish("membrane", small, ["deeptmhmm", "tmbed", "proteomes", "esm2"])
    yeast(small)
