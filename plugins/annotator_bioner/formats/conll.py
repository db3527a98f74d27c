"""CoNLL: a token and its tag on each line, and a blank line after each sentence."""

import re
from collections.abc import Iterator, Mapping
from itertools import groupby
from pathlib import Path

import numpy as np

from annotator.plugin import LABEL_ERROR, Feature, Fit, Note, Options, Piece, Reader, Record, Result, Task, Writer
from annotator_bioner.linking.identifiers import identifier_of
from annotator_bioner.tokens import TOKENISED, tokenise, tokenised

_DOCUMENT = re.compile(r"###MEDLINE:(.*)|# newdoc(?: id = (.*))?|-DOCSTART-.*")
_TAG = re.compile(r"[Oo]|([BIESLUbieslu])(?:[-_](\S.*))?")
_Row = tuple[int, str]


class Conll(Reader):
    """The first column is the token and the last its tag, in IOB1, IOB2 or BIOES.

    A record is a document, or a sentence if none is marked. Its text has one sentence a line.
    """

    name = "conll"
    content = "text"

    def fit(self, head: str, suffix: str) -> Fit:
        rows = [row.split() for row in head.split("\n")[:200] if row.strip() and not _DOCUMENT.match(row)]
        tags = [row[-1].upper() for row in rows if len(row) > 1 and _TAG.fullmatch(row[-1])]
        tagged = len(tags) if any(tag == "O" or len(tag) > 1 for tag in tags) else 0  # "vitamin E" is no tag.
        named = suffix in (".conll", ".iob", ".iob2", ".bio")
        return Fit.CERTAIN if named or (tagged > 1 and tagged >= 0.8 * len(rows)) else Fit.NONE

    def parse(self, piece: Piece) -> Iterator[Record | Note]:
        documents: list[tuple[str | None, int, list[_Row]]] = []
        marked = False
        for solid, rows in groupby(enumerate(piece.text.split("\n"), piece.line), lambda row: bool(row[1].strip())):
            for index, (line, row) in enumerate(rows if solid else ()):
                if mark := _DOCUMENT.match(row):
                    documents.append(((mark[1] or mark[2] or "").strip(), line, []))
                    marked = True
                elif not (row.startswith("# ") and (" = " in row or not _TAG.fullmatch(row.split()[-1]))):
                    if not documents or (not marked and index == 0):
                        documents.append((None, line, []))
                    documents[-1][2].append((line, row))
            if documents and not solid:
                documents[-1][2].append((0, ""))
        for number, (id_, line, content) in enumerate(documents, 1):
            name = id_ or f"{Path(piece.source).name}:{number}"
            yield _filled(tokenised(Record(name, "", "", piece.source, line)), content)


def _filled(record: Record, rows: list[_Row]) -> Record | Note:
    pieces: list[str] = []
    features: list[Feature] = []
    length, separator, open_ = 0, "", False
    tagged = any(len(row.split()) > 1 for _, row in rows)
    firsts = [row.split() for _, row in rows[:3] if row]
    if len(firsts) > 1 and all(len(one) > 2 and one[0] == str(number) for number, one in enumerate(firsts, 1)):
        return record.note("its first column counts the tokens; remove that column")
    if not tagged and any(re.search(r"[,;](O|[BI]-\w+)$", row) for _, row in rows):
        return record.note("a token and its tag need a tab or a blank between them, not a comma")
    for line, row in rows:
        if not row:
            separator, open_ = separator and "\n", False
            continue
        cells = [cell.strip() for cell in row.strip().split("\t")] if "\t" in row.strip() else row.split()
        tag = _TAG.fullmatch(cells[-1] if tagged else "O") if len(cells) > tagged else None
        if not tag:
            reason = f"'{cells[-1][:40]}' is not a tag such as O, B-gene or I-gene"
            if len(cells) > 5:  # That is prose, which would lose all but its first word.
                return Note(record.source, line, record.id, reason)
            LABEL_ERROR.setdefault(record, Note(record.source, line, record.id, reason))
        start, prefix, type_ = length + len(separator), ((tag and tag[1]) or "O").upper(), (tag and tag[2]) or "entity"
        pieces += (separator, cells[0])
        length, separator = start + len(cells[0]), " "
        if prefix in "IEL" and open_ and features[-1].type == type_:
            features[-1].end = length
        elif prefix != "O":
            features.append(Feature("", type_, start, length))
        open_ = prefix in "BI"
    record.sequence, record.features = "".join(pieces), features if tagged else None
    return record


class ConllWriter(Writer):
    """IOB2. A token has one tag, so of entities that overlap only the first is written."""

    name = "conll"
    suffixes = (".conll", ".iob2")
    content = "text"

    def render(self, result: Result, tasks: Mapping[str, Task], options: Options) -> str:
        text, given = result.text or "", TOKENISED.name in result.attributes
        tokens = tokenise([tokenised(Record("", text)) if given else Record("", text)])
        edges = tokens.chunk_bounds if given else np.arange(tokens.positions + 1)
        starts, ends = tokens.starts[edges[:-1]], tokens.ends[edges[1:] - 1]
        tags = ["O"] * len(starts)
        for one in result.features:
            first, last = np.searchsorted(starts, (one.start, one.end)).tolist()
            if set(tags[first:last]) == {"O"}:
                type_ = "_".join(one.type.split())
                tags[first:last] = [f"B-{type_}", *[f"I-{type_}"] * (last - first - 1)]
        lines, closing = [f"# newdoc id = {' '.join(result.id.split())}\n"], set(tokens.bounds.tolist())
        lines += (_comment(one) for one in result.features if one.model or identifier_of(one))
        for start, end, tag, after in zip(starts.tolist(), ends.tolist(), tags, edges[1:].tolist(), strict=True):
            lines.append(f"{text[start:end]}\t{tag}" + ("\n\n" if after in closing else "\n"))
        return "".join(lines)


def _comment(entity: Feature) -> str:
    """What a tag has no place for."""
    cells = (entity.start, entity.end, entity.type, identifier_of(entity) or "-", entity.model or "-")
    return f"# entity = {' '.join('_'.join(str(cell).split()) for cell in cells)}\n"
