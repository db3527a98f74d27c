"""Plugins that were written against the release. The folder `plugins` is frozen: never change it to pass."""

import json
import os
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

PLUGINS = Path(__file__).with_name("plugins")


@pytest.fixture
def python(tmp_path):
    """Runs Python where the plugins are installed."""
    for project in PLUGINS.iterdir():
        declared = tomllib.loads((project / "pyproject.toml").read_text())["project"]
        (info := tmp_path / f"{declared['name'].replace('-', '_')}-1.dist-info").mkdir()
        (info / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {declared['name']}\nVersion: 1\n")
        points = "".join(f"{name} = {module}\n" for name, module in declared["entry-points"]["annotator"].items())
        (info / "entry_points.txt").write_text(f"[annotator]\n{points}")
    paths = os.pathsep.join([*map(str, (tmp_path, *PLUGINS.iterdir())), os.environ.get("PYTHONPATH", "")])

    def run(*arguments):
        ran = subprocess.run(
            [sys.executable, *map(str, arguments)],
            cwd=tmp_path, env=os.environ | {"PYTHONPATH": paths}, capture_output=True, text=True,
        )  # fmt: skip
        assert ran.returncode == 0, ran.stdout + ran.stderr
        return ran.stdout

    return run


def test_the_scaffold_passes_its_own_tests(python):
    assert "2 passed" in python("-m", "pytest", "-p", "no:cacheprovider", PLUGINS / "annotator-islands")


def test_the_tutorial_finds_the_leucine_zipper(python, tmp_path, examples):
    simulated = python(PLUGINS / "annotator-coils/simulate.py").splitlines(keepends=True)
    (tmp_path / "coils.3line").write_text("".join(simulated[:3000]))
    train = ("train", "coils.3line", "-t", "coils", "--kind", "grhcrf", "--window", 1, "--iterations", 40, "-j", 1)
    python("-m", "annotator", *train, "-o", "coils.npz")
    found = python("-m", "annotator", "annotate", examples / "proteins.faa", "-m", "coils.npz", "--format", "jsonl")
    zipper = json.loads(found.splitlines()[-1])["features"][-1]
    assert zipper["type"] == "coiled_coil" and zipper["start"] <= 260 and zipper["end"] >= 274


def test_a_plugin_that_uses_extra_and_has_its_own_encoder_writer_and_command(python, tmp_path, examples):
    rows = "".join(f"p{number}\tx\t{type_}\t1\t3\t.\t.\t.\t.\n" for number in range(3) for type_ in ("mark", "other"))
    (tmp_path / "known.gff3").write_text(f"##gff-version 3\n{rows}##FASTA\n>p0\nMMMKD\n>p1\nMMMDE\n>p2\nMMMKK\n")
    python("-m", "annotator", "train", "known.gff3", "-t", "marks", "--kind", "crf", "-o", "marks.npz")
    proteins = examples / "proteins.faa"
    first = python("-m", "annotator", "annotate", proteins, "-m", "marks.npz", "--format", "classes", "--shout")
    assert first.splitlines()[0] == "TM 348 MNG"
    assert python("-m", "annotator", "count-helices", proteins, "-j", 1).split()[0] == "7"
