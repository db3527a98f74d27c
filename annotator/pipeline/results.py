"""From the annotations of several models to one result a record."""

import numpy as np

from annotator.pipeline.labelling import Labelled
from annotator.records import Record, Result


def blank_result(record: Record, content: str) -> Result:
    result = Result(id=record.id, attributes={}, features=[])
    if content == "text":
        result.text = record.sequence
    else:
        result.description, result.length, result.sequence = record.description, len(record.sequence), record.sequence
    return result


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


def add_posteriors(results: list[Result], labelled: Labelled, has_rivals: bool) -> None:
    batch, decoded = labelled.batch, labelled.decoded
    key = labelled.model.name if has_rivals else labelled.model.task.name
    for index, result in enumerate(results):
        own = slice(*batch.record_bounds[index : index + 2])
        columns = np.round(decoded.posteriors[own].T.astype(np.float64), 4).tolist()
        result.posteriors[key] = dict(zip(decoded.lattice.graph.labels, columns, strict=True))
        if own.stop - own.start != result.length:
            result.positions[key] = list(zip(batch.starts[own].tolist(), batch.ends[own].tolist(), strict=True))
