"""What the bundled models say of some proteins, kept between runs, for the models that learn from it."""

import hashlib
from collections.abc import Sequence

import msgspec
from common import WORK
from swissprot import TEST_FOLD, TUNING_FOLD, fold_of

from annotator import Record
from annotator.plugin import Annotation, Options, Pipeline, complete_file

NOTE = "It learned from what the models that it requires say at the effort fast, and was calibrated at standard."


def with_predictions(proteins: Sequence[Record], models: Sequence[str]) -> Sequence[Record]:
    """The models have seen many training proteins, and err too seldom on them. So those get the lesser effort."""
    by_effort: dict[str, list[Record]] = {"fast": [], "standard": []}
    for one in proteins:
        by_effort["standard" if fold_of(one.sequence) in (TEST_FOLD, TUNING_FOLD) else "fast"].append(one)
    for effort, own in by_effort.items():
        _annotate(own, models, effort)
    return proteins


def at_effort(proteins: Sequence[Record], options: Options) -> Sequence[Record]:
    """The proteins to score. They came with annotations of the standard effort, which another effort makes again."""
    return [msgspec.structs.replace(one, annotations={}) for one in proteins] if "effort" in options else proteins


def _annotate(proteins: Sequence[Record], models: Sequence[str], effort: str) -> None:
    pipeline = Pipeline([], {"effort": effort}, requires=models)
    digest = hashlib.sha256(msgspec.json.encode([pipeline.digests, [one.sequence for one in proteins]])).hexdigest()
    if not (path := WORK / f"predicted-{effort}-{digest[:16]}.msgpack").exists():
        copies = [one.copy() for one in proteins]
        for one in copies:
            pipeline.prepare(one)
        pipeline.meet_requirements(copies)
        with complete_file(path) as file:
            file.write(msgspec.msgpack.encode([one.annotations for one in copies]))
    stored = msgspec.msgpack.decode(path.read_bytes(), type=list[dict[str, Annotation]])
    for one, annotations in zip(proteins, stored, strict=True):
        one.annotations = annotations
