"""A task, which is what a plugin tells the engine about one kind of annotation, and a model trained for it."""

import hashlib
import io
from abc import ABC, abstractmethod
from collections.abc import Collection, Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, ClassVar, NamedTuple

import msgspec
import numpy as np

from annotator.arrays import Flags, Floats
from annotator.batch import Batch
from annotator.errors import RecordError
from annotator.files import PathLike, complete_file
from annotator.grammar.compiler import Grammar
from annotator.lattice.decoders import Decoded, check_decoder, decode
from annotator.lattice.lattice import Lattice
from annotator.models.encoder import Encoder
from annotator.models.labeller import Labeller
from annotator.models.storage import FORMAT, SPARSE_FORMAT, Header, StoredEncoder, without_zeros
from annotator.models.tables import Table
from annotator.observations import OBSERVATIONS
from annotator.options import Option, Options
from annotator.records import Annotation, Record, Slot
from annotator.tasks.columns import Column
from annotator.tasks.windows import LONGEST_WHOLE
from annotator.tasks.wording import Wording

Measures = dict[str, tuple[float, float]]
IGNORED_TYPES = Slot[list[str]]("ignored")  # The type of each known feature that `prepare_known` had no use for.
IGNORED = IGNORED_TYPES.name  # Its key in `extra`.


class Look(NamedTuple):
    """How diagrams show a feature type: as a box from `low` to `high`, where its task's lane goes from 0 to 1.

    Attributes:
        colour: As in CSS.
        band: Where the type occurs, the lane is tinted at this height from end to end.
    """

    colour: str
    low: float = 0.25
    high: float = 0.75
    band: bool = False


