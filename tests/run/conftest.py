from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def tiny_model():
    """It labels A and B as x, and C and D as y."""
    return Path(__file__).parents[1] / "stored/neural-1.npz"


@pytest.fixture
def label(cli, tiny_model):
    return lambda *arguments: cli("annotate", "-m", tiny_model, "-j", 1, *arguments)


@pytest.fixture
def records():
    """FASTA text, of 104 to 107 characters a record."""
    return lambda numbers, letters="ABCD": "".join(f">p{number}\n{letters * 25}\n" for number in numbers)
