"""Records with the same sequence, of which only the first needs to be labelled."""

from collections.abc import Hashable, Sequence
from copy import copy

from msgspec.structs import replace

from annotator.records import Record, Result
from annotator.tasks.task import Model


def labels_copies_alike(model: Model) -> bool:
    """Each class must say so itself, since a subclass may read more than its base does."""
    return all(vars(type(one)).get("ignores_headers") for one in (model.task, *model.labeller.encoders))


def copy_key(record: Record, models: Sequence[Model]) -> Hashable | None:
    """All that such models see of a prepared record. None if it has something of its own, such as a profile."""
    if record.annotations or record.attributes or record.sections:
        return None
    key = (record.sequence, *record.extra.items(), *(model.task.group_key(record) for model in models))
    try:
        hash(key)
    except TypeError:
        return None
    return key


def result_of_copy(result: Result, record: Record) -> Result:
    """A step may change it, so it has features and tables of its own."""
    features = [replace(one, attributes=copy(one.attributes)) for one in result.features]
    own = replace(result, id=record.id, description=record.description, version=record.version, features=features)
    for name in ("tasks", "attributes", "labels", "posteriors", "positions"):
        setattr(own, name, copy(getattr(result, name)))
    return own
