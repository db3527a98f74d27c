"""The models for the bonds of structure chains: `python recipes/disulfide_mature.py [MODEL...]`.

Each is cross-validated on the data's five folds, and then trained on all of them.
"""

import sys
from collections.abc import Sequence
from typing import Any

from common import DATA, ESM, bundle, fields, figures, records

import annotator
from annotator import Model, Record
from annotator.plugin import Pipeline
from annotator.training.scores import Comparison, Verdict, judge, score

PATHS = [DATA / f"disulfide/{name}.jsonl.gz" for name in ("pdb_chains", "pdb_bonded_extra")]
(CHAINS, EXTRA), KNOWN = map(records, PATHS), fields(*PATHS)
SETTINGS: dict[str, dict[str, Any]] = {
    "disulfide-mature": {"mature": True, "iterations": 6, "members": 3},
    "disulfide-mature-esm": {"mature": True, "iterations": 6, "members": 3, **ESM},
}


def test_sets() -> dict[str, list[Record]]:
    own, extra = (
        [one for one in some if KNOWN[one.id]["nr30"] and not KNOWN[one.id]["interchain"]] for some in (CHAINS, EXTRA)
    )
    return {"pdb_chains": own, "pdb_chains and pdb_bonded_extra": [*own, *extra]}


def trained(settings: dict[str, Any], without: int | None = None) -> Model:
    chains = [one for one in (*CHAINS, *EXTRA) if KNOWN[one.id]["nr30"] or "esm" not in settings]
    known = [one for one in chains if KNOWN[one.id]["fold"] != without]
    return annotator.train(known, "disulfide", "neural", jobs=1, **settings)


def verdicts(model: Model, proteins: Sequence[Record], settings: dict[str, Any]) -> list[Verdict]:
    pipeline, copies = Pipeline([model], ESM if "esm" in settings else {}), [one.copy() for one in proteins]
    for one in copies:
        model.task.prepare_known(one, pipeline.options)
        pipeline.prepare(one)
    return judge(pipeline, copies).get((0, model.decoder), [])


def crossvalidated(settings: dict[str, Any]) -> dict[str, Any]:
    found: dict[str, list[Verdict]] = {}
    for fold in range(5):
        model = trained(settings, fold)
        for name, proteins in test_sets().items():
            own = [one for one in proteins if KNOWN[one.id]["fold"] == fold]
            found.setdefault(name, []).extend(verdicts(model, own, settings))
    scores = {}
    for name, own in found.items():
        print(name)
        wanted = ("given",) if "extra" in name else ("position MCC", "all", "bonded", "given")
        scores[f"cross-validation, {name}"] = figures(Comparison([score("", "", own)], []), *wanted)
    return scores


if __name__ == "__main__":
    for name in sys.argv[1:] or SETTINGS:
        print(name)
        settings = SETTINGS[name]
        scores, sources = crossvalidated(settings), ["pdb-chains", "deeploc", *(["esm2"] if "esm" in settings else [])]
        bundle(trained(settings), "annotator_disulfide", name, sources, scores)
        if name == "disulfide-mature":
            print(name, "without localisation")
            crossvalidated(settings | {"localised": False})
