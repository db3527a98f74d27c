"""The outer-membrane experiment of Casadio et al. 2012, and the model `barrel-profile`.

The table uses the task's default settings. The bundled model's are chosen from a grid, so its figure comes from
nested cross-validation: each fold is scored under the settings that did best on the other four.
"""

from itertools import combinations, product
from typing import Any

from common import DATA, bundle, folds, records

import annotator
from annotator.lattice.decoders import DECODERS

FOLDER = DATA / "membrane/boctopus2"
READING: dict[str, Any] = {"relabel": "i=P,o=O,L=B,P=B", "profiles": FOLDER / "pssm", "jobs": 1}
GRID = [
    {"variance": variance, "window": window, "soft_borders": soft}
    for variance, window, soft in product((0.05, 0.5), (3, 7), (1, 3))
]
barrels, fold = records(FOLDER / "barrels42.3line"), folds(FOLDER / "folds.tsv")
names = sorted(set(fold.values()))


def trained(without: tuple[str, ...], settings: dict[str, Any]) -> annotator.Model:
    data = [one for one in barrels if fold[one.id] not in without]
    return annotator.train(data, "membrane", "grhcrf", grammar="barrel", iterations=60, **READING, **settings)


def correct(model: annotator.Model, tested: str) -> tuple[int, float]:
    """The right topologies, and the strands' F1 to break ties."""
    measures = (
        annotator.evaluate([one for one in barrels if fold[one.id] == tested], model, **READING).scores[0].measures
    )
    right = measures["correct topology"]
    return round(right.value * right.count), measures["transmembrane_strand F1"].value


for profiles in (None, READING["profiles"]):
    comparison = annotator.crossvalidate(
        barrels, "membrane", ["hmm", "crf", "grhcrf"], grammar="barrel", folds=FOLDER / "folds.tsv",
        decoders=list(DECODERS), iterations=60, **(READING | {"profiles": profiles}),
    )  # fmt: skip
    for score in comparison.scores:
        shown = [score.measures[name].value for name in ("correct topology", "transmembrane_strand F1")]
        print("profile" if profiles else "sequence", score.model, score.decoder, *shown, flush=True)

# inner[outer, number] adds up what the settings with that number get right, never having seen the outer fold.
inner = dict.fromkeys(product(names, range(len(GRID))), 0.0)
for (number, settings), pair in product(enumerate(GRID), combinations(names, 2)):
    model = trained(pair, settings)
    for outer, tested in (pair, pair[::-1]):
        right, f1 = correct(model, tested)
        inner[outer, number] += right + f1


def best(outers: list[str]) -> dict[str, Any]:
    return GRID[max(range(len(GRID)), key=lambda number: sum(inner[outer, number] for outer in outers))]


total = sum(correct(trained((outer,), best([outer])), outer)[0] for outer in names)
print(f"nested cross-validation: {total} of {len(barrels)}; bundled: {best(names)}")
scores = {"nested cross-validation": {"correct topology": {"value": round(total / len(barrels), 4), "count": 42}}}
bundle(trained((), best(names)), "annotator_membrane", "barrel-profile", ["boctopus2"], scores)