class Task(ABC):
    """Turns records into sequences, label paths into features, and known features back into labels.

    Attributes:
        content: What its records hold: "sequence" or "text".
        default_model: The bundled model that `-t` means. With one, the task also runs when none is asked for.
        default_advice: What a run says if it gets that model without naming it.
        ignores_headers: Of a prepared record it reads only the sequence, `extra`, `annotations` and its `group_key`.
            If a model's encoders do too, copies of a sequence within a shard are labelled once. A subclass does not
            inherit this.
        group: How many characters of records are decoded together. Their scores should stay in the CPU's cache.
        training_shard: How many make one shard of training data.
        most_letters: How long a record it takes.
        minibatch: How many records make one step of a network's training.
        record_term: The Sequence Ontology term of a record, for GFF3.
        terms: By feature type, its term, and perhaps a second one as an accession for `Ontology_term`.
        links: The feature types that join their first letter to their last, and say nothing of those between.
        feature_types: Each label's feature type, where labels have one.
        between: The feature types that only lie between others, so that a report does not count them.
        looks: How each feature type is drawn. One left out is a plain box, and a link is always an arc.
        wording: How a report names and explains its results.
    """

    name: ClassVar[str]
    content: ClassVar[str] = "sequence"
    default_model: ClassVar[str | None] = None
    default_advice: ClassVar[str | None] = None
    options: ClassVar[tuple[Option, ...]] = ()
    ignores_headers: ClassVar[bool] = False
    group: ClassVar[int] = 80_000
    training_shard: ClassVar[int] = 60_000
    most_letters: ClassVar[int] = LONGEST_WHOLE
    minibatch: ClassVar[int] = 16
    record_term: ClassVar[str] = "region"
    terms: ClassVar[Mapping[str, tuple[str, ...]]] = {}
    links: ClassVar[tuple[str, ...]] = ()
    feature_types: ClassVar[Mapping[str, str]] = {}
    between: ClassVar[tuple[str, ...]] = ()
    looks: ClassVar[Mapping[str, Look]] = {}
    wording: ClassVar[Wording] = Wording()

    def defaults_for(self, kind: type[Labeller]) -> Options:
        """This task's defaults for the options of training, and for "decoder"."""
        return {}

    def requires(self, options: Options) -> tuple[str, ...]:
        """The bundled models that run first. Each one's `Annotation` is in `record.annotations`, by its task."""
        return ()

    def replacement(self, model: str, options: Options) -> str:
        """The bundled model that runs in place of this bundled one. The options are as given, without defaults."""
        return model

    def listed_ids(self, options: Options) -> Mapping[str, Collection[str]]:
        """By flag, the ids in each table that its options name. A run warns of those that no record has."""
        return {}

    def check_file(self, records: Sequence[Record], options: Options) -> None:  # noqa: B027
        """Raise DataError if the first records of a file show that all of it is the wrong thing."""

    def prepare(self, record: Record, options: Options) -> None:  # noqa: B027
        """Clean the record in place, or raise RecordError. A second call must change nothing."""

    def prepare_known(self, record: Record, options: Options) -> None:  # noqa: B027
        """Before `prepare`, for training and evaluation: put the known annotation into this task's terms."""

    def prepare_data(self, records: Sequence[Record], options: Options) -> None:  # noqa: B027
        """After `prepare_known` and `prepare`, once with all the labelled records."""

    @abstractmethod
    def split(self, records: Sequence[Record]) -> Batch:
        """The sequences to label. Tasks that inherit one `split` share the batch and its encodings."""

    def is_long(self, record: Record) -> bool:
        """Whether the record is scored in windows. Then `split` must make one position of each letter."""
        return False

    @abstractmethod
    def grammar(self, records: Sequence[Record], options: Options) -> str:
        """The grammar to train on these records: a registered name, or TOML."""

    def check_grammar(self, grammar: Grammar) -> None:  # noqa: B027
        """Raise DataError if this task cannot read the grammar's labels."""

    @abstractmethod
    def encoders(self, options: Options, kind: type[Labeller]) -> list[Encoder]:
        """What a model sees. For a generative kind, each encoder must give a distribution at each position."""

    @abstractmethod
    def known_labels(self, batch: Batch, labels: Sequence[str]) -> Flags:
        """`[position, label]`: what the records' annotation allows."""

    def training_labels(self, batch: Batch, labels: Sequence[str], options: Options) -> Flags:
        """The mask of the clamped phase, which may be more lenient than what is known."""
        return self.known_labels(batch, labels)

    def permitted(self, batch: Batch, model: "Model") -> Flags | None:
        """`[position, label]`: what decoding may choose, given what other tasks found. None permits all."""
        return None

    def group_key(self, record: Record) -> Hashable:
        """Prepared records share a batch only if this is equal, so that `lattice_of` can treat them all alike."""
        return None

    def lattice_of(self, batch: Batch, model: "Model") -> Lattice:
        """What is decoded: the model's scores for the batch, under the mask of `permitted`."""
        lattice = model.labeller.lattice(model.weights, model.labeller.encode(batch), batch.bounds)
        return lattice.masked(self.permitted(batch, model))

    def decode_lattice(self, lattice: Lattice, model: "Model", decoder: str) -> Decoded:
        """A task may revise the named decoder's labels."""
        return decode(lattice, decoder)

    def foreign_labels(self, record: Record, labels: Sequence[str]) -> set[str]:
        """What the record's annotation uses that these labels lack."""
        return set()

    def fit_parts(
        self, model: "Model", records: Sequence[Record], held_out: Sequence[Record], options: Options
    ) -> dict[str, Floats]:
        """Train a second stage, once the labeller is trained. The arrays become `model.parts`."""
        return {}

    def check_parts(self, model: "Model") -> None:  # noqa: B027
        """Raise ValueError if the parts of a model file have the wrong shapes."""

    @abstractmethod
    def annotate(self, batch: Batch, decoded: Decoded, model: "Model") -> list[Annotation]:
        """One annotation for each record. The labels may break the grammar."""

    def posteriors(self, batch: Batch, decoded: Decoded, model: "Model") -> Mapping[str, Mapping[str, Floats]]:
        """What `--posteriors` writes: by key and by label, one probability a position."""
        return {self.name: dict(zip(decoded.lattice.graph.labels, decoded.posteriors.T, strict=True))}

    def columns(self) -> Sequence[Column]:
        """Its part of the table, which `--keep` filters on too. For a sequence, the default lists its features."""
        return [Column.of_all_features(self.name)] if self.content == "sequence" else []

    def advice(self, tally: Mapping[str, int]) -> list[str]:
        """What the summary should tell the user, given its tally of a whole run."""
        return []

    @abstractmethod
    def measures(self, record: Record, annotation: Annotation, model: "Model") -> Measures:
        """For each measure, a numerator and a denominator. Evaluation sums both over the records."""


