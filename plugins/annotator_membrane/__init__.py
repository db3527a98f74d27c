"""Membrane topology: signal peptides, helices, barrel strands and sides."""

from pathlib import Path

from annotator.plugin import BundledModel, Task, Writer, hookimpl
from annotator_membrane.formats import DeepTmhmm, PhobiusShort, ThreeLines, TmhmmLong, TmhmmShort
from annotator_membrane.task import Membrane


@hookimpl
def annotator_tasks() -> list[Task]:
    return [Membrane()]


@hookimpl
def annotator_models() -> list[BundledModel]:
    return BundledModel.all_in(Path(__file__).with_name("models"))


@hookimpl
def annotator_formats() -> list[Writer]:
    return [TmhmmShort(), TmhmmLong(), PhobiusShort(), ThreeLines(), DeepTmhmm()]
