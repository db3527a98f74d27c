"""From labelled files to a model."""

import logging
from pathlib import Path
from typing import TYPE_CHECKING, Any

from annotator import registry
from annotator.cluster.pool import Pool, Progress, silent
from annotator.files import PathLike, check_writable, is_stream, refuse_as_output
from annotator.options import files_named
from annotator.runner.sources import Sources, listed
from annotator.tasks.task import Model
from annotator.training.data import read_data
from annotator.training.fit import fit
from annotator.training.plan import declared_options, options_for, plan_for, required_by

if TYPE_CHECKING:
    from distributed import Client


def train(
    data: Sources,
    task: str,
    kind: str,
    *,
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
        grammar: A file, a bundled name or TOML text. By default the task's.
        output: Where to save the model. Until then `<output>.checkpoint` holds what `resume` continues from.
        validation: Labelled data for early stopping.
    """
    data, validation = list(listed(data)), [] if validation is None else list(listed(validation))
    the_task, the_kind = registry.plugins().tasks[task], registry.plugins().kinds[kind]
    if output is not None:
        check_writable(output)
        refuse_as_output(output, data, validation, grammar, files_named(the_task.options, options), *options.values())
    resolved = options_for(the_task, the_kind, options)
    required = required_by(the_task, resolved, options, declared_options(the_task, the_kind))
    sources = [data, validation] if validation else [data]
    sets = [read_data(one, the_task, resolved, strict, input_format) for one in sources]
    plan = plan_for(sets[0], the_kind, grammar, resolved, decoder)
    for held in sets[1:]:
        plan_for(held, the_kind, plan.grammar.text, resolved, decoder)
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
