"""Labelled data that could be taken for something else."""

from pathlib import Path

import pytest

import annotator
from annotator import DataError, Record, UsageError
from annotator.runner.inputs import read_records

LETTERS = "MKTAYIAKQRQISFVKSHFSRQLEERLGLIEVQAPILSRVGDGTQDNLSGAEKAVQVKVK"


def saved(folder, text, name="data.txt"):
    (folder / name).write_text(text)
    return folder / name


@pytest.mark.parametrize("width", [25, 1000])
@pytest.mark.parametrize("count", [1, 4])
def test_three_lines_are_known_without_their_suffix(tmp_path, width, count):
    letters, labels = LETTERS[:58], "LP" * 29
    rows = [row[start : start + width] for row in (letters, labels) for start in range(0, 58, width)]
    path = saved(tmp_path, "".join(f">p{n}\n" + "\n".join(rows) + "\n" for n in range(count)))
    assert [(one.sequence, one.labels) for one in read_records(path)] == [(letters, labels)] * count


def test_a_second_line_that_may_be_either_is_not_guessed(tmp_path):
    path = saved(tmp_path, f">p\n{LETTERS}\n{'Q' * 50 + 'P' * 10}\n")
    with pytest.raises(DataError, match="--input-format"):
        annotator.annotate(path)
    assert annotator.annotate(path, input_format="fasta")[0].length == 120


def test_unknown_feature_types_are_named(cli):
    Path("p.faa").write_text(f">p\n{LETTERS}\n")
    Path("p.gff3").write_text("##gff-version 3\np\tx\tspan\t10\t30\t.\t.\t.\t.\n")
    evaluate = ("evaluate", "p.faa", "p.gff3", "-m", "membrane")
    assert (cli(*evaluate).status, "span (1)" in cli(*evaluate).err) == (1, True)
    assert "transmembrane_helix recall" in cli(*evaluate, "--relabel", "span=M").out


def test_labels_must_be_as_long_as_their_sequence():
    records = [Record("a", "ACGTAC", labels="xxy"), Record("b", "ACGT", labels="xxyy")]
    assert annotator.train(records, "custom", "crf", iterations=1).card["data"]["left_out"] == 1


def test_placeholders_are_no_proteins():
    results = annotator.annotate({"a": None, "b": float("nan"), "c": "NA", "": LETTERS, "e": LETTERS})
    assert ([one.id for one in results], len(results.summary.rejected)) == (["e"], 4)


def test_the_callers_records_stay_as_they_are():
    record = Record("a", "mkt*aylv*")
    annotator.annotate(record)
    assert record == Record("a", "mkt*aylv*")


@pytest.mark.parametrize("table", ["id,start,end,labels\np,1,5,O,I\n", "id,start,end,labels\n"])
def test_doubtful_constraints_are_refused(tmp_path, table):
    with pytest.raises(DataError):
        annotator.annotate({"p": LETTERS}, constraints=saved(tmp_path, table))


def test_no_input_is_overwritten(tmp_path):
    data, held = (saved(tmp_path, ">a\nACGT\nxxyy\n", name) for name in ("a.3line", "b.3line"))
    with pytest.raises(UsageError, match="overwritten"):
        annotator.train(data, "custom", "crf", validation=held, output=held)
