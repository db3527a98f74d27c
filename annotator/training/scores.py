"""Measures of a model against known labels, with bootstrap intervals."""

from collections.abc import Iterator, Sequence
from itertools import pairwise, starmap
from typing import Any, NamedTuple

import msgspec
import numpy as np

from annotator.arrays import Flags, Floats, Integers
from annotator.lattice.chain import Chain
from annotator.pipeline.labelling import Labelled
from annotator.pipeline.pipeline import Pipeline
from annotator.records import Note, Record
from annotator.tasks.task import Measures
from annotator.tasks.windows import window_of

RESAMPLES = 1000


class Measure(msgspec.Struct):
    """A value with its 95% interval over resampled records. `count` is the number of things judged."""

    value: float
    low: float
    high: float
    count: int


class Score(msgspec.Struct):
    """How one model and decoder did on some records."""

    model: str
    decoder: str
    records: int
    measures: dict[str, Measure]


class Comparison(msgspec.Struct):
    """Scores on the same records, and the notes of the records that were left out."""

    scores: list[Score]
    rejected: list[Note]


class Verdict(NamedTuple):
    """What one record adds to every measure. By label, `positions` has the true, predicted and correct counts."""

    measures: Measures
    positions: dict[str, tuple[int, int, int]]


def judge(pipeline: Pipeline, records: Sequence[Record]) -> dict[tuple[int, str], list[Verdict]]:
    """By the number of each asked model and by decoder, a verdict on each prepared record."""
    verdicts: dict[tuple[int, str], dict[int, Verdict]] = {}
    for indices, group in pipeline.groups(records):
        for labelled in pipeline.label(group):
            if labelled.model in pipeline.asked:
                trial = (pipeline.asked.index(labelled.model), labelled.decoder)
                verdicts.setdefault(trial, {}).update(zip(indices, _verdicts(labelled), strict=True))
    return {trial: [own[index] for index in range(len(records))] for trial, own in verdicts.items()}


def _verdicts(labelled: Labelled) -> Iterator[Verdict]:
    """A record for which the model has no path counts as wrong everywhere."""
    model, batch = labelled.model, labelled.batch
    counted = _position_counts(labelled)
    for index, (record, annotation) in enumerate(zip(batch.records, labelled.annotations, strict=True)):
        true, predicted, correct = counted[index]
        if index in labelled.dead_ends:
            predicted = correct = np.zeros_like(true)
        rows = zip(true.tolist(), predicted.tolist(), correct.tolist(), strict=True)
        counts = dict(zip(model.labeller.grammar.blocks.labels, rows, strict=True))
        yield Verdict(model.task.measures(record, annotation, model), counts)


def _position_counts(labelled: Labelled) -> Integers:
    """`[record, true predicted correct, label]`. Only a position with exactly one known label is judged."""
    task, grammar, batch = labelled.model.task, labelled.model.labeller.grammar, labelled.batch

    def counts(known: Flags, labels: Integers) -> Integers:
        known = grammar.by_own_label(known)
        judged = known.sum(axis=1, keepdims=True) == 1
        true, found = known & judged, np.eye(known.shape[1], dtype=bool)[grammar.own_labels[labels]] & judged
        return np.array([flags.sum(axis=0) for flags in (true, found, true & found)])

    labels = labelled.decoded.labels
    if not isinstance(chain := labelled.decoded.lattice, Chain):
        known, rows = task.known_labels(batch, grammar.graph.labels), starmap(slice, pairwise(batch.record_bounds))
        return np.array([counts(known[own], labels[own]) for own in rows])
    total: Any = 0
    for low, high in chain.windows:
        window, core = window_of(batch.records[0], low, high)
        total += counts(task.known_labels(task.split([window]), grammar.graph.labels)[core], labels[low:high])
    return total[None]


def score(model: str, decoder: str, verdicts: Sequence[Verdict]) -> Score:
    labels = list(dict.fromkeys(name for verdict in verdicts for name in verdict.positions))
    names = sorted({name for verdict in verdicts for name in verdict.measures})
    positions = [[verdict.positions.get(name, (0, 0, 0)) for name in labels] for verdict in verdicts]
    ratios = [[verdict.measures.get(name, (0, 0)) for name in names] for verdict in verdicts]
    true, predicted, correct = _resampled(np.array(positions, float)).transpose(2, 0, 1)
    above, below = _resampled(np.array(ratios, float).reshape(len(verdicts), -1, 2)).transpose(2, 1, 0)
    total, hits = true.sum(axis=1), correct.sum(axis=1)
    # Matthews' correlation for any number of classes (Gorodkin 2004). A constant prediction has 0.
    covariance = hits * total - (true * predicted).sum(axis=1)
    spread = np.sqrt((total**2 - (predicted**2).sum(axis=1)) * (total**2 - (true**2).sum(axis=1)))
    with np.errstate(divide="ignore", invalid="ignore"):
        samples = {name: (top / bottom, bottom[0]) for name, top, bottom in zip(names, above, below, strict=True)}
        samples["position accuracy"] = (hits / total, total[0])
        samples["position MCC"] = (np.where(spread > 0, covariance / spread, 0), total[0])
    measures = {name: _measure(values, count) for name, (values, count) in samples.items() if count}
    return Score(model, decoder, len(verdicts), measures)


def _resampled(by_record: Floats) -> Floats:
    """The sum over all records, and then over each resample. Every model gets the same resamples."""
    random, count = np.random.default_rng(0), len(by_record)
    flat = by_record.reshape(count, -1)
    draws = (np.bincount(random.integers(count, size=count), minlength=count) @ flat for _ in range(RESAMPLES))
    return np.array([flat.sum(axis=0), *draws]).reshape(RESAMPLES + 1, *by_record.shape[1:])


def _measure(values: Floats, count: float) -> Measure:
    low, high = np.nanpercentile(values[1:], [2.5, 97.5])
    return Measure(round(float(values[0]), 4), round(float(low), 4), round(float(high), 4), int(count))
