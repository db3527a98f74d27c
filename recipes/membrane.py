"""The bundled language model, and the default models `membrane` and `sorting`: `python recipes/membrane.py`.

It takes three hours of one core, or half that with bfloat16. A second run goes on from the last finished round,
so remove the checkpoint after changing a setting.
"""

import numpy as np
from cascades import calibrate_and_bundle, models_of
from common import PLUGINS, WORK
from fine_tuning import TAUGHT_BARRELS, UNLABELLED, FineTuning
from precursors import precursors
from sklearn.linear_model import LogisticRegression
from swissprot import TUNING_FOLD

import annotator
from annotator import Model
from annotator_membrane import hand_over
from annotator_membrane.topology import is_correct
from annotator_proteins import LanguageModel

NOTES = [
    "The language model is the first two layers of ESM-2 8M, fine-tuned together with the networks of membrane and "
    "sorting. Its weights are stored in float16.",
    "The small network of membrane also learned from unlabelled proteins, as model-labelled with the language model. "
    "They have no relative in the test fold, but may have some in the tuning fold.",
    f"When membrane hands over was fitted afterwards, to family fold {TUNING_FOLD}.",
]


def hand_over_weights(membrane: Model) -> np.ndarray:
    """From every fourth protein of the tuning fold. Their labels are not needed."""
    proteins = [one.sequence for one in precursors() if one.fold == TUNING_FOLD and not one.is_yeast][::4]
    settings = {"models": membrane, "jobs": 1}
    first = annotator.annotate(enumerate(proteins), effort="fast", posteriors=True, **settings)
    second = annotator.annotate(enumerate(proteins), **settings)
    doubts, changed = [], []
    for before, after in zip(first, second, strict=True):
        if after.attributes["membrane_scored_by"] == "language_model":
            doubts.append(
                hand_over.doubts({label: np.array(own) for label, own in before.posteriors["membrane"].items()})
            )
            old, new = before.labels["membrane"], after.labels["membrane"]
            changed.append(not is_correct(new, old) or old.count("S") != new.count("S"))
    return LogisticRegression(fit_intercept=False, max_iter=1000).fit(doubts, changed).coef_[0].astype(np.float32)


def save_language_model(training: FineTuning) -> None:
    arrays = {name: one.detach().numpy().astype(np.float16) for name, one in training.language_model.items()}
    np.savez_compressed(PLUGINS / f"annotator_proteins/language_models/{LanguageModel().weights}.npz", **arrays)


if __name__ == "__main__":
    training = FineTuning().finished(WORK / "language-model.npz")
    save_language_model(training)
    models = models_of(training, "", {"taught draws": {"barrels": TAUGHT_BARRELS, "unlabelled": UNLABELLED}})
    models[0].parts[hand_over.PART] = hand_over_weights(models[0])
    calibrate_and_bundle(models, ["fast", "standard"], NOTES)
