"""Tasks that give each letter of a sequence a one-letter label, and call each run of labels a feature."""

import re
from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise, takewhile
from typing import Any, ClassVar

import numpy as np

from annotator.arrays import Flags, Floats, Integers, bounds_of, code_points, indices_in, places, runs, upper_case
from annotator.batch import Batch
from annotator.errors import DataError, RecordError, UsageError
from annotator.grammar.compiler import Grammar
from annotator.grammar.openings import OPENING
from annotator.grammar.schema import LabelTable
from annotator.lattice.decoders import Decoded
from annotator.models.encoder import Encoder
from annotator.models.labeller import Labeller
from annotator.models.symbols import WINDOW, Symbols
from annotator.observations import BASES, BIN, OBSERVATIONS
from annotator.options import RELABEL, Option, Options, relabelling
from annotator.records import Annotation, Feature, Record
from annotator.tasks.known import KNOWN, Known, Span, known_of
from annotator.tasks.task import IGNORED_TYPES, Measures, Model, Task, segment_measures
from annotator.tasks.windows import LONGEST_WHOLE, OFFSET, Places

UNKNOWN = "?"
UNCOVERED = "-"
AT_ONCE = 1 << 20


def prepare_letters(record: Record, most: int = LONGEST_WHOLE, takes_observations: bool = False) -> None:
    """Put the sequence in upper case, or refuse it for its length."""
    if not record.sequence:
        raise RecordError("it has no sequence")
    if record in OBSERVATIONS and not takes_observations:
        raise RecordError("it holds numbers or words, and the task takes letters")
    if len(record.sequence) > most:
        raise RecordError(f"it has {len(record.sequence):,} letters, and the limit is {most:,}")
    if not (record.sequence.isascii() and record.sequence.isupper()):
        record.sequence = upper_case(record.sequence)


