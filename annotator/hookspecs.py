"""The hooks. Each only registers things, and is called once a process."""

from collections.abc import Iterable
from pathlib import Path

import click
import pluggy

from annotator.formats.base import InputFormat, OutputFormat
from annotator.models.encoder import Encoder
from annotator.models.labeller import Labeller
from annotator.models.storage import BundledModel
from annotator.tasks.step import Step
from annotator.tasks.task import Task

hookspec = pluggy.HookspecMarker("annotator")
hookimpl = pluggy.HookimplMarker("annotator")


@hookspec
def annotator_tasks() -> Iterable[Task | type[Step]]:
    """Tasks, for `-t`, and the classes of steps."""
    return ()


@hookspec
def annotator_grammars() -> Iterable[Path]:
    """Grammar files, which `-g` knows by their names without `.toml`."""
    return ()


@hookspec
def annotator_encoders() -> Iterable[type[Encoder]]:
    """The encoder classes that model files may name."""
    return ()


@hookspec
def annotator_models() -> Iterable[type[Labeller] | BundledModel]:
    """Kinds, for `--kind`, and trained models, for `-m`."""
    return ()


@hookspec
def annotator_formats() -> Iterable[InputFormat | OutputFormat]:
    """Input and output formats."""
    return ()


@hookspec
def annotator_commands() -> Iterable[click.Command]:
    """Further commands."""
    return ()
