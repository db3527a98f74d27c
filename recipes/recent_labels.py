"""What `biomed` learns from recent abstracts, which have no labels of their own.

`recent_terms.tsv` is model-labelled. It has common words of those abstracts that a tagger trained without it got wrong.
"""

import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from pooled_corpora import recent
from vocabulary import rows

from annotator import Feature, Record
from annotator.plugin import read_table
from annotator_bioner.pooling import LABELLED_TYPES, UNKNOWN

_BINOMIAL = re.compile(
    r"\b[A-Z][a-z]+ [a-z]{4,}\b(?! (?:infect|bacter|mening|pneumon|malaria|[A-Z]|subsp|var|str|ser))"
)
SENTENCES_A_TERM, ABSTRACTS = 25, 400
# A text with none of a type's cues is taken to have no entity of that type.
CUES = {
    "Variant": re.compile(
        r"(?i:muta|varia[nt]|polymorph|allel|genoty|substitut|delet|insert|duplicat|residue|codon|haplo)|SNP|rs\d|\b[A-Z]\d\d+[A-Z]\b"
    ),
    "CellLine": re.compile(r"(?i)cell|cyte|blast|macrophage|in vitro|cultur|transfect|xenograft"),
}


def note_absent_types(record: Record, labelled: set[str]) -> None:
    """The corpora that label variants and cell lines are full of them. Alone, they teach a tagger to expect many."""
    absent = {type_ for type_, cue in CUES.items() if not cue.search(record.sequence)}
    LABELLED_TYPES[record] = tuple(sorted(labelled | absent))


def without_rare_types() -> list[Record]:
    texts = [one.copy() for one in recent() if not any(cue.search(one.sequence) for cue in CUES.values())]
    for record in (texts := texts[:: len(texts) // ABSTRACTS][:ABSTRACTS]):
        record.features = []
        note_absent_types(record, set())
    return texts


def _sentences() -> Iterator[tuple[str, str]]:
    for record in recent():
        for number, sentence in enumerate(re.split(r"\n|(?<=[a-z)]\.) (?=[A-Z])", record.sequence)):
            yield f"{record.id}.{number}", sentence


def _known_in_part(id_: str, sentence: str, entities: list[Feature]) -> Record:
    """All but these entities is unknown."""
    borders = [0, *(border for one in entities for border in (one.start, one.end)), len(sentence)]
    between = zip(borders[::2], borders[1::2], strict=True)
    return Record(
        id_, sentence, features=[*entities, *(Feature("", UNKNOWN, *one) for one in between if one[0] < one[1])]
    )


def sentences_with_terms() -> Iterator[Record]:
    table = read_table(Path(__file__).with_name("recent_terms.tsv"), ("term", "type"), blanks=False)
    types, uses = dict(cells for _, cells in table), Counter[str]()
    term = re.compile(rf"(?<![\w-])({'|'.join(map(re.escape, sorted(types, key=len, reverse=True)))})(?!\w|-\d)")
    for id_, sentence in _sentences():
        found = list(term.finditer(sentence))
        if any(uses[one[0]] < SENTENCES_A_TERM for one in found):
            uses.update({one[0] for one in found})
            yield _known_in_part(id_, sentence, [Feature("", types[one[0]], *one.span()) for one in found])


def sentences_with_binomials() -> Iterator[Record]:
    """One for each scientific name of the vocabulary, unless it begins the name of a disease."""
    unseen = {name for _, _, name, preferred in rows("taxonomy") if preferred == "1"}
    for id_, sentence in _sentences():
        found = [one for one in _BINOMIAL.finditer(sentence) if one[0] in unseen]
        if found and len(sentence) < 200:
            unseen -= {one[0] for one in found}
            yield _known_in_part(id_, sentence, [Feature("", "Species", *one.span()) for one in found])
