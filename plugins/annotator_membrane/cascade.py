"""A small network sees every protein, and the language model only the stretches where it could change the answer."""

from abc import abstractmethod
from collections.abc import Hashable, Mapping
from typing import ClassVar

import numpy as np

from annotator.plugin import Annotation, Batch, Floats, Lattice, Model, Option, Options, Record, Slot
from annotator_proteins import (
    EFFORT,
    FRAGMENTS,
    Esm,
    LanguageModel,
    ProteinTask,
    Stretch,
    missing_ends,
    model_for_effort,
    note_effort,
    note_missing_ends,
    stays_small,
)


class Cascade(ProteinTask):
    """A task on precursors and their fragments. Its model hands over if it has a language model `on_demand`."""

    options: ClassVar[tuple[Option, ...]] = (*ProteinTask.options, EFFORT, FRAGMENTS)

    @abstractmethod
    def stretches(self, batch: Batch, posteriors: Mapping[str, Floats], model: Model) -> list[list[Stretch]]:
        """For each protein, where the language model should look, given the small network's posteriors by label."""

    def replacement(self, model: str, options: Options) -> str:
        return model_for_effort(self, model, options)

    def first_look(self, batch: Batch, model: Model) -> Lattice:
        return super().lattice_of(batch, model)

    @property
    def _handed_over(self) -> Slot[bool]:
        return Slot(f"{self.name} handed over")

    def prepare(self, record: Record, options: Options) -> None:
        super().prepare(record, options)
        note_missing_ends(record, options)
        note_effort(record, options)

    def group_key(self, record: Record) -> Hashable:
        return missing_ends(record), stays_small(record)

    def lattice_of(self, batch: Batch, model: Model) -> Lattice:
        """The same network scores a protein again, with the language model's vectors added to its input."""
        if len(set(map(self.group_key, batch.records))) > 1:
            raise ValueError("the records of a batch must have one group_key")
        lattice, language_model = self.first_look(batch, model), on_demand(model)
        if language_model is None:
            return lattice
        wanted: list[list[Stretch]] = [[] for _ in batch.records]
        if not stays_small(batch.records[0]):
            graph = lattice.graph
            posteriors = lattice.marginals(graph.label, len(graph.labels)).posteriors
            wanted = self.stretches(batch, dict(zip(graph.labels, posteriors.T, strict=True)), model)
        for record, own in zip(batch.records, wanted, strict=True):
            self._handed_over[record] = bool(own)
        if len(chosen := np.flatnonzero(list(map(bool, wanted)))):
            again = self.split([batch.records[index] for index in chosen.tolist()])
            features = [
                language_model.within(again, list(filter(None, wanted))) if one is language_model else again.encode(one)
                for one in model.labeller.encoders
            ]
            scores = model.labeller.lattice(model.weights, features, again.bounds).scores
            lattice.scores[lattice.positions_of(chosen)] = scores
        return lattice

    def with_provenance(self, annotations: list[Annotation], batch: Batch, model: Model) -> list[Annotation]:
        for record, annotation in zip(batch.records, annotations, strict=True):
            if language_model := on_demand(model):
                scorer = "esm" if isinstance(language_model, Esm) else "language_model"
                handed_over = self._handed_over.get(record, False)
                annotation.attributes[f"{self.name}_scored_by"] = scorer if handed_over else "small_network"
            if partial := missing_ends(record).name:
                annotation.attributes["partial"] = partial
        return annotations


def on_demand(model: Model) -> LanguageModel | Esm | None:
    encoders = model.labeller.encoders
    return next((one for one in encoders if isinstance(one, LanguageModel | Esm) and one.on_demand), None)
