"""From the bases of a CDS to its protein."""

import re
from collections.abc import Iterator, Mapping
from functools import cache
from typing import NamedTuple

from annotator.plugin import Option, RecordError
from annotator_genome.cds import CODON, Cds, Part
from annotator_proteins import Missing

GENETIC_CODE = Option(
    "genetic_code", "NCBI's number of the genetic code, for genes that name none.", int, least=1, most=33
)
_EXCEPTION = re.compile(r"pos:(\S+?),aa:(\w+)")
_COMPLEMENTS = str.maketrans("ACGTMRYKVHDB", "TGCAKYRMBDHV")


class Translation(NamedTuple):
    protein: str
    missing: Missing


def translated(cds: Cds, contig: str, code: int | None, exceptions: str = "", has_stop: bool = False) -> Translation:
    """A gene without a start codon or a stop codon is a fragment, whatever its annotation says.

    Args:
        code: With none it is the standard code, with the start codons of bacteria too.
        exceptions: The INSDC's `transl_except`.
        has_stop: The annotation has a stop codon for it outside the CDS.
    """
    if (last := max(part.end for part in cds.parts)) > len(contig):
        raise RecordError(f"its CDS reaches base {last:,}, and {cds.reference} has {len(contig):,}")
    bases, residues = "".join(_bases(part, contig) for part in cds.parts)[cds.phase :], _residues(code or 1)
    protein = [residues[bases[at : at + CODON]] for at in range(0, len(bases) - CODON + 1, CODON)]
    has_start = not (cds.missing.start or cds.phase) and bases[:CODON] in _start_codons(code or 11)
    if has_start:
        protein[0] = "M"
    for offset, residue in _exceptions(cds, exceptions):
        protein[offset // CODON : offset // CODON + 1] = [residue]
        has_start |= offset == 0 and residue == "M"
    # GTF leaves the stop codon out of the CDS.
    has_stop = has_stop or protein[-1:] == ["*"] or residues[_bases(_next_codon(cds.parts[-1]), contig)] == "*"
    return Translation("".join(protein).removesuffix("*"), Missing(not has_start, cds.missing.end or not has_stop))


def _bases(part: Part, contig: str) -> str:
    bases = contig[max(part.start, 0) : part.end].upper().replace("U", "T")
    return bases if part.strand == "+" else bases.translate(_COMPLEMENTS)[::-1]


def _next_codon(part: Part) -> Part:
    start = part.end if part.strand == "+" else part.start - CODON
    return Part(start, start + CODON, part.strand)


def _exceptions(cds: Cds, text: str) -> Iterator[tuple[int, str]]:
    """The offset of each codon from the first, and its residue."""
    from Bio.SeqUtils import seq1

    for where, name in _EXCEPTION.findall("".join(text.split())):
        bases, before = [int(one) - 1 for one in re.findall(r"\d+", where)], -cds.phase
        for start, end, strand in cds.parts if bases else ():
            if start <= (base := min(bases) if strand == "+" else max(bases)) < end:
                offset = before + (base - start if strand == "+" else end - 1 - base)
                yield max(offset, 0), "*" if name.upper() == "TERM" else seq1(name) if len(name) == 3 else "X"
                break
            before += end - start


@cache
def _start_codons(code: int) -> list[str]:
    from Bio.Data.CodonTable import unambiguous_dna_by_id

    return unambiguous_dna_by_id[code].start_codons


class _Residues(dict[str, str]):
    """By codon. One with ambiguous bases is looked up when it is first met."""

    def __init__(self, code: int) -> None:
        from Bio.Data.CodonTable import ambiguous_dna_by_id

        if code not in ambiguous_dna_by_id:
            raise RecordError(f"there is no genetic code {code}")
        self.table = ambiguous_dna_by_id[code]

    def __missing__(self, codon: str) -> str:
        from Bio.Data.CodonTable import TranslationError

        try:
            self[codon] = self.table.forward_table[codon]
        except (KeyError, TranslationError, ValueError):
            self[codon] = "*" if codon in self.table.stop_codons else "X"
        return self[codon]


@cache
def _residues(code: int) -> Mapping[str, str]:
    return _Residues(code)
