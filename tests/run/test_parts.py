"""Shards, parts and the journal, within one process."""

import gzip
import json
import os
import random
from pathlib import Path

import pytest

import annotator
from annotator import DataError, Record
from annotator.plugin import processed
from annotator.runner import inputs

STORED = Path(__file__).parents[1] / "stored"
MODEL = STORED / "neural-1.npz"


@pytest.fixture
def fasta(tmp_path, monkeypatch):
    """Writes a file of several shards."""
    monkeypatch.setattr(inputs, "SHARD", 300)

    def write(name="in.faa", count=40, prefix="p", end="\n"):
        draw = random.Random(count)
        rows = [f">{prefix}{n} é{end}{''.join(draw.choices('ABCD', k=n % 13 * 3))}{end}" for n in range(count)]
        (path := tmp_path / name).parent.mkdir(exist_ok=True)
        path.write_bytes("".join(rows).encode())
        return path

    return write


def annotate(cli, *flags):
    return cli("annotate", "-m", MODEL, "-j", 1, *flags)


@pytest.mark.parametrize("output", ["out.gff3", "out.json.gz"])
def test_parts_in_any_order_give_the_bytes_of_one_run(cli, fasta, output):
    whole = annotate(cli, fasta(), "-o", f"whole-{output}")
    for index in (1, 2, 3):
        annotate(cli, "in.faa", "--shard", f"{index}/3", "-o", f"{index}.part")
    assert annotate(cli, "in.faa", "-o", f"whole-{output}").status == 0
    merged = cli("merge", "3.part", "1.part", "2.part", "-o", output)
    assert Path(output).read_bytes() == Path(f"whole-{output}").read_bytes()
    assert merged.err.count("rejected") == whole.err.count("rejected") > 1


def test_merge_refuses_what_is_not_one_whole_run(cli, fasta):
    path = fasta()
    for name, flags in {
        "1": ["1/2"],
        "2": ["2/2"],
        "third": ["2/3"],
        "decoder": ["2/2", "--decoder", "posterior"],
    }.items():
        annotate(cli, "in.faa", "-o", name, "--shard", *flags)
    path.write_text(path.read_text().replace("A", "B"))
    annotate(cli, "in.faa", "-o", "content", "--shard", "2/2")
    Path("cut").write_bytes(Path("2").read_bytes()[:-9])
    for others, message in {
        (): "missing: 2",
        ("2", "2"): "both part 2",
        ("third",): "--shard",
        ("decoder",): "--decoder",
        ("content",): "the input's content",
        ("cut",): "cut short",
        ("in.faa",): "neither a part",
    }.items():
        outcome = cli("merge", "1", *others, "-o", "out.gff3")
        assert (outcome.status, message in outcome.err, list(Path().glob("*out.gff3*"))) == (1, True, [])


def test_a_part_of_format_1_merges(cli):
    assert cli("merge", STORED / "part-1.part", "--format", "jsonl").records[0]["labels"] == {"custom": "xxxxyyyy"}


