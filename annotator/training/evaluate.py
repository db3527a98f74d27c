"""Trained models, side by side on the same labelled records."""

from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

from annotator.cluster.pool import Pool, Progress, silent
from annotator.errors import UsageError
from annotator.loading import Models, load_models
from annotator.pipeline.labelling import groups
from annotator.pipeline.pipeline import Pipeline
from annotator.runner.inputs import SHARD
from annotator.runner.sources import Sources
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
    owners: list[Any] = [task, *(encoder for model in loaded for encoder in model.labeller.encoders)]
    labelled_options = [one for owner in owners for one in owner.options if one.labelled and not one.training]
    pipeline = Pipeline(loaded, options, other_options=labelled_options, decoders=decoders)
    known = read_data(data, task, pipeline.options, strict, input_format, loaded[0].labeller.grammar)
    known.keep_labelled()
    for model in loaded:
        known.keep_known_to(model.labeller.grammar.graph.labels)
    known.keep(pipeline.prepare)
    shards = [[known.records[index] for index in group] for group in groups(known.records, 2 * SHARD // pipeline.cost)]
    verdicts: dict[tuple[int, str], list[Verdict]] = {}
    with Pool(jobs, client) as pool:
        for number, outcome in enumerate(pool.ordered(partial(judge, pipeline), shards), 1):
            for trial, more in outcome.items():
                verdicts.setdefault(trial, []).extend(more)
            progress(f"{sum(map(len, shards[:number])):,} records", number / len(shards))
    scores = [
        score(model.name, decoder, verdicts[index, decoder])
        for index, model in enumerate(pipeline.asked)
        for decoder in model.decoders(decoders)
    ]
    return Comparison(scores, known.rejected)
