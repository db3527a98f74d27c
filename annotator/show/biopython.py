"""A result as Biopython's objects."""

from Bio.Seq import Seq
from Bio.SeqFeature import CompoundLocation, SeqFeature, SimpleLocation
from Bio.SeqRecord import SeqRecord

from annotator.records import Feature, Result
from annotator.registry import plugins
from annotator.show.markup import is_link


def seq_record(result: Result) -> SeqRecord:
    letters = result.text if result.length is None else result.sequence
    tasks = (plugins().tasks.get(name) for name in {*result.labels, *(one.task for one in result.features)})
    is_protein = any(task and task.record_term == "polypeptide" for task in tasks)
    return SeqRecord(
        Seq(letters) if letters is not None and letters.isascii() else Seq(None, result.length or len(letters or "")),
        id=result.id,
        description=result.description or "",
        features=list(map(_feature, result.features)),
        annotations=result.attributes | ({"molecule_type": "protein"} if is_protein else {}),
        letter_annotations=dict(result.labels),
    )


def _feature(feature: Feature) -> SeqFeature:
    location = SimpleLocation(feature.start, feature.end, {"+": 1, "-": -1}.get(feature.strand or ""))
    if is_link(feature):
        ends = [SimpleLocation(at, at + 1) for at in (feature.start, feature.end - 1)]
        location = CompoundLocation(ends, "bond")
    given = {"task": feature.task, "score": feature.score, "model": feature.model, "phase": feature.phase}
    given |= feature.attributes or {}
    return SeqFeature(
        location, feature.type, qualifiers={name: [str(value)] for name, value in given.items() if value is not None}
    )
