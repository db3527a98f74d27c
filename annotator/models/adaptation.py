"""A task's encoders, made to suit the grammar and the observations."""

import logging
from collections.abc import Mapping, Sequence
from typing import Any

from msgspec.structs import replace

from annotator.arrays import upper_case
from annotator.errors import UsageError
from annotator.grammar.compiler import Grammar
from annotator.models.encoder import Encoder
from annotator.models.hmm import HMM
from annotator.models.labeller import Labeller
from annotator.models.numbers import Categories, GaussianNumbers, Numbers, PoissonNumbers
from annotator.models.symbols import Contexts, Symbols
from annotator.observations import OBSERVATIONS
from annotator.records import Record


def check_kind(kind: type[Labeller], grammar: Grammar) -> None:
    """Before the grammar is flattened for the kind."""
    name, given = grammar.blocks.name, grammar.blocks.given
    if grammar.graph.restricted and not (kind.confines and kind.hidden):
        raise UsageError(f"the grammar '{name}' names letters, which the kind '{kind.name}' cannot keep to; use grhcrf")
    if given and not issubclass(kind, HMM):
        if given.fixed:
            raise UsageError(f"the grammar '{name}' has fixed probabilities, which only the kind 'hmm' has")
        logging.getLogger("annotator").warning(
            "the kind '%s' does not start from the grammar's probabilities", kind.name
        )


def emissions_named(given: Mapping[str, Mapping[str, Any]]) -> str | None:
    """Which density the keys of some [emissions] are of."""
    keys = set().union(*given.values())
    return "gaussian" if keys == {"mean", "variance"} else "poisson" if keys == {"rate"} else None


def adapted(
    encoders: Sequence[Encoder],
    kind: type[Labeller],
    grammar: Grammar,
    records: Sequence[Record],
    emissions: str | None,
) -> list[Encoder]:
    """Only `Symbols` is changed. Another encoder is its plugin's own concern."""
    observed = next((OBSERVATIONS[one] for one in records if one in OBSERVATIONS), None)
    emissions = emissions or emissions_named(grammar.blocks.given.emissions)
    symbols = next((one for one in encoders if type(one) is Symbols), None)
    order = grammar.order if kind.generative else max(one.order for one in grammar.emitters)
    if observed is not None and (grammar.graph.restricted or order):
        raise UsageError("the grammar names letters or an order, and the data holds numbers or words")
    if observed is None and emissions not in (None, "categorical"):
        raise UsageError(f"{emissions} emissions are for numbers, and the data holds letters")
    if symbols is None:
        if observed is not None and not any(one.reads_observations for one in encoders):
            raise UsageError("the data holds numbers or words, and this task's encoders take letters")
        if any(one.order for one in grammar.emitters):
            raise UsageError("the grammar has an order, which needs the encoder 'symbols' among the task's")
        return list(encoders)
    alphabet = symbols.alphabet or grammar.blocks.alphabet
    if grammar.blocks.given.emissions and observed is None and not alphabet and issubclass(kind, HMM):
        alphabet = _given_alphabet(grammar, records)
    if observed is not None:
        own = [_for_observations(emissions or _usual_emissions(observed), kind, symbols.window)]
    elif order and kind.generative:
        own = [Contexts(alphabet, order=order)]
    else:
        own = [replace(symbols, alphabet=alphabet), *([Contexts(alphabet, order=order)] if order else [])]
    return [new for one in encoders for new in (own if one is symbols else [one])]


def _given_alphabet(grammar: Grammar, records: Sequence[Record]) -> str:
    """A further letter, such as N, would be impossible for just the ties that are given, and so speak for the rest."""
    given = grammar.blocks.given.emissions
    letters = set(upper_case("".join(key for own in given.values() for key in own)))
    further = set().union(*(one.sequence for one in records)) - letters
    if further and any(one.tie not in given for one in grammar.emitters):
        raise UsageError(f"the data has '{min(further)}', which the grammar's emissions lack; give it an 'alphabet'")
    return "".join(sorted(letters))


def _usual_emissions(observed: Any) -> str:
    if observed.dtype.kind in "iu":
        raise UsageError(
            "integers may be symbols, counts or measures; give --emissions categorical, poisson or gaussian"
        )
    return "gaussian" if observed.dtype.kind == "f" else "categorical"


def _for_observations(emissions: str, kind: type[Labeller], window: int) -> Encoder:
    if emissions == "categorical":
        return Categories(window=window)
    if issubclass(kind, HMM):
        return GaussianNumbers() if emissions == "gaussian" else PoissonNumbers()
    if kind.generative:
        raise UsageError(f"the kind '{kind.name}' has no {emissions} emissions")
    return Numbers(window=window, counts=emissions == "poisson")
