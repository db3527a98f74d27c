"""Corpora that are silent on some types, and models that learn further."""

import json

import numpy as np
import pytest
from msgspec.structs import replace

import annotator
from annotator import Feature, Record
from annotator.plugin import read_records
from annotator_bioner.pooling import note_labelled_types
from annotator_bioner.tags import tags_of
from annotator_bioner.task import BioNer


def f1(model, records):
    return annotator.evaluate(records, model, jobs=1).scores[0].measures["entity F1"].value


def test_a_silent_type_is_allowed_outside_the_known_entities():
    labels, task = np.array(tags_of(["A", "B"])), BioNer()
    records = [Record("1", "one two three", features=[Feature("", "A", 0, 3), Feature("", "?", 8, 13)])]
    note_labelled_types(records)
    allowed = [set(labels[row]) for row in task.known_labels(task.split(records), list(labels))]
    assert allowed == [{"S-A"}, {"O", "S-B", "B-B", "I-B", "E-B"}, set(labels)]


def test_pooling_learns_every_type_where_plain_joining_fails(invented):
    types = sorted({one.type for record in invented for one in record.features})
    corpora = [
        replace(record, source=type_, features=[one for one in record.features if one.type == type_])
        for type_ in types
        for record in invented[:50]
    ]
    plain, pooled = (
        f1(annotator.train(corpora, "bio-ner", "crf", iterations=20, pooled=pooled, jobs=1), invented[50:])
        for pooled in (False, True)
    )
    assert pooled > 0.9 and plain < pooled - 0.1


def test_pooling_real_corpora_does_not_tag_everything(data):
    known = list(read_records(data / "entities/biored/devel.pubtator.gz"))
    types = ("GeneOrGeneProduct", "DiseaseOrPhenotypicFeature")

    def only(records, *wanted):
        return [
            replace(one, source=wanted[0], features=[own for own in one.features if own.type in wanted])
            for one in records
        ]

    corpora = only(known[:35], types[0]) + only(known[35:70], types[1])
    plain, pooled = (
        f1(annotator.train(corpora, "bio-ner", "crf", iterations=25, pooled=pooled, jobs=1), only(known[70:], *types))
        for pooled in (False, True)
    )
    assert pooled > plain + 0.1


def test_a_model_without_steps_is_the_one_that_it_came_from(invented):
    first = annotator.train(invented[:3], "bio-ner", "crf", features="words", iterations=10, jobs=1)
    second = annotator.train(invented[30:], start_from=first, iterations=0, jobs=1)
    assert second.labeller.size > first.labeller.size and second.card["from"]["sha256"] == first.digest
    assert list(annotator.annotate(invented, models=second)) == list(annotator.annotate(invented, models=first))


@pytest.mark.slow
def test_biomed_learns_a_new_name_and_forgets_no_old_one(cli, tmp_path):
    lines = []
    for number, text in enumerate(["We gave sunny drops to each.", "The sunny drops helped.", "Few took sunny drops."]):
        at = text.index("sunny")
        lines += [f"{number}|t|{text}", f"{number}|a|", f"{number}\t{at}\t{at + 11}\tsunny drops\tChemical\tLAB:1", ""]
    (tmp_path / "few.pubtator").write_text("\n".join(lines))
    assert cli("train", "few.pubtator", "--from", "biomed", "--pooled", "--iterations", "10", "-o", "m.npz").status == 0
    (tmp_path / "a.jsonl").write_text(json.dumps({"id": 1, "text": "Mice with melanoma got sunny drops or cisplatin."}))
    [found] = cli("annotate", "a.jsonl", "-m", "m.npz", "--format", "jsonl").records
    identifiers = [one["attributes"]["identifier"] for one in found["features"]]
    assert identifiers == ["NCBITaxon:10090", "MESH:D008545", "LAB:1", "MESH:D002945"]


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ((), "or a model with --from"),
        (("--from", "bc5cdr", "--kind", "hmm"), "gives the task, the kind"),
        (("--from", "bc5cdr", "--features", "words"), "keeps its features"),
    ],
)
def test_flags_that_contradict_the_model_are_refused(cli, examples, flags, cause):
    outcome = cli("train", examples / "abstracts.jsonl", *flags, "-o", "m.npz")
    assert outcome.status == 2 and cause in outcome.err
