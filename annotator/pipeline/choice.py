"""Which models run, and in which order."""

import logging
from collections.abc import Sequence
from graphlib import CycleError, TopologicalSorter

from annotator import registry
from annotator.errors import UsageError
from annotator.loading import Models, bundled_model, default_model, load_models
from annotator.options import Options
from annotator.tasks.task import Model, Task


def chosen_models(tasks: str | Sequence[str], models: Models, content: str | None) -> list[Model]:
    """The models that `-m` and `-t` mean, or with neither the default ones for input of this content."""
    chosen = load_models(models)
    named = len(chosen)
    for name in [tasks] if isinstance(tasks, str) else tasks:
        if name not in {model.task.name for model in chosen}:
            required = (bundled_model(one) for model in list(chosen) for one in model.requires)
            chosen.append(next((one for one in required if one.task.name == name), None) or default_model(name))
    bundled = (task for task in registry.plugins().tasks.values() if task.default_model)
    chosen = chosen or [default_model(task.name) for task in bundled if task.content == (content or "sequence")]
    if not chosen:
        raise UsageError(f"no installed plugin has a model for {content}; give one with -m")
    for model in chosen:
        task = model.task
        if task.content != (content or chosen[0].task.content):
            raise UsageError(f"{model.name} labels {task.content}, but this run is on {content or 'other input'}")
        if task.content == "sequence" and sum(other.task.name == task.name for other in chosen) > 1:
            raise UsageError(f"a sequence has one labelling for the task '{task.name}', so give it one model")
    for advice in filter(None, (model.task.default_advice for model in chosen[named:])):
        logging.getLogger("annotator").info("%s", advice)
    return chosen


def possible_tasks(tasks: str | Sequence[str], models: Sequence[Model]) -> list[Task]:
    """These, and those of the models. With neither, those of any default model."""
    known = registry.plugins().tasks
    chosen = [*(known[name] for name in ([tasks] if isinstance(tasks, str) else tasks)), *(one.task for one in models)]
    return chosen or [task for task in known.values() if task.default_model]


def replaced(model: Model, options: Options) -> Model:
    """A task may run another of its bundled models under these options. A user's own file is never replaced."""
    name = model.task.replacement(model.name, options)
    is_replaced = name != model.name and model.digest == bundled_model(model.name).digest
    return bundled_model(name) if is_replaced else model


def providers_of(asked: Sequence[Model], required: Sequence[Model], options: Options) -> dict[Model, list[Model]]:
    """Every model that must run, in running order, with the models whose annotation it reads.

    A model gets the very models that it names, whatever else runs. Only where the user asked for one other model of
    the required task does that stand in, so that the results agree with each other.

    Args:
        required: Further models that must run, though nobody asked for their results.
    """

    def provider(name: str, dependent_tasks: set[str]) -> Model:
        named = replaced(bundled_model(name), options)
        rivals = [model for model in asked if model.task.name == named.task.name]
        return rivals[0] if len(rivals) == 1 and named.task.name not in dependent_tasks else named

    providers: dict[Model, list[Model]] = {}
    waiting = [(model, {model.task.name}) for model in (*asked, *required)]
    for model, dependent_tasks in waiting:  # The list grows as it is walked.
        if model not in providers:
            providers[model] = [provider(name, dependent_tasks) for name in model.requires]
            waiting += [(one, dependent_tasks | {one.task.name}) for one in providers[model]]
    try:
        return {model: providers[model] for model in TopologicalSorter(providers).static_order()}
    except CycleError as error:
        raise UsageError(f"these models require each other: {', '.join(one.name for one in error.args[1])}") from None
