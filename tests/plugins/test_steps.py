"""The manual's step and binary writer, and the slips that a plugin's author may make with them."""

import json
import re
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

import annotator
from annotator import Feature, Result
from annotator.cli import annotate, flags
from annotator.plugin import Option, hookimpl
from annotator.registry import Plugins, plugins

ROOT = Path(__file__).parent.parent.parent
RUN = {"inputs": {"a": "AAAADDDD"}, "models": ROOT / "tests/stored/neural-1.npz"}


@pytest.fixture
def manual(monkeypatch):
    defined = {}
    exec(re.search(r"```python\n(import re\n.*?)```", (ROOT / "docs/plugins.md").read_text(), re.DOTALL)[1], defined)
    step = type("Filling", (defined["Motifs"],), {"fills": ("attributes",)})
    monkeypatch.setitem(plugins().steps, "motifs", step)
    monkeypatch.setitem(plugins().writers, "lengths", defined["Lengths"]())
    return step


def test_a_feature_that_a_step_adds_is_written_and_placed_on_the_genome(manual, tmp_path, validate_gff3):
    (genes := tmp_path / "genes.gff3").write_text("chr\t.\tCDS\t101\t124\t.\t+\t0\tID=a\n")
    results = annotator.annotate(**RUN, motif="AD", genome_gff=genes)
    (motif,) = (one for one in results[0].features if one.task == "motifs")
    assert motif.genome[0].parts == [(109, 115)]
    assert [one.start for one in results[0].features] == [0, 3, 4]
    results.write(tmp_path / "out.gff3")
    validate_gff3(tmp_path / "out.gff3")
    assert "\tregion\t4\t5\t.\t.\t.\tParent=a;Name=motif;residues=AD\n" in (tmp_path / "out.gff3").read_text()
    annotator.annotate(**RUN).write(tmp_path / "out.npy")
    assert np.load(tmp_path / "out.npy").tolist() == [8]
    annotator.annotate_to(output=tmp_path / "out.jsonl", **RUN, motif="AD")
    assert len(json.loads((tmp_path / "out.jsonl").read_text())["features"]) == 3


def test_attributes_take_no_name_that_is_in_use(tmp_path, validate_gff3):
    results = annotator.annotate(**RUN)
    results[0].features[0].attributes = {
        "Name": "q",
        "Parent": "r",
        "id": "GO:1",
        "start": "ATG",
        "Dbxref": ["A:1", "B:2"],
    }
    results.write(tmp_path / "out.gff3")
    validate_gff3(tmp_path / "out.gff3")
    assert "feature_Name=q;feature_Parent=r;id=GO:1;start=ATG;Dbxref=A:1,B:2" in (tmp_path / "out.gff3").read_text()
    assert results.rows()[0].items() >= {"id": "a", "start": 0, "feature_id": "GO:1", "feature_start": "ATG"}.items()
    results[0].features[0].strand = "minus"
    with pytest.raises(annotator.DataError, match="strand 'minus'"):
        results.write(tmp_path / "out.gff3")


def test_pubtator_has_an_identifier_in_its_column():
    entity = Feature("bio-ner", "Gene", 0, 3, "TNF", attributes={"identifier": "NCBIGene:7124"})
    text = plugins().writers["pubtator"].render(Result(id="1", text="TNF", attributes={}, features=[entity]), {}, {})
    assert "1\t0\t3\tTNF\tGene\tNCBIGene:7124\n" in text


def test_a_step_that_is_given_as_an_instance_breaks_only_its_plugin(manual):
    class Plugin:
        @hookimpl
        def annotator_tasks(self):
            return [manual({"motif": "A"}, {})]

    point = SimpleNamespace(name="slip", dist=None, value="slip", load=Plugin)
    assert "subclasses of Step" in Plugins([point]).broken["slip"]


def test_an_option_may_not_be_one_of_the_engine(cli, monkeypatch):
    monkeypatch.setattr(annotate.command, "params", list(annotate.command.params))
    flags.declared([Option("queue", "", str)])(annotate.command)
    assert "a plugin declares --queue" in cli("annotate", "in.faa").err
