"""The awkward inputs that break other predictors."""

import math
import subprocess
import sys
from pathlib import Path

import pytest


@pytest.fixture
def case(cli, cases):
    return lambda number, *flags: cli("annotate", cases(number), "--format", "jsonl", *flags)


def said(record):
    return record["length"], record["labels"], record["features"], record["attributes"]


@pytest.fixture
def baseline(case):
    return {record["id"]: said(record) for record in case(0).records}


def test_plain(case):
    records = case(0).records
    assert [record["id"] for record in records] == ["tm2", "sec", "sol"]
    assert [record["attributes"]["membrane_class"] for record in records] == ["TM", "SP", "GLOB"]


def test_stops(case, baseline):
    outcome = case(1)
    by_id = {record["id"]: said(record) for record in outcome.records}
    assert list(by_id.values())[:3] == list(baseline.values())
    assert by_id["inner_star"] == by_id["inner_dot"] == by_id["as_x"]
    assert (outcome.status, outcome.err.count("scored as X, at 46")) == (0, 2)


def test_rare_letters(case):
    records = {record["id"]: record for record in case(2).records}
    assert len(records) == 8
    assert all(math.isfinite(one["score"]) for record in records.values() for one in record["features"])
    assert {one["type"] for one in records["all_x"]["features"]} <= {"inside", "outside"}


@pytest.mark.parametrize("number", [3, 4, 11])
def test_layout_changes_nothing(case, baseline, number):
    assert {record["id"]: said(record) for record in case(number).records} == baseline


def test_joined_gzip_on_standard_input(cases, case):
    command = [sys.executable, "-m", "annotator", "annotate", "-", "--format", "jsonl"]
    assert subprocess.run(command, input=cases(11).read_bytes(), capture_output=True).stdout.decode() == case(0).out


def test_repeated_ids(case):
    refused = case(5, "-o", "out.jsonl")
    assert refused.status == 1 and ":4: the id 'g1' is already used at line 1" in refused.err
    assert not list(Path().iterdir())
    renamed = case(5, "--rename-duplicates").records
    assert [record["id"] for record in renamed] == ["g1", "g1_2", "g2", "g3"]
    assert renamed[1]["attributes"]["original_id"] == "g1"


def test_awkward_ids(cli, cases, case, baseline, validate_gff3):
    records = case(6).records
    assert [said(record) for record in records] == [baseline["tm2"]] * 11 and records[8]["id"] == "0001"
    cli("annotate", cases(6), "-o", "out.gff3")
    names = [line.split()[1] for line in Path("out.gff3").read_text().split("\n") if line.startswith("##sequence")]
    wanted = "sp|X00001|DEMO_TEST orf7%3Bsize%3D12 id%2541x a%2Cb%26c %23first ctg1%2F12-300%28+%29 ..%2Fup"
    assert names[:10] == [*wanted.split(), "%CE%B2_prot", "0001", "tab_id"]
    validate_gff3("out.gff3")


def test_empty_and_short_records(case):
    outcome = case(7)
    assert [record["id"] for record in outcome.records] == ["tm2", "one", "five"]
    assert "7 read = 3 annotated + 4 rejected" in outcome.err
    assert (outcome.status, case(7, "--strict").status) == (0, 1)


def test_no_records(cli, cases, case):
    assert case(8).status == 1 and "no records" in case(8).err
    status, text, _ = cli("annotate", cases(8), "--allow-empty")
    assert status == 0 and [line for line in text.splitlines() if not line.startswith("#!")] == ["##gff-version 3"]


def test_dna(case):
    assert case(9).status == 1 and "looks like DNA" in case(9).err
    assert case(9, "--allow-dna").records


def test_not_sequences(case):
    outcome = case(10)
    assert [record["id"] for record in outcome.records] == ["tm2"]
    assert ":4: lookup_failed: '/'" in outcome.err and ":6: sec: a '>'" in outcome.err


def test_cut_download(case):
    outcome = case(12, "-o", "out.jsonl")
    assert outcome.status == 1 and "12_cut_download.faa.gz: the file is cut short" in outcome.err
    assert not list(Path().iterdir())


def test_giant(case, baseline):
    first, giant, last = case(13).records
    assert (said(first), said(last), giant["length"]) == (baseline["tm2"], baseline["sol"], 122_096)
    helices = [one["start"] for one in giant["features"] if one["type"] == "transmembrane_helix"]
    assert helices and min(helices) > 122_000


@pytest.mark.slow
def test_a_real_proteome_with_unusable_records(cli, data, validate_gff3):
    outcome = cli("annotate", data / "proteins/proteomes/human_panel.fasta.gz", "-o", "out.gff3", "--effort", "fast")
    assert "5,416 read = 5,399 annotated + 17 rejected" in outcome.err
    validate_gff3("out.gff3")
