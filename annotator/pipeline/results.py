"""From the annotations of several models to one result a record."""

from bisect import bisect_right
from collections.abc import Iterable
from itertools import chain

import numpy as np

from annotator.observations import BASES, BIN, OBSERVATIONS
from annotator.pipeline.labelling import Labelled
from annotator.records import Record, Result


def blank_result(record: Record, content: str, tasks: Iterable[str]) -> Result:
    result = Result(id=record.id, tasks=list(tasks), attributes=dict(record.attributes), features=[])
    result.sections, result.version = record.sections, record.version
    if content == "text":
        result.text = record.sequence
    else:
        result.description, result.length, result.sequence = record.description, len(record.sequence), record.sequence
    if record in OBSERVATIONS:
        result.sequence = None
    return result


def from_bins_to_bases(result: Result, record: Record) -> None:
    """Its labels are left out, since those of a result are one a base. Its features say the same."""
    if record not in BIN:
        return
    size, length = BIN[record], BASES[record]
    paths = (one for asked in (result.best_paths, result.sampled_paths) for own in asked.values() for one in own)
    for feature in chain(result.features, *(one.features for one in paths)):
        feature.start, feature.end = feature.start * size, min(feature.end * size, length)
    result.length, result.labels, result.attributes["bin"] = length, {}, size
    for key in result.posteriors:
        result.positions[key] = [(start, min(start + size, length)) for start in range(0, length, size)]


def add_annotations(results: list[Result], labelled: Labelled, has_rivals: bool) -> None:
    """With rivals, which are other models for the same task, each feature names its model."""
    for result, annotation in zip(results, labelled.annotations, strict=True):
        if has_rivals:
            for feature in annotation.features:
                feature.model = labelled.model.name
        if result.features:
            result.features = sorted([*result.features, *annotation.features], key=lambda feature: feature.start)
        else:
            result.features = list(annotation.features)
        result.attributes.update(annotation.attributes)
        if annotation.labels is not None:
            result.labels[labelled.model.task.name] = annotation.labels


def add_sections(result: Result) -> None:
    """Each feature gets the name of the section in which it starts."""
    starts = [one.start for one in result.sections]
    for feature in result.features if starts else ():
        if (at := bisect_right(starts, feature.start)) and feature.start < result.sections[at - 1].end:
            feature.attributes = (feature.attributes or {}) | {"section": result.sections[at - 1].name}


def add_posteriors(results: list[Result], labelled: Labelled, has_rivals: bool) -> None:
    batch, model = labelled.batch, labelled.model
    for name, by_label in model.task.posteriors(batch, labelled.decoded, model).items():
        key = model.name if has_rivals and name == model.task.name else name
        rounded = {label: np.round(column.astype(np.float64), 4) for label, column in by_label.items()}
        for index, result in enumerate(results):
            own = slice(*batch.record_bounds[index : index + 2])
            result.posteriors[key] = {label: column[own].tolist() for label, column in rounded.items()}
            if own.stop - own.start != result.length:
                result.positions[key] = list(zip(batch.starts[own].tolist(), batch.ends[own].tolist(), strict=True))
