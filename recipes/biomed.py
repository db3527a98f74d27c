"""The model `biomed`: `python recipes/biomed.py`, after `vocabulary`. It takes ten minutes.

Every setting was chosen on BioRED's devel split, with models that were trained without it.
"""

import re
import tempfile
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import msgspec
from common import bundle, figures
from compaction import compact
from corpora import TEXT
from pooled_corpora import other_corpora, split_of, write_unlabelled
from recent_labels import note_absent_types, sentences_with_binomials, sentences_with_terms, without_rare_types

import annotator
from annotator import Model, Record
from annotator.models.crf import CRF
from annotator.plugin import read_table
from annotator_bioner.linking.identifiers import identifier_of
from annotator_bioner.linking.known_names import KnownNames
from annotator_bioner.linking.spelling import key_of
from annotator_bioner.pooling import UNKNOWN

SETTINGS: dict[str, Any] = {"features": "biomed", "iterations": 60, "least_count": 4}
SOURCES = [
    "biored", "nlm-gene", "gnormplus", "tmvar3", "species800", "bioid", "bc5cdr", "ncbi-disease", "jnlpba", "pubmed",
    "scifact", "mesh", "mondo", "doid", "chebi", "ncbi-gene", "ncbi-taxonomy", "cellosaurus",
]  # fmt: skip
NOTES = [
    "It was trained on BioRED's train and devel splits, which count twice, and on the other corpora without any of "
    "BioRED's abstracts.",
    "Each corpus is silent on the types that it does not label, but a text with no cue word for variants or for cell "
    "lines counts as having none. Some recent abstracts were added for that alone.",
    "Recent sentences with the terms of recipes/recent_terms.tsv were added too. Those terms are model-labelled, and "
    "COVID-19 and SARS-CoV-2 are among them.",
    "So were recent sentences with a scientific name from the vocabulary, which was labelled by that match.",
    "The model-labelled identifiers of recipes/common_names.tsv were put before those that it learned.",
    "JNLPBA and SciFact served only for the word classes.",
]
MODERN = {"COVID-19": "MESH:D000086382", "SARS-CoV-2": "NCBITaxon:2697049", "type 2 diabetes": "MESH:D003924"}


def training_set(splits: Sequence[str]) -> list[Record]:
    others, types = other_corpora(), defaultdict(set)
    for record in others:
        types[record.source].update(one.type for one in record.features if one.type != UNKNOWN)
    for record in others:
        note_absent_types(record, types[record.source])
    complete = [one for split in splits for one in split_of("biored", split)]
    return [*complete, *complete, *others, *without_rare_types(), *sentences_with_terms(), *sentences_with_binomials()]


def with_common_names(model: Model) -> Model:
    """`common_names.tsv` is model-labelled. It has names that got a wrong identifier in recent abstracts, or none."""
    rows = read_table(Path(__file__).with_name("common_names.tsv"), ("name", "type", "identifier"), blanks=False)
    own = KnownNames("".join(f"{type_}\t{key_of(name)}\t{identifier}\n" for _, (name, type_, identifier) in rows))
    [encoder] = model.labeller.encoders
    encoder = msgspec.structs.replace(encoder, known=own.before(encoder.known))
    return replace(model, labeller=CRF(model.labeller.grammar, [encoder], model.labeller.settings))


def scores_of(model: Model) -> dict[str, Any]:
    scores = {}
    for name in ("biored", "nlm-chem", "drugprot", "species800"):
        print(run := f"{name}, test")
        compared = annotator.evaluate(split_of(name, "test"), model, pooled=True, jobs=1)
        scores[run] = figures(compared, "")
    return scores


def print_modern_terms(model: Model) -> None:
    """How often an entity that covers the term has its identifier."""
    results = annotator.annotate(TEXT / "pubmed/pubmed21n1298.part.xml.gz", models=model, jobs=1)
    for term, id_ in MODERN.items():
        linked = [
            any(one.start <= use.start() < use.end() <= one.end for one in result.features if identifier_of(one) == id_)
            for result in results
            for use in re.finditer(rf"{term}\b", result.text)
        ]
        print(f"  {term}: {sum(linked):,} of {len(linked):,}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        write_unlabelled(unlabelled := Path(folder, "unlabelled.jsonl"))
        data = training_set(("train", "devel"))
        model = compact(annotator.train(data, "bio-ner", "crf", unlabelled=unlabelled, jobs=1, **SETTINGS))
    model = with_common_names(model)
    bundle(model, "annotator_bioner", "biomed", SOURCES, scores_of(model), NOTES)
    print_modern_terms(model)
