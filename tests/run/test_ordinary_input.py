"""Input as people paste, type and export it."""

import json
import pickle
from pathlib import Path

import pytest

import annotator
from annotator import Note, Record
from annotator.formats.table import read_table, whole_number
from annotator.plugin import Remark, read_records
from annotator.runner import notes

TEN = "mkktaiaiav"


@pytest.mark.parametrize(
    "body",
    [
        f"        1 {TEN} {TEN}\n       21 {TEN} mk\n",
        f"ORIGIN\n        1 {TEN} {TEN}\n\n       21 {TEN} mk\n//\n",
        f"     {TEN} {TEN}        20\n     {TEN} mk     32\n",
        f"        10         20\n{TEN} {TEN}\n        30\n{TEN} mk\n",
        f"1 {TEN}{TEN} 20\n21 {TEN}mk 32\n",
    ],
    ids=["GenBank", "with its frame", "EMBL", "UniProt", "both ends"],
)
def test_a_pasted_sequence_loses_its_position_numbers(tmp_path, body):
    (tmp_path / "in.txt").write_text(f">pasted\n{body}")
    assert [one.sequence for one in read_records(tmp_path / "in.txt")] == [TEN * 3 + "mk"]


@pytest.mark.parametrize("body", [f"1 {TEN}\n21 {TEN}\n", "1 0 0 1\n", "10\n"])
def test_other_numbers_stay(tmp_path, body):
    (tmp_path / "in.txt").write_text(f">pasted\n{body}")
    assert [one.sequence for one in read_records(tmp_path / "in.txt")] == ["".join(body.split())]


@pytest.mark.parametrize("header", ["id,text\n", ""])
def test_a_quoted_cell_may_have_a_line_break(tmp_path, header):
    (tmp_path / "t").write_text(f'{header}q1,"T cells,\nq9,second line"\nq2,"open\nq3,last\n')
    rows = [cells for _, cells in read_table(tmp_path / "t", ("id", "text"), blanks=False)]
    assert rows == [["q1", "T cells,\nq9,second line"], ["q2", "open"], ["q3", "last"]]


def test_whole_numbers():
    assert list(map(whole_number, ["12", "12.0", "12,00", "1e+05", "1.5E3"])) == [12, 12, 12, 100_000, 1500]
    assert set(map(whole_number, ["", "1.5", "1.000", "-1", "1.55e1", "9" * 5000, "nan", "²"])) == {None}


def test_positions_with_a_point(label):
    Path("in.faa").write_text(">a\nAAAA\n")
    Path("known.csv").write_text("id,start,end,labels\na,1.0,2.0,y\n")
    assert label("in.faa", "--constraints", "known.csv", "--format", "jsonl").records[0]["labels"]["custom"][:2] == "yy"
    for name, text in {
        "a.gff3": "a\t.\tx\t1.0\t4.0\t.\t.\t.\t.\n",
        "a.pubtator": "1|t|IL-2 binds\n1\t0.0\t4.0\tIL-2\tx\n",
        "a.jsonl": '{"id": 1, "text": "IL-2 binds", "entities": [[0.0, 4.0, "x"]]}\n',
    }.items():
        Path(name).write_text(text)
        assert [(one.start, one.end) for one in next(read_records(name)).features] == [(0, 4)]


@pytest.mark.parametrize("task", ["membrane", "disulfide", "localisation"])
def test_an_svm_gives_no_probabilities(proteins, task):
    known = [
        Record(one.id, one.sequence, features=one.features, extra={"location": one.attributes["localisation"]})
        for one in annotator.annotate(proteins)
    ]
    own = {"localised": False, "variance": 10} if task == "disulfide" else {}
    results = annotator.annotate(proteins, models=annotator.train(known, task, "svm", iterations=30, jobs=1, **own))
    assert {one.score for result in results for one in result.features} == (set() if task == "localisation" else {None})
    assert not [value for result in results for value in result.attributes.values() if isinstance(value, float)]


def test_many_notes_are_packed_and_read_like_a_list(label, monkeypatch):
    monkeypatch.setattr(notes, "MOST_LISTED", 10)
    monkeypatch.setattr(notes, "BLOCK", 7)
    plain = [(Note if number % 3 else Remark)("f", number, f"p{number}", "why") for number in range(30)]
    packed = notes.extended(notes.extended([], plain[:8]), plain[8:])
    assert not isinstance(packed, list) and packed == plain == pickle.loads(pickle.dumps(packed))
    assert (packed[-1], packed[5:20:3], packed + [], len(packed)) == (plain[-1], plain[5:20:3], plain, 30)  # noqa: RUF005
    Path("in.faa").write_text(">a\nAB\n" + "".join(f">p{number}\n" for number in range(30)))
    label("in.faa", "--summary", "run.json")
    assert [one["line"] for one in json.loads(Path("run.json").read_text())["rejected"]] == list(range(3, 33))


@pytest.mark.parametrize("settings", [{"jobs": "2"}, {"iterations": "many"}, {"variance": float("nan")}, {"seed": [1]}])
def test_a_wrong_type_of_setting_is_a_usage_error(settings):
    with pytest.raises(annotator.UsageError):
        annotator.train([Record("a", "AB", labels="xy")], "custom", "crf", **settings)
