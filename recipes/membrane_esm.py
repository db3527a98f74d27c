"""The models `membrane-esm` and `sorting-esm`, which `--effort best` runs: `python recipes/membrane_esm.py`.

It takes three hours of one core without bfloat16. A second run keeps the embeddings and the finished rounds.
"""

from cascades import calibrate_and_bundle, models_of
from common import ESM, WORK
from esm_training import SAMPLE, SAMPLE_DRAWS, EsmTraining

training = EsmTraining().finished(WORK / "esm-networks.npz")
models = models_of(training, "-esm", {"sample for ESM-2": SAMPLE, "draws from the sample": SAMPLE_DRAWS})
calibrate_and_bundle(
    models,
    ["best"],
    ["Its calibration saw every second protein of the tuning fold."],
    2,
    embedding_cache=ESM["embedding_cache"],
)
