"""Several outputs, the table, `--keep` and `convert`."""

import csv
import io
import json
import re
from pathlib import Path

import msgspec
import pytest

import annotator
from annotator import Result
from annotator.plugin import text_file

STORED = Path(__file__).parent.parent / "stored"
FAST = ("--effort", "fast")


@pytest.fixture(scope="module")
def saved(examples, tmp_path_factory):
    annotator.annotate_to(
        examples / "proteins.faa", path := tmp_path_factory.mktemp("saved") / "r.jsonl", effort="fast"
    )
    return path


@pytest.fixture(scope="module")
def objects(saved):
    return [json.loads(line) for line in saved.read_text().splitlines()]


def table(text, **settings):
    return list(csv.DictReader(io.StringIO(text), **settings))


def of_type(result, type_):
    return [one for one in result["features"] if one["type"] == type_]


def test_each_of_several_outputs_is_as_it_would_be_alone_and_as_converted(cli, examples, saved, tmp_path):
    names = ["a.csv", "a.gff3.gz", "a.tsv", "a.json", "a.faa", "a.html", "a.3line"]
    outputs = [word for name in names for word in ("-o", name)]
    together = cli("annotate", examples / "proteins.faa", *FAST, *outputs)
    assert together.status == 0 and "annotated + 0 rejected" in together.err
    for name in names[:4]:
        cli("annotate", examples / "proteins.faa", *FAST, "-o", f"alone.{name}")
        assert text_of(tmp_path / name) == text_of(tmp_path / f"alone.{name}")
    for name in names:
        assert cli("convert", saved, "-o", f"converted.{name}").status == 0
        # Saved results do not name their models.
        first, converted = (
            [
                line
                for line in text_of(tmp_path / one).splitlines()
                if not re.match(r"#!model|  <p>(Models|Tasks): ", line)
            ]
            for one in (name, f"converted.{name}")
        )
        assert converted == first


def text_of(path):
    with text_file(path) as file:
        return file.read()


def test_a_format_goes_with_the_output_that_can_have_it(cli, saved, tmp_path):
    assert cli("convert", saved, "-o", "all.csv", "--format", "mature", "-o", "m.faa").status == 0
    assert "[mature=" in (tmp_path / "m.faa").read_text() and (tmp_path / "all.csv").read_text().startswith("id,")
    swapped = ("-o", "a.csv", "-o", "b.faa", "--format", "mature", "--format", "csv")
    assert "in the same order" in cli("convert", saved, *swapped).err
    assert "one --format for each -o" in cli("convert", saved, "-o", "a.faa", "-o", "b.faa", "--format", "mature").err
    assert "both be written" in cli("convert", saved, "-o", "a.csv", "-o", "./a.csv").err


def test_the_table_counts_from_one(cli, saved, objects):
    rows = table(cli("convert", saved, "--format", "csv").out)
    assert rows == table(cli("convert", saved, "--format", "table").out, delimiter="\t")
    for row, result in zip(rows, objects, strict=True):
        labels = result["labels"]["membrane"]
        assert row["cleavage_site"] == str(labels.count("S") or "")
        assert int(row["cysteines"]) == result["sequence"].count("C")
        helices = of_type(result, "transmembrane_helix")
        assert int(row["helices"]) == len(helices)
        assert all(f"{one['start'] + 1}-{one['end']}" in row["topology"] for one in helices)
        ends = [int(end[1:]) for pair in filter(None, row["bond_pairs"].split(";")) for end in pair.split("-")]
        assert [result["sequence"][end - 1] for end in ends] == ["C"] * 2 * int(row["bonds"])


def test_parquet_has_the_table_with_types(cli, saved, tmp_path):
    parquet = pytest.importorskip("pyarrow.parquet")
    cli("convert", saved, "-o", "a.parquet", "-o", "a.csv")
    rows = parquet.read_table(tmp_path / "a.parquet").to_pylist()
    as_text = [{key: "" if value is None else str(value) for key, value in row.items()} for row in rows]
    assert as_text == table((tmp_path / "a.csv").read_text()) and isinstance(rows[0]["length"], int)


@pytest.mark.parametrize(
    ("conditions", "rule"),
    [
        (["membrane_class=sp"], lambda row: row["membrane_class"] == "SP"),
        (["membrane_class = SP, SP+TM"], lambda row: row["membrane_class"] in ("SP", "SP+TM")),
        (["length<400", "cysteines>=4"], lambda row: int(row["length"]) < 400 and int(row["cysteines"]) >= 4),
        (["cleavage_site!="], lambda row: row["cleavage_site"]),
        (["cleavage_site<=24"], lambda row: row["cleavage_site"] and int(row["cleavage_site"]) <= 24),
        (["description=*Receptor*"], lambda row: "receptor" in row["description"].lower()),
        (["helices!=0"], lambda row: row["helices"] != "0"),
    ],
)
def test_keep_selects_by_the_table(cli, examples, saved, conditions, rule):
    rows, flags = table(cli("convert", saved, "--format", "csv").out), [f"--keep={one}" for one in conditions]
    assert 0 < len(kept := list(filter(rule, rows))) < len(rows)
    for command in (["convert", saved], ["annotate", examples / "proteins.faa", *FAST]):
        outcome = cli(*command, *flags, "--format", "csv")
        assert table(outcome.out) == kept and f"{len(kept)} kept + {len(rows) - len(kept)} left out" in outcome.err


