import json
import os
import random
import re
import shutil
import subprocess
from pathlib import Path
from typing import NamedTuple

import pytest
from hypothesis import settings

import annotator
from annotator.cli.main import run

EXAMPLES = Path(__file__).parent.parent / "examples"

settings.register_profile(
    "seeded", deadline=None, derandomize=True
)  # A first example may wait for a kernel to compile.
settings.load_profile("seeded")


class Outcome(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def records(self):
        return [json.loads(line) for line in self.out.splitlines()]


@pytest.fixture
def cli(capfd, tmp_path, monkeypatch):
    """Runs the command in this process, in an empty folder."""
    monkeypatch.chdir(tmp_path)

    def call(*arguments):
        capfd.readouterr()
        status, (out, err) = run(list(map(str, arguments))), capfd.readouterr()
        return Outcome(status, out, re.sub("compiling kernels.*\n", "", err))  # It depends on which tests ran before.

    return call


@pytest.fixture(scope="session")
def data():
    if "ANNOTATOR_DATA" not in os.environ:
        pytest.skip("ANNOTATOR_DATA is not set")
    return Path(os.environ["ANNOTATOR_DATA"]).resolve()


@pytest.fixture(scope="session")
def known_proteins(data):
    """The default results for a file of real proteins, by id."""
    return lambda name: {one.id: one for one in annotator.annotate(data.parent / f"cases/proteins/{name}.faa", jobs=1)}


@pytest.fixture(scope="session")
def cases():
    return lambda number: next(Path(__file__).with_name("cases").glob(f"{number:02}_*"))


@pytest.fixture(scope="session")
def examples():
    return EXAMPLES


@pytest.fixture(scope="session")
def proteins():
    """The example proteins, by entry name."""
    entries = [entry.split("\n", 1) for entry in (EXAMPLES / "proteins.faa").read_text().split(">")[1:]]
    return {header.split()[0].split("|")[2]: body.replace("\n", "") for header, body in entries}


@pytest.fixture(scope="session")
def proteome(proteins, tmp_path_factory):
    """Pieces of the example proteins."""
    draw, pool = random.Random(0), list(proteins.values())
    path = tmp_path_factory.mktemp("proteome") / "proteome.faa"
    path.write_text("".join(f">p{n}\n{draw.choice(pool)[: draw.randrange(30, 600)]}\n" for n in range(600)))
    return path


@pytest.fixture(scope="session")
def validate_gff3():
    if not shutil.which("gt"):
        pytest.skip("GenomeTools is not installed")

    def validate(path):
        checked = subprocess.run(["gt", "gff3validator", "-typecheck", "so", path], capture_output=True, text=True)
        assert checked.returncode == 0, checked.stderr

    return validate
