"""What a model sees of the models that it requires, and the seams for steps, writers and features."""

import dataclasses
import io
import json
import zipfile
from pathlib import Path

import gffutils
import numpy as np
import pytest

import annotator
from annotator import Feature, Record, UsageError
from annotator.models.networks.architectures import ARCHITECTURES, UNet
from annotator.plugin import Annotation, Option, Pipeline, Step, StreamWriter, load_models
from annotator.registry import plugins
from annotator.testing import check_writer
from annotator_disulfide.task import Disulfide

STORED = Path(__file__).parents[1] / "stored"


@pytest.fixture(scope="module")
def bonded(examples):
    return [
        Record(one.id, one.sequence, features=one.features) for one in annotator.annotate(examples / "proteins.faa")
    ]


def test_each_model_sees_the_very_models_that_it_names(proteins):
    def seen(*names):
        pipeline = Pipeline([annotator.load_model(name) for name in names])
        records = [Record(*pair) for pair in proteins.items()]
        for record in records:
            pipeline.prepare(record)
        return {
            one.model.name: ([record.annotations["localisation"] for record in records], one.annotations)
            for one in pipeline.label(records)
            if one.model.name in names
        }

    both = seen("disulfide", "disulfide-mature")
    assert both == seen("disulfide") | seen("disulfide-mature") == seen("disulfide-mature", "disulfide")
    assert both["disulfide"][0] != both["disulfide-mature"][0]


def test_a_score_does_not_depend_on_the_other_models(bonded):
    [alone] = annotator.evaluate(bonded, "disulfide-mature", jobs=1).scores
    assert annotator.evaluate(bonded, ["disulfide", "disulfide-mature"], jobs=1).scores[1] == alone


def test_a_model_that_was_asked_for_stands_in_for_a_required_one():
    asked = [annotator.load_model(name) for name in ("disulfide", "membrane-linear")]
    assert [model.name for model in Pipeline(asked).models] == [
        "membrane-linear",
        "sorting",
        "localisation",
        "disulfide",
    ]


def test_a_model_may_require_another_of_its_own_task():
    second = dataclasses.replace(annotator.load_model("membrane-linear"), requires=("localisation",))
    assert [model.name for model in Pipeline([second]).models] == [
        "membrane",
        "sorting",
        "localisation",
        "membrane-linear",
    ]


def test_an_annotation_that_a_record_brings_is_kept(proteins):
    mine = Annotation([], "O" * len(proteins["HBA_HUMAN"]))
    records = [Record("a", proteins["HBA_HUMAN"], extra={"membrane": mine}), Record("b", proteins["HBA_HUMAN"])]
    Pipeline([], requires=["membrane"]).meet_requirements(records)
    assert [set(record.annotations["membrane"].labels) for record in records] == [{"O"}, {"I"}]


def test_a_required_model_is_prepared_by_every_command(tmp_path, monkeypatch, bonded):
    for record in bonded:
        (tmp_path / f"{record.id.split('|')[1]}.a3m").write_text(f">query\n{record.sequence}\n")
    monkeypatch.setattr(Disulfide, "requires", lambda self, options: ("barrel-profile",))
    monkeypatch.setattr(Disulfide, "options", tuple(one for one in Disulfide.options if one.name != "profiles"))
    monkeypatch.setattr(Disulfide, "encoders", lambda *_: [plugins().encoders["cysteine-surroundings"](True)])
    settings = {"profiles": tmp_path, "jobs": 1}
    model = annotator.train(bonded, "disulfide", "crf", iterations=1, **settings)
    assert annotator.evaluate(bonded, model, **settings).scores[0].records == 10
    assert (
        annotator.crossvalidate(bonded, "disulfide", "crf", folds=2, iterations=1, **settings).scores[0].records == 10
    )
    assert len(annotator.annotate(bonded, models=model, **settings)) == 10
    with pytest.raises(UsageError, match="give their folder with --profiles"):
        annotator.evaluate(bonded, model)


class Numbering(Step):
    name = "numbering"
    options = (Option("number_from", "Number each record's features.", int),)

    def __init__(self, options, tasks):
        self.first = options["number_from"]

    def apply(self, records, results):
        for result in results:
            for number, feature in enumerate(result.features, self.first):
                feature.attributes, feature.strand, feature.phase = {"rank;=": number}, "-", 0