@pytest.mark.parametrize(
    ("condition", "cause"),
    [
        ("colour=red", "it has id, description, length, membrane_class"),
        ("membrane_class=SPP", "did you mean 'SP'"),
        ("length<many", "takes a number"),
        ("length=>3", "takes a column"),
        ("id<3", "is text"),
    ],
)
def test_a_wrong_condition_is_refused(cli, saved, condition, cause):
    outcome = cli("convert", saved, "--keep", condition)
    assert outcome.status == 2 and cause in outcome.err


def test_keeping_nothing_gives_files_that_open(cli, examples, tmp_path):
    outputs = ("-o", "a.json", "-o", "a.html", "-o", "a.csv")
    assert cli("annotate", examples / "proteins.faa", *FAST, "--keep", "length<1", *outputs).status == 0
    assert json.loads((tmp_path / "a.json").read_text()) == [] == table((tmp_path / "a.csv").read_text())


def test_parts_remember_what_to_keep(cli, examples):
    run = ("annotate", examples / "proteins.faa", *FAST, "--keep", "helices>0")
    cli(*run, "--shard", "1/1", "-o", "1.part")
    merged, direct = cli("merge", "1.part"), cli(*run)
    assert merged.out == direct.out and "left out" in merged.err and "#!model membrane sha256:" in merged.out


def test_a_text_keeps_the_entities_that_meet_the_conditions(cli):
    results = STORED / "text-results-1.jsonl"
    rows = table(cli("convert", results, "--format", "csv").out)
    kept = cli("convert", results, "--keep", f"type={rows[0]['type']}", "--format", "jsonl").records
    assert [one["text"] for result in kept for one in result["features"]] == [
        row["text"] for row in rows if row["type"] == rows[0]["type"]
    ]


def test_results_without_sequences_give_all_that_they_can(cli):
    results = STORED / "results-1.jsonl"
    assert {row["cysteines"] for row in table(cli("convert", results, "--format", "csv").out)} == {""}
    for flags in (("--format", "fasta"), ("--keep", "cysteines>1")):
        assert "saved without its sequence" in cli("convert", results, *flags).err


def test_a_mature_protein_has_lost_both_its_signals(cli, tmp_path):
    said = {"tasks": ["membrane", "sorting"], "labels": {"sorting": "SSSRRRWGG"}, "attributes": {}, "features": []}
    result = Result(id="p", length=9, sequence="MKLACDSWW", **said)
    (tmp_path / "r.jsonl").write_bytes(msgspec.json.encode(result))
    assert cli("convert", "r.jsonl", "--format", "mature").out == ">p [mature=4-7]\nACDS\n"


def test_signalps_formats_parse_as_funannotate_and_trinotate_read_them(cli, saved, objects):
    sites = {one["id"]: signal["end"] for one in objects for signal in of_type(one, "signal_peptide")}
    head, _, *rows = cli("convert", saved, "--format", "signalp").out.splitlines()
    cells = [row.split("\t") for row in rows]
    assert head.startswith("# SignalP-6") and len(rows) == len(objects) and sites
    assert {id_: int(site.split()[2].split("-")[0]) for id_, kind, _, _, site in cells if kind != "OTHER"} == sites
    words = [row.split() for row in cli("convert", saved, "--format", "signalp-gff3").out.splitlines()[1:]]
    assert {own[0]: int(own[4]) for own in words} == sites and {len(own) for own in words} == {9}
    marked = [
        row.split()[1] for row in cli("convert", saved, "--format", "tmhmm-long").out.splitlines() if "POSS" in row
    ]
    assert marked == list(sites)


def test_the_regions_of_phobius_cover_each_protein(cli, saved, objects):
    entries = cli("convert", saved, "--format", "phobius-long").out.split("//\n")[:-1]
    for entry, result in zip(entries, objects, strict=True):
        spans = [(int(row[13:20]), int(row[20:27])) for row in entry.splitlines()[1:] if "SIGNAL" not in row]
        assert [at for start, end in spans for at in range(start, end + 1)] == list(range(1, result["length"] + 1))


def test_a_folder_stands_for_its_files(cli, tmp_path):
    (tmp_path / "in").mkdir()
    assert "no files in the folder" in cli("annotate", "in").err
    for name in ("b.faa", "a.faa", ".hidden"):
        (tmp_path / "in" / name).write_text(f">{name}\nMKEEPL\n")
    assert [one["id"] for one in cli("annotate", "in", *FAST, "--format", "jsonl").records] == ["a.faa", "b.faa"]
