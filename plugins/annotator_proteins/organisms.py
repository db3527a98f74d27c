"""The kind of organism that the user says the proteins are from."""

from annotator.plugin import Option, Options, Record, Slot

EUKARYOTES = ("eukaryote", "animal", "fungus", "plant")
PROKARYOTES = ("prokaryote", "gram-negative", "gram-positive", "archaeon")
# Stored runs have the fact "eukaryote" where no organism was given.
_AS_STORED = {"unknown": "eukaryote", "eukaryote": "only eukaryote"}


def _as_stored(organism: str) -> str:
    return _AS_STORED.get(organism, organism)


ORGANISM = Option(
    "organism",
    "Rule out the signals and compartments that it cannot have.",
    str,
    "unknown",
    ("unknown", *EUKARYOTES, *PROKARYOTES),
    identify=_as_stored,
)
_ORGANISM = Slot[str | None]("organism")


def note_organism(record: Record, options: Options) -> None:
    _ORGANISM[record] = None if options.get("organism") == "unknown" else options.get("organism")


def organism_of(record: Record) -> str | None:
    return _ORGANISM.get(record, None)
