"""No output destroys a file of the user's, or ends early without an error."""

import json
import os
import resource
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

import annotator
from annotator import UsageError
from annotator.runner.outputs import Output


@pytest.fixture
def fasta(cli, records):
    Path("in.faa").write_text(records(range(5)))
    return Path("in.faa")


@pytest.fixture
def shell(fasta, tiny_model):
    """Runs `annotator annotate in.faa` with the rest of a command line."""

    def run(rest, **settings):
        command = f"{sys.executable} -m annotator annotate in.faa -m {tiny_model} {rest}"
        return subprocess.run(["bash", "-c", command], capture_output=True, text=True, **settings)

    return run


@pytest.mark.parametrize(
    "given", [lambda: Path().glob("*.faa"), lambda: {"in.faa"}, lambda: iter([("a", "AB"), "in.faa"])]
)
def test_an_input_is_not_overwritten_however_it_is_given(fasta, tiny_model, given):
    before = fasta.read_text()
    with pytest.raises(UsageError, match="would be overwritten"):
        annotator.annotate_to(given(), fasta, format="gff3", models=tiny_model)
    assert fasta.read_text() == before and list(Path().iterdir()) == [fasta]


def test_a_merge_overwrites_no_file_of_its_run(cli, label, fasta, monkeypatch):
    Path("known.tsv").write_text("p1 1 2 x\n")
    label(fasta, "--constraints", "known.tsv", "--shard", "1/1", "-o", "1.part")
    Path("elsewhere").mkdir()
    monkeypatch.chdir("elsewhere")
    for flags in (["-o", "../in.faa", "--format", "gff3"], ["-o", "../known.tsv"], ["--summary", "../in.faa"]):
        assert "would be overwritten" in cli("merge", "../1.part", *flags).err


def test_standard_streams_are_appended_to(shell):
    Path("job.log").write_text("before\n")
    Path("all.tsv").write_text("before\n")
    assert shell("--format tsv -o /dev/stdout --summary /dev/stderr 2>>job.log >>all.tsv").returncode == 0
    log, table = Path("job.log").read_text(), Path("all.tsv").read_text()
    assert log.startswith("before\n") and json.loads(log[log.index("{") :])["annotated"] == 5
    assert table.startswith("before\nid\t") and Output("/dev/stdout", None).state is None


@pytest.mark.parametrize(
    "rest",
    [
        "--summary /dev/stdout >out.gff3",
        "--summary out.gff3 >out.gff3",
        "-o results/ --format json --summary results/in.json",
        ">>in.faa",
    ],
)
def test_two_things_never_go_to_one_file(shell, fasta, rest):
    before = fasta.read_text()
    assert shell(rest).returncode == 2 and fasta.read_text() == before


@pytest.mark.parametrize("arguments", ["annotate in.faa -m {} --format jsonl", "evaluate in.3line -m {} --json"])
def test_a_full_disk_behind_unbuffered_output(fasta, tiny_model, arguments):
    Path("in.3line").write_text(">a\nAADD\nxxyy\n")
    Path("out").write_bytes(bytes(999_900))
    annotator.annotate(fasta, models=tiny_model)  # The kernels are compiled and cached.
    ran = subprocess.run(
        f"{sys.executable} -u -m annotator {arguments.format(tiny_model)} >>out",
        shell=True, stderr=subprocess.PIPE, text=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (10**6, 10**6)),
    )  # fmt: skip
    assert ran.returncode == 1 and ran.stderr.count("\n") == 1 and "File too large" in ran.stderr


def test_a_full_temporary_folder_is_named(label, fasta, monkeypatch):
    with Path("/dev/full").open("r+b") as full:
        monkeypatch.setattr(tempfile, "TemporaryFile", lambda dir: full)
        assert f"{tempfile.gettempdir()} (TMPDIR): No space left" in label(fasta).err


def test_long_names_have_temporary_files_of_their_own(label, fasta):
    names = [Path(first + "é" * 100 + ".gff3") for first in "ab"]
    assert len({Output(name, None).partial(name) for name in names}) == 2
    assert label(fasta, "-o", names[0]).status == 0 and names[0].exists()


@pytest.mark.parametrize("name", ["out.gff3", "out.gff3.gz", "out.tsv.zst"])
def test_a_replaced_output_keeps_its_mode(label, fasta, name):
    Path(name).touch(0o600)
    assert label(fasta, "-o", name).status == 0
    assert Path(name).stat().st_mode & 0o777 == 0o600 and Path(name).stat().st_size


def test_a_model_under_a_compressed_name(cli, fasta):
    Path("in.3line").write_text(">a\nAADD\nxxyy\n")
    assert cli("train", "in.3line", "-t", "custom", "--kind", "crf", "-o", "m.npz.gz").status == 0
    assert cli("annotate", "in.3line", "-m", "m.npz.gz", "--format", "jsonl").records[0]["labels"] == {"custom": "xxyy"}


def test_results_in_memory_are_not_written_without_their_posteriors(fasta, tiny_model):
    with pytest.raises(UsageError, match="no place for posteriors"):
        annotator.annotate(fasta, models=tiny_model, posteriors=True).write("out.tsv")


def test_names_that_are_not_utf_8(cli, label, records, tiny_model):
    name, model = os.fsdecode(b"prot\xe9ines.faa"), os.fsdecode(b"mod\xe8le.npz")
    Path(name).write_text(records([1]) + ">empty\n")
    Path(model).write_bytes(tiny_model.read_bytes())
    assert r"prot\xe9ines.faa:3: empty" in cli("annotate", name, "-m", model, "-o", "out/", "--summary", "run.json").err
    assert [path.name for path in Path("out").iterdir()] == [name.replace("faa", "gff3")]
    label(name, "--shard", "1/1", "-o", "1.part")
    assert (
        cli("merge", "1.part", "-o", f"{name}.jsonl").status
        == cli("report", f"{name}.jsonl", "-o", "a.html").status
        == 0
    )


def test_whatever_is_read_is_never_an_output(cli):
    Path("in.faa").write_text(">a\nMKV\n")
    Path("profiles").mkdir()
    (profile := Path("profiles/a.a3m")).write_text(">a\nMKV\n")
    command = ("annotate", "in.faa", "-m", "barrel-profile", "--profiles", "profiles")
    assert "is an input" in cli(*command, "--summary", profile).err
    assert "is an input" in cli(*command, "--format", "tsv", "-o", profile).err
    assert profile.read_text() == ">a\nMKV\n"

    Path("in.jsonl").write_text('{"id": "1", "text": "IL-2 binds."}\n')
    with pytest.raises(annotator.UsageError, match="is an input"):
        annotator.annotate("in.jsonl").write("in.jsonl")
    Path("queries.txt").write_text("binds\n")
    shell = "alias a='{} -m annotator'\na search any.index --queries - -o queries.txt <queries.txt\n"
    shell += "a annotate in.faa --format tsv -o job.log 2>>job.log"
    ran = subprocess.run(shell.format(sys.executable), shell=True, capture_output=True, text=True)
    assert "is an input" in ran.stderr and Path("queries.txt").read_text() == "binds\n"
    assert "is the log of this run" in Path("job.log").read_text()
