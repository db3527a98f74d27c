"""Resuming and merging take up only what the same run would make again."""

import gzip
import os
import random
import shutil
from pathlib import Path

import pytest
from oracles import without_sequences

import annotator
from annotator import DataError, Feature, Record
from annotator.runner import inputs
from annotator.runner.journal import MAGIC

STORED = Path(__file__).parents[1] / "stored"


def interrupt(text, fraction):
    if fraction == 1:
        raise KeyboardInterrupt


def piped(text):
    """The name of a pipe that holds the text. It is the same name each time, as with a shell's <(...)."""
    reading, writing = os.pipe()
    os.write(writing, text.encode())
    os.dup2(reading, 700)
    for descriptor in (reading, writing):
        os.close(descriptor)
    return "/dev/fd/700"


def test_piped_constraints_count_by_their_content(cli, label, records, monkeypatch):
    monkeypatch.setattr(inputs, "SHARD", 300)
    Path("in.faa").write_text(records(range(9)))
    for name, part, row in (("1", "1/2", "p1 1 2 y"), ("same", "2/2", "p1 1 2 y"), ("other", "2/2", "p1 1 2 x")):
        label("in.faa", "--constraints", piped(row), "--shard", part, "-o", name)
    assert cli("merge", "1", "same").status == 0 and "differ in: --constraints" in cli("merge", "1", "other").err


def test_profiles_count_by_their_content(cli, proteins):
    Path("in.faa").write_text(f">a\n{(sequence := proteins['HBA_HUMAN'])}\n")
    Path("a.a3m").write_text(f">a\n{sequence}\n")
    command = ("annotate", "in.faa", "-m", "barrel-profile", "--profiles", ".", "--shard", "1/1", "-o", "1", "--resume")
    cli(*command)
    assert "resumed with 1 of 1" in cli(*command).err
    Path("a.a3m").write_text(f">a\n{sequence}\n>b\n{sequence[::-1]}\n")
    assert "differs in: --profiles" in cli(*command).err


def test_a_checkpoint_knows_its_terms(tmp_path):
    records = [Record(str(n), f"Aspirin helps {n}.", features=[Feature("", "drug", 0, 7)]) for n in range(3)]
    settings = {"terms": tmp_path / "terms.tsv", "output": tmp_path / "m.npz", "iterations": 2, "jobs": 1}
    settings["terms"].write_text("aspirin\tdrug\n")
    with pytest.raises(KeyboardInterrupt):
        annotator.train(records, "bio-ner", "crf", progress=interrupt, **settings)
    settings["terms"].write_text("helps\tdrug\n")
    with pytest.raises(DataError, match="differs in: --terms"):
        annotator.train(records, "bio-ner", "crf", resume=True, **settings)


def test_an_edit_that_keeps_size_time_and_end_is_seen_and_a_touch_is_not(label, tiny_model, monkeypatch):
    monkeypatch.setattr(inputs, "SHARD", 30_000)
    names, draw = [f"{number}.faa.gz" for number in range(16)], random.Random(0)
    ends = [gzip.compress(f">end{name}\n{''.join(draw.choices('ABCD', k=20_000))}\n".encode()) for name in names]

    def write(index, letters):
        Path(names[index]).write_bytes(gzip.compress(f">first{index}\n{letters}\n".encode(), 0) + ends[index])
        os.utime(names[index], (0, 0))

    for index in range(16):
        write(index, "AAAA")
    with pytest.raises(KeyboardInterrupt):
        annotator.annotate_to(names, "out.jsonl", models=tiny_model, jobs=1, progress=interrupt)
    write(0, "DDDD")
    Path(names[5]).touch()
    assert "resumed with 5 of 6" in label(*names, "-o", "out.jsonl", "--resume").err
    assert Path("out.jsonl").read_text() == label(*names, "--format", "jsonl").out


def test_a_flipped_bit_in_a_part_is_always_called_damage(cli, label, records, monkeypatch):
    monkeypatch.setattr(inputs, "SHARD", 100)
    Path("in.faa").write_text(records(range(3)))
    label("in.faa", "--shard", "1/1", "-o", "new.part")
    for stored in (Path("new.part").read_bytes(), (STORED / "part-1.part").read_bytes()):
        Path("1.part").write_bytes(stored)
        annotator.merge("1.part", "whole.jsonl")
        for at in range(len(MAGIC), len(stored)):
            Path("1.part").write_bytes(stored[:at] + bytes([stored[at] ^ 1]) + stored[at + 1 :])
            try:
                annotator.merge("1.part", "out.jsonl")
                assert Path("out.jsonl").read_text() == Path("whole.jsonl").read_text()
            except DataError as error:
                assert "damaged" in str(error)


def test_a_part_of_format_2_merges(cli):
    assert cli("merge", STORED / "part-2.part", "--format", "jsonl").records[0]["labels"] == {"custom": "xxxxyyyy"}


def test_a_journal_of_format_1_over_many_gzip_files_resumes(cli):
    shutil.copy(STORED / "neural-1.npz", "model.npz")
    shutil.copy(STORED / "journal-1-files.unfinished", "out.jsonl.unfinished")
    names = [f"{number}.faa.gz" for number in range(16)]
    for name in names:
        with gzip.GzipFile(name, "wb", 0, mtime=0) as file:
            file.write(f">{name}\n{'A' * 20_000}{'D' * 20_000}\n".encode())
        os.utime(name, (0, 0))
    command = ("annotate", *names, "-m", "model.npz", "-j", 1)
    assert "resumed with 2 of 3 shards" in cli(*command, "-o", "out.jsonl", "--resume").err
    assert without_sequences(Path("out.jsonl").read_text()) == without_sequences(cli(*command, "--format", "jsonl").out)
