"""Trained models, side by side on the same labelled records."""

from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

from annotator.errors import UsageError
from annotator.models.model import Model, Models, load_models
from annotator.options import resolve
from annotator.records import Record
from annotator.run.inputs import SHARD, Sources
from annotator.run.job import options_of
from annotator.run.labelling import groups, meet_requirements
from annotator.run.pool import Pool, Progress, silent
from annotator.training.data import read_data
from annotator.training.scores import Comparison, Verdict, judge, score

if TYPE_CHECKING:
    from distributed import Client


def evaluate(
    data: Sources,
    models: Models,
    *,
    decoders: str | Sequence[str] = (),
    strict: bool = False,
    input_format: str | None = None,
    jobs: int | None = None,
    client: "Client | None" = None,
    progress: Progress = silent,
    **options: Any,
) -> Comparison:
    """Score each model under each decoder, by default its own. A record that one cannot use is left out for all."""
    loaded = load_models(models)
    if len({model.task.name for model in loaded}) != 1:
        raise UsageError("give one or more models, all for the same task")
    task = loaded[0].task
    trials = [(model, decoder) for model in loaded for decoder in model.decoders(decoders)]
    declared = options_of(loaded, labelled=True)
    resolved = resolve(options, declared, {})
    known = read_data(data, task, resolved, strict, input_format)
    known.keep_labelled()
    for model in loaded:
        known.keep_known_to(model.labeller.grammar.graph.labels)
        known.keep(partial(model.prepare, options=resolved))
    cost = max(model.cost for model in loaded)
    shards = [[known.records[index] for index in group] for group in groups(known.records, 2 * SHARD // cost)]
    verdicts: list[list[Verdict]] = [[] for _ in trials]
    with Pool(jobs, client) as pool:
        for number, outcome in enumerate(pool.ordered(partial(_judge, trials), shards), 1):
            for own, more in zip(verdicts, outcome, strict=True):
                own += more
            progress(f"{len(verdicts[0]):,} records", number / len(shards))
    scores = [score(model.name, decoder, own) for (model, decoder), own in zip(trials, verdicts, strict=True)]
    return Comparison(scores, known.rejected)


def _judge(trials: list[tuple[Model, str]], records: list[Record]) -> list[list[Verdict]]:
    meet_requirements(records, {name for model, _ in trials for name in model.requires})
    return [judge(model, records, decoder) for model, decoder in trials]
