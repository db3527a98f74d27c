"""Makes bundled models of a finished training: calibrated on the tuning fold, and scored on the test fold."""

from collections.abc import Sequence
from importlib.metadata import version
from typing import Any

import membrane_scores as scores
from common import bundle
from joint_training import DRAWS, Training
from precursors import for_training
from swissprot import TEST_FOLD, TUNING_FOLD

from annotator import Model
from annotator.registry import plugins
from annotator_membrane import confidence, sorting

SOURCES = ["deeptmhmm", "tmbed", "swissprot", "signalp5", "netgpi", "structures", "barrel-classes", "psortb", "esm2"]
NOTES = [
    f"Family folds {TEST_FOLD} and {TUNING_FOLD} and yeast were left out of its training. Yeast was told by sequence "
    "and by name, so a few variants and structure chains of its proteins remain.",
    "Many of Swiss-Prot's helices and signals are other predictors' output, so those proteins were drawn less often.",
    "The strands of some barrels of known class were model-labelled, by a network on ESM-2 35M.",
    f"Its calibration was fitted afterwards, to family fold {TUNING_FOLD}.",
]
GROUPS = {"helix, strand": "MB", "other segments": "SIOP", "class": confidence.CURVES[6:]}


def models_of(training: Training, suffix: str, counts: dict[str, Any]) -> list[Model]:
    """The models of topology and of sorting. `counts` tell their cards what else the rounds drew from."""
    models: list[Model] = []
    precision = {"precision": "float32", "rounds with the language model in bfloat16": training.rounds_in_bfloat16}
    for head in training.heads:
        task, labeller = plugins().tasks[head.task.name], head.labeller()
        options = training.settings | {"channels": head.channels}
        card = {
            "data": {"records": len(for_training())},
            "training": {"options": options, "draws": DRAWS, **counts, **precision},
            "version": version("lattice-annotator"),
        }
        decoder, requires = task.defaults_for(type(labeller))["decoder"], tuple(one.name for one in models)
        models.append(Model(task, labeller, training.weights(head), decoder, card, requires, task.name + suffix))
    return models


def calibrate_and_bundle(
    models: list[Model], efforts: Sequence[str], notes: Sequence[str], every: int = 1, **options: Any
) -> None:
    """The calibration takes one in `every` of the tuning fold's proteins."""
    membrane, signals = models
    membrane.parts["calibration"] = confidence.fitted(
        scores.outcomes(membrane, scores.curated(TUNING_FOLD)[::every], options)
    )
    judged = scores.sorting_outcomes(scores.sorting_results(TUNING_FOLD, every, models=models, **options))
    signals.parts["calibration"] = confidence.fitted(judged, sorting.CURVES)
    of_membrane, of_signals = {}, {}
    for effort in efforts:
        print(run := f"family fold {TEST_FOLD}, effort {effort}")
        settings = {"effort": effort, **options}
        of_membrane[run] = scores.printed(
            scores.topology_scores(TEST_FOLD, models=membrane, **settings)
            | scores.yeast_scores(models=membrane, **settings)
        )
        results = scores.sorting_results(TEST_FOLD, models=models, **settings)
        of_signals[run] = scores.printed(scores.sorting_scores(results))
        scores.print_reliability(scores.outcomes(membrane, scores.curated(TEST_FOLD), settings), GROUPS)
        scores.print_reliability(scores.sorting_outcomes(results), {"sorting signal": sorting.CURVES})
    for model, figures in ((membrane, of_membrane), (signals, of_signals)):
        bundle(model, "annotator_membrane", model.name, SOURCES, figures, [*notes, *NOTES])
