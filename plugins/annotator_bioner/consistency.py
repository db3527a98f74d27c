"""Within one text, a name has one type, and a short form has that of its long form."""

from collections.abc import Callable

import numpy as np

from annotator.plugin import Floats
from annotator_bioner.hashing import Numbering, Phrases, hashes
from annotator_bioner.tags import Spans
from annotator_bioner.tokens import Tokens

# An untagged use of a name becomes an entity if the model gives it this probability; of a short form, the second.
LEAST_FOR_NAME, LEAST_FOR_SHORT_FORM = 0.05, 0.001
LONG_FORM_VOTES = 3.0
IMPOSSIBLE = 1e-12


def consistent(
    tokens: Tokens, found: Spans, chances: Floats, probabilities: Callable[[Spans], Floats]
) -> tuple[Spans, Floats]:
    """The entities and their probabilities, which remain those of the model for each span and type alone."""
    if not len(chances):
        return found, chances
    short_starts, short_ends, _, long_ends = tokens.abbreviations
    entity = np.minimum(np.searchsorted(found.ends, long_ends), len(chances) - 1)
    defined = found.ends[entity] == long_ends
    short = Spans(short_starts, short_ends, found.types[entity]).only(defined)

    # Each mention votes for its name's type with its probability.
    voters, keys = _together(short, found), tokens.in_record
    name = Numbering(hashes(keys, voters.starts, voters.ends)).numbers
    votes = np.zeros((name.max() + 1, found.types.max() + 1))
    np.add.at(votes, (name, voters.types), np.append(LONG_FORM_VOTES * chances[entity[defined]], chances))
    elected = votes.argmax(axis=1)[name]

    types, chances = found.types.copy(), chances.copy()
    wanted = found._replace(types=elected[len(short.starts) :])
    outvoted = np.flatnonzero(wanted.types != types)
    other = probabilities(wanted.only(outvoted))
    changed = outvoted[other > IMPOSSIBLE]  # A constraint may forbid the change.
    types[changed], chances[changed] = wanted.types[changed], other[other > IMPOSSIBLE]

    keys = np.where(found.tagging(tokens.positions) > 0, np.uint64(0), keys)
    starts, ends, voter = Phrases(tokens.in_record, voters.starts, voters.ends).find(keys, tokens.bounds)
    missed = Spans(starts, ends, elected[voter])
    more = probabilities(missed)
    added = more > np.where(voter < len(short.starts), LEAST_FOR_SHORT_FORM, LEAST_FOR_NAME)
    spans = _together(found._replace(types=types), missed.only(added))
    order = np.argsort(spans.starts)
    return spans.only(order), np.append(chances, more[added])[order]


def _together(one: Spans, other: Spans) -> Spans:
    return Spans(*map(np.append, one, other))