def test_a_step_adds_to_results_and_every_format_holds_it(monkeypatch, tmp_path):
    monkeypatch.setitem(plugins().steps, Numbering.name, Numbering)
    run = {"inputs": {"a": "AAAADDDD"}, "models": STORED / "neural-1.npz"}
    assert annotator.annotate(**run)[0].features[1].attributes is None
    results = annotator.annotate(**run, number_from=5)
    for suffix in ("jsonl", "gff3", "tsv"):
        results.write(tmp_path / f"out.{suffix}")
    second = json.loads((tmp_path / "out.jsonl").read_text())["features"][1]
    assert (second["attributes"], second["strand"], second["phase"]) == ({"rank;=": 6}, "-", 0)
    *_, line = gffutils.DataIterator(str(tmp_path / "out.gff3"))
    assert (line.strand, line.frame, line.attributes["rank%3B%3D"]) == ("-", "0", ["6"])
    assert (tmp_path / "out.tsv").read_text().endswith("\tstrand=-;phase=0;rank%3B%3D=6\n")
    assert results.rows()[1]["rank;="] == 6 and results[0].to_biopython().features[1].location.strand == -1
    assert Feature("t", "x", 0, 1).details() == {}


class Lengths(StreamWriter):
    name = "lengths"
    suffixes = (".npy",)

    def write(self, results, file, tasks, options):
        np.save(file, sorted(result.length for result in results))


def test_a_binary_writer_sees_the_whole_stream(cli, monkeypatch):
    monkeypatch.setitem(plugins().writers, Lengths.name, Lengths())
    monkeypatch.setattr("annotator.runner.inputs.SHARD", 20)
    Path("in.faa").write_text("".join(f">p{length}\n{'A' * length}\n" for length in range(30, 0, -1)))
    command = ("annotate", "in.faa", "-m", STORED / "neural-1.npz", "-j", 1)
    cli(*command, "-o", "run.npy")
    cli(*command, "--shard", "1/1", "-o", "1.part")
    cli("merge", "1.part", "-o", "merged.npy")
    results = annotator.annotate("in.faa", models=STORED / "neural-1.npz", jobs=1)
    results.write("memory.npy")
    assert [np.load(f"{name}.npy").tolist() for name in ("run", "merged", "memory")] == [list(range(1, 31))] * 3
    check_writer(Lengths.name, results)


def test_a_model_file_names_its_architecture(tmp_path, monkeypatch):
    class Negated(UNet):
        def scores(self, *arguments):
            return -super().scores(*arguments)

    kind, released = plugins().kinds["neural"], annotator.load_model(STORED / "neural-1.npz")
    monkeypatch.setitem(ARCHITECTURES, "negated", Negated())
    monkeypatch.setattr(kind, "options", tuple(dataclasses.replace(one, choices=()) for one in kind.options))
    old = released.labeller
    labeller = kind(old.grammar, old.encoders, old.settings | {"architecture": "negated"})
    annotator.Model(released.task, labeller, released.weights, released.decoder).save(tmp_path / "new.npz")
    header = np.load(io.BytesIO(zipfile.ZipFile(tmp_path / "new.npz").read("header.npy")))
    assert json.loads(header.tobytes())["settings"]["architecture"] == "negated"
    labels = [annotator.annotate({"a": "A" * 9}, models=one)[0].labels for one in (released, tmp_path / "new.npz")]
    assert labels == [{"custom": "x" * 9}, {"custom": "y" * 9}]


@pytest.mark.parametrize(
    ("id_", "names"),
    [("sp|P0|X_Y", ["P0", "X_Y"]), ("gi|12|ref|NP_1.1|", ["12", "NP_1.1"]), ("P0|X", ["P0"]), ("env|1983", ["env"])],
)
def test_a_record_is_found_under_the_fields_of_its_id(id_, names):
    assert [Record(id_, "").found_in({name: name, "ref": 0}) for name in names] == names


def test_the_best_effort_replaces_the_default_models_and_no_others(tmp_path):
    def running(*names):
        return {model.name for model in Pipeline(load_models(names), {"effort": "best"}).models}

    assert running("membrane") == {"membrane-esm"}
    assert running("disulfide") == {"membrane-esm", "sorting-esm", "localisation-esm", "disulfide-esm"}
    assert running("membrane-linear", "sorting") == {"membrane-linear", "sorting-esm"}
    own = dataclasses.replace(annotator.load_model("membrane-linear"), name="membrane")
    assert running(own) == {"membrane"}
