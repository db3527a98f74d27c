"""Checks that a plugin's task, kind or format keeps to what the engine relies on.

Each takes the name under which the installed plugin registers it, and raises AssertionError with the broken rule.
"""

import gzip
import io
import pickle
import tempfile
from collections.abc import Sequence
from contextlib import suppress
from copy import deepcopy
from itertools import repeat
from pathlib import Path
from typing import Any

import numpy as np
from msgspec.structs import replace

from annotator.api import Results, annotate
from annotator.errors import DataError
from annotator.files import PathLike, text_file
from annotator.formats.base import Piece, Reader, StreamWriter, Writer
from annotator.lattice.decoders import decode
from annotator.loading import load_model
from annotator.models.labeller import Examples
from annotator.options import resolve
from annotator.records import Note, Record, Remark, Result
from annotator.registry import plugins
from annotator.runner.inputs import Inputs
from annotator.runner.pieces import LONGEST_RECORD, streamed
from annotator.runner.sources import Sources
from annotator.tasks.task import Model
from annotator.training.data import read_data
from annotator.training.evaluate import evaluate
from annotator.training.plan import declared_options, options_for, required_by
from annotator.training.train import train

__all__ = ["check_kind", "check_reader", "check_task", "check_writer"]

_TOLERANCE = 0.011  # Scores are rounded, and float32 sums depend on a sequence's neighbours.


def check_task(name: str, data: Sources, kind: str = "grhcrf", **options: Any) -> None:
    """Train briefly on a few labelled records, and check each step from a record to its features."""
    model, records = _trained(data, name, kind, options)
    task, batch = model.task, model.task.split(records)
    for record in records:
        task.prepare(again := deepcopy(record), options_for(task, plugins().kinds[kind], options))
        _require(again.sequence == record.sequence, "a second `prepare` must change nothing")
    unknown = set(task.feature_types) - set(model.labeller.grammar.graph.labels)
    _require(not unknown, f"`feature_types` must name labels of the grammar, unlike {unknown}")
    lengths = np.repeat([len(records[owner].sequence) for owner in batch.owners], np.diff(batch.bounds))
    _require((np.diff(batch.bounds) > 0).all(), "`split` must give no empty sequence")
    _require((np.diff(batch.owners) >= 0).all(), "`split` must keep the order of the records")
    within = (batch.starts >= 0) & (batch.starts < batch.ends) & (batch.ends <= lengths)
    _require(within.all(), "each position must stand for characters of its record")

    results = _annotated(records, model)
    _require(not results.summary.rejected, f"it rejects what it was trained on: {results.summary.rejected[:1]}")
    for record, result in zip(records, results, strict=True):
        for one in result.features:
            _require(one.task == name, f"a feature must name its task: {one}")
            _require(0 <= one.start < one.end <= len(record.sequence), f"a feature must lie in its record: {one}")
            _require(one.score is None or 0 <= one.score <= 1, f"a score must be a probability: {one}")
    alone = [_annotated([record], model)[0] for record in records[:3]]
    _require(_agree(alone, results[:3]), "a record's result must not depend on the other records")
    odd = [Record(f"odd{size}", records[0].sequence[:size]) for size in (1, 2, 5)]
    notes = _annotated([records[0], *odd], model).summary.rejected
    _require(not any("it raised" in one.reason for one in notes), f"refuse a record by RecordError: {notes}")
    for title, measure in evaluate(data, model, jobs=1).scores[0].measures.items():
        _require(np.isfinite(measure.value), f"the measure '{title}' must be a number")
    for format in ("gff3", "jsonl"):
        check_writer(format, results)


def check_kind(name: str, data: Sources, task: str = "custom", **options: Any) -> None:
    """Train briefly on a few labelled records of a task, and check the lattice and the statistics."""
    model, records = _trained(data, task, name, options)
    labeller, half = model.labeller, len(records) // 2
    _require(model.weights.shape == (labeller.size,), "the weights must be one vector, as large as `shapes` says")
    _require(np.array_equal(model.weights, _trained(data, task, name, options)[0].weights), "a seed must fix the model")

    def statistics(some: Sequence[Record]) -> Any:
        batch = model.task.split(some)
        known = model.task.known_labels(batch, labeller.grammar.graph.labels)
        return labeller.statistics(model.weights, Examples(labeller.encode(batch), batch.bounds, known))

    whole, added = statistics(records), statistics(records[:half]) + statistics(records[half:])
    _require(np.allclose(whole, added, 1e-3, 1e-2), "the statistics of two shards must add up to those of both")
    batch = model.task.split([one for one in records if model.task.group_key(one) == model.task.group_key(records[0])])
    decoded = decode(model.lattice(batch), model.decoder)
    _require(np.isfinite(decoded.log_z).all(), "each training sequence must have a path")
    if labeller.probabilistic:
        _require(np.allclose(decoded.posteriors.sum(axis=1), 1, atol=1e-3), "posteriors must sum to one")
    known = model.task.known_labels(batch, labeller.grammar.graph.labels)
    right = known[np.arange(batch.positions), decoded.labels].mean()
    _require(right > known.mean(axis=0).max(), "on its training data it must beat the commonest label")


