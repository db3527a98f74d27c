"""An HMM from probabilities that the user already has."""

from collections.abc import Mapping

import numpy as np

from annotator.errors import UsageError
from annotator.grammar.compiler import compile_grammar
from annotator.grammar.transforms import blocks_of_one_state
from annotator.models.hmm import HMM, logarithm
from annotator.models.symbols import Symbols
from annotator.tasks.custom import Custom
from annotator.tasks.task import Model

Distribution = Mapping[str, float]
END = "end"


def hmm(
    begin: Distribution,
    transitions: Mapping[str, Distribution],
    emissions: Mapping[str, Distribution],
    labels: Mapping[str, str] | None = None,
) -> Model:
    """A model for the `custom` task.

    Args:
        begin: The probability that a path starts in each state.
        transitions: For each state, those of the next ones, and of "end". If no state names "end", a path may
            stop after any letter, as in hmmlearn.
        emissions: For each state, those of the letters. A state left out is silent.
        labels: Each emitting state's one-letter label; by default its name.
    """
    for what, distribution in [("begin", begin), *transitions.items(), *emissions.items()]:
        if not abs(sum(distribution.values()) - 1) < 1e-3 or min(distribution.values()) < 0:
            raise UsageError(f"the probabilities of '{what}' must be at least 0 and sum to 1")
    if unconnected := set(emissions) - set(transitions):
        raise UsageError(f"the state '{min(unconnected)}' has no transitions")
    letters = {letter for distribution in emissions.values() for letter in distribution}
    if any(len(letter) != 1 for letter in letters) or len({letter.upper() for letter in letters}) < len(letters):
        raise UsageError("a state emits single letters, whose case does not matter")
    label_of = {state: (labels or {}).get(state, state) for state in emissions}
    ends = [state for state, row in transitions.items() if END in row]
    following = {state: [one for one in row if one != END] for state, row in transitions.items()}
    # States that emit alike share a column of scores, which the kernels then fetch once.
    firsts: dict[frozenset[tuple[str, float]], str] = {}
    tie_of = {state: firsts.setdefault(frozenset(row.items()), state) for state, row in emissions.items()}
    text = blocks_of_one_state(
        "given", dict.fromkeys(label_of.values(), ""), begin, ends or emissions, following, label_of, tie_of
    )
    grammar, task = compile_grammar(text, "the HMM"), Custom()
    task.check_grammar(grammar)

    def probability(choice: tuple[str, str], option: object) -> float:
        row = begin if choice[0] == "begin" else transitions[choice[1]]
        return row.get(END, 1.0) if option is None else row[str(option)]

    rules = [probability(*rule) for rule in grammar.rules]
    table = [emissions[state].get(letter, 0.0) for letter in sorted(letters) for state in grammar.ties]
    labeller = HMM(grammar, [Symbols("".join(sorted(letters)).upper())], {"open_ended": not ends})
    return Model(task, labeller, logarithm(np.array([*rules, *table])).astype(np.float32), "viterbi", name="hmm")
