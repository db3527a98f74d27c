"""What counts as a protein."""

import re
from collections.abc import Sequence

import numpy as np

from annotator.plugin import DataError, Floats, Option, Options, Record, RecordError, prepare_letters

STANDARD = "ACDEFGHIKLMNPQRSTVWY"
LETTERS = STANDARD + "BZJUOX"
# In percent of Swiss-Prot's residues, rounded.
BACKGROUND = (
    np.array([8.3, 1.4, 5.5, 6.7, 3.9, 7.1, 2.3, 5.9, 5.8, 9.6, 2.4, 4.1, 4.7, 3.9, 5.5, 6.6, 5.4, 6.9, 1.1, 2.9]) / 100
)

PROTEIN_OPTIONS = (Option("allow_dna", "Take sequences that look like DNA or RNA as proteins.", default=False),)
_FOREIGN = re.compile(r"[^A-Z*.]")
_PLACEHOLDERS = {"NA", "NAN", "NONE", "NULL", "UNKNOWN", "NOTFOUND", "UNAVAILABLE", "SEQUENCEUNAVAILABLE"}
_STOP = re.compile(r"[*.]")
_NO_BASES = str.maketrans("", "", "ACGTUNacgtun-")


def mixtures() -> Floats:
    """Each of LETTERS as a distribution over the standard residues. U scores as C, and O as K."""
    meanings = [*STANDARD, "DN", "EQ", "IL", "C", "K", STANDARD]
    table = np.array([[residue in meaning for residue in STANDARD] for meaning in meanings]) * BACKGROUND
    return (table / table.sum(axis=1, keepdims=True)).astype(np.float32)


def check_protein_file(records: Sequence[Record], options: Options) -> None:
    letters = "".join(record.sequence[:1000] for record in records[:200])
    if not options["allow_dna"] and len(letters) >= 20 and looks_like_bases(letters):
        raise DataError(
            "this looks like DNA or RNA, not protein; give a genome as GenBank or EMBL, or its genes as GFF3 or GTF "
            "with --genome FASTA, or a prokaryote's bare contigs with --call-genes genome or metagenome"
        )


def looks_like_bases(letters: str) -> bool:
    return bool(letters) and _fraction_of_bases(letters) > 0.9


def clean_protein(record: Record, options: Options) -> None:
    """Drop a final stop, turn an inner one into X, refuse what is no protein."""
    prepare_letters(record)
    sequence = record.sequence.rstrip("*.")
    if not sequence:
        raise RecordError("it has no residues, only a stop")
    if sequence in _PLACEHOLDERS:
        raise RecordError(f"'{sequence}' stands for a missing sequence")
    if not (sequence.isascii() and sequence.isalpha()):
        if foreign := _FOREIGN.search(sequence):
            hint = "; if this is an alignment, remove its gaps" if foreign[0] == "-" else ""
            raise RecordError(
                f"{foreign[0]!r} at position {foreign.start() + 1} is no amino acid{hint}", foreign.start()
            )
        stops = [str(stop.end()) for stop in _STOP.finditer(sequence)]
        shown = ", ".join(stops[:5]) + (f" and {len(stops) - 5} more" if len(stops) > 5 else "")
        record.warnings.append(f"a stop inside the sequence is scored as X, at {shown}")
        sequence = _STOP.sub("X", sequence)
    # A run of one or two kinds of letter, such as poly-alanine, is no evidence of DNA.
    if (
        len(sequence) >= 50
        and _fraction_of_bases(sequence[:200]) >= 0.95
        and len(set(sequence)) > 3
        and not options["allow_dna"]
    ):
        raise RecordError("it looks like DNA or RNA; --allow-dna takes it as a protein")
    record.sequence, record.labels = sequence, record.labels and record.labels[: len(sequence)]


def _fraction_of_bases(letters: str) -> float:
    return 1 - len(letters.translate(_NO_BASES)) / len(letters)