def check_reader(name: str, sample: PathLike) -> None:
    """Read a good file of several records whole, in pieces, as other programs save it, and cut short."""
    reader = plugins().readers[name]
    if not isinstance(reader, Reader):
        raise TypeError(f"'{name}' is a StreamReader, and this checks how a Reader takes its pieces")
    with text_file(sample) as file:
        text = file.read()
    whole = _parsed(reader, [Piece(Path(sample).name, name, 1, text, head=text[:1000])])
    _require(whole and all(isinstance(one, Record) for one in whole), f"it must read the sample: {whole[:3]}")
    with text_file(sample) as file:
        pieces = _parsed(
            reader, list(streamed(Path(sample).name, reader, file.read(), file, repeat(1), LONGEST_RECORD))
        )
    _require(pieces == whole, "cutting a file at its borders must change no record, id or line")
    with tempfile.TemporaryDirectory() as folder:
        saved = Path(folder, Path(sample).name)
        saved.write_bytes(gzip.compress(("\ufeff" + text.replace("\n", "\r\n")).encode()))
        inputs = Inputs(saved, None, [reader.record_term or ""])
        found = [(one.id, one.sequence) for one in inputs.contents() if isinstance(one, Record)]
    _require(found == [(one.id, one.sequence) for one in whole], "no other reader may fit the sample better")
    for size in range(1, len(text), len(text) // 50 + 1):
        with suppress(DataError):  # Any other error is the reader's fault, and goes to the caller.
            _parsed(reader, [Piece(Path(sample).name, name, 1, text[:size], head=text[:1000])])


def check_writer(name: str, results: Sequence[Result]) -> None:
    """Write some results, also under an id and a description that are full of separators."""
    writer = plugins().writers[name]
    names = results._tasks if isinstance(results, Results) else {one.task for own in results for one in own.features}
    tasks, options = {task: plugins().tasks[task] for task in names}, resolve({}, writer.options, {})
    if isinstance(writer, StreamWriter):
        unchanged, files = deepcopy(list(results)), [io.BytesIO(), io.BytesIO()]
        for file in files:
            writer.write(iter(results), file, tasks, options)
        _require(list(results) == unchanged, "`write` must not change the results")
        _require(files[0].getvalue() == files[1].getvalue(), "`write` must not vary")
        return
    assert isinstance(writer, Writer)
    for result in results:
        before, text = deepcopy(result), writer.render(result, tasks, options)
        _require(result == before, "`render` must not change the result")
        _require(text == pickle.loads(pickle.dumps(writer)).render(result, tasks, options), "`render` must not vary")
        plain, hostile = (
            writer.render(replace(result, id=f"a{gap}b", description=f"c{gap}d"), tasks, options)
            for gap in ("_", "\t\n\t")
        )
        lines = [[line.count("\t") for line in one.split("\n")] for one in (plain, hostile)]
        _require(lines[0] == lines[1], "a tab or a line end in an id or a description must add no column or line")


def _trained(data: Sources, task: str, kind: str, options: dict[str, Any]) -> tuple[Model, list[Record]]:
    """The model as it comes back from its file and from a worker, and the records made ready for it."""
    trained = train(data, task, kind, strict=True, jobs=1, **{"iterations": 10, **options})
    with tempfile.TemporaryDirectory() as folder:
        trained.save(Path(folder, "model.npz"))
        model: Model = pickle.loads(pickle.dumps(load_model(Path(folder, "model.npz"))))
    resolved = options_for(model.task, plugins().kinds[kind], options)
    records = read_data(data, model.task, resolved, True, None).records
    required = required_by(model.task, resolved, options, declared_options(model.task, plugins().kinds[kind]))
    for record in records:
        model.prepare(record, resolved)
        required.prepare(record)
    required.meet_requirements(records)
    same = _agree(_annotated(records, model), _annotated(records, trained))
    _require(same, "a model's file must hold all that it has learned")
    return model, records


def _annotated(records: Sequence[Record], model: Model) -> Results:
    return annotate([Record(one.id, one.sequence) for one in records], models=model, jobs=1)


def _agree(some: Sequence[Result], others: Sequence[Result]) -> bool:
    ours, theirs = ([one for result in own for one in result.features] for own in (some, others))
    return len(ours) == len(theirs) and all(
        replace(one, score=0) == replace(other, score=0) and abs((one.score or 0) - (other.score or 0)) < _TOLERANCE
        for one, other in zip(ours, theirs, strict=True)
    )


def _parsed(reader: Reader, pieces: Sequence[Piece | Note]) -> list[Any]:
    found: list[Record | Note] = [
        one for piece in pieces for one in (reader.parse(piece) if isinstance(piece, Piece) else [piece])
    ]
    return [replace(one, layout="") if isinstance(one, Record) else one for one in found if type(one) is not Remark]


def _require(holds: object, rule: str) -> None:
    if not holds:
        raise AssertionError(rule)
