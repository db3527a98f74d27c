"""What protein plugins share: the alphabet, its encoders, profiles, and UniProt's flat files."""

from annotator.plugin import Encoder, Reader, hookimpl
from annotator_proteins.alphabet import (
    BACKGROUND,
    LETTERS,
    PROTEIN_OPTIONS,
    STANDARD,
    check_protein_file,
    clean_protein,
    looks_like_bases,
    mixtures,
)
from annotator_proteins.calibration import fitted_curve, through_curves
from annotator_proteins.columns import PROTEIN_COLUMNS
from annotator_proteins.effort import EFFORT, model_for_effort, note_effort, stays_small
from annotator_proteins.esm import Esm
from annotator_proteins.fragments import FRAGMENTS, MISSING, Missing, missing_ends, note_missing_ends
from annotator_proteins.language_model import LANGUAGE_MODEL, LanguageModel
from annotator_proteins.organisms import EUKARYOTES, ORGANISM, PROKARYOTES, note_organism, organism_of
from annotator_proteins.profiles import PROFILE, PROFILES, Profile
from annotator_proteins.residues import Residues, class_members, substituted, symbols_of
from annotator_proteins.stretches import Stretch, merged
from annotator_proteins.task import ENCODER_OPTIONS, ProteinTask
from annotator_proteins.uniprot import UNCERTAIN_ENDS, UNPLACED, UniProt

__all__ = [
    "BACKGROUND", "EFFORT", "ENCODER_OPTIONS", "EUKARYOTES", "FRAGMENTS", "LANGUAGE_MODEL", "LETTERS", "MISSING",
    "ORGANISM", "PROFILE", "PROFILES", "PROKARYOTES", "PROTEIN_COLUMNS", "PROTEIN_OPTIONS", "STANDARD",
    "UNCERTAIN_ENDS", "UNPLACED", "Esm", "LanguageModel", "Missing", "Profile", "ProteinTask", "Residues", "Stretch",
    "check_protein_file", "class_members", "clean_protein", "fitted_curve", "looks_like_bases", "merged",
    "missing_ends", "mixtures", "model_for_effort", "note_effort", "note_missing_ends", "note_organism",
    "organism_of", "stays_small", "substituted", "symbols_of", "through_curves",
]  # fmt: skip


@hookimpl
def annotator_encoders() -> list[type[Encoder]]:
    return [Residues, Profile, Esm, LanguageModel]


@hookimpl
def annotator_formats() -> list[Reader]:
    return [UniProt()]
