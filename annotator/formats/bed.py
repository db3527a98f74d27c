"""Features in genome coordinates as BED12, for genome browsers."""

import re
from collections.abc import Iterator, Mapping

from annotator.formats.base import Writer
from annotator.options import Options
from annotator.records import Feature, Placement, Result
from annotator.tasks.task import Task

Blocks = list[tuple[int, int]]


class BedWriter(Writer):
    name = "bed"
    suffixes = (".bed",)
    holds_genome = needs_genome = gives_way = True

    def render(self, result: Result, tasks: Mapping[str, Task], options: Options) -> str:
        left_out = [type_ for task in tasks.values() for type_ in task.between]
        return "".join(
            _line(result, feature, placed, blocks, tasks.get(feature.task))
            for feature in result.features
            if feature.type not in left_out
            for placed in feature.genome or ()
            for blocks in _runs(placed)
        )


def _runs(placed: Placement) -> Iterator[Blocks]:
    """Blocks must ascend and not overlap. So a feature across the origin takes two lines, and a slip joins parts."""
    blocks = Blocks()
    for start, end in placed.parts if placed.strand == "+" else placed.parts[::-1]:
        if blocks and start < blocks[-1][0]:
            yield blocks
            blocks = []
        if blocks and start <= blocks[-1][1]:
            start = blocks.pop()[0]
        blocks.append((start, end))
    yield blocks


def _line(result: Result, feature: Feature, placed: Placement, blocks: Blocks, task: Task | None) -> str:
    start, end, look = blocks[0][0], blocks[-1][1], task.looks.get(feature.type) if task else None
    is_hexadecimal = look and re.fullmatch("#[0-9a-fA-F]{6}", look.colour)
    cells = (
        *(placed.reference, start, end, f"{result.id}:{feature.type}"),
        *(1000 if feature.score is None else round(1000 * feature.score), placed.strand, start, end),
        ",".join(map(str, bytes.fromhex(look.colour[1:]))) if look and is_hexadecimal else 0,
        len(blocks),
        ",".join(str(last - first) for first, last in blocks),
        ",".join(str(first - start) for first, _ in blocks),
    )
    return "\t".join("_".join(str(cell).split()) for cell in cells) + "\n"
