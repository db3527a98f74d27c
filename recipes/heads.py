"""The networks of `membrane` and `sorting` as training sees them, and their examples."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import NamedTuple

import numpy as np
from precursors import TOPOLOGY_SETS, Protein, kind_of

from annotator import Record
from annotator.lattice.lattice import Lattice
from annotator.loading import load_grammar
from annotator.models.neural import Neural
from annotator.options import resolve
from annotator.plugin import Batch, Encoder, Examples, Flags, Place, Task
from annotator_membrane import candidates
from annotator_membrane.candidates import N_END
from annotator_membrane.sorting import Sorting
from annotator_membrane.task import Membrane
from annotator_proteins import LETTERS, LanguageModel, Residues, Stretch, substituted, symbols_of

BUNDLED = LanguageModel(on_demand=True)
SOFT_BORDERS, MOST_NOISE = 4, 0.16
LONGEST_SOLUBLE, LONGEST = 800, 1500
LONGEST_GPI_SIGNAL = 44


class PartlyLabelled(Membrane):
    label_sets = Membrane.label_sets | TOPOLOGY_SETS


class Example(NamedTuple):
    """A protein, with `[residue, label]` for each task: what its annotation allows.

    Attributes:
        vectors: By task, `[residue, dimension]` from a language model that is not trained, where it reads the protein.
    """

    sequence: str
    allowed: dict[str, Flags]
    vectors: dict[str, np.ndarray] = {}  # noqa: RUF012


@dataclass(eq=False)
class Head:
    task: Task
    channels: int
    stretches: Callable[[Batch, dict[str, np.ndarray]], list[list[Stretch]]]
    language_model: Encoder = BUNDLED

    @cache  # noqa: B019
    def labeller(self, no_start: bool = False, no_end: bool = False) -> Neural:
        grammar = load_grammar(self.task.name)
        encoders = [Residues(7, classes=True), Place(steps=15, step=5), self.language_model]
        grammar = replace(grammar, graph=grammar.graph.opened(no_start, no_end))
        return Neural(grammar, encoders, resolve({"channels": self.channels}, Neural.options, {}))

    @property
    def labels(self) -> tuple[str, ...]:
        return self.labeller().grammar.graph.labels

    def examples(self, chosen: Sequence[Example]) -> tuple[Batch, Examples]:
        """With the features of the residues alone."""
        batch = self.task.split([Record("", one.sequence) for one in chosen])
        rows = np.split(batch.starts, batch.bounds[1:-1])
        allowed = np.concatenate([one.allowed[self.task.name][own] for one, own in zip(chosen, rows, strict=True)])
        return batch, Examples(self.labeller().encode(batch), batch.bounds, allowed)

    def posteriors(self, weights: np.ndarray, examples: Examples, *ends: bool) -> np.ndarray:
        lattice = self.labeller(*ends).lattice(weights, examples.features, examples.bounds)
        return lattice.marginals(lattice.graph.label, len(self.labels)).posteriors

    def first_look(self, weights: np.ndarray, chosen: Sequence[Example], *ends: bool) -> list[list[Stretch]]:
        batch, examples = self.examples(chosen)
        posteriors = self.posteriors(weights, examples, *ends)
        return self.stretches(batch, dict(zip(self.labels, posteriors.T, strict=True)))

    def has_path(self, chosen: Sequence[Example], *ends: bool) -> Flags:
        batch, examples = self.examples(chosen)
        graph = self.labeller(*ends).grammar.graph
        scores = np.zeros((batch.positions, graph.columns), np.float32)
        lattice = Lattice(graph, np.zeros(graph.arcs), scores, batch.bounds, examples.allowed)
        return lattice.best_paths()[batch.bounds[:-1]] >= 0


MEMBRANE, SORTING = HEADS = (
    Head(PartlyLabelled(), 48, candidates.of_topology),
    Head(Sorting(), 32, candidates.of_sorting),
)


def _sorting_labels(protein: Protein) -> Flags:
    def any_of(letters: str) -> Flags:
        return np.array([label in letters for label in SORTING.labels])

    allowed, start = np.tile(any_of("R"), (len(protein.sequence), 1)), protein.start or "SLTMPR"
    cysteine = "C" if "L" in start else ""
    if protein.cleavage is None:
        allowed[:N_END] |= any_of(start + cysteine)
        allowed[0] = any_of(start)
    else:
        allowed[: protein.cleavage] = any_of(start)
        allowed[protein.cleavage : protein.cleavage + 1] |= any_of(cysteine)
    if protein.omega is None:
        allowed[-LONGEST_GPI_SIGNAL - 1 :] |= any_of("WG")
    elif protein.omega >= 0:
        allowed[protein.omega], allowed[protein.omega + 1 :] = any_of("W"), any_of("G")
    return allowed


def example_of(protein: Protein) -> Example:
    """A long protein with no membrane segment loses its middle."""
    batch = MEMBRANE.task.split([Record("", protein.sequence, labels=protein.topology)])
    allowed = {"membrane": MEMBRANE.task.training_labels(batch, MEMBRANE.labels, {"soft_borders": SOFT_BORDERS})}
    allowed["sorting"] = _sorting_labels(protein)
    sequence, half = protein.sequence, LONGEST_SOLUBLE // 2
    if len(sequence) > LONGEST_SOLUBLE and not kind_of(protein).startswith(("helical", "barrel")):
        sequence = sequence[:half] + sequence[-half:]
        allowed = {task: np.concatenate([own[:half], own[-half:]]) for task, own in allowed.items()}
    return Example(sequence, allowed)


def examples_of(proteins: Sequence[Protein]) -> list[Example]:
    """Of the proteins whose labels the grammars accept."""
    examples = [one for one in map(example_of, proteins) if len(one.sequence) <= LONGEST]
    groups = (examples[first : first + 500] for first in range(0, len(examples), 500))
    legal = np.concatenate([MEMBRANE.has_path(group) & SORTING.has_path(group) for group in groups])
    return [one for one, fits in zip(examples, legal, strict=True) if fits]


def mutated(example: Example, random: np.random.Generator) -> Example:
    """The first residue and the cysteines stay, since a lipoprotein's label rests on one."""
    symbols = symbols_of([Record("", example.sequence)])
    changed = substituted(symbols, random.uniform(0, MOST_NOISE), random)
    changed = np.where((symbols == LETTERS.index("C")) | (np.arange(len(symbols)) == 0), symbols, changed)
    return example._replace(sequence=np.frombuffer(LETTERS.encode(), np.uint8)[changed].tobytes().decode())


def fragment(example: Example, no_start: bool, no_end: bool, random: np.random.Generator) -> Example:
    length = len(example.sequence)
    start = int(random.integers(length // 10, length * 2 // 3)) if no_start else 0
    end = int(random.integers(start + (length - start) // 3, length)) if no_end else length
    allowed = example.allowed["membrane"][start:end].copy()
    allowed[:, MEMBRANE.labels.index("S")] &= not no_start
    vectors = {task: own[start:end] for task, own in example.vectors.items()}
    return Example(example.sequence[start:end], {"membrane": allowed}, vectors)
