"""Label biological sequences and text in bulk.

>>> results = annotator.annotate("proteome.faa")
>>> results.write("proteome.gff3")

The names here, and those of `annotator.plugin`, are the public interface. Each loads when it is first used.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from annotator.errors import AnnotatorError, DataError, UsageError
    from annotator.models.given import hmm
    from annotator.models.model import Model, load_model
    from annotator.records import Feature, Note, Record, Result
    from annotator.run.annotate import Results, annotate, annotate_to
    from annotator.run.job_arrays import merge
    from annotator.run.summary import Summary
    from annotator.training.crossvalidate import crossvalidate
    from annotator.training.evaluate import evaluate
    from annotator.training.scores import Comparison, Measure, Score
    from annotator.training.train import train

__all__ = [
    "AnnotatorError", "Comparison", "DataError", "Feature", "Measure", "Model", "Note", "Record", "Result", "Results",
    "Score", "Summary", "UsageError", "annotate", "annotate_to", "crossvalidate", "evaluate", "hmm", "load_model",
    "merge", "train",
]  # fmt: skip

_HOMES = (
    "errors", "records", "models.model", "models.given", "run.annotate", "run.job_arrays",
    "training.scores", "training.train", "training.evaluate", "training.crossvalidate",
)  # fmt: skip


def __getattr__(name: str) -> Any:
    for home in _HOMES if name in __all__ else ():
        if hasattr(module := import_module(f"annotator.{home}"), name):
            return getattr(module, name)
    raise AttributeError(f"module 'annotator' has no attribute '{name}'")


def __dir__() -> list[str]:
    return __all__
