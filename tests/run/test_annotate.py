import csv
import gzip
import json
import subprocess
import sys
from pathlib import Path

import gffutils
import numpy as np
import pytest
from Bio import SeqIO

import annotator
from annotator.runner import inputs


def test_any_number_of_workers_gives_the_same_bytes(cli, proteome, monkeypatch):
    monkeypatch.setattr(inputs, "SHARD", 60_000)
    for jobs in (1, 2):
        assert "600 read = 600 annotated" in cli("annotate", proteome, "-o", f"{jobs}.gff3.gz", "-j", jobs).err
    assert Path("1.gff3.gz").read_bytes() == Path("2.gff3.gz").read_bytes()


def test_shard_borders_change_nothing(examples, monkeypatch):
    whole = annotator.annotate(examples / "proteins.faa")
    monkeypatch.setattr(inputs, "SHARD", 700)
    cut = annotator.annotate(examples / "proteins.faa", jobs=1)
    assert [(one.id, one.labels) for one in cut] == [(one.id, one.labels) for one in whole]


def test_every_format_holds_the_same_features(cli, examples):
    for suffix in ("jsonl", "json", "gff3", "tsv"):
        cli("annotate", examples / "proteins.faa", "-t", "membrane", "-o", f"out.{suffix}")
    records = [json.loads(line) for line in Path("out.jsonl").read_text().splitlines()]
    wanted = [(record["id"], one["start"], one["end"]) for record in records for one in record["features"]]
    rows = csv.DictReader(Path("out.tsv").read_text().splitlines(), delimiter="\t")
    lines = [one for one in gffutils.DataIterator("out.gff3") if one.featuretype != "polypeptide"]
    assert json.loads(Path("out.json").read_text()) == records
    assert [(row["id"], int(row["start"]), int(row["end"])) for row in rows] == wanted
    assert [(one.seqid, one.start - 1, one.end) for one in lines] == wanted


def test_biopython_records_give_what_their_file_does(examples):
    with (examples / "proteins.faa").open() as file:
        assert annotator.annotate(SeqIO.parse(file, "fasta")) == annotator.annotate(examples / "proteins.faa")


def test_several_files_keep_their_order(cli, proteins):
    Path("b.faa").write_text(f">b\n{proteins['HBA_HUMAN']}\n")
    Path("a.gz").write_bytes(gzip.compress(f">a\n{proteins['OPSD_HUMAN']}\n".encode()))
    assert [one["id"] for one in cli("annotate", "b.faa", "a.gz", "--format", "jsonl").records] == ["b", "a"]


def test_posteriors_sum_to_one(proteins):
    for result in annotator.annotate(proteins, tasks="membrane", posteriors=True):
        table = np.array(list(result.posteriors["membrane"].values()))
        assert table.shape == (6, result.length)
        assert table.sum(axis=0) == pytest.approx(1, abs=4e-4)  # Six values, each rounded to four places.


@pytest.mark.parametrize("table", ["OPSD\t1\t10\tI\n", "Known sides\n\nLabels;ID;Start;End\r\ninside;OPSD;1;10\r\n"])
def test_constraints_are_obeyed(proteins, tmp_path, table):
    (tmp_path / "known.tsv").write_text(table)
    rhodopsin = {"OPSD": proteins["OPSD_HUMAN"]}
    assert annotator.annotate(rhodopsin)[0].labels["membrane"][:10] == "O" * 10
    assert annotator.annotate(rhodopsin, constraints=tmp_path / "known.tsv")[0].labels["membrane"][:10] == "I" * 10


def test_an_impossible_constraint_rejects_its_record_alone(proteins, tmp_path):
    (tmp_path / "known.tsv").write_text("HBA_HUMAN\t1\t10\tI\nHBA_HUMAN\t11\t20\tO\nnobody\t1\t2\tI\n")
    summary = annotator.annotate(proteins, constraints=tmp_path / "known.tsv").summary
    assert (summary.annotated, summary.rejected[0].id, summary.warnings[0].id) == (9, "HBA_HUMAN", "nobody")
    assert "meets its constraints; the last ends at 11" in summary.rejected[0].reason


@pytest.mark.parametrize(
    ("flags", "status", "message"),
    [
        (["-t", "membran"], 2, "did you mean 'membrane'?"),
        (["-o", "out.xyz"], 2, "does not say the format"),
        (["-o", "nowhere/out.gff3"], 2, "does not exist"),
        (["--posteriors"], 2, "no place for posteriors"),
        (["-m", "in.faa"], 1, "in.faa: not a model file"),
        (["-o", "in.faa", "--format", "gff3"], 2, "would be overwritten"),
    ],
)
def test_a_mistake_gets_one_line(cli, flags, status, message):
    Path("in.faa").write_text(">a\nMKV\n")
    outcome = cli("annotate", "in.faa", *flags)
    assert (outcome.status, outcome.err.count("\n")) == (status, 1) and message in outcome.err


def test_help_loads_neither_numba_nor_dask():
    code = (
        "import sys; from annotator.cli.main import run; run(['--help']); run(['annotate', '--help']);"
        "sys.exit(any(name in sys.modules for name in ('numba', 'dask', 'distributed', 'torch', 'sklearn')))"
    )
    assert subprocess.run([sys.executable, "-c", code], capture_output=True).returncode == 0
