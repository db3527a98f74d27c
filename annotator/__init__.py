"""Label biological sequences and text in bulk.

>>> results = annotator.annotate("proteome.faa")
>>> results.write("proteome.gff3")

The names here, and those of `annotator.plugin`, are the public interface. What needs NumPy loads at its first use.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from annotator.errors import AnnotatorError, DataError, UsageError
from annotator.records import Feature, Note, Record, Result, Views

if TYPE_CHECKING:
    from annotator.api import Results, annotate, annotate_to
    from annotator.conversion import convert
    from annotator.loading import load_model
    from annotator.runner.parts import merge
    from annotator.runner.summary import Summary
    from annotator.tasks.given import hmm
    from annotator.tasks.task import Model
    from annotator.training.crossvalidate import crossvalidate
    from annotator.training.evaluate import evaluate
    from annotator.training.scores import Comparison, Measure, Score
    from annotator.training.train import train

__all__ = [
    "AnnotatorError", "Comparison", "DataError", "Feature", "Measure", "Model", "Note", "Record", "Result", "Results",
    "Score", "Summary", "UsageError", "annotate", "annotate_to", "convert", "crossvalidate", "evaluate", "hmm",
    "load_model", "merge", "train",
]  # fmt: skip

_HOMES = (
    "tasks.task", "tasks.given", "loading", "api", "conversion", "runner.parts",
    "training.scores", "training.train", "training.evaluate", "training.crossvalidate",
)  # fmt: skip


def _views() -> Views:
    from annotator.show import methods

    return methods


Result._views = _views


def __getattr__(name: str) -> Any:
    for home in _HOMES if name in __all__ else ():
        if hasattr(module := import_module(f"annotator.{home}"), name):
            return getattr(module, name)
    raise AttributeError(f"module 'annotator' has no attribute '{name}'")


def __dir__() -> list[str]:
    return __all__
