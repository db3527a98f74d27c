"""No record goes missing, and none is blamed for a fault of the machine."""

import bz2
import errno
import gzip
import io
import lzma
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from Bio import bgzf
from Bio.Seq import Seq
from xopen import xopen

import annotator
from annotator import AnnotatorError, DataError, Record, UsageError
from annotator.plugin import read_records
from annotator.runner import inputs, on_disk, pieces
from annotator.tasks.custom import Custom


def zstandard(content):
    with xopen(stored := io.BytesIO(), "wb", format="zst", threads=0) as file:
        file.write(content)
    return stored.getvalue()


@pytest.mark.parametrize("compress", [gzip.compress, bz2.compress, lzma.compress, zstandard])
def test_damage_anywhere_in_a_later_stream_is_an_error_or_harmless(tmp_path, records, compress):
    first, second = (compress(records(numbers).encode()) for numbers in (range(3), range(3, 6)))
    (path := tmp_path / "in.faa").write_bytes(first + second)
    whole = list(read_records(path))
    assert len(whole) == 6
    # Zstandard has no checksum unless it is asked for one, so only its first bytes are sure to be noticed.
    for at in range(4 if compress is zstandard else len(second)):
        for damaged in (
            second[: at + 1][: len(second) - 1],
            second[:at] + bytes([second[at] ^ 0x55]) + second[at + 1 :],
        ):
            path.write_bytes(first + damaged)
            try:
                assert list(read_records(path)) == whole
            except DataError as error:
                assert "in.faa" in str(error)


def test_padding_between_xz_streams_is_no_damage(tmp_path, records):
    streams = (lzma.compress(records([number]).encode()) + bytes(200_000) for number in range(2))
    (tmp_path / "in.faa.xz").write_bytes(b"".join(streams))
    assert [one.id for one in read_records(tmp_path / "in.faa.xz")] == ["p0", "p1"]


def test_bgzip_that_is_cut_between_blocks(label, records):
    with bgzf.BgzfWriter("in.faa.bgz") as file:
        file.write(records(range(3)))
    assert label("in.faa.bgz").status == 0
    Path("in.faa.bgz").write_bytes(Path("in.faa.bgz").read_bytes()[:-28])
    outcome = label("in.faa.bgz", "-o", "out.gff3")
    assert outcome.status == 1 and "in.faa.bgz: the file is cut short" in outcome.err and not Path("out.gff3").exists()


@pytest.mark.parametrize("layout", ["streamed", "in spans", "among many"])
@pytest.mark.parametrize("change", ["emptied", "rewritten", "replaced"])
def test_an_input_that_changes_during_the_run(tmp_path, monkeypatch, records, tiny_model, layout, change):
    monkeypatch.setattr(inputs, "SHARD", 30_000)
    monkeypatch.setattr(inputs, "LARGE", 1000 if layout == "in spans" else 10**9)
    size, count = (200, 20) if layout == "among many" else (4000, 1)
    paths = [tmp_path / f"{number}.faa" for number in range(count)]
    for number, path in enumerate(paths):
        path.write_text(records(range(number * size, (number + 1) * size)))
        os.utime(path, (0, 0))

    def progress(text, fraction):
        if paths[-1].stat().st_mtime == 0:
            other = "" if change == "emptied" else paths[-1].read_text().replace("A", "D")
            if change == "replaced":
                paths[-1].unlink()
            paths[-1].write_text(other)

    with pytest.raises(AnnotatorError, match=rf"{count - 1}\.faa(,| has) .*changed"):
        annotator.annotate_to(paths, tmp_path / "out.gff3", models=tiny_model, jobs=1, progress=progress)
    assert not (tmp_path / "out.gff3").exists()


def test_a_file_named_like_standard_input(tmp_path, records, tiny_model):
    (tmp_path / "-").write_text(records([1]))
    command = [sys.executable, "-m", "annotator", "annotate", "-m", tiny_model, "--format", "tsv"]
    for name, wanted in (("-", "p2"), ("./-", "p1")):
        ran = subprocess.run([*command, name], cwd=tmp_path, input=records([2]), capture_output=True, text=True)
        assert ran.stdout.splitlines()[1].split()[0] == wanted


def test_records_after_any_number_of_blank_lines(label, records):
    Path("in.faa").write_text("\n" * 450_000 + records([1]) + ">empty\n")
    assert "in.faa:450003: empty" in label("in.faa", "--allow-empty").err


