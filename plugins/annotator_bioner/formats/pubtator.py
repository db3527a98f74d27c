"""PubTator: `id|t|title`, `id|a|abstract`, then a line for each mention. Offsets count one separator between them."""

import re
from collections.abc import Iterator, Mapping
from itertools import groupby, pairwise
from urllib.parse import quote

from annotator.plugin import (
    LABEL_ERROR,
    Feature,
    Fit,
    Note,
    Options,
    Piece,
    Reader,
    Record,
    Remark,
    Result,
    Task,
    Writer,
    whole_number,
)
from annotator_bioner.linking.identifiers import identifier_of

_PASSAGE = re.compile(r"([^|\s]+)\|([taTA])\|(.*)")
_BREAKS = str.maketrans(dict.fromkeys("\t\n\r\v\f\x1c\x1d\x1e\x85\u2028\u2029", " "))
_Row = tuple[
    int, int, str, re.Match[str] | None
]  # How many titles came up to it, its line, its text, and as a passage.


class PubTator(Reader):
    name = "pubtator"
    content = "text"
    border = re.compile(r"(?<=\n)[^|\s]+\|t\|")
    bulk = 2

    def fit(self, head: str, suffix: str) -> Fit:
        return Fit.CERTAIN if re.search(r"^[^|\s>]+\|t\|", head, re.MULTILINE | re.IGNORECASE) else Fit.NONE

    def parse(self, piece: Piece) -> Iterator[Record | Note]:
        rows, titles = [], 0
        for line, row in enumerate(piece.text.split("\n"), piece.line):
            passage = _PASSAGE.match(row.lstrip("\ufeff"))
            titles += bool(passage and passage[2].lower() == "t")
            if row.strip():
                rows.append((titles, line, row, passage))
        for number, group in groupby(rows, lambda row: row[0]):
            (_, line, _, title), *rest = group
            if number and title:
                yield _filled(Record(title[1], "", "", piece.source, line, version=1), title[3], rest)
            else:
                yield Remark(piece.source, line, "", "the text before the first title is skipped")


def _filled(record: Record, title: str, rows: list[_Row]) -> Record | Note:
    passages, annotations = [title], []
    for _, line, row, passage in rows:
        if passage and passage[1] == record.id:
            passages += [passage[3]] if passage[3] else []
        elif passage or not (row.count("\t") > 1 or row.replace(",", " ").split()[:1] == [record.id]):
            return Note(record.source, line, record.id, "this line is not its abstract, nor a mention or relation")
        else:
            annotations.append((line, [cell.strip() for cell in row.split("\t")]))
    record.sequence, record.features = "\n".join(passages), []
    for line, (id_, *cells) in annotations:
        if id_ == record.id and (mention := _mention(cells, record.sequence)):
            record.features.append(mention)
        elif id_ != record.id or not _is_relation(cells):
            reason = "this line is neither a relation nor a mention: its id, start, end, text and type, between tabs"
            LABEL_ERROR.setdefault(record, Note(record.source, line, record.id, reason))
    return record


def _mention(cells: list[str], text: str) -> Feature | None:
    """The columns may be in another order, if the text at the offsets shows which is which."""
    numbers = list(map(whole_number, cells))
    for at, (start, end) in enumerate(pairwise(numbers)):
        others = [*cells[:at], *cells[at + 2 :]]
        others = others[1:] if at and re.fullmatch(r"T\d+", others[0]) else others  # brat's number of an entity.
        if start is None or end is None or len(others) < 2:
            continue
        mention, type_, *rest = others
        if type_ == text[start:end] != mention:
            mention, type_ = type_, mention
        if type_ and (at == 0 or mention == text[start:end]):
            return Feature(
                "", type_, start, end, mention, attributes={"identifier": rest[0]} if any(rest[:1]) else None
            )
    return None


def _is_relation(cells: list[str]) -> bool:
    """Its type, two identifiers, and perhaps whether it is novel or how sure."""
    is_named = len(cells) > 2 and cells[0][:1].isalpha() and not re.fullmatch(r"T\d+", cells[0])
    has_offsets = is_named and cells[1].isdecimal() and cells[2].isdecimal()
    return is_named and not (has_offsets and re.sub(r"(?i)novel|none|no|[\d.]", "", "".join(cells[3:])))


class PubTatorWriter(Writer):
    name = "pubtator"
    suffixes = (".pubtator",)
    content = "text"

    def render(self, result: Result, tasks: Mapping[str, Task], options: Options) -> str:
        id_ = re.sub(r"[|\s]", lambda match: quote(match[0]), result.id)
        title, _, abstract = (result.text or "").partition("\n")
        lines = [f"{id_}|t|{title.translate(_BREAKS)}", f"{id_}|a|{abstract.translate(_BREAKS)}"]
        for one in result.features:
            mention, type_ = (one.text or "").translate(_BREAKS), one.type.translate(_BREAKS)
            cells = [id_, str(one.start), str(one.end), mention, type_, identifier_of(one).translate(_BREAKS) or "-"]
            lines.append("\t".join([*cells, one.model.translate(_BREAKS)] if one.model else cells))
        return "\n".join(lines) + "\n\n"
