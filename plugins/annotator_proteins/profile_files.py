"""Profile files, each read into the sequence that it is for and that sequence's residue frequencies."""

import io
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from annotator.plugin import Floats, indices_in
from annotator_proteins.alphabet import STANDARD


class Frequencies(NamedTuple):
    """`rows[position, residue]` in the order of STANDARD, in any unit. A row of zeros means no information."""

    sequence: str
    rows: Floats


def _in_standard_order(columns: Sequence[str], rows: list[list[float]]) -> Floats:
    if sorted(columns) != list(STANDARD) or not rows:
        raise ValueError("it has no table with a column for each of the 20 residues")
    return np.array(rows)[:, np.argsort(columns)]


def read_pssm(text: str, wanted: str) -> Frequencies:
    """PSI-BLAST's ASCII matrix. A score of -10 or less touches the one before it."""
    columns: list[str] = []
    letters, rows = [], []
    for number, line in enumerate(text.splitlines(), 1):
        fields = line.replace("-", " -").split()
        if len(fields) == 40 and fields[0].isalpha():
            columns = fields[20:]
        elif columns and fields and fields[0].isdecimal():
            if len(fields) not in (42, 44):
                raise ValueError(f"line {number} has {len(fields)} fields, not 44")
            letters.append(fields[1])
            rows.append([float(field) for field in fields[22:42]])
    return Frequencies("".join(letters), _in_standard_order(columns, rows))


def read_hhm(text: str, wanted: str) -> Frequencies:
    """HH-suite's model. An entry is -1000 log2 of a frequency, or `*` for none."""
    header, *lines = [line.split() for line in text.partition("\nHMM ")[2].partition("\n//")[0].split("\n")]
    matches = [fields for fields in lines if len(fields) == 23 and fields[0].isalpha()]
    rows = [[0 if field == "*" else 2 ** (-float(field) / 1000) for field in fields[2:22]] for fields in matches]
    return Frequencies("".join(fields[0] for fields in matches), _in_standard_order(header, rows))


def read_a3m(text: str, wanted: str) -> Frequencies:
    """Lower case marks insertions. Rows such as `ss_pred` are annotation, and the first other is the query."""
    entries = [entry.partition("\n") for entry in ("\n" + text).split("\n>")[1:]]
    annotation = ("ss_", "sa_", "aa_", "Consensus")
    bodies = [body for name, _, body in entries if not (name.startswith(annotation) or name.endswith("_consensus"))]
    rows = ["".join(one for one in body if one.isupper() or one == "-") for body in bodies]
    return _from_alignments([rows], wanted)


def read_stockholm(text: str, wanted: str) -> Frequencies:
    """Of several alignments, as jackhmmer writes for its queries, the first that has the sequence."""
    from Bio import AlignIO

    try:
        alignments = list(AlignIO.parse(io.StringIO(text.lstrip()), "stockholm"))
    except (AssertionError, IndexError, KeyError, TypeError):  # Biopython checks some of the layout in these ways.
        raise ValueError("it is not in Stockholm format, or text follows the end of an alignment") from None
    return _from_alignments([[str(row.seq).upper().replace(".", "-") for row in one] for one in alignments], wanted)


def _from_alignments(alignments: list[list[str]], wanted: str) -> Frequencies:
    """The columns where the wanted sequence has a residue, with Henikoff's position-based sequence weights."""
    if not alignments or not all(rows and len(set(map(len, rows))) == 1 for rows in alignments):
        raise ValueError("it has no rows, or rows of different lengths")
    having = ((rows, row) for rows in alignments for row in rows if row.replace("-", "") == wanted)
    rows, query = next(having, (alignments[0], alignments[0][0]))
    kinds = len(STANDARD) + 1  # The last stands for gaps and rare letters.
    residues = indices_in(STANDARD, "".join(rows)).reshape(len(rows), -1)[:, indices_in("-", query) == 1]
    cells = residues + kinds * np.arange(residues.shape[1])

    def counted(weights: Floats) -> Floats:
        each = np.repeat(weights, residues.shape[1])
        return np.bincount(cells.ravel(), each, kinds * residues.shape[1]).astype(float).reshape(-1, kinds)

    # A column shares one vote equally among its kinds of residue, and each kind's among the rows that have it.
    counts = counted(np.ones(len(rows)))
    votes = 1 / np.maximum(counts * (counts[:, :-1] > 0).sum(axis=1, keepdims=True), 1)
    votes[:, -1] = 0
    return Frequencies(query.replace("-", ""), counted(votes.ravel()[cells].sum(axis=1))[:, :-1])


READERS: dict[str, Callable[[str, str], Frequencies]] = {
    ".pssm": read_pssm,
    ".hhm": read_hhm,
    ".a3m": read_a3m,
    ".sto": read_stockholm,
    ".stk": read_stockholm,
    ".stockholm": read_stockholm,
}
