"""Membrane topology, and the signals that sort a protein and anchor it."""

from pathlib import Path

from annotator.plugin import BundledModel, Reader, Task, Writer, hookimpl
from annotator_membrane.formats import DeepTmhmm, PhobiusLong, PhobiusShort, ThreeLines, TmhmmLong, TmhmmShort
from annotator_membrane.regions import Regions
from annotator_membrane.signal_formats import Mature, SignalpGff, SignalpSummary
from annotator_membrane.sorting import Sorting
from annotator_membrane.task import Membrane


@hookimpl
def annotator_tasks() -> list[Task]:
    return [Membrane(), Sorting()]


@hookimpl
def annotator_models() -> list[BundledModel]:
    return BundledModel.all_in(Path(__file__).with_name("models"))


@hookimpl
def annotator_formats() -> list[Reader | Writer]:
    topologies = [TmhmmShort(), TmhmmLong(), PhobiusShort(), PhobiusLong(), ThreeLines(), DeepTmhmm()]
    return [Regions(), Mature(), SignalpSummary(), SignalpGff(), *topologies]
