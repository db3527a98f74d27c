"""The formats of other predictors, against their own files and their published layout."""

import gzip
import re

import pytest

import annotator
from annotator import Feature, Result
from annotator.registry import plugins
from annotator.runner.inputs import read_records
from annotator_membrane.topology import class_of

NUMBERS = {"helix_residues": 20.913, "helix_residues_in_first_60": 20.912, "starts_inside": 0.047}


def text(format_, labels, id_="ID", sequence=None):
    attributes = {"membrane_class": class_of(labels), **NUMBERS}
    features = [Feature("membrane", run[1], *run.span()) for run in re.finditer(r"(.)\1*", labels)]
    result = Result(id=id_, length=len(labels), sequence=sequence, attributes=attributes, features=features)
    result.labels = {"membrane": labels}
    return plugins().writers[format_].render(result, {}, {})


@pytest.mark.parametrize(
    ("labels", "helices", "topology"),
    [
        ("O" * 22 + "M" * 23 + "I" * 6 + "M" * 23 + "O" * 33, 2, "o23-45i52-74o"),
        ("S" * 20 + "O" * 87, 0, "o"),
        ("S" * 20 + "P" * 7 + "B" * 10 + "O" * 70, 0, "o"),
        ("I" * 87 + "M" * 20, 1, "i88-107o"),
    ],
)
def test_tmhmm_short(labels, helices, topology):
    expected = f"ID\tlen=107\tExpAA=20.91\tFirst60=20.91\tPredHel={helices}\tTopology={topology}\n"
    assert text("tmhmm-short", labels) == expected


def test_tmhmm_long():
    assert text("tmhmm-long", "OOO" + "M" * 20 + "I" * 122).splitlines() == [
        "# ID Length: 145",
        "# ID Number of predicted TMHs:  1",
        "# ID Exp number of AAs in TMHs: 20.91300",
        "# ID Exp number, first 60 AAs:  20.91200",
        "# ID Total prob of N-in:        0.04700",
        "ID\tTMHMM2.0\toutside\t     1     3",
        "ID\tTMHMM2.0\tTMhelix\t     4    23",
        "ID\tTMHMM2.0\tinside\t    24   145",
    ]
    assert "# ID POSSIBLE N-term signal sequence" in text("tmhmm-long", "S" * 20 + "O" * 50).splitlines()


def test_phobius_short():
    labels, sequence = "S" * 21 + "O" * 515 + "M" * 23 + "I" * 9, "MKRK" + "L" * 12 + "SDSEA" + "K" * 547
    assert text("phobius-short", labels, "q1", sequence) == "q1" + " " * 30 + "1  Y n5-16c21/22o537-559i\n"
    assert plugins().writers["phobius-short"].head == "SEQENCE ID" + " " * 21 + "TM SP PREDICTION\n"


def test_deeptmhmms_own_table_is_written_again(data):
    letters = {"signal": "S", "inside": "I", "outside": "O", "periplasm": "P", "TMhelix": "M", "Beta sheet": "B"}
    table = gzip.decompress((data / "proteins/predictions/yeast_fungidb.deeptmhmm.txt.gz").read_bytes()).decode()
    writer, written = plugins().writers["deeptmhmm"], []
    for entry in table.split("//\n"):
        rows = [row.split("\t") for row in entry.splitlines() if not row.startswith("#")]
        labels = "".join(letters[row[1]] * (int(row[3]) - int(row[2]) + 1) for row in rows)
        written.append(text("deeptmhmm", labels, rows[0][0]))
    assert writer.head + writer.separator.join(written) == table


def test_three_lines_are_read_back(proteins, tmp_path):
    results = annotator.annotate(proteins, tasks="membrane")
    results.write(tmp_path / "out.3line")
    read = [(one.id, one.description, one.sequence, one.labels) for one in read_records(tmp_path / "out.3line")]
    said = [(one.id, f"| {one.attributes['membrane_class']}", one.sequence, one.labels["membrane"]) for one in results]
    assert read == said


def test_the_expectations_are_sums_of_posteriors(proteins):
    for result in annotator.annotate(proteins, tasks="membrane", posteriors=True):
        helix, inside = (result.posteriors["membrane"][label] for label in "MI")
        expected = [sum(helix), sum(helix[:60]), inside[0]]
        assert [result.attributes[key] for key in NUMBERS] == pytest.approx(expected, abs=0.05)  # Of rounded terms.


def test_a_plain_run_writes_them(cli, examples):
    rows = cli("annotate", examples / "proteins.faa", "--format", "tmhmm-short").out.splitlines()
    assert rows and all(re.search(r"\tTopology=[io](\d+-\d+[io])*$", row) for row in rows)
