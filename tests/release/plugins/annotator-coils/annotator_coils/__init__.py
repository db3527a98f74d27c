from pathlib import Path

from annotator.plugin import BundledModel, hookimpl
from annotator_proteins import ProteinTask

HERE = Path(__file__).parent


class Coils(ProteinTask):
    name = "coils"
    feature_types = {"C": "coiled_coil"}
    terms = {"coiled_coil": ("coiled_coil",)}  # Its Sequence Ontology term, for GFF3.


@hookimpl
def annotator_tasks():
    return [Coils()]


@hookimpl
def annotator_grammars():
    return [HERE / "coils.toml"]


@hookimpl
def annotator_models():
    return BundledModel.all_in(HERE)
