"""The task for any alphabet and any labels."""

import string
from collections.abc import Sequence

from annotator.errors import DataError
from annotator.grammar.transforms import blocks_of_one_state
from annotator.models.numbers import EMISSIONS
from annotator.options import Option, Options
from annotator.records import Feature, Record
from annotator.tasks.known import KNOWN
from annotator.tasks.letters import UNKNOWN, LetterTask

MOST_STATES = 400
STATES = Option(
    "states", "For data without labels: so many states, all connected.", int, least=1, most=MOST_STATES, training=True
)


def label_letters(count: int) -> list[str]:
    """For states that have no label of their own: 0 to 9, A to Z, a to z, and then further letters of Unicode."""
    plain = string.digits + string.ascii_uppercase + string.ascii_lowercase
    return [*plain, *map(chr, range(0x4E00, 0x4E00 + count))][:count]


class Custom(LetterTask):
    name = "custom"
    ignores_headers = True
    options = (*LetterTask.options, EMISSIONS, STATES)

    def label_of(self, feature: Feature, record: Record) -> str | None:
        return feature.type if len(feature.type) == 1 else None

    def grammar(self, records: Sequence[Record], options: Options) -> str:
        """Any label may follow any other."""
        letters = set().union(*(record.labels or "" for record in records))
        hidden = (span.label for record in records if record in KNOWN for span in KNOWN[record].spans)
        labels = sorted(letters.union(hidden) - {UNKNOWN})
        if options.get("states"):
            labels = label_letters(options["states"])
        if not labels:
            raise DataError("the data has no labels, so give a grammar with -g, or for an HMM --states")
        return blocks_of_one_state("custom", dict.fromkeys(labels, ""), labels, labels, dict.fromkeys(labels, labels))
