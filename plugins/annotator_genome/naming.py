"""Which CDS a protein is: one rule over the names of both.

A name is tried as it stands, then without the prefixes and suffixes that say what kind of thing it names, and then
without its version. Among the genes that have it, those whose protein has it come first, then those whose CDS or
transcript has, and then those whose gene has.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from enum import IntEnum

from annotator.plugin import Record
from annotator_genome.cds import Cds
from annotator_genome.gene_file import Attributes, Gene

_MAKERS_PREFIX = re.compile(r"^(gnl\|[^|]*\||uniprot[^:]*:|(cds|m?rna|transcript|protein|gene|pac)[-:])", re.IGNORECASE)
# Before a bare number such a word is part of the name, as in gene_12 and mRNA_12.
_PREFIX = re.compile(rf"{_MAKERS_PREFIX.pattern}|^(cds|m?rna|transcript|protein|gene)[._](?!\d+$)", re.IGNORECASE)
_SUFFIX = re.compile(r"([-:._](cds\.?\d*|mrna|pep|protein|p1?))+$", re.IGNORECASE)
_STAND_IN = re.compile("(unassigned|unknown)_transcript")
_VERSION = re.compile(r"\.\d+$")
_NCBI_CDS = re.compile(r"^lcl\|.*_prot_(.*)_\d+$")
_IN_DESCRIPTION = re.compile(r"\b(?:protein_id|transcript|parent|pacid|locus_tag)[=:]([^\s;\]]+)")
_OF_PROTEIN = ("protein_id", "protein_source_id", "proteinId")
_OF_FEATURE = ("ID", "Name", "transcript_id", "pacid")
_OF_GENE = ("locus_tag", "gene_id", "gene", "gene_name")


class Rank(IntEnum):
    PROTEIN = 0
    TRANSCRIPT = 1
    GENE = 2
    UNVERSIONED = 3


def _stem(name: str) -> str:
    return _SUFFIX.sub("", _PREFIX.sub("", name)) or name


def _values(given: Attributes, keys: Iterable[str]) -> list[str]:
    return [given[key] for key in keys if given.get(key)]


def is_gene(relative: Attributes) -> bool:
    return relative["type"].lower().endswith("gene")


def _as_in_prodigal(gene: Gene) -> list[str]:
    """Its gene 2_7 gives the protein SEQUENCE_7."""
    found = re.fullmatch(r"\d+_(\d+)", gene.attributes.get("ID", ""))
    return [f"{gene.cds.reference}_{found[1]}"] if found and "prodigal" in gene.line.source.lower() else []


def _ranked_names(gene: Gene) -> Iterator[tuple[Rank, str]]:
    given = gene.attributes
    references = ",".join(_values(given, ("Dbxref", "db_xref"))).split(",")
    for name in (*_values(given, _OF_PROTEIN), *(one for one in references if one.startswith("UniProt"))):
        yield Rank.PROTEIN, name
    yield from ((Rank.TRANSCRIPT, name) for name in (*_as_in_prodigal(gene), *_values(given, _OF_FEATURE)))
    for own in gene.relatives:
        yield from ((Rank.GENE if is_gene(own) else Rank.TRANSCRIPT, name) for name in _values(own, _OF_FEATURE))
    yield from ((Rank.GENE, name) for own in (given, *gene.relatives) for name in _values(own, _OF_GENE))


def ids_for(gene: Gene) -> list[str]:
    """What its makers would call its protein, best first."""
    given, relatives = gene.attributes, gene.relatives
    version = "".join(f".{one}" for one in _values(given, ("protein_version", "version"))[:1])
    proteins = [f"{one}{version}" for one in _values(given, _OF_PROTEIN[:2])]
    proteins += [own["ID"] for own in relatives if "Derives_from" in own]
    transcripts = [own["ID"] for own in relatives if not is_gene(own) and not _STAND_IN.match(own["ID"])]
    names = [*proteins, *transcripts[:1], *_values(given, ["locus_tag"]), *_as_in_prodigal(gene)]
    names += [*_values(given, ("ID", "Parent")), f"{gene.cds.reference}_{gene.line.start + 1}"]
    return [_MAKERS_PREFIX.sub("", name) for name in names]


class Names:
    """Each CDS under every name that a protein may have for it."""

    def __init__(self, genes: Iterable[Gene]) -> None:
        self.by_rank: list[dict[str, list[Cds]]] = [defaultdict(list) for _ in Rank]
        for gene in genes:
            keys = {(rank, key) for rank, name in _ranked_names(gene) for key in (name, _stem(name))}
            keys |= {(Rank.UNVERSIONED, _VERSION.sub("", key)) for _, key in keys if _VERSION.search(key)}
            for rank, key in keys:
                self.by_rank[rank][key].append(gene.cds)

    def of(self, record: Record) -> tuple[list[Cds], bool]:
        """The CDS that have the protein's best name, and whether they are the copies of its gene, and not rivals."""
        own = [_NCBI_CDS.sub(r"\1", name) for name in record.names()]
        own += map(_stem, own.copy())
        said = [name for names in _IN_DESCRIPTION.findall(record.description[:2000]) for name in names.split(",")[::-1]]
        # Many number isoforms as others do versions, so two different endings never match.
        trials = [(name, rank) for name in (*own, *said) for rank in Rank]
        bare = (_VERSION.sub("", name) for name in (*own, *said))
        trials += [(name, rank) for name in bare if name not in self.by_rank[Rank.UNVERSIONED] for rank in Rank]
        for name, rank in sorted(trials, key=lambda trial: max(trial[1], Rank.TRANSCRIPT)):
            if found := self.by_rank[rank].get(name):
                return list(dict.fromkeys(found)), rank == Rank.PROTEIN
        return [], False
