"""The corpora that `biomed` learns from and is scored on, with their types in its terms."""

import gzip
import re
from collections.abc import Iterable
from functools import cache
from pathlib import Path

import msgspec
from common import DATA, records
from corpora import NAMES, PUBMED, TEXT, corpus
from msgspec.structs import replace

from annotator import Feature, Record
from annotator_bioner.pooling import UNKNOWN

ENTITIES = DATA / "entities"
RECENT = ENTITIES / "pubmed-recent/abstracts.jsonl.gz"
_OF_GENES = {"Gene": "Gene", "FamilyName": "Gene", "DomainMotif": UNKNOWN}
_VARIANTS = ("AcidChange", "DNAMutation", "OtherMutation", "DNAAllele", "ProteinMutation", "SNP", "ProteinAllele")
# A type that is not listed is left out.
TYPES = {
    "biored": {
        "GeneOrGeneProduct": "Gene",
        "DiseaseOrPhenotypicFeature": "Disease",
        "ChemicalEntity": "Chemical",
        "OrganismTaxon": "Species",
        "SequenceVariant": "Variant",
        "CellLine": "CellLine",
    },
    "nlm-gene": _OF_GENES,
    "gnormplus": _OF_GENES,
    "tmvar3": dict.fromkeys(_VARIANTS, "Variant"),
    "species800": {"Species": "Species"},
    "bioid": {"CellLine": "CellLine"},
    "bc5cdr": {"Chemical": "Chemical", "Disease": "Disease"},
    "ncbi-disease": dict.fromkeys(("SpecificDisease", "DiseaseClass", "Modifier", "CompositeMention"), "Disease"),
    "nlm-chem": {"Chemical": "Chemical"},
    "drugprot": {"Gene": "Gene", "Chemical": "Chemical"},
}
# BioRED calls these species, and Species-800 does not.
_PEOPLE = re.compile(r"\b(patients?|inpatients?|outpatients?|wom[ae]n|m[ae]n|people|child|children)\b", re.IGNORECASE)


@cache
def split_of(name: str, split: str) -> list[Record]:
    found, types = records((TEXT if name in NAMES else ENTITIES) / f"{name}/{split}.pubtator.gz"), TYPES[name]
    for record in found:
        for one in record.features:
            one.attributes = None if one.type == "FamilyName" else one.attributes  # It has those of some members.
        record.features = [replace(one, type=types[one.type]) for one in record.features if one.type in types]
        if (name, split) == ("species800", "train"):
            record.features += [Feature("", UNKNOWN, *one.span()) for one in _PEOPLE.finditer(record.sequence)]
    return found


def outside_biored(texts: Iterable[Record], splits: Iterable[str] = ("train", "devel", "test")) -> list[Record]:
    """Other corpora have many of its abstracts. They are told by their PMID, or else by their title."""
    own = [one for split in splits for one in split_of("biored", split)]
    ids, titles = {one.id for one in own}, {one.sequence[:50] for one in own}
    return [one for one in texts if one.id not in ids and one.sequence[:50] not in titles]


def other_corpora() -> list[Record]:
    """Most of Bio-ID's captions name no cell line, so it gives every second one of those that do."""
    whole = [(name, "train") for name in ("nlm-gene", "gnormplus", "tmvar3", "species800", "bc5cdr", "ncbi-disease")]
    texts = [one for part in (*whole, ("bc5cdr", "devel"), ("ncbi-disease", "devel")) for one in split_of(*part)]
    return outside_biored([*texts, *[one for one in split_of("bioid", "train") if one.features][::2]])


@cache
def recent() -> list[Record]:
    rows = map(msgspec.json.decode, gzip.decompress(RECENT.read_bytes()).splitlines())
    return [Record(str(row["pmid"]), f"{row['title']}\n{row['abstract']}", source="recent") for row in rows]


def write_unlabelled(path: Path) -> None:
    """No test split is among these."""
    texts = [*records(*PUBMED, TEXT / "retrieval/scifact/corpus.jsonl.gz"), *recent(), *other_corpora()]
    texts += [*corpus("jnlpba")["train"], *split_of("biored", "train"), *split_of("biored", "devel")]
    lines = (msgspec.json.encode({"id": one.id, "text": one.sequence}) for one in outside_biored(texts, ["test"]))
    path.write_bytes(b"\n".join(lines))