@dataclass(eq=False)
class Model:
    """All that is needed to annotate.

    Attributes:
        decoder: The decoder that it uses unless told otherwise.
        card: How it was trained: data, options, seed, scores, credit, and notes on all else that was done to it.
        requires: The bundled models whose annotation it reads from `record.annotations`. They run first, unless
            the user has chosen another model for their task.
        parts: The arrays of its task's second stage, by name.
        name: What messages and tables call it.
        implied: The kind's settings that are newer than its file. They stay out of it, so that its digest holds.
    """

    task: Task
    labeller: Labeller
    weights: Floats
    decoder: str
    card: dict[str, Any] = field(default_factory=dict)
    requires: tuple[str, ...] = ()
    name: str = "model"
    parts: dict[str, Floats] = field(default_factory=dict)
    implied: frozenset[str] = frozenset()

    @property
    def cost(self) -> int:
        return max(encoder.cost for encoder in self.labeller.encoders)

    def decoders(self, wanted: Sequence[str]) -> list[str]:
        """Those of the wanted decoders that it can use, or else its own."""
        wanted = [wanted] if isinstance(wanted, str) else wanted
        for name in wanted:
            check_decoder(name)
        return list(dict.fromkeys(wanted)) if wanted and self.labeller.probabilistic else [self.decoder]

    def prepare(self, record: Record, options: Options) -> None:
        """Make the record ready for this model, or raise RecordError."""
        if record in OBSERVATIONS and not any(one.reads_observations for one in self.labeller.encoders):
            raise RecordError(f"it holds numbers or words, and {self.name} takes letters, as one string")
        self.task.prepare(record, options)
        for encoder in self.labeller.encoders:
            encoder.prepare(record, options)

    def lattice(self, batch: Batch) -> Lattice:
        return self.task.lattice_of(batch, self)

    def tables(self) -> dict[str, Table]:
        """Its weights under the grammar's names: "transitions", "lengths", "loops", and "emissions" or "features"."""
        return self.labeller.tables(self.weights)

    def sample(self, count: int = 1, length: int | None = None, seed: int = 0) -> list[Record]:
        """Records with their labels, drawn from an HMM. With a length, they are drawn given that length."""
        from annotator.models.sampling import sampled_records

        return sampled_records(self.labeller, self.weights, count, length, seed)

    @cached_property
    def digest(self) -> str:
        """The SHA-256 of all that it stores but the card's "notes". Correcting those makes it no other model."""
        digest = hashlib.sha256()
        for array in self._arrays({key: value for key, value in self.card.items() if key != "notes"}).values():
            digest.update(np.ascontiguousarray(array).data)
        return digest.hexdigest()

    def save(self, path: PathLike) -> None:
        archive = io.BytesIO()  # Writing an archive seeks back, which a compressed file or a pipe cannot do.
        np.savez_compressed(archive, **self._arrays(self.card, is_sparse=bool(self.labeller.settings.get("l1"))))
        with complete_file(path) as file:
            file.write(archive.getbuffer())

    def _arrays(self, card: dict[str, Any], is_sparse: bool = False) -> dict[str, Any]:
        labeller = self.labeller
        weights = labeller.arrays(self.weights.astype(np.float32, copy=False))
        if is_sparse:
            weights = {key: one for name, array in weights.items() for key, one in without_zeros(name, array).items()}
        header = Header(
            SPARSE_FORMAT if is_sparse else FORMAT,
            self.task.name,
            labeller.name,
            self.decoder,
            {name: value for name, value in labeller.settings.items() if name not in self.implied},
            labeller.grammar.text,
            [StoredEncoder(encoder.name, msgspec.to_builtins(encoder)) for encoder in labeller.encoders],
            list(self.requires),
            card,
            list(self.parts),
        )
        return {
            "header": np.frombuffer(msgspec.json.encode(header), np.uint8),
            **weights,
            **{f"part {name}": np.ascontiguousarray(part, np.float32) for name, part in self.parts.items()},
        }


def segment_measures(name: str, hits: int, true: int, found: int) -> Measures:
    """Precision, recall and F1, each as a ratio of sums."""
    return {
        f"{name} precision": (hits, found),
        f"{name} recall": (hits, true),
        f"{name} F1": (2 * hits, found + true),
    }
