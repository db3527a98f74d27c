"""Tasks that give each letter of a sequence a one-letter label, and call each run of labels a feature."""

import re
import string
from collections.abc import Mapping, Sequence
from itertools import pairwise, takewhile
from typing import ClassVar

import numpy as np

from annotator.arrays import Flags, Floats, Integers, bounds_of, code_points, indices_in, places, runs
from annotator.batch import Batch
from annotator.errors import DataError, RecordError, UsageError
from annotator.grammar.compiler import Grammar
from annotator.lattice.decoders import Decoded
from annotator.models.encoder import Encoder
from annotator.models.labeller import Labeller
from annotator.models.symbols import WINDOW, Symbols
from annotator.options import RELABEL, Option, Options, relabelling
from annotator.records import Annotation, Feature, Record
from annotator.tasks.task import IGNORED_TYPES, Measures, Model, Task, segment_measures

MOST_LETTERS = 1_000_000
UNKNOWN = "?"
UNCOVERED = "-"
_UPPER = str.maketrans(string.ascii_lowercase, string.ascii_uppercase)  # str.upper can change a length.


def prepare_letters(record: Record) -> None:
    """Put the sequence in upper case, or refuse it for its length."""
    if not record.sequence:
        raise RecordError("it has no sequence")
    if len(record.sequence) > MOST_LETTERS:
        raise RecordError(f"it has {len(record.sequence):,} letters, and the limit is {MOST_LETTERS:,}")
    record.sequence = record.sequence.translate(_UPPER)


