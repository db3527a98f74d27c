import re

import numpy as np
import pytest

import annotator
from annotator import Record
from annotator.registry import plugins
from annotator.training.data import read_data
from annotator_membrane.topology import is_correct

LEGAL = re.compile(r"(S+(?=O))?(I+|O+|(?<=I)M+(?=O|$)|(?<=O)M+(?=I|$))+|S*P+(B+O+B+P*)*(B+O+)?")


def test_known_proteins(proteins):
    found = {result.id: result for result in annotator.annotate(proteins, tasks="membrane")}
    helices = {name: len(re.findall("M+", result.labels["membrane"])) for name, result in found.items()}
    assert (helices["OPSD_HUMAN"], helices["LACY_ECOLI"], helices["ACH2_DROME"], helices["HBA_HUMAN"]) == (7, 12, 4, 0)
    assert found["IFNA2_HUMAN"].attributes["membrane_class"] == "SP"


@pytest.mark.parametrize("decoder", ["viterbi", "posterior-viterbi", "label-viterbi", "posterior", "posterior-sum"])
def test_features_tile_the_labels(proteins, decoder):
    for result in annotator.annotate(proteins, tasks="membrane", decoder=decoder):
        runs = [run.span() for run in re.finditer(r"(.)\1*", result.labels["membrane"])]
        assert [(one.start, one.end) for one in result.features] == runs
        assert "viterbi" not in decoder or LEGAL.fullmatch(result.labels["membrane"])


@pytest.mark.parametrize(
    ("found", "right"),
    [
        ("IIMMMMMMMMOOOO", True),
        ("IIIIIMMMMMMMMO", True),
        ("IIIIIIMMMMMMMO", False),
        ("OOMMMMMMMMIIII", False),
        ("IIMMMMMMMMOMMI", False),
    ],
)
def test_a_correct_topology(found, right):
    assert is_correct("IIMMMMMMMMOOOO", found) == right


def test_soft_borders_keep_each_segments_middle():
    task, labels = plugins().tasks["membrane"], "SSSSOOOMMMMMMMMIIIIIIII"
    batch = task.split([Record("a", "A" * len(labels), labels=labels)])
    allowed = task.training_labels(batch, tuple("SIOM"), {"soft_borders": 2})
    shown = ["".join(np.array(list("SIOM"))[row]) for row in allowed]
    assert " ".join(shown) == "S S S S O O OM OM OM M M M M IM IM IM IM I I I I I I"


def known(*sources, **options):
    task = plugins().tasks["membrane"]
    settings = {option.name: option.default for option in task.options} | options
    return read_data(list(sources), task, settings, False, None).records


def test_our_gff3_and_its_fasta_train_as_the_labels_do(examples, tmp_path):
    results = annotator.annotate(examples / "proteins.faa")
    results.write(tmp_path / "own.gff3")
    records = known(examples / "proteins.faa", tmp_path / "own.gff3")
    assert [record.labels for record in records] == [result.labels["membrane"] for result in results]


def test_uniprot_flat_file(data):
    (receptor,) = known(data / "proteins/flatfiles/uniprot_P16235.txt.gz")
    assert re.sub(r"(.)\1*", r"\1", receptor.labels) == "SOMIMOMIMOMIMOMI" and receptor.labels.count("S") == 26


def test_rejected_labellings_are_named_before_training(cli, tmp_path):
    good = "1" * 10 + "H" * 20 + "2" * 10
    rows = {"good": good, "unknown": good[:30] + "U" * 10, "leap": "1" * 20 + "2" * 20}
    (tmp_path / "set.3line").write_text("".join(f">{name}\n{'MKLV' * 10}\n{row}\n" for name, row in rows.items()))
    train = ("train", "set.3line", "-t", "membrane", "--kind", "hmm", "--iterations", 1, "-o", "model.npz")
    assert "--relabel" in cli(*train).err
    outcome = cli(*train, "--relabel", "1=I,2=O,H=M,U=?")
    assert "set.3line:7: leap: the grammar 'membrane' rejects its labels at position 21" in outcome.err
    assert "3 read = 2 trained on + 0 held out + 1 left out" in outcome.err
    assert cli(*train, "--relabel", "1=I,2=O,H=M,U=?", "--strict").status == 1