@pytest.mark.parametrize("large", [1000, 10**9], ids=["in spans", "streamed"])
@pytest.mark.parametrize("line_end", ["", "\n"])
def test_an_overlong_record_is_rejected_unread(label, monkeypatch, records, large, line_end):
    for module in (pieces, on_disk):
        monkeypatch.setattr(module, "LONGEST_RECORD", 200_000)
    monkeypatch.setattr(Custom, "most_letters", 1_000_000)
    monkeypatch.setattr(inputs, "SHARD", 300)
    monkeypatch.setattr(inputs, "LARGE", large)
    giant = ("A" * 100 + line_end) * 20_000
    Path("in.faa").write_text(text := f"{records(range(9))}>giant one\n{giant}\n{records([9])}>empty\n>last\n{giant}")
    said, line = label("in.faa").err, text[: text.index(">empty")].count("\n") + 1
    assert "13 read = 10 annotated + 3 rejected" in said and "in.faa:19: giant: it has more than 200,000" in said
    assert f"in.faa:{line}: empty" in said and f"in.faa:{line + 1}: last" in said
    Path("in.faa").write_text(f">giant\n{giant}{giant}>joined\nAB\n".replace("\n>", ">"))
    assert "in.faa:1: no record ends here within 200,000" in label("in.faa").err


@pytest.mark.parametrize(
    ("error", "message"),
    [
        (MemoryError("Unable to allocate"), "out of memory (Unable to allocate)"),
        (OSError(errno.ENOSPC, "No space left on device"), "No space left on device"),
        (ImportError("libm.so: failed to map segment from shared object"), "out of memory"),
    ],
)
def test_a_failure_of_the_machine_is_no_record_s(label, monkeypatch, records, error, message):
    def annotate(self, batch, *arguments, right=Custom.annotate):
        if any(record.id == "p3" for record in batch.records):
            raise error
        return right(self, batch, *arguments)

    monkeypatch.setattr(Custom, "annotate", annotate)
    monkeypatch.setattr(Custom, "ignores_headers", False)
    Path("in.faa").write_text(records(range(6)))
    outcome = label("in.faa", "-o", "out.gff3")
    assert (outcome.status, outcome.err.count("\n"), message in outcome.err) == (1, 1, True)


@pytest.mark.slow
def test_a_damaged_numba_cache_is_named(tmp_path, records, tiny_model):
    (tmp_path / "in.faa").write_text(records(range(3)))
    command = [sys.executable, "-m", "annotator", "annotate", tmp_path / "in.faa", "-m", tiny_model]
    own = {"NUMBA_CACHE_DIR": str(tmp_path / "cache"), "NUMBA_CPU_NAME": "generic"}  # The installation has none for it.
    settings = {"env": os.environ | own, "capture_output": True, "text": True}
    subprocess.run(command, check=True, **settings)
    for path in tmp_path.rglob("*viterbi*.nbc"):
        path.write_bytes(path.read_bytes()[:100])
    ran = subprocess.run(command, **settings)
    assert ran.returncode == 1 and ran.stderr.startswith("error: Numba's cache cannot be used")


@pytest.mark.parametrize("given", [np.array(list("ABCD")), ["A", "B"], ("AB",), [1, 2]])
def test_a_model_of_letters_takes_no_other_observations(tiny_model, given):
    [note] = annotator.annotate({"a": given, "b": "AB"}, models=tiny_model).summary.rejected
    assert "takes letters, as one string" in note.reason


@pytest.mark.parametrize("given", [b"ABCD", {"A": 1}])
def test_only_strings_are_labelled(tiny_model, given):
    for source in ({"a": given}, [("a", given)], [Record("a", given)]):
        with pytest.raises(UsageError, match=r"the sequence of 'a' is .*, not a string"):
            annotator.annotate(source, models=tiny_model)


def test_strings_of_other_libraries_and_gaps(tiny_model):
    given = {"numpy": np.str_("AD"), "bio": Seq("AD"), "none": None, "nan": np.nan, "undefined": Seq(None, 5)}
    results = annotator.annotate(given, models=tiny_model)
    assert [one.sequence for one in results] == ["AD", "AD"] and len(results.summary.rejected) == 3
    for wrong in (None, 5, b"AD"):
        with pytest.raises(UsageError, match="an input is a path"):
            annotator.annotate(wrong, models=tiny_model)


def test_zeros_after_a_bzip2_stream_are_an_unfinished_download(cli):
    Path("in.faa.bz2").write_bytes(bz2.compress(b">a\nMKV\n") + bytes(100))
    outcome = cli("annotate", "in.faa.bz2", "-m", "membrane-linear")
    assert outcome.status == 1 and "in.faa.bz2: cannot be read" in outcome.err
