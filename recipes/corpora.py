"""The labelled corpora by split, and what the taggers learn from besides: unlabelled text and lists of terms."""

import csv
import gzip
import html
import re
from collections import Counter, defaultdict
from functools import cache
from pathlib import Path

import msgspec
from common import DATA, records

from annotator import Feature, Record

TEXT = DATA / "text"
PUBMED = sorted((TEXT / "pubmed").glob("*.xml.gz"))
NAMES = ("jnlpba", "bc5cdr", "ncbi-disease", "bc2gm")
# MeSH allows these qualifiers with diseases, and hardly anything else.
OF_DISEASE = {"complications", "diagnosis", "drug therapy", "epidemiology", "etiology", "therapy", "chemically induced"}


def _bc2gm(split: str) -> list[Record]:
    """Its offsets count only the characters that are not blank, and include the end."""
    lines = gzip.decompress((TEXT / f"bc2gm/{split}.in.gz").read_bytes()).decode().splitlines()
    sentences = {id_: Record(id_, text, features=[]) for id_, text in (line.split(" ", 1) for line in lines)}
    for line in gzip.decompress((TEXT / f"bc2gm/{split}.GENE.eval.gz").read_bytes()).decode().splitlines():
        id_, span, _ = line.split("|", 2)
        first, last = map(int, span.split())
        solid = [index for index, character in enumerate(sentences[id_].sequence) if not character.isspace()]
        sentences[id_].features.append(Feature("", "gene", solid[first], solid[last] + 1))
    return list(sentences.values())


@cache
def corpus(name: str) -> dict[str, list[Record]]:
    """By split: train, devel and test."""
    if name in ("bc5cdr", "ncbi-disease"):
        splits = {split: records(TEXT / f"{name}/{split}.pubtator.gz") for split in ("train", "devel", "test")}
        for record in (one for split in splits.values() for one in split if name == "ncbi-disease"):
            for feature in record.features:
                feature.type = "Disease"
        return splits
    if name == "bc2gm":
        train, test, held = _bc2gm("train"), _bc2gm("test"), 2500
    else:
        suffix = "iob2.gz" if name == "jnlpba-tokens" else "standoff.jsonl.gz"
        train, test, held = records(TEXT / f"jnlpba/train.{suffix}"), records(TEXT / f"jnlpba/test.{suffix}"), 200
    return {"train": train[:-held], "devel": train[-held:], "test": test}


def write_unlabelled(path: Path) -> None:
    """No labelled corpus's test split is among these."""
    texts = records(*PUBMED, TEXT / "retrieval/scifact/corpus.jsonl.gz")
    texts += [one for name in NAMES for split in ("train", "devel") for one in corpus(name)[split]]
    path.write_bytes(b"".join(msgspec.json.encode({"id": one.id, "text": one.sequence}) + b"\n" for one in texts))


@cache
def _mesh() -> dict[str, str]:
    """The substances and headings under which the PubMed files are indexed."""
    text = "".join(gzip.decompress(path.read_bytes()).decode() for path in PUBMED)
    qualifiers: dict[str, Counter[bool]] = defaultdict(Counter)
    for heading in re.findall(r"<MeshHeading>(.*?)</MeshHeading>", text, re.DOTALL):
        name, *rest = re.findall(r">([^<>]+)</", heading)
        qualifiers[name].update(one in OF_DISEASE for one in rest)
    types = {name: "disease" if 3 * seen[True] > seen[False] else "heading" for name, seen in qualifiers.items()}
    for number, name in re.findall(r"<RegistryNumber>(.*?)</RegistryNumber>\s*<NameOfSubstance.*?>(.*?)<", text):
        types[name] = "enzyme" if number.startswith("EC") else "substance" if number == "0" else "compound"
    terms = {}
    for name, type_ in types.items():
        if named := re.fullmatch(r"(.*) protein, .*", name):  # As in "TP53 protein, human".
            name, type_ = named[1], "enzyme"
        name = " ".join(reversed(html.unescape(name).split(", ")))  # As in "Leukemia, Myeloid".
        terms |= {name: type_, name.removesuffix("s"): type_}
    return terms


def write_terms(path: Path, name: str) -> None:
    """MeSH, and the other corpora's entities, except from abstracts that this corpus has too."""
    own = {one.sequence[:40] for split in corpus(name).values() for one in split}
    others = [other for other in NAMES if not name.startswith(other)]
    known = (one for other in others for split in ("train", "devel") for one in corpus(other)[split])
    terms = {
        record.sequence[one.start : one.end].lower(): one.type
        for record in known
        if record.sequence[:40] not in own
        for one in record.features
    }
    terms |= {term.lower(): type_ for term, type_ in _mesh().items()}
    with path.open("w", newline="") as file:
        rows = [(" ".join(term.split()), type_) for term, type_ in terms.items() if len(term.strip()) > 2]
        csv.writer(file, delimiter="\t").writerows([("term", "type"), *rows])
