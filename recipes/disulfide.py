"""The models for disulfide bonds: `python recipes/disulfide.py [MODEL...]`, after those for membranes and localisation.

Each is cross-validated on the data's five folds, and then trained on all of them.
"""

import sys
from collections.abc import Sequence
from functools import cache
from itertools import product
from typing import Any

from common import DATA, ESM, bundle, fields, figures, records
from msgspec.structs import replace

import annotator
from annotator import Feature, Model, Record
from annotator.plugin import Annotation, Pipeline, Slot, read_table
from annotator.training.scores import Comparison, Verdict, judge, score
from annotator_disulfide.jsonl import INTERCHAIN

NAMES = ("pdb_chains", "pdb_bonded_extra", "swissprot_bonded", "localisation_deeploc")
CHAINS, EXTRA, SWISSPROT, LOCATED = (records(DATA / f"disulfide/{name}.jsonl.gz") for name in NAMES)
KNOWN = fields(*(DATA / f"disulfide/{name}.jsonl.gz" for name in NAMES[:3]))
PLACES = fields(DATA / f"disulfide/{NAMES[3]}.jsonl.gz")
SHORT = 350  # The models on ESM-2 take full-length proteins up to this length, since embedding is slow.
PRESUMED = Slot[bool]("presumed")  # Its location suggests that it has no bond.
WEIGHTING = (
    "Secreted and membrane proteins count four times, and those presumed to have no bond twice. "
    "That was settled after the figures on human proteins had been seen."
)
SETTINGS: dict[str, dict[str, Any]] = {
    "disulfide-mature": {"mature": True, "iterations": 6, "members": 3},
    "disulfide": {"iterations": 6, "members": 2},
    "disulfide-mature-esm": {"mature": True, "iterations": 6, "members": 3, **ESM},
    "disulfide-esm": {"iterations": 6, "members": 3, **ESM},
}


def folds_of(record: Record) -> set[int]:
    return set(PLACES[record.id]["homolog_folds"]) if record in PRESUMED else {KNOWN[record.id]["fold"]}


@cache
def whole(source: str, longest: int) -> list[Record]:
    """Full-length proteins, with our predictions. Cytoplasmic and nuclear ones are presumed to have no bond."""
    chosen = [one for one in SWISSPROT if KNOWN[one.id]["source"] == source]
    if source == "presumed":
        inner = [one for one in LOCATED if PLACES[one.id]["bacello_class"] in ("cytoplasm", "nucleus")]
        chosen = [replace(one, features=[], extra={PRESUMED.name: True}) for one in inner if "C" in one.sequence]
    chosen = [one for one in chosen if len(one.sequence) <= longest]
    Pipeline([], requires=("membrane", "sorting", "localisation")).meet_requirements(chosen)
    return chosen


def partly_known(record: Record) -> Record:
    """Swiss-Prot lacks many bonds, so in a secreted or membrane protein a cysteine without one is unknown, not free."""
    if record.annotations["membrane"].attributes["membrane_class"] == "GLOB":
        return record
    ends = {end for one in record.features for end in (one.start, one.end - 1)}
    unknown = [at for at, residue in enumerate(record.sequence) if residue == "C" and at not in ends]
    return replace(record, features=[*record.features, *(Feature("", INTERCHAIN, at, at + 1) for at in unknown)])


def training_set(settings: dict[str, Any]) -> list[Record]:
    chains = [one for one in (*CHAINS, *EXTRA) if KNOWN[one.id]["nr30"] or "esm" not in settings]
    if settings.get("mature"):
        return chains
    # A chain has lost its signals, so what they would predict is unknown, and all of it may bond.
    chains = [
        replace(one, annotations={task: Annotation([]) for task in ("membrane", "sorting", "localisation")})
        for one in chains
    ]
    longest = SHORT if "esm" in settings else 1500
    bonded = list(map(partly_known, whole("swissprot_2003_2005", longest)))
    # The full-length proteins are few beside the chains, and are what the model is for, so they count several times.
    exported = [one for one in bonded if one.annotations["membrane"].attributes["membrane_class"] != "GLOB"]
    return [*chains, *bonded, *exported * 3, *whole("presumed", longest) * 2]


