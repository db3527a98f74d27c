"""From labelled files to a model."""

import logging
from pathlib import Path
from typing import TYPE_CHECKING, Any

from annotator import registry
from annotator.cluster.pool import Pool, Progress, silent
from annotator.errors import UsageError
from annotator.files import PathLike, check_writable, is_path, is_stream, refuse_as_output
from annotator.loading import load_models
from annotator.options import Options, files_named
from annotator.runner.sources import Sources, listed
from annotator.tasks.task import Model
from annotator.training.data import read_data
from annotator.training.fit import fit
from annotator.training.plan import (
    Plan,
    declared_options,
    options_for,
    plan_for,
    plan_from,
    required_by,
    stated_grammar,
)

if TYPE_CHECKING:
    from distributed import Client


def train(
    data: Sources,
    task: str | None = None,
    kind: str | None = None,
    *,
    start_from: Model | PathLike | None = None,
    grammar: PathLike | None = None,
    output: PathLike | None = None,
    validation: Sources = None,
    decoder: str | None = None,
    strict: bool = False,
    resume: bool = False,
    input_format: str | None = None,
    jobs: int | None = None,
    client: "Client | None" = None,
    progress: Progress = silent,
    **options: Any,
) -> Model:
    """Train a model. The arguments are the flags of `annotator train`, with underscores.

    Args:
        data: Labelled files, or `Record`s with labels or features.
        start_from: The flag `--from`: a model to adapt, which gives the task, the kind and the features.
        grammar: A file, a bundled name or TOML text. By default the task's.
        output: Where to save the model. Until then `<output>.checkpoint` holds what `resume` continues from.
        validation: Labelled data for early stopping.
    """
    data, validation = list(listed(data)), [] if validation is None else list(listed(validation))
    start = None if start_from is None else load_models(start_from)[0]
    if start:
        options = _options_from(start, task, kind, grammar, options)
        task, kind = start.task.name, start.labeller.name
    if not (task and kind):
        raise UsageError("give a task with -t and a --kind, or a model with --from")
    the_task, the_kind = registry.plugins().tasks[task], registry.plugins().kinds[kind]
    if output is not None:
        check_writable(output)
        read = [start_from] if is_path(start_from) else []
        refuse_as_output(
            output, data, validation, grammar, read, files_named(the_task.options, options), *options.values()
        )
    resolved = options_for(the_task, the_kind, options)
    required = required_by(the_task, resolved, options, declared_options(the_task, the_kind))
    sources = [data, validation] if validation else [data]
    stated = start.labeller.grammar if start else stated_grammar(the_task, grammar)
    sets = [read_data(one, the_task, resolved, strict, input_format, stated) for one in sources]
    plans: list[Plan] = []
    for one in sets:  # The validation data is read with the grammar of the training data.
        own, settings = (plans[0].grammar.text, {**resolved, "states": None}) if plans else (grammar, resolved)
        plans.append(
            plan_from(start, one, resolved, decoder) if start else plan_for(one, the_kind, own, settings, decoder)
        )
    plan = plans[0]
    checkpoint = None if output is None or is_stream(output) else Path(f"{output}.checkpoint")
    with Pool(jobs, client) as pool:
        for one in sets:
            one.keep_legal(plan.grammar, resolved)
            one.keep(required.prepare)
            required.meet_requirements(one.records)
        held_out = [record for held in sets[1:] for record in held.records]
        if shared := len({one.sequence for one in held_out} & {one.sequence for one in sets[0].records}):
            logging.getLogger("annotator").warning("%d of the validation records are in the training data too", shared)
        model = fit(plan, sets[0].records, pool, held_out, checkpoint, resume, progress, required)
    model.card["data"]["left_out"] = sum(len(one.rejected) for one in sets)
    model.card["data"]["unlabelled"] = sum(one.labels is None and one.features is None for one in sets[0].records)
    if output is not None:
        model.save(output)
    if checkpoint:
        checkpoint.unlink(missing_ok=True)
    return model


def _options_from(
    start: Model, task: str | None, kind: str | None, grammar: PathLike | None, given: Options
) -> dict[str, Any]:
    """The kind's settings are the model's. The task's options for training have already shaped its features."""
    if task not in (None, start.task.name) or kind not in (None, start.labeller.name) or grammar:
        raise UsageError(f"--from {start.name} gives the task, the kind and the grammar; leave those out")
    shaping = [one for one in start.task.options if one.training and not one.labelled]
    if changed := [one.flag for one in shaping if given.get(one.name) is not None]:
        raise UsageError(f"--from {start.name} keeps its features, so {changed[0]} does not apply")
    trained_with = start.card.get("training", {}).get("options", {})
    kept = {one.name: trained_with.get(one.name) for one in shaping if one.type is not Path}
    return {**kept, **start.labeller.settings, **{name: value for name, value in given.items() if value is not None}}
