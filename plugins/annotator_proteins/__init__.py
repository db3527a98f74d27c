"""What protein plugins share: the alphabet, its encoders, profiles, and UniProt's flat files."""

from annotator.plugin import Encoder, Reader, hookimpl
from annotator_proteins.alphabet import PROTEIN_OPTIONS, check_protein_file, clean_protein
from annotator_proteins.esm import ESM_OPTIONS, Esm
from annotator_proteins.profiles import PROFILES, Profile
from annotator_proteins.residues import Residues
from annotator_proteins.uniprot import UniProt

__all__ = [
    "ESM_OPTIONS",
    "PROFILES",
    "PROTEIN_OPTIONS",
    "Esm",
    "Profile",
    "Residues",
    "check_protein_file",
    "clean_protein",
]


@hookimpl
def annotator_encoders() -> list[type[Encoder]]:
    return [Residues, Profile, Esm]


@hookimpl
def annotator_formats() -> list[Reader]:
    return [UniProt()]