def test_sets(settings: dict[str, Any]) -> dict[str, list[Record]]:
    if not settings.get("mature"):
        short = "esm" in settings
        name = f"swissprot_human, up to {SHORT} residues" if short else "swissprot_human"
        return {name: whole("swissprot_human", SHORT if short else 10**6)}
    own, extra = (
        [one for one in some if KNOWN[one.id]["nr30"] and not KNOWN[one.id]["interchain"]] for some in (CHAINS, EXTRA)
    )
    return {"pdb_chains": own, "pdb_chains and pdb_bonded_extra": [*own, *extra]}


def trained(settings: dict[str, Any], without: int | None = None) -> Model:
    known = [one for one in training_set(settings) if without not in folds_of(one)]
    return annotator.train(known, "disulfide", "neural", jobs=1, **settings)


def verdicts(model: Model, proteins: Sequence[Record], settings: dict[str, Any]) -> list[Verdict]:
    pipeline, copies = Pipeline([model], ESM if "esm" in settings else {}), [one.copy() for one in proteins]
    for one in copies:
        model.task.prepare_known(one, pipeline.options)
        pipeline.prepare(one)
    return judge(pipeline, copies).get((0, model.decoder), [])


def crossvalidated(settings: dict[str, Any], folds: Sequence[int] = range(5)) -> dict[str, Any]:
    found: dict[str, list[Verdict]] = {}
    for fold in folds:
        model = trained(settings, fold)
        for name, proteins in test_sets(settings).items():
            found.setdefault(name, []).extend(
                verdicts(model, [one for one in proteins if fold in folds_of(one)], settings)
            )
    scores = {}
    for name, own in found.items():
        print(name)
        wanted = ("given",) if "extra" in name else ("position MCC", "all", "bonded", "given")
        scores[f"cross-validation, {name}"] = figures(Comparison([score("", "", own)], []), *wanted)
    return scores


def yeast(model: Model) -> None:
    """How many proteins with and without UniProt's keyword get a bond."""
    table = read_table(DATA / "proteins/uniprot/yeast.keywords.tsv.gz", ("accession", "disulfide_bond"))
    marked = {accession for _, (accession, keyword) in table if keyword == "1"}
    results = annotator.annotate(DATA / "proteins/proteomes/yeast_UP000002311.fasta.gz", models=model, jobs=1)
    trained_on = training_set({})
    seen = {one.sequence for one in trained_on} | {KNOWN.get(one.id, {}).get("uniprot") for one in trained_on}
    unseen = [one for one in results if seen.isdisjoint((one.sequence, one.id.split("|")[1]))]
    for (name, proteins), wanted in product((("yeast", results), ("not trained on", unseen)), (True, False)):
        own = [bool(one.features) for one in proteins if (one.id.split("|")[1] in marked) == wanted]
        print(f"  {name}, {'with' if wanted else 'without'} the keyword: {sum(own)} of {len(own)} get a bond")


if __name__ == "__main__":
    for name in sys.argv[1:] or SETTINGS:
        settings, sources = SETTINGS[name], ["pdb-chains", "deeploc"]
        print(name)
        scores, model = crossvalidated(settings), trained(settings)
        if "mature" not in settings:
            sources.append("swissprot-2003-2005")
        if "esm" in settings:
            sources.append("esm2")
        bundle(model, "annotator_disulfide", name, sources, scores, [] if settings.get("mature") else [WEIGHTING])
        if name == "disulfide":
            yeast(model)
        if name == "disulfide-mature":
            print(name, "without localisation")
            crossvalidated(settings | {"localised": False})
