"""What the membrane networks learn from besides the DeepTMHMM set, and which of its proteins each one is related to."""

import hashlib
import re
from collections.abc import Sequence
from functools import cache

import msgspec
from common import DATA, WORK, records
from msgspec.structs import replace

import annotator
from annotator import Record

PROTEOMES = ("ecoli_k12_UP000000625.fasta.gz", "prodigal_938293.faa.gz", "human_membrane.fasta.gz")
SOLUBLE = ("GLOB", "SP")


@cache
def deeptmhmm() -> list[Record]:
    return records(DATA / "membrane/deeptmhmm/DeepTMHMM.3line.gz")


def _new(proteins: Sequence[Record]) -> list[Record]:
    """Without those of the DeepTMHMM set, and with one of each family of near copies."""
    known, seen, kept = {one.sequence for one in deeptmhmm()}, set(), []
    for one in proteins:
        words = {one.sequence[start : start + 8] for start in range(len(one.sequence) - 7)}
        if one.sequence not in known and len(words & seen) < 8:
            seen |= words
            kept.append(one)
    return kept


def _doubts(proteins: Sequence[Record]) -> list[float]:
    """How far `membrane-linear` is from sure that each protein is soluble."""
    results = annotator.annotate(enumerate(one.sequence for one in proteins), models="membrane-linear", jobs=1)
    said = [one.attributes for one in results]
    assert len(said) == len(proteins)
    return [1 - one["membrane_confidence"] if one["membrane_class"] in SOLUBLE else 1 for one in said]


@cache
def tmbed() -> tuple[list[Record], list[Record]]:
    """Its membrane proteins, and those others that have a signal peptide or may be taken for membrane proteins."""
    membrane, others = [], []
    for one in _new(records(DATA / "membrane/tmbed/tmbed.3line.gz")):
        if re.search("[HhBb]", one.labels):
            inner = "P" if re.search("[Bb]", one.labels) else "I"
            labels = one.labels.translate(str.maketrans("Hhb12U", f"MMB{inner}O?"))
            # Where the side changes with no segment between, neither is trusted.
            membrane.append(replace(one, labels=re.sub(r"I+(?=O)O+|O+(?=I)I+", lambda run: "?" * len(run[0]), labels)))
        elif len(one.sequence) <= 700:
            cut = one.labels.count("S")
            others.append(replace(one, labels=("S" * cut).ljust(len(one.sequence), "O" if cut else "I")))
    doubts = _doubts(others)
    return membrane, [one for one, doubt in zip(others, doubts, strict=True) if doubt > 0.2 or "S" in one.labels]


@cache
def unlabelled() -> list[Record]:
    """Proteins that may cross a membrane, and the secreted ones of E. coli, among which its barrels are.

    Long ones cost much to embed and teach little. Yeast stays out, since the models are checked on it.
    """
    chosen = []
    for name in PROTEOMES:
        proteins = [
            replace(one, sequence=one.sequence.rstrip("*")) for one in records(DATA / "proteins/proteomes" / name)
        ]
        proteins = _new([one for one in proteins if 50 <= len(one.sequence) <= (900 if "ecoli" in name else 450)])
        results = annotator.annotate(enumerate(one.sequence for one in proteins), models="membrane-linear", jobs=1)
        dull = ("GLOB",) if "ecoli" in name else SOLUBLE
        pairs = zip(proteins, results, strict=True)
        chosen += [one for one, result in pairs if result.attributes["membrane_class"] not in dull]
    return chosen


def relatives(proteins: Sequence[Record]) -> list[set[str]]:
    """For each protein, the ids in the DeepTMHMM set that phmmer finds with E <= 0.001, at Z = 10,000."""
    from pyhmmer import easel, phmmer

    def digital(some: Sequence[Record]) -> easel.DigitalSequenceBlock:
        texts = (easel.TextSequence(name=one.id, sequence=one.sequence) for one in some)
        return easel.TextSequenceBlock(texts).digitize(easel.Alphabet.amino())

    path = WORK / f"relatives-{hashlib.sha256(' '.join(one.sequence for one in proteins).encode()).hexdigest()}.json"
    if not path.exists():
        searches = phmmer(digital(proteins), digital(deeptmhmm()), cpus=1, E=0.001, Z=10_000)
        path.write_bytes(msgspec.json.encode([[hit.name for hit in hits.reported] for hits in searches]))
    return msgspec.json.decode(path.read_bytes(), type=list[set[str]])
