"""What to train, and for how long."""

from collections.abc import Sequence
from dataclasses import dataclass

from annotator import registry
from annotator.errors import UsageError
from annotator.files import PathLike
from annotator.grammar.compiler import Grammar
from annotator.grammar.transforms import flatten
from annotator.lattice.decoders import check_decoder
from annotator.loading import load_grammar
from annotator.models.adaptation import adapted, check_kind
from annotator.models.encoder import Encoder
from annotator.models.labeller import Labeller
from annotator.options import Option, Options, resolve
from annotator.pipeline.pipeline import Pipeline
from annotator.tasks.task import Model, Task
from annotator.training.data import Data

SCHEDULE = (
    Option("iterations", "The most iterations.", int, 100, least=0, training=True),
    Option(
        "tolerance",
        "Stop when ten iterations gain less than this fraction.",
        float,
        1e-5,
        least=0,
        training=True,
    ),
    Option(
        "hold_out",
        "The fraction of records kept for early stopping.",
        float,
        0.0,
        least=0,
        most=0.5,
        training=True,
    ),
    Option(
        "patience",
        "Stop after this many iterations without gain on held-out data.",
        int,
        15,
        least=1,
        training=True,
    ),
    Option("seed", "The seed of the starting weights and of random splits.", int, 0, least=0, training=True),
)


@dataclass(frozen=True)
class Plan:
    """`start` is a model to go on from."""

    task: Task
    kind: type[Labeller]
    grammar: Grammar
    encoders: list[Encoder]
    options: Options
    decoder: str
    start: Model | None = None


def declared_options(task: Task, kind: type[Labeller]) -> list[Option]:
    return [*SCHEDULE, *task.options, *kind.options]


def options_for(task: Task, kind: type[Labeller], given: Options) -> Options:
    """Those of the task and the kind. Other given ones may be for a required model, so `required_by` judges them."""
    declared = declared_options(task, kind)
    return resolve({one.name: given.get(one.name) for one in declared}, declared, task.defaults_for(kind))


def required_by(task: Task, options: Options, given: Options, declared: Sequence[Option]) -> Pipeline:
    """The models that run before one with these options. A given option that nothing declares is refused."""
    return Pipeline([], {**given, **options}, other_options=declared, requires=task.requires(options))


def stated_grammar(task: Task, grammar: PathLike | None) -> Grammar | None:
    """The grammar, if it is known before the data is: the user's, or the one that has the task's name."""
    name = grammar or (task.name if task.name in registry.plugins().grammars else None)
    return load_grammar(name) if name else None


def plan_for(data: Data, kind: type[Labeller], grammar: PathLike | None, options: Options, decoder: str | None) -> Plan:
    """The plan, with the data cut down to the records that it can read."""
    task = data.task
    check_decoder(decoder)
    if grammar and options.get("states"):
        raise UsageError("give either a grammar or --states")
    compiled = load_grammar(grammar or task.grammar(data.records, options))
    task.check_grammar(compiled)
    check_kind(kind, compiled)
    encoders = adapted(task.encoders(options, kind), kind, compiled, data.records, options.get("emissions"))
    compiled = compiled if kind.hidden else flatten(compiled)
    if not kind.learns_unlabelled(options):
        data.keep_labelled()
    data.keep_known_to(compiled.graph.labels)
    for encoder in encoders:
        data.keep(lambda record, encoder=encoder: encoder.prepare(record, options))  # type: ignore[misc]
    preferred = task.defaults_for(kind).get("decoder", "viterbi") if kind.probabilistic else "viterbi"
    return Plan(task, kind, compiled, encoders, options, decoder or preferred)


def plan_from(start: Model, data: Data, options: Options, decoder: str | None) -> Plan:
    """As `plan_for`, with the grammar and the encoders of a trained model."""
    labeller = start.labeller
    check_decoder(decoder)
    if not labeller.learns_unlabelled(options):
        data.keep_labelled()
    data.keep_known_to(labeller.grammar.graph.labels)
    data.keep(lambda record: start.prepare(record, options))
    encoders = list(labeller.encoders)
    return Plan(start.task, type(labeller), labeller.grammar, encoders, options, decoder or start.decoder, start)
