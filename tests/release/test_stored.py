"""Files that the release wrote. Those of the other formats are opened beside the tests of their subject."""

import json
import os
import shutil
from pathlib import Path

import pytest
from oracles import without_sequences

import annotator
from annotator.plugin import Annotation

STORED = Path(__file__).parents[1] / "stored"


def test_a_model_that_requires_others():
    model = annotator.load_model(STORED / "disulfide-1.npz")
    # The topology is given, since a better bundled model may cut the signal peptide elsewhere.
    topology = Annotation([], "S" * 15 + "O" * 21, {"membrane_class": "SP"})
    record = annotator.Record("a", "MKLLLLLALLAVASAQECSGNWCTDGYKCVSNRCGE", annotations={"membrane": topology})
    [result] = annotator.annotate([record], models=model)
    assert model.requires == ("membrane", "localisation") and "localisation" in result.attributes
    assert sorted(end for one in result.features for end in (one.start, one.end - 1)) == [17, 22, 28, 33]


def test_an_unfinished_run_resumes(cli):
    shutil.copy(STORED / "neural-1.npz", "model.npz")
    shutil.copy(STORED / "journal-1.unfinished", "out.jsonl.unfinished")
    Path("in.faa").write_text("".join(f">p{number}\n{'A' * 50_000}{'D' * 50_000}\n" for number in range(12)))
    os.utime("in.faa", ns=(10**18, 10**18))
    command = ("annotate", "in.faa", "-m", "model.npz", "-j", 1)
    assert "differs in: --decoder" in cli(*command, "-o", "out.jsonl", "--resume", "--decoder", "posterior").err
    assert "resumed with 2 of 3 shards" in cli(*command, "-o", "out.jsonl", "--resume").err
    assert without_sequences(Path("out.jsonl").read_text()) == without_sequences(cli(*command, "--format", "jsonl").out)


@pytest.mark.parametrize("name", ["results-1.jsonl", "text-results-1.jsonl"])
def test_results_make_a_report(cli, name):
    count = len((STORED / name).read_text().splitlines())
    assert f"{count} records counted, and all listed" in cli("report", STORED / name, "-o", "report.html").err


def test_results_are_plotted_and_indexed(cli):
    assert cli("plot", STORED / "results-1.jsonl", "secreted", "-o", "one.svg").status == 0
    assert "disulfide_bond" in Path("one.svg").read_text()
    cli("index", STORED / "text-results-1.jsonl", "-o", "texts.index")
    first = json.loads((STORED / "text-results-1.jsonl").read_text().splitlines()[0])
    assert first["id"] in cli("search", "texts.index", first["features"][0]["text"]).out


def test_an_embedding_cache_spares_the_network(monkeypatch, tmp_path):
    pytest.importorskip("transformers")
    monkeypatch.setattr("annotator_proteins.esm_network.embed", None)
    cache = shutil.copytree(STORED / "embeddings-1", tmp_path / "cache")
    [result] = annotator.annotate({"a": "MKCDC"}, models="disulfide-mature-esm", embedding_cache=cache)
    assert result.length == 5 and len(list(cache.glob("*/*.npy"))) == 1
