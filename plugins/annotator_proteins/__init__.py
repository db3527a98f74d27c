"""What protein plugins share: the alphabet, its encoders, profiles, and UniProt's flat files."""

from annotator.plugin import Encoder, Reader, hookimpl
from annotator_proteins.alphabet import (
    BACKGROUND,
    LETTERS,
    PROTEIN_OPTIONS,
    STANDARD,
    check_protein_file,
    clean_protein,
    mixtures,
)
from annotator_proteins.esm import Esm
from annotator_proteins.fragments import FRAGMENTS, missing_ends, note_missing_ends
from annotator_proteins.language_model import LanguageModel
from annotator_proteins.profiles import PROFILE, PROFILES, Profile
from annotator_proteins.residues import Residues, class_members, substituted, symbols_of
from annotator_proteins.stretches import Stretch, merged
from annotator_proteins.task import ENCODER_OPTIONS, ProteinTask
from annotator_proteins.uniprot import UNCERTAIN_ENDS, UNPLACED, UniProt

__all__ = [
    "BACKGROUND", "ENCODER_OPTIONS", "FRAGMENTS", "LETTERS", "PROFILE", "PROFILES", "PROTEIN_OPTIONS", "STANDARD",
    "UNCERTAIN_ENDS", "UNPLACED", "Esm", "LanguageModel", "Profile", "ProteinTask", "Residues", "Stretch",
    "check_protein_file", "class_members", "clean_protein", "merged", "missing_ends", "mixtures", "note_missing_ends",
    "substituted", "symbols_of",
]  # fmt: skip


@hookimpl
def annotator_encoders() -> list[type[Encoder]]:
    return [Residues, Profile, Esm, LanguageModel]


@hookimpl
def annotator_formats() -> list[Reader]:
    return [UniProt()]