def test_a_run_resumes_wherever_its_state_was_cut(cli, fasta, monkeypatch):
    annotate(cli, fasta(), "-o", "whole.jsonl")

    def interrupt(text, share):
        if share == 1 and text.startswith(f"{len(Path('whole.jsonl').read_text().splitlines())} "):
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        annotator.annotate_to("in.faa", "out.jsonl", models=MODEL, jobs=1, progress=interrupt)
    state = Path("out.jsonl.unfinished").read_bytes()
    for length in range(0, len(state), len(state) // 25):
        Path("out.jsonl.unfinished").write_bytes(state[:length])
        assert annotate(cli, "in.faa", "-o", "out.jsonl", "--resume").status == 0
        assert Path("out.jsonl").read_bytes() == Path("whole.jsonl").read_bytes()


def test_a_folder_gets_a_file_for_each_input_and_ids_may_clash(cli, fasta):
    names = [
        str(fasta(name, count).relative_to(Path.cwd()))
        for name, count in (("a/p.faa", 30), ("b/p.faa", 5), ("b/q.fa", 9))
    ]
    assert "-o FOLDER/" in annotate(cli, *names).err
    assert annotate(cli, *names, "-o", "out/", "--format", "json").status == 0
    assert sorted(str(path) for path in Path("out").rglob("*.*")) == ["out/a/p.json", "out/b/p.json", "out/b/q.json"]
    for name in names:
        assert Path("out", name).with_suffix(".json").read_text() == annotate(cli, name, "--format", "json").out


@pytest.mark.parametrize("end", ["\n", "\r\n"])
def test_workers_read_what_the_driver_would(fasta, monkeypatch, end):
    paths = [fasta("large.faa", 300, end=end), *(fasta(f"{number}.faa", 8, f"f{number}_", end) for number in range(20))]
    paths[5].write_bytes(gzip.compress(paths[5].read_bytes()))
    read_there = annotator.annotate(paths, models=MODEL, jobs=1)
    monkeypatch.setattr(inputs, "LARGE", 1000)
    in_spans = annotator.annotate(paths, models=MODEL, jobs=1)
    monkeypatch.setattr(inputs, "LARGE", 10**9)
    monkeypatch.setattr(inputs, "MANY_FILES", 1000)
    read_here = annotator.annotate(paths, models=MODEL, jobs=1)
    for other in (read_there, in_spans):
        assert [(one.id, one.description, one.sequence) for one in other] == [
            (one.id, one.description, one.sequence) for one in read_here
        ]
        assert other.summary.rejected == read_here.summary.rejected != []


@pytest.mark.parametrize("seed", range(5))
def test_versions_and_deletions_are_settled_as_a_dictionary_would(monkeypatch, seed):
    monkeypatch.setattr(inputs, "SHARD", 40)
    draw, standing = random.Random(seed), {}
    records = [
        Record(str(draw.randrange(150)), str(n), version=draw.randrange(3), deleted=draw.random() < 0.2)
        for n in range(600)
    ]
    for record in records:
        if record.deleted:
            if standing.get(record.id, record).version == record.version:
                standing.pop(record.id, None)
        elif record.version >= standing.get(record.id, record).version:
            standing[record.id] = record
    with processed(records, "text", lambda some: [one.sequence.encode() for one in some], jobs=1) as (texts, summary):
        assert list(map(int, texts)) == sorted(int(record.sequence) for record in standing.values())
    assert summary.read == sum(not record.deleted for record in records)


@pytest.mark.parametrize("size", [2, 1000])
def test_renamed_ids_never_clash(monkeypatch, size):
    monkeypatch.setattr(inputs, "SHARD", size)
    records = [(id_, "AB") for id_ in ("a", "a_2", "a", "b", "a_3", "a", "a_3")]
    ids = [one.id for one in annotator.annotate(records, models=MODEL, rename_duplicates=True, jobs=1)]
    assert len(set(ids)) == 7 and ids[:2] == ["a", "a_2"]
    with pytest.raises(DataError, match="input:3: the id 'a' is already used at line 1"):
        annotator.annotate(records, models=MODEL, jobs=1)


def test_the_summary_as_json(cli, fasta):
    annotate(cli, fasta(), "-o", "out.tsv", "--summary", "run.json")
    summary = json.loads(Path("run.json").read_text())
    assert summary["read"] == 40 == summary["annotated"] + len(summary["rejected"])
    assert summary["models"] == {str(MODEL): annotator.load_model(MODEL).digest}
    assert summary["rejected"][0]["reason"] == "it has no sequence" and "core" in summary["versions"]["plugins"]


def test_merge_keeps_a_name_that_is_not_utf8(cli):
    Path(name := os.fsdecode(b"caf\xe9.faa")).write_text(">a\nMKV\n")
    cli("annotate", name, "-m", "membrane-linear", "--shard", "1/1", "-o", "1.part")
    cli("merge", "1.part", "-o", "merged/")
    assert [os.fsencode(path.name) for path in Path("merged").iterdir()] == [b"caf\xe9.gff3"]
