"""PubTator: `id|t|title`, `id|a|abstract`, then a line for each mention. Offsets count one separator between them."""

import re
from collections.abc import Iterator, Mapping
from itertools import groupby
from urllib.parse import quote

from annotator.plugin import (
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
                record, passages = Record(title[1], "", "", piece.source, line, features=[], version=1), [title[3]]
                note = next(filter(None, (_add(record, passages, *row[1:]) for row in rest)), None)
                record.sequence = "\n".join(passages)
                yield note or record
            else:
                yield Remark(piece.source, line, "", "the text before the first title is skipped")


def _add(record: Record, passages: list[str], line: int, row: str, passage: re.Match[str] | None) -> Note | None:
    cells = [cell.strip() for cell in row.split("\t")]
    start, end = map(whole_number, cells[1:3]) if len(cells) > 4 else (None, None)
    if passage and passage[1] == record.id:
        passages += [passage[3]] if passage[3] else []
    elif cells[0] == record.id and start is not None and end is not None and cells[4]:
        assert record.features is not None
        attributes = {"identifier": cells[5]} if any(cells[5:6]) else None
        record.features.append(Feature("", cells[4], start, end, cells[3], attributes=attributes))
    elif not (cells[0] == record.id and len(cells) > 3 and cells[1][:1].isalpha()):  # A relation.
        return Note(record.source, line, record.id, "this line is not its abstract, nor a mention or relation in it")
    return None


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