class LetterTask(Task):
    """A task over the letters of a sequence. Its grammar has its name, and its models see a window of letters.

    A label that `feature_types` leaves out makes no feature. If that is empty, the grammar's descriptions of its
    labels are the types.

    Attributes:
        label_sets: Letters of labelled data that stand for any of several labels.
        features_may_overlap: Where known features do, either label is allowed. If not, the record is left out.
    """

    options: ClassVar[tuple[Option, ...]] = (RELABEL, WINDOW)
    label_sets: ClassVar[Mapping[str, str]] = {}
    features_may_overlap: ClassVar[bool] = True
    most_letters = 300_000_000

    def prepare(self, record: Record, options: Options) -> None:
        prepare_letters(record, self.most_letters, takes_observations=True)

    def prepare_known(self, record: Record, options: Options) -> None:
        mapping = relabelling(options["relabel"])
        if long := [label for label in mapping.values() if len(label) > 1]:
            raise UsageError(f"--relabel maps to labels of one letter, not to '{long[0]}'")
        if record.labels is None and record.features is not None:
            known = known_of(self._spans(record, mapping), len(record.sequence), mapping.get(UNCOVERED, UNCOVERED))
            if not self.features_may_overlap and (mixed := [one for one in known.overlaps if len(set(one[2])) > 1]):
                type_ = [one.type for one in known.spans if one.start == mixed[0][0]][-1]
                raise RecordError(f"its {type_} at {mixed[0][0] + 1} overlaps another feature")
            KNOWN[record], record.labels = known, known.labels
        elif record.labels is not None:
            if len(record.labels) != len(record.sequence):
                raise RecordError(f"it has {len(record.sequence):,} letters but {len(record.labels):,} labels")
            if letters := {ord(a): b for a, b in mapping.items() if len(a) == 1}:
                record.labels = record.labels.translate(letters)

    def _spans(self, record: Record, mapping: Mapping[str, str]) -> Iterator[Span]:
        """`--relabel` may name a type with its strand and phase, as in CDS:+:1. Among bins, an end is rounded."""
        size, unfit = BIN.get(record, 1), 0
        for one in record.features or ():
            label = next(filter(None, map(mapping.get, _names_of(one.type, one.strand, one.phase or 0))), None)
            if not label and (label := mapping.get(f"{one.type}:{UNKNOWN}")):
                unfit += 1
            label = label or self.label_of(one, record)
            if label is None:
                IGNORED_TYPES.setdefault(record, []).append(one.type)
            elif label != UNCOVERED:
                if one.end > (bases := BASES.get(record, len(record.sequence))):
                    raise RecordError(f"its {one.type} ends at {one.end}, past the sequence")
                end = len(record.sequence) if one.end == bases else (one.end + size // 2) // size
                yield from (
                    [Span(start, end, label, one.type)] if (start := (one.start + size // 2) // size) < end else []
                )

        if unfit:
            record.warnings.append(f"no label has the strand and phase of {unfit:,} of its features, which are unknown")

    def label_of(self, feature: Feature, record: Record) -> str | None:
        """The label of a known feature, or None if it is not this task's concern."""
        return next((label for label, type_ in self.feature_types.items() if type_ == feature.type), None)

    def split(self, records: Sequence[Record]) -> Batch:
        bounds = bounds_of(len(record.sequence) for record in records)
        is_long = any(map(self.is_long, records))
        starts: Any = Places(bounds, 0) if is_long else places(bounds)
        ends: Any = Places(bounds, 1) if is_long else starts + 1
        return Batch(records, bounds, np.arange(len(records)), starts, ends)

    def is_long(self, record: Record) -> bool:
        return len(record.sequence) > LONGEST_WHOLE and type(self).split is LetterTask.split

    def grammar(self, records: Sequence[Record], options: Options) -> str:
        return self.name

    def encoders(self, options: Options, kind: type[Labeller]) -> list[Encoder]:
        return [Symbols(window=1 if kind.generative else options["window"])]

    def check_grammar(self, grammar: Grammar) -> None:
        for label in grammar.blocks.labels:
            if len(label) != 1 or label == UNKNOWN or label.isspace():
                raise DataError(f"the task '{self.name}' needs labels of one letter, not '{label}'")

    def foreign_labels(self, record: Record, labels: Sequence[str]) -> set[str]:
        return set(record.labels or "") - {*labels, *self.label_sets, UNKNOWN}

    def known_labels(self, batch: Batch, labels: Sequence[str]) -> Flags:
        letters = [label[0] for label in labels]  # The label of an opening is its letter and a mark.
        sets = {**self.label_sets, **{letter: letter for letter in letters}, UNKNOWN: "".join(letters)}
        table = np.array([[letter in members for letter in letters] for members in [*sets.values(), ""]])
        text = "".join(record.labels or UNKNOWN * len(record.sequence) for record in batch.records)
        allowed = table[indices_in("".join(sets), text)]
        for known, own, offset in _known_features(batch, allowed):
            known.refine(own, offset, labels)
        return allowed

    def training_labels(self, batch: Batch, labels: Sequence[str], options: Options) -> Flags:
        allowed = self.known_labels(batch, labels)
        for known, own, offset in _known_features(batch, allowed):
            known.allow_excused(own, offset)
        return allowed

    def types(self, model: Model) -> Mapping[str, str]:
        blocks = model.labeller.grammar.blocks
        described = {label: one or ("" if label in blocks.features else label) for label, one in blocks.labels.items()}
        return self.feature_types or {label: type_ for label, type_ in described.items() if type_}

    def annotate(self, batch: Batch, decoded: Decoded, model: Model) -> list[Annotation]:
        grammar, types = model.labeller.grammar, self.types(model)
        points = code_points("".join(label[0] for label in decoded.lattice.graph.labels))
        pieces = (points[decoded.labels[at : at + AT_ONCE]] for at in range(0, batch.positions, AT_ONCE))
        letters = "".join(piece.tobytes().decode("utf-32-le") for piece in pieces)
        annotations = [Annotation([], letters[start:end]) for start, end in pairwise(batch.bounds.tolist())]

        edges = _edges(decoded.labels, batch.bounds, grammar)
        firsts, lengths = edges[:-1], np.diff(edges)
        scores = np.round(self.scores(decoded, edges, model), 3)
        owners = np.searchsorted(batch.bounds, firsts, side="right") - 1
        columns = (owners, firsts, batch.starts[firsts], lengths, scores)
        for owner, first, start, length, score in zip(*(column.tolist() for column in columns), strict=True):
            if type_ := types.get(letters[first]):
                feature = Feature(self.name, type_, start, start + length, score=score)
                if table := grammar.blocks.features.get(letters[first]):
                    feature.strand, feature.phase = table.strand, phase_of(table)
                annotations[owner].features.append(feature)
        return annotations

    def scores(self, decoded: Decoded, edges: Integers, model: Model) -> Floats:
        """For each run of labels, the mean over its positions of the posterior of its label."""
        totals, grammar = np.zeros(len(edges) - 1), model.labeller.grammar
        for low in reversed(range(0, len(decoded.labels), AT_ONCE)):
            labels = grammar.own_labels[decoded.labels[low : low + AT_ONCE]]
            chosen = grammar.by_own_label(decoded.posteriors[low : low + AT_ONCE])[np.arange(len(labels)), labels]
            first, last = np.searchsorted(edges, [low + 1, low + len(labels)])
            totals[first - 1 : last] += np.add.reduceat(chosen, np.append(0, edges[first:last] - low), dtype=np.float64)
        return totals / np.diff(edges)

    def posteriors(self, batch: Batch, decoded: Decoded, model: Model) -> Mapping[str, Mapping[str, Floats]]:
        grammar = model.labeller.grammar
        columns = grammar.by_own_label(np.asarray(decoded.posteriors)).T
        return {self.name: dict(zip(grammar.blocks.labels, columns, strict=True))}

    def matches(self, true: Feature, found: Feature) -> bool:
        """Whether a predicted segment counts as the true one of its type."""
        return (true.start, true.end) == (found.start, found.end)

    def measures(self, record: Record, annotation: Annotation, model: Model) -> Measures:
        """Segment precision and recall by type. A prediction that touches an unknown label is not judged."""
        letters, measures = record.labels or "", Measures()
        known = KNOWN[record] if record in KNOWN and KNOWN[record].labels is letters else None
        for label, type_ in (types := self.types(model)).items():
            spans: Iterator[tuple[int, int]] = (run.span() for run in re.finditer(re.escape(label) + "+", letters))
            if known and label != known.uncovered:
                spans = known.segments(label, label + OPENING in model.labeller.grammar.graph.labels)
            waiting = deque(Feature(self.name, type_, *span) for span in spans)
            open_ = {UNKNOWN, *(letter for letter, members in self.label_sets.items() if label in members)}
            hits, true, found = 0, len(waiting), 0
            for feature in annotation.features:
                if feature.type != type_ or not _may_have(annotation, feature, label, types):
                    continue
                while waiting and waiting[0].end <= feature.start:
                    waiting.popleft()
                partner = next((one for one in _until(waiting, feature.end) if self.matches(one, feature)), None)
                if partner:
                    waiting.remove(partner)
                    hits += 1
                found += bool(partner) or all(letters.find(one, feature.start, feature.end) < 0 for one in open_)
            for name, (top, bottom) in segment_measures(type_, hits, true, found).items():
                before = measures.get(name, (0, 0))
                measures[name] = before[0] + top, before[1] + bottom
        return measures


def phase_of(table: LabelTable) -> int | None:
    """GFF3 wants one of every CDS."""
    return 0 if table.phase is None and table.type == "CDS" else table.phase


def _names_of(type_: str, strand: str | None, phase: int | None) -> list[str]:
    """What `--relabel` may call a feature, the most exact first. A point stands for any strand."""
    with_phase = [] if phase is None else [f"{type_}:{strand or '.'}:{phase}", f"{type_}:.:{phase}"]
    return [*with_phase, *([f"{type_}:{strand}"] if strand else []), type_]


def relabelling_with(grammar: Grammar, given: str | None) -> dict[str, str]:
    """`--relabel`, with what the grammar's tables of labels say of the types that it does not name."""
    tables, mapping = grammar.blocks.features, relabelling(given)
    named, pairs = {name.partition(":")[0] for name in mapping}, dict[str, str]()
    for label, one in tables.items():
        if one.type and one.type not in named:
            pairs[f"{one.type}:{UNKNOWN}"] = UNKNOWN  # For one that no label fits, such as a CDS without a strand.
            if (other := pairs.setdefault(_names_of(one.type, one.strand, phase_of(one))[0], label)) != label:
                raise UsageError(f"a {one.type} would fit both labels {other} and {label}; choose with --relabel")
    if len(plain := [label for label, one in tables.items() if not one.type]) == 1:
        pairs[UNCOVERED] = plain[0]
    return pairs | mapping


def _known_features(batch: Batch, allowed: Flags) -> Iterator[tuple[Known, Flags, int]]:
    """For each record whose labels come from features: those, its rows of the mask, and where it starts."""
    for record, (low, high) in zip(batch.records, pairwise(batch.record_bounds.tolist()), strict=True):
        if record in KNOWN and record.labels and KNOWN[record].labels.startswith(record.labels, OFFSET.get(record, 0)):
            yield KNOWN[record], allowed[low:high], OFFSET.get(record, 0)


def _edges(labels: Integers, bounds: Integers, grammar: Grammar) -> Integers:
    """Those of the features: where the letter changes, and where a block opens one."""
    edges, own = runs(labels, bounds), len(grammar.blocks.labels)
    if len(grammar.graph.labels) == own:
        return edges
    inner = edges[1:-1]
    changes = inner[grammar.own_labels[labels[inner]] != grammar.own_labels[labels[inner - 1]]]
    return np.unique(np.concatenate([bounds, changes, np.flatnonzero(labels >= own)]))


def _may_have(annotation: Annotation, feature: Feature, label: str, types: Mapping[str, str]) -> bool:
    """Where two labels have one type, as on two strands, a feature is of the one that it starts with."""
    first = annotation.labels[feature.start] if annotation.labels else label
    return first == label or types.get(first) != feature.type


def _until(features: deque[Feature], end: int) -> "takewhile[Feature]":
    return takewhile(lambda feature: feature.start < end, features)
