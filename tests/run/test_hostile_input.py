"""Input that once raised a raw exception, or cost time or memory out of all proportion. `fuzz.py` looks for more."""

import gzip
import subprocess
import sys
from pathlib import Path

import pytest
from parsers import PARSERS, parse

import annotator
from annotator import DataError, Record, UsageError
from annotator.errors import machine_error

MODEL = Path(__file__).parent.parent / "stored/neural-1.npz"
ARTICLE = "<PubmedArticleSet><PubmedArticle><MedlineCitation><PMID>1</PMID><Article><ArticleTitle>{}</ArticleTitle>"
ARTICLE += "</Article></MedlineCitation></PubmedArticle></PubmedArticleSet>"


@pytest.mark.parametrize("parser", PARSERS)
def test_a_parser_raises_only_our_own_errors(parser, tmp_path):
    hostile = [b"", b"\0", b"\xff\xfe>", b"[" * 5000, b"<a>" * 5000, b"9" * 5000, b"# STOCKHOLM 1.0\na MKV\n//\ntext\n"]
    for content in hostile:
        parse(parser, content, tmp_path)
    with pytest.raises((DataError, UsageError)):
        (path := tmp_path / "cut").write_bytes(gzip.compress(b">a\nMKV\n" * 1000)[:-12])
        PARSERS[parser](path)


def test_blank_lines_at_the_start_count_in_a_rejection(tmp_path):
    (path := tmp_path / "in.faa").write_text("\n" * 40_000 + ">a\nAADD\n>b\n")
    results = annotator.annotate(path, models=MODEL)
    assert [one.id for one in results] == ["a"] and results.summary.rejected[0].line == 40_003


def test_deeply_nested_mathml_is_read(tmp_path):
    (path := tmp_path / "in.xml").write_text(ARTICLE.format("<mml:mrow>" * 5000 + "x" + "</mml:mrow>" * 5000))
    assert [one.text for one in annotator.annotate(path)] == ["x"]


def test_too_many_cysteines_or_tokens_are_refused_at_once():
    proteins = annotator.annotate({"many": "C" * 30_001, "few": "MCC"}, models="disulfide-mature")
    assert [one.id for one in proteins] == ["few"] and "30,000" in proteins.summary.rejected[0].reason
    texts = annotator.annotate({"many": "a," * 150_001, "few": "a, b"}, tasks="bio-ner")
    assert [one.id for one in texts] == ["few"] and "300,000" in texts.summary.rejected[0].reason


def test_gaps_and_lists_are_no_ids_or_labels():
    results = annotator.annotate([(None, "AADD"), (float("nan"), "AADD"), (7, "AADD")], models=MODEL)
    assert [one.id for one in results] == ["7"]
    assert [one.reason for one in results.summary.rejected] == ["it has no id"] * 2
    with pytest.raises(UsageError, match="not list"):
        annotator.annotate([(["x"], "AADD")], models=MODEL)
    with pytest.raises(UsageError, match="join them"):
        annotator.train([Record("a", "AD", labels=["x", "y"])], "custom", "hmm")


def test_closed_streams(tmp_path):
    (tmp_path / "in.faa").write_text(">a\nAADD\n")
    command = f"'{sys.executable}' -m annotator annotate -m '{MODEL}'"
    ran = subprocess.run(f"{command} in.faa 2>&-; {command} - <&-", shell=True, cwd=tmp_path, capture_output=True)
    assert ran.stdout.endswith(b"###\n") and ran.stderr == b"error: standard input is closed\n"


def test_a_library_that_did_not_fit_is_a_lack_of_memory():
    wrapped = OSError("Could not find/load shared object file")
    wrapped.__context__ = OSError("libllvmlite.so: failed to map segment from shared object")
    assert str(machine_error(wrapped)).startswith("out of memory (libllvmlite")
    assert str(machine_error(MemoryError())).startswith("out of memory; ")
