"""Disulfide bonds, after DISLOCATE (Savojardo et al. 2011): localisation, bonding state and connectivity."""

from pathlib import Path

from annotator.plugin import BundledModel, Encoder, Reader, Task, hookimpl
from annotator_disulfide.composition import Composition
from annotator_disulfide.esm_summary import EsmSummary
from annotator_disulfide.jsonl import ProteinLines
from annotator_disulfide.localisation import Localisation
from annotator_disulfide.located import Located
from annotator_disulfide.setting import ExportedVectors, Setting
from annotator_disulfide.surroundings import Neighbour, Surroundings
from annotator_disulfide.targeting import Targeting
from annotator_disulfide.task import Disulfide

PROINSULIN = (  # Human, with its signal peptide: UniProt P01308.
    "MALWMRLLPLLALLALWGPDPAAAFVNQHLCGSHLVEALYLVCGERGFFYTPKTRREAEDLQVGQVELGGGPGAGSLQPLALEGSLQKRGIVEQCCTSICSLYQLENYCN"
)


@hookimpl
def annotator_tasks() -> list[Task]:
    return [Localisation(), Disulfide()]


@hookimpl
def annotator_encoders() -> list[type[Encoder]]:
    return [Composition, EsmSummary, ExportedVectors, Located, Neighbour, Setting, Surroundings, Targeting]


@hookimpl
def annotator_models() -> list[BundledModel]:
    return BundledModel.all_in(Path(__file__).with_name("models"), {"disulfide": PROINSULIN})


@hookimpl
def annotator_formats() -> list[Reader]:
    return [ProteinLines()]