class LetterTask(Task):
    """A task over the letters of a sequence. Its grammar has its name, and its models see a window of letters.

    A label that `feature_types` leaves out makes no feature. If that is empty, the grammar's descriptions of its
    labels are the types.

    Attributes:
        label_sets: Letters of labelled data that stand for any of several labels.
    """

    options: ClassVar[tuple[Option, ...]] = (RELABEL, WINDOW)
    label_sets: ClassVar[Mapping[str, str]] = {}

    def prepare(self, record: Record, options: Options) -> None:
        prepare_letters(record)

    def prepare_known(self, record: Record, options: Options) -> None:
        mapping = relabelling(options["relabel"])
        if long := [label for label in mapping.values() if len(label) > 1]:
            raise UsageError(f"--relabel maps to labels of one letter, not to '{long[0]}'")
        if record.labels is None and record.features is not None:
            labels = [UNCOVERED] * len(record.sequence)
            for feature in record.features:
                label = mapping.get(feature.type) or self.label_of(feature, record)
                if label is None:
                    IGNORED_TYPES.setdefault(record, []).append(feature.type)
                    continue
                if label == UNCOVERED:
                    continue
                if feature.end > len(labels):
                    raise RecordError(f"its {feature.type} ends at {feature.end}, past the sequence")
                if set(labels[feature.start : feature.end]) - {UNCOVERED, label}:
                    raise RecordError(f"its {feature.type} at {feature.start + 1} overlaps another feature")
                labels[feature.start : feature.end] = label * (feature.end - feature.start)
            record.labels = "".join(labels).replace(UNCOVERED, mapping.get(UNCOVERED, UNCOVERED))
        elif record.labels is not None:
            if len(record.labels) != len(record.sequence):
                raise RecordError(f"it has {len(record.sequence):,} letters but {len(record.labels):,} labels")
            record.labels = record.labels.translate({ord(a): b for a, b in mapping.items() if len(a) == 1})

    def label_of(self, feature: Feature, record: Record) -> str | None:
        """The label of a known feature, or None if it is not this task's concern."""
        return next((label for label, type_ in self.feature_types.items() if type_ == feature.type), None)

    def split(self, records: Sequence[Record]) -> Batch:
        bounds = bounds_of(len(record.sequence) for record in records)
        starts = places(bounds)
        return Batch(records, bounds, np.arange(len(records)), starts, starts + 1)

    def grammar(self, records: Sequence[Record], options: Options) -> str:
        return self.name

    def encoders(self, options: Options, kind: type[Labeller]) -> list[Encoder]:
        return [Symbols(window=1 if kind.generative else options["window"])]

    def check_grammar(self, grammar: Grammar) -> None:
        for label in grammar.graph.labels:
            if len(label) != 1 or label == UNKNOWN or label.isspace():
                raise DataError(f"the task '{self.name}' needs labels of one letter, not '{label}'")

    def foreign_labels(self, record: Record, labels: Sequence[str]) -> set[str]:
        return set(record.labels or "") - {*labels, *self.label_sets, UNKNOWN}

    def known_labels(self, batch: Batch, labels: Sequence[str]) -> Flags:
        sets = {**self.label_sets, **{label: label for label in labels}, UNKNOWN: "".join(labels)}
        table = np.array([[label in members for label in labels] for members in [*sets.values(), ""]])
        known = "".join(record.labels or UNKNOWN * len(record.sequence) for record in batch.records)
        return table[indices_in("".join(sets), known)]

    def types(self, model: Model) -> Mapping[str, str]:
        described = model.labeller.grammar.blocks.labels
        return self.feature_types or {label: description or label for label, description in described.items()}

    def annotate(self, batch: Batch, decoded: Decoded, model: Model) -> list[Annotation]:
        names, types = decoded.lattice.graph.labels, self.types(model)
        letters = code_points("".join(names))[decoded.labels].tobytes().decode("utf-32-le")
        annotations = [Annotation([], letters[start:end]) for start, end in pairwise(batch.bounds.tolist())]

        edges = runs(decoded.labels, batch.bounds)
        firsts, lengths = edges[:-1], np.diff(edges)
        scores = np.round(self.scores(decoded, edges, model), 3)
        owners = np.searchsorted(batch.bounds, firsts, side="right") - 1
        columns = (owners, firsts, batch.starts[firsts], lengths, scores)
        for owner, first, start, length, score in zip(*(column.tolist() for column in columns), strict=True):
            if type_ := types.get(letters[first]):
                annotations[owner].features.append(Feature(self.name, type_, start, start + length, score=score))
        return annotations

    def scores(self, decoded: Decoded, edges: Integers, model: Model) -> Floats:
        """For each run of labels, the mean over its positions of the posterior of its label."""
        chosen = decoded.posteriors[np.arange(len(decoded.labels)), decoded.labels]
        return np.add.reduceat(chosen, edges[:-1], dtype=np.float64) / np.diff(edges)

    def matches(self, true: Feature, found: Feature) -> bool:
        """Whether a predicted segment counts as the true one of its type."""
        return (true.start, true.end) == (found.start, found.end)

    def measures(self, record: Record, annotation: Annotation, model: Model) -> Measures:
        """Segment precision and recall by type. A prediction that touches an unknown label is not judged."""
        known, measures = record.labels or "", Measures()
        for label, type_ in self.types(model).items():
            true = [Feature(self.name, type_, *run.span()) for run in re.finditer(re.escape(label) + "+", known)]
            open_ = {UNKNOWN, *(letter for letter, members in self.label_sets.items() if label in members)}
            hits, waiting, found = 0, list(true), []
            for feature in (feature for feature in annotation.features if feature.type == type_):
                while waiting and waiting[0].end <= feature.start:
                    waiting.pop(0)
                partner = next((one for one in _until(waiting, feature.end) if self.matches(one, feature)), None)
                if partner:
                    waiting.remove(partner)
                    hits += 1
                if partner or open_.isdisjoint(known[feature.start : feature.end]):
                    found.append(feature)
            measures |= segment_measures(type_, hits, len(true), len(found))
        return measures


def _until(features: list[Feature], end: int) -> "takewhile[Feature]":
    return takewhile(lambda feature: feature.start < end, features)
