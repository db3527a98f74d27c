"""Labelled records, read whole and checked before any long work starts."""

import hashlib
import logging
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import msgspec
import numpy as np

from annotator.errors import DataError, RecordError, UsageError
from annotator.grammar.compiler import Grammar
from annotator.options import RELABEL, Options
from annotator.records import Note, Record, Remark
from annotator.runner.inputs import Inputs
from annotator.runner.sources import Sources
from annotator.tasks.letters import relabelling_with
from annotator.tasks.task import IGNORED_TYPES, Task
from annotator.training.legality import dead_ends_of_labels, excused

log = logging.getLogger("annotator")


@dataclass
class Data:
    """The records still in use, and the notes of those left out. With `strict`, leaving any out is an error."""

    task: Task
    records: list[Record]
    strict: bool = False
    rejected: list[Note] = field(default_factory=list)

    def keep(self, check: Callable[[Record], None]) -> None:
        """Leave out the records for which the check raises RecordError."""
        kept, notes = [], []
        for record in self.records:
            try:
                check(record)
                kept.append(record)
            except RecordError as error:
                notes.append(record.note(str(error), error.position))
        self.records = kept
        self.reject(notes)

    def reject(self, notes: Sequence[Note]) -> None:
        if not self.records:
            raise DataError(f"no record can be used; the first: {notes[0]}" if notes else "there are no records")
        for note in notes:
            log.warning("left out %s", note)
        self.rejected += notes
        if notes and self.strict:
            raise DataError(f"{len(notes):,} records cannot be used, and --strict is on")

    def keep_labelled(self) -> None:
        def check(record: Record) -> None:
            if record.labels is None and record.features is None:
                raise RecordError(f"it has no labels for '{self.task.name}'; docs/training.md lists the formats")

        self.keep(check)

    def keep_known_to(self, labels: Sequence[str]) -> None:
        """Leave out records with other labels than these. If that is most, the data has another convention."""

        def describe(foreign: set[str]) -> str:
            return (
                f"the labels {', '.join(sorted(foreign))}, which are not among {', '.join(labels)}; --relabel maps them"
            )

        def check(record: Record) -> None:
            if foreign := self.task.foreign_labels(record, labels):
                raise RecordError(f"it has {describe(foreign)}")

        found = [foreign for record in self.records if (foreign := self.task.foreign_labels(record, labels))]
        if 2 * len(found) > len(self.records):
            raise DataError(f"{len(found):,} records have {describe(set().union(*found))}")
        self.keep(check)

    def keep_legal(self, grammar: Grammar, options: Options) -> None:
        """Leave out the labellings that no path through the grammar has."""
        ends = dead_ends_of_labels(self.task, self.records, grammar, options)
        for record in (one for one in self.records if id(one) in ends and not self.strict):
            if excused(self.task, record, grammar, options):
                del ends[id(record)]

        def check(record: Record) -> None:
            if (end := ends.get(id(record))) is not None:
                shown = f" ({record.labels[max(0, end - 35) : end + 1]})" if record.labels else ""
                raise RecordError(
                    f"the grammar '{grammar.blocks.name}' rejects its labels at position {end + 1}{shown}"
                )

        self.keep(check)


def read_data(
    sources: Sources,
    task: Task,
    options: Options,
    strict: bool,
    input_format: str | None,
    grammar: Grammar | None = None,
) -> Data:
    """The records, with their known annotation in the task's terms, and in those of the grammar's labels."""
    if grammar and grammar.blocks.features and RELABEL in task.options:
        options = {**options, "relabel": relabelling_with(grammar, options["relabel"])}
    inputs = Inputs(sources, input_format, most_letters=task.most_letters)
    if inputs.content not in (None, task.content):
        raise UsageError(f"the task '{task.name}' labels {task.content}, but the data holds {inputs.content}")
    found = list(inputs.contents())
    for remark in (one for one in found if isinstance(one, Remark)):
        log.warning("%s", remark)
    records = [one for one in found if isinstance(one, Record) and not one.deleted]
    records, orphans = _joined(_without_companions(records))
    if orphans and not any(record.features is not None for record in records) and records:
        raise DataError(f"the features are for ids such as '{orphans[0].id}', and the sequences have '{records[0].id}'")
    task.check_file(records, options)
    data = Data(task, records, strict)
    data.reject([*(one for one in found if type(one) is Note), *orphans])

    given = {id(record): len(record.features or ()) for record in records}  # A task may drop those that it ignores.

    def prepare(record: Record) -> None:
        IGNORED_TYPES[record] = []
        task.prepare_known(record, options)
        task.prepare(record, options)

    data.keep(prepare)
    task.prepare_data(data.records, options)
    _report_ignored(data.records, task, sum(given[id(record)] for record in data.records))
    uses = Counter((record.id, record.sequence) for record in data.records)
    if repeated := [id_ for (id_, _), count in uses.items() if count > 1]:
        log.warning("%d records, such as %s, are given more than once, and count each time", len(repeated), repeated[0])
    for record in data.records:
        for warning in record.warnings:
            log.warning("%s", record.note(warning))
    return data


def _report_ignored(records: Sequence[Record], task: Task, features: int) -> None:
    """A feature of an unknown type would silently count as no feature."""
    ignored = Counter(type_ for record in records for type_ in IGNORED_TYPES.get(record, []))
    understood = features - ignored.total()
    del ignored[task.record_term]
    listed = ", ".join(f"{type_} ({count:,})" for type_, count in ignored.most_common(12))
    if RELABEL in task.options:
        listed += "; --relabel TYPE=LABEL maps them"
    if ignored and not understood:
        raise DataError(f"no feature has a type that '{task.name}' knows: {listed}")
    if ignored:
        log.warning("features that '%s' ignores: %s", task.name, listed)


def _without_companions(records: list[Record]) -> list[Record]:
    """A text and its labels may be two files, and then each gives the whole record, named after one of them."""
    known = (one for one in records if one.features is not None and one.source.endswith(one.id))
    named = {(Path(one.source).parent, one.id) for one in known if Path(one.source).name == one.id}
    return [
        one
        for one in records
        if not named or Path(one.source).name == one.id or (Path(one.source).parent, one.id) not in named
    ]


def _joined(records: list[Record]) -> tuple[list[Record], list[Note]]:
    """Give features that came without a sequence to the record with their id."""
    waiting: dict[str, Record] = {}
    whole = []
    for record in records:
        if record.sequence or record.features is None:
            whole.append(record)
        elif (first := waiting.setdefault(record.id, record)) is not record:
            first.features = [*(first.features or ()), *record.features]
    used = set()
    for record in whole:
        if (known := record.found_in(waiting)) is not None:
            record.features = [*(record.features or ()), *(known.features or ())]
            used.add(known.id)
    reason = "it has features but no sequence; give its FASTA file too"
    return whole, [record.note(reason) for id_, record in waiting.items() if id_ not in used]


def fingerprint(records: Iterable[Record]) -> str:
    digest = hashlib.sha256()
    for record in records:
        # No weight depends on a feature's attributes, and its strand and phase count through the labels.
        bare = {"attributes": None, "strand": None, "phase": None}
        features = record.features and [msgspec.structs.replace(one, **bare) for one in record.features]
        digest.update(msgspec.json.encode([record.id, record.sequence, record.labels, features]))
        for fetched in record.extra.values():  # Such as a profile.
            digest.update(fetched.tobytes() if isinstance(fetched, np.ndarray) else b"")
    return digest.hexdigest()
