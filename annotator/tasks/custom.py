"""The task for any alphabet and any labels."""

from collections.abc import Sequence

from annotator.errors import DataError
from annotator.grammar.transforms import blocks_of_one_state
from annotator.options import Options
from annotator.records import Feature, Record
from annotator.tasks.letters import UNKNOWN, LetterTask


class Custom(LetterTask):
    name = "custom"

    def label_of(self, feature: Feature, record: Record) -> str | None:
        return feature.type if len(feature.type) == 1 else None

    def grammar(self, records: Sequence[Record], options: Options) -> str:
        """Any label may follow any other."""
        labels = sorted(set().union(*(record.labels or "" for record in records)) - {UNKNOWN})
        if not labels:
            raise DataError("the data has no labels, so give a grammar with -g")
        return blocks_of_one_state("custom", dict.fromkeys(labels, ""), labels, labels, dict.fromkeys(labels, labels))
