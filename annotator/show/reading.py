"""Results, read back from the JSON Lines or the JSON that `annotate` wrote."""

from collections import Counter
from collections.abc import Iterator

import msgspec

from annotator.errors import DataError
from annotator.files import PathLike, binary_file, lines_of, shown
from annotator.records import Note, Result
from annotator.runner.summary import Summary


def read_results(path: PathLike) -> Iterator[Result]:
    return (result for _, result in numbered_results(path) if result.id or not result.deletions)


def numbered_results(path: PathLike) -> Iterator[tuple[int, Result]]:
    """Each after the number of its line."""
    decode = msgspec.json.Decoder(Result).decode
    unclosed = False
    for number, (place, line) in enumerate(lines_of(path), 1):
        unclosed = (unclosed or line.startswith("[")) and not line.rstrip().endswith("]")
        try:
            if text := line.strip().removesuffix(",").strip("[]"):  # Our JSON array has one result a line too.
                yield number, _checked(decode(text))
        except (ValueError, RecursionError) as error:
            raise DataError(f"{place}: not a result ({error}); give what 'annotate' wrote to a .jsonl file") from None
    if unclosed:
        raise DataError(f"{shown(path)}: the file is cut short")


class _SavedSummary(msgspec.Struct):
    models: dict[str, str]
    rejected: list[Note]
    skipped: dict[str, int] = {}
    left_out: int = 0


def read_summary(path: PathLike) -> Summary:
    """As much of it as a report tells."""
    try:
        with binary_file(path) as file:
            saved = msgspec.json.decode(file.read(), type=_SavedSummary)
    except (ValueError, RecursionError) as error:
        raise DataError(f"{shown(path)}: not what --summary wrote ({error})") from None
    return Summary(
        rejected=saved.rejected, models=saved.models, skipped=Counter(saved.skipped), left_out=saved.left_out
    )


def _checked(result: Result) -> Result:
    size = result.length if result.text is None else len(result.text)
    if size is None or not 0 <= size < 1 << 32:
        raise ValueError("it has neither a length nor a text")
    if not all(0 <= one.start < one.end <= size for one in result.features):
        raise ValueError("a feature lies outside it")
    if any(len(letters) != size for letters in (*result.labels.values(), *filter(None, [result.sequence]))):
        raise ValueError("its letters or labels do not fit its length")
    if result.genome and any(len(one.genome or ()) != len(result.genome) for one in result.features):
        raise ValueError("a feature lacks its place on the genome")
    for task, curves in result.posteriors.items():
        if any(len(curve) != len(result.positions.get(task, range(size))) for curve in curves.values()):
            raise ValueError("its posteriors do not fit its length")
    return result
