from pathlib import Path

import pytest

import annotator
import annotator_bioner

MODELS = {
    "jnlpba": ("Jurkat cells", "cell_line"),
    "bc5cdr": ("Metformin", "Chemical"),
    "ncbi-disease": ("breast cancer", "Disease"),
    "bc2gm": ("glucocorticoid receptor", "gene"),
}


def test_several_models_in_one_pass(cli, examples):
    outcome = cli("annotate", examples / "abstracts.jsonl", *(f"-m{name}" for name in MODELS), "--format", "jsonl")
    found = {(one["model"], (one["text"], one["type"])) for record in outcome.records for one in record["features"]}
    assert set(MODELS.items()) <= found


def test_the_models_are_small():
    assert sum(one.stat().st_size for one in Path(annotator_bioner.__file__).with_name("models").iterdir()) < 25e6


def test_a_card_states_what_its_model_scores(data):
    model = annotator.load_model("bc5cdr")
    measured = annotator.evaluate(data / "text/bc5cdr/test.pubtator.gz", model, jobs=1).scores[0].measures["entity F1"]
    # Another CPU may break a few near ties the other way.
    assert measured.value == pytest.approx(model.card["scores"]["test"]["entity F1"]["value"], abs=1e-3)


def test_case_15_keeps_sections_and_offsets(cli, cases):
    records = cli("annotate", cases(15), "--format", "jsonl").records
    title, *sections = records[0]["text"].split("\n")
    assert (len(records), title, len(sections)) == (4, "BRCA1 loss and Ca2+ flux in breast cancer.", 2)
    assert "TP53" in [one["text"] for one in records[0]["features"]]  # It follows a character beyond U+FFFF.
    assert all(each["text"][one["start"] : one["end"]] == one["text"] for each in records for one in each["features"])


def test_case_16_revises_and_deletes(cli, cases):
    texts = {one["id"]: one["text"] for one in cli("annotate", cases(15), cases(16), "--format", "jsonl").records}
    assert list(texts) == ["990000001", "990000002", "990000003"]
    assert "glucagon" in texts["990000003"]
