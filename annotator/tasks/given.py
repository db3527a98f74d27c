"""An HMM from probabilities that the user already has."""

from collections.abc import Mapping, Sequence, Sized
from typing import Any, cast

import numpy as np

from annotator.arrays import upper_case
from annotator.errors import DataError, UsageError
from annotator.grammar.compiler import Grammar, compile_grammar
from annotator.grammar.transforms import blocks_of_one_state
from annotator.models.adaptation import emissions_named
from annotator.models.distributions import logarithm
from annotator.models.encoder import Encoder
from annotator.models.hmm import HMM
from annotator.models.numbers import Categories, GaussianNumbers, PoissonNumbers
from annotator.models.symbols import MOST_CONTEXTS, Contexts, Symbols
from annotator.tasks.custom import Custom, label_letters
from annotator.tasks.task import Model

END = "end"
Emitted = dict[str, dict[str, Any]]  # By state or by tie, as in a grammar's [emissions].


def hmm(
    begin: Any,
    transitions: Any,
    emissions: Any = None,
    labels: Any = None,
    *,
    symbols: Sequence[Any] | None = None,
    means: Any = None,
    variances: Any = None,
    rates: Any = None,
) -> Model:
    """A model for the `custom` task. Each argument is a mapping by state, or an array whose states are 0, 1, 2...

    Args:
        begin: The probability that a path starts in each state.
        transitions: For each state, those of the next ones, and of "end". If no state names "end", a path may
            stop after any position, as in hmmlearn.
        emissions: For each state, those of its symbols: letters, words or integers. A state left out is silent.
        labels: Each emitting state's one-letter label. By default its name, or if that is longer, one of 0-9 and A-Z.
        symbols: The columns of a matrix of emissions. By default 0, 1, 2...
        means, variances: In place of `emissions`, those of a Gaussian for each state and dimension.
        rates: Likewise, those of a Poisson distribution.
    """
    if isinstance(variances, np.ndarray) and variances.ndim == 3:  # hmmlearn's `covars_` are matrices.
        matrices, variances = variances, variances.diagonal(axis1=1, axis2=2)
        if np.count_nonzero(matrices) > np.count_nonzero(variances):
            raise UsageError("the dimensions are independent, so a covariance matrix must be diagonal")
    begin = _by_name(begin)
    transitions = {state: _by_name(row) for state, row in _by_name(transitions).items()}
    emitted, has_letters = _emitted(emissions, symbols, {"mean": means, "variance": variances, "rate": rates})
    for what, distribution in [
        ("begin", begin),
        *transitions.items(),
        *(emitted.items() if emissions is not None else ()),
    ]:
        if not abs(sum(distribution.values()) - 1) < 1e-3 or min(distribution.values()) < 0:
            raise UsageError(f"the probabilities of '{what}' must be at least 0 and sum to 1")
    if unconnected := set(emitted) - set(transitions):
        raise UsageError(f"the state '{min(unconnected)}' has no transitions")
    if len(emitted) < len(transitions) and not any(isinstance(one, Mapping) for one in (emissions, means, rates)):
        raise UsageError(f"there are transitions for {len(transitions)} states, and emissions for {len(emitted)}")
    ends = [state for state, row in transitions.items() if END in row]
    following = {state: [one for one in row if one != END] for state, row in transitions.items()}
    label_of, described = _labels(list(emitted), {} if labels is None else _by_name(labels))
    # States of one label that emit alike are tied, and the kernels then fetch their scores once.
    firsts: dict[str, str] = {}
    tie_of = {state: firsts.setdefault(repr((label_of[state], row)), state) for state, row in emitted.items()}
    text = blocks_of_one_state("given", described, begin, ends or emitted, following, label_of, tie_of)
    grammar = compile_grammar(text, "the HMM")

    def probability(choice: tuple[str, str], option: object) -> float:
        row = begin if choice[0] == "begin" else transitions[choice[1]]
        return row.get(END, 1.0) if option is None else row[str(option)]

    # Without pseudocounts, training from this model leaves a probability of 0 at 0.
    labeller = HMM(grammar, [_encoder(emitted, grammar, has_letters)], {"open_ended": not ends, "pseudocount": 0.0})
    weights = labeller.given_weights(emitted)
    weights[: len(grammar.rules)] = logarithm(np.array([probability(*rule) for rule in grammar.rules], float))
    return _model(labeller, weights, "hmm")


