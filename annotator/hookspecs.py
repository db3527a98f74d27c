"""The hooks. Each only registers things, and is called once a process."""

from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

import pluggy

if TYPE_CHECKING:
    import click

    from annotator.formats.base import Reader, Writer
    from annotator.models.encoder import Encoder
    from annotator.models.labeller import Labeller
    from annotator.models.model import BundledModel
    from annotator.task import Task

hookspec = pluggy.HookspecMarker("annotator")
hookimpl = pluggy.HookimplMarker("annotator")


@hookspec
def annotator_tasks() -> Iterable["Task"]:
    """Tasks, for `-t`."""
    return ()


@hookspec
def annotator_grammars() -> Iterable[Path]:
    """Grammar files, which `-g` knows by their names without `.toml`."""
    return ()


@hookspec
def annotator_encoders() -> Iterable[type["Encoder"]]:
    """The encoder classes that model files may name."""
    return ()


@hookspec
def annotator_models() -> Iterable["type[Labeller] | BundledModel"]:
    """Kinds, for `--kind`, and trained models, for `-m`."""
    return ()


@hookspec
def annotator_formats() -> Iterable["Reader | Writer"]:
    """Input and output formats."""
    return ()


@hookspec
def annotator_commands() -> Iterable["click.Command"]:
    """Further commands."""
    return ()
