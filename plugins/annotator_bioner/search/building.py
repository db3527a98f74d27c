"""Building an index: the workers tag and count, and the driver sorts."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import msgspec

from annotator.plugin import (
    DataError,
    Model,
    Note,
    PathLike,
    Pipeline,
    Record,
    RecordError,
    Summary,
    UsageError,
    check_writable,
    load_models,
    processed,
    suffix_of,
)
from annotator_bioner.formats.jsonl import TAGGED
from annotator_bioner.search.documents import Counted, Document
from annotator_bioner.search.segments import write_segment
from annotator_bioner.search.storage import Arrays, is_index
from annotator_bioner.task import BioNer

MOST_DIMENSIONS = 1000
log = logging.getLogger("annotator")


def build_index(inputs: Any, output: PathLike, *, models: Any = (), dimensions: int = 100, **running: Any) -> Summary:
    """Index texts. The arguments are the flags of `annotator index`, with underscores.

    Args:
        inputs: Files, `Record`s or `(id, text)` pairs.
        models: The taggers, by default `jnlpba`. The JSON Lines of `annotate` keeps the entities that it has.
        running: `input_format`, `jobs`, `client` and `progress`, as for `annotator.annotate`.
    """
    path = Path(output)
    check_writable(path)
    if str(output) == "-" or suffix_of(path) != path.suffix.lower():
        raise UsageError(f"cannot write {output}: an index is searched in place, so it is a file and not compressed")
    if path.exists() and not (path.is_file() and (is_index(path) or not path.stat().st_size)):
        raise UsageError(f"{output} exists and is not an index, so it is not replaced")
    if not 1 <= dimensions <= MOST_DIMENSIONS:
        raise UsageError(f"an index has from 1 to {MOST_DIMENSIONS} dimensions")
    taggers = load_taggers(models or BioNer.default_model)
    with Arrays(path.resolve().parent) as arrays:
        with counted_documents(inputs, taggers, arrays, running) as (documents, summary):
            if not write_segment(documents, arrays, dimensions):
                raise DataError(f"no record is left to index: {summary}")
        if arrays.about["models"] and not models:
            log.info("%s", BioNer.default_advice)
        arrays.save(path)
    return summary


def load_taggers(models: Any) -> list[Model]:
    taggers = load_models(models)
    for model in taggers:
        if model.task.name != BioNer.name:
            raise UsageError(f"{model.name} is a model for the task '{model.task.name}', and does not tag text")
    return taggers


@contextmanager
def counted_documents(
    inputs: Any, taggers: Sequence[Model], arrays: Arrays, running: dict[str, Any]
) -> Iterator[tuple[Iterator[Counted], Summary]]:
    """Those that stand. If any of them had to be tagged, the segment names the taggers."""

    def decoded(texts: Iterator[bytes]) -> Iterator[Counted]:
        for was_tagged_now, counted in map(msgspec.msgpack.Decoder(tuple[bool, Counted]).decode, texts):
            if was_tagged_now:
                arrays.about["models"] = names
            yield counted

    # A bundled model has its name, and another its path.
    names = [str(Path(one.name).resolve()) if Path(one.name).is_file() else one.name for one in taggers]
    arrays.about["models"], count = [], partial(_count, Pipeline(taggers) if taggers else None)
    with processed(inputs, "text", count, folder=arrays.folder, **running) as (texts, summary):
        yield decoded(texts), summary


def _count(pipeline: Pipeline | None, records: Sequence[Record]) -> list[bytes | Note]:
    documents = {index: _as_tagged(record) for index, record in enumerate(records) if record in TAGGED}
    if untagged := [index for index in range(len(records)) if index not in documents]:
        if pipeline is None:
            raise UsageError("the index does not tell which model tagged its texts; name that model with -m")
        for place, result in pipeline.results([records[index] for index in untagged]):
            index = untagged[place]
            documents[index] = result if isinstance(result, Note) else Document.of(records[index], result.features)
    return [
        one
        if isinstance(one := documents[index], Note)
        else msgspec.msgpack.encode((record not in TAGGED, one.counted()))
        for index, record in enumerate(records)
    ]


def _as_tagged(record: Record) -> Document | Note:
    """With the entities of an earlier run."""
    features = record.features or []
    try:
        BioNer().prepare(record, {})
        warned = len(record.warnings)
        BioNer().prepare_known(record, {"relabel": None})
    except RecordError as error:
        return record.note(str(error))
    if len(record.warnings) > warned:
        return record.note("its text has changed since it was annotated; remove its features to tag it again")
    return Document.of(record, features)