def model_of_grammar(grammar: Grammar, name: str) -> Model:
    """A choice that the grammar does not give must have only one option."""
    emitted = grammar.blocks.given.emissions
    if missing := [one.tie for one in grammar.emitters if one.tie not in emitted]:
        raise DataError(f"{name} gives no [emissions] for '{missing[0]}', so it is no model yet; train it with -g")
    orders = {one.tie: one.order for one in grammar.emitters}
    has_letters = all(len(key) == orders[tie] + 1 for tie, own in emitted.items() for key in own)
    labeller = HMM(grammar, [_encoder(emitted, grammar, has_letters)], {})
    weights, choice = labeller.given_weights(emitted), grammar.graph.choice
    stops = np.array([rule.option is None for rule in grammar.rules]) & labeller.is_open_ended
    options = np.bincount(choice, ~stops)[choice]
    for rule, weight, count in zip(grammar.rules, weights, options, strict=False):
        if np.isnan(weight) and count > 1:
            kind, block = rule.choice
            key = {"loop": "stay", "length": "lengths"}.get(kind, kind)
            raise DataError(f"{name} gives no probabilities for '{key}'{block and f' of {block}'}; train it with -g")
    return _model(labeller, np.where(np.isnan(weights), 0, weights), name)


def _model(labeller: HMM, weights: Any, name: str) -> Model:
    (task := Custom()).check_grammar(labeller.grammar)
    return Model(task, labeller, weights.astype(np.float32), "viterbi", name=name)


def _by_name(given: Any, names: Sequence[Any] | None = None) -> dict[str, Any]:
    if isinstance(given, Mapping):
        return {str(name): value for name, value in given.items()}
    if not isinstance(given, Sized):
        raise UsageError(f"{given!r} stands where a value for each state or symbol must be, in a mapping or an array")
    if names is not None and len(names) != len(given):
        raise UsageError(f"there are {len(names)} symbols, and emissions for {len(given)}")
    return dict(zip(map(str, range(len(given)) if names is None else names), cast(Any, given), strict=True))


def _emitted(emissions: Any, symbols: Sequence[Any] | None, parameters: dict[str, Any]) -> tuple[Emitted, bool]:
    """With whether the symbols are letters."""
    by_key = {key: _by_name(one) for key, one in parameters.items() if one is not None}
    if set(by_key) not in (({"mean", "variance"}, {"rate"}) if emissions is None else (set(),)):
        raise UsageError("give either emissions, or means and variances, or rates")
    if emissions is None:
        states = next(iter(by_key.values()))
        return {state: {key: own.get(state, ()) for key, own in by_key.items()} for state in states}, False
    rows = _by_name(emissions)
    keys: set[Any] = {
        one
        for row in rows.values()
        for one in (row if isinstance(row, Mapping) else [0] if symbols is None else symbols)
    }
    has_letters = all(isinstance(one, str) and len(one) == 1 for one in keys)
    if has_letters and len(set(map(upper_case, keys))) < len(keys):
        raise UsageError("a state emits single letters, whose case does not matter")
    return {
        state: {key: float(one) for key, one in _by_name(row, symbols).items()} for state, row in rows.items()
    }, has_letters


def _labels(states: list[str], given: Mapping[str, str]) -> tuple[dict[str, str], dict[str, str]]:
    """Each state's label, and each label's description."""
    label_of = {state: given.get(state, state) for state in states if state in given or len(state) == 1}
    described = dict.fromkeys(label_of.values(), "")
    free = (one for one in label_letters(2 * len(states)) if one not in described)
    for state in (one for one in states if one not in label_of):
        label_of[state] = next(free)
        described[label_of[state]] = state
    return label_of, described


def _encoder(emitted: Emitted, grammar: Grammar, has_letters: bool) -> Encoder:
    if density := emissions_named(emitted):
        first = [np.ravel(own["mean"] if "mean" in own else own.get("rate", ())) for own in emitted.values()]
        if len({len(one) for one in first}) > 1:
            raise DataError("the states' emissions have different numbers of dimensions")
        values = np.array(first, float) if density == "gaussian" else np.log1p(np.abs(first))
        variances = [np.resize(own.get("variance", 0), values.shape[1]) for own in emitted.values()]
        within = np.abs(variances).mean(axis=0)
        centre, spread = np.nan_to_num(values.mean(axis=0)), np.nan_to_num(np.sqrt(values.var(axis=0) + within))
        scale = tuple(centre.tolist()), tuple(np.where(spread > 0, spread, 1).tolist())
        return GaussianNumbers(*scale) if density == "gaussian" else PoissonNumbers(*scale)
    keys = dict.fromkeys(key for own in emitted.values() for key in own)
    if not has_letters and not (grammar.order or grammar.graph.restricted):
        return Categories(tuple(keys))
    alphabet = grammar.blocks.alphabet or "".join(sorted(set(upper_case("".join(keys)))))
    if (encoder := Contexts(alphabet, order=grammar.order)).width > MOST_CONTEXTS:
        raise DataError(f"the order {grammar.order} is too high for {len(alphabet)} letters")
    return encoder if grammar.order else Symbols(alphabet)
