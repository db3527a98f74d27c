"""The training loop: iterate, watch the held-out loss, keep checkpoints."""

import logging
import math
import time
from collections.abc import Sequence
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np

from annotator.cluster.pool import Pool, Progress, silent
from annotator.errors import DataError, UsageError
from annotator.files import PathLike
from annotator.identity import Identity
from annotator.models.labeller import Labeller, State
from annotator.options import Options
from annotator.pipeline.pipeline import Pipeline
from annotator.records import Record
from annotator.tasks.task import Model
from annotator.tasks.windows import LONGEST_WHOLE, check_reach
from annotator.training.checkpoint import Checkpoint
from annotator.training.data import fingerprint
from annotator.training.plan import Plan, declared_options
from annotator.training.shards import Shards

CHECKPOINT_SECONDS = 20
log = logging.getLogger("annotator")


def fit(
    plan: Plan,
    records: Sequence[Record],
    pool: Pool,
    held_out: Sequence[Record] = (),
    checkpoint: PathLike | None = None,
    resume: bool = False,
    progress: Progress = silent,
    required: Pipeline | None = None,
) -> Model:
    """A checkpoint needs `required`, from `required_by`, which knows all the options and the models that ran before."""
    task, options = plan.task, plan.options
    random = np.random.default_rng(options["seed"])
    if options["hold_out"]:
        records, more = _split(records, options["hold_out"], random)
        held_out = [*held_out, *more]
    everything = task.split(records)
    if not everything.positions:
        raise DataError("the data has nothing to label")
    encoders = [one.extended(everything) if plan.start else one.fitted(everything) for one in plan.encoders]
    labeller = plan.kind(plan.grammar, encoders, options)
    for record in filter(task.is_long, (*records, *held_out)):
        if plan.kind.is_network or not plan.kind.confines:
            raise UsageError(
                f"the kind '{plan.kind.name}' trains on records of up to {LONGEST_WHOLE:,} letters, and "
                f"{record.id[:80]} has more; cut it, since the model can still label it whole"
            )
        check_reach(encoders, record, task.split)
    data = {"records": len(records), "positions": everything.positions, "sha256": fingerprint(records)}
    del everything  # The shards split their own records, and need the memory.
    saved = Checkpoint(checkpoint, _identity(plan, data, held_out, required)) if checkpoint and required else None
    state = saved.load() if saved and resume else None
    if state and np.size(state["point"]) != labeller.size:
        raise DataError(f"{checkpoint} is from a run with other features; train without --resume")
    if state:
        log.info("resuming after iteration %d", len(state["history"]) - 1)
    elif resume:
        log.info("no checkpoint yet")

    total = Shards(task, labeller, options, records, pool)
    watched = Shards(task, labeller, options, held_out, pool) if held_out else None
    if not state:
        old = plan.start
        first = labeller.start_from(old.labeller, old.weights, total) if old else labeller.start(total, random)
        state = _noted(first, {"history": [], "best_loss": math.inf}, labeller, watched)
    saved_at = time.monotonic()
    try:
        while not (reason := _reason_to_stop(state, options, bool(watched))):
            if (stepped := labeller.step(state, total)) is None:
                reason = "converged"
                break
            state = _noted(stepped, state, labeller, watched)
            done, held = len(state["history"]) - 1, f", held-out loss {state['loss']:,.2f}" if watched else ""
            progress(f"iteration {done}, objective {state['objective']:,.2f}{held}", done / options["iterations"])
            if saved and time.monotonic() - saved_at > CHECKPOINT_SECONDS:
                saved.save(state)
                saved_at = time.monotonic()
    except KeyboardInterrupt:
        if saved:
            saved.save(state)
        raise

    kept = state["best_iteration"] if watched else len(state["history"]) - 1
    training = {
        "options": {name: _stated(value) for name, value in options.items()},
        "iterations": kept,
        "objective": float(state["history"][kept]),
        "stopped": reason,
        **labeller.training_notes(),
    }
    card = {
        "data": data | {"held_out": len(held_out)},
        "training": training,
        "version": version("lattice-annotator"),
    }
    if old := plan.start:  # Its data's credit and terms still hold.
        card |= {"from": {"model": Path(old.name).name, "sha256": old.digest}, "sources": old.card.get("sources", {})}
    weights = state["best"] if watched else labeller.weights_of(state)
    model = Model(task, labeller, weights.astype(np.float32), plan.decoder, card, task.requires(options), labeller.name)
    model.parts = task.fit_parts(model, records, held_out, options)
    return model


def _identity(plan: Plan, data: dict[str, Any], held_out: Sequence[Record], required: Pipeline) -> Identity:
    """A run may be resumed for more iterations, or with more patience."""
    facts = {"data": data, "held-out data": fingerprint(held_out), "kind": plan.kind.name, "task": plan.task.name}
    facts |= {"grammar": plan.grammar.text, **required.identity().facts}
    facts |= {"--from": plan.start.digest} if plan.start else {}
    del facts["--iterations"], facts["--patience"]
    # Format 1 has the options under their keywords.
    declared = [one for one in declared_options(plan.task, plan.kind) if one.flag in facts]
    return Identity(facts, {one.name: _stated(plan.options[one.name]) for one in declared})


def _stated(value: Any) -> Any:
    """A path says where something was, which a model's card should not depend on."""
    return True if isinstance(value, Path) else value


def _split(
    records: Sequence[Record], fraction: float, random: np.random.Generator
) -> tuple[list[Record], list[Record]]:
    if len(records) < 2:
        raise DataError("there are too few records to hold some out")
    held = set(random.permutation(len(records))[: max(1, round(fraction * len(records)))].tolist())
    return [one for index, one in enumerate(records) if index not in held], [records[index] for index in sorted(held)]


def _noted(state: State, before: State, labeller: Labeller, watched: Shards | None) -> State:
    """The kind's new state, with the loop's own notes brought up to date."""
    if not math.isfinite(state["objective"]):
        raise DataError("the objective is not finite; try another seed, or a stronger prior")
    state = before | state | {"history": [*before["history"], state["objective"]]}
    if watched:
        weights = labeller.weights_of(state)
        state["loss"] = float(watched("loss", weights)[0])
        if state["loss"] < state["best_loss"] or "best" not in state:
            state |= {
                "best": weights,
                "best_loss": state["loss"],
                "best_iteration": len(state["history"]) - 1,
            }
    return state


def _reason_to_stop(state: State, options: Options, watching: bool) -> str | None:
    history = state["history"]
    if watching and len(history) - 1 - state["best_iteration"] >= options["patience"]:
        return "no gain on the held-out data"
    if len(history) > 10 and abs(history[-11] - history[-1]) < options["tolerance"] * abs(history[-1]):
        return "converged"
    return "reached the most iterations" if len(history) > options["iterations"] else None
