"""The task `islands`."""

from pathlib import Path
from typing import ClassVar

from annotator.plugin import BundledModel, LetterTask, Look, Task, hookimpl

HERE = Path(__file__).parent


class IslandsTask(LetterTask):
    """For proteins, derive from `annotator_proteins.ProteinTask` instead."""

    name = "islands"  # Also the name of its grammar.
    feature_types: ClassVar = {"i": "island"}  # The label s makes no feature.
    looks: ClassVar = {"island": Look("#009e73")}


@hookimpl
def annotator_tasks() -> list[Task]:
    return [IslandsTask()]


@hookimpl
def annotator_grammars() -> list[Path]:
    return sorted(HERE.glob("*.toml"))


@hookimpl
def annotator_models() -> list[BundledModel]:
    return BundledModel.all_in(HERE / "models")
