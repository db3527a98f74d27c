"""The base of tasks that label each residue of a protein."""

from collections.abc import Sequence
from dataclasses import replace
from typing import ClassVar

from annotator.plugin import Column, Encoder, Labeller, LetterTask, Option, Options, Record, UsageError
from annotator_proteins.alphabet import PROTEIN_OPTIONS, check_protein_file, clean_protein
from annotator_proteins.columns import PROTEIN_COLUMNS
from annotator_proteins.esm import ESM_OPTIONS, Esm
from annotator_proteins.language_model import LANGUAGE_MODEL, LanguageModel
from annotator_proteins.profiles import PROFILES, Profile
from annotator_proteins.residues import Residues

# Whether a model sees profiles or embeddings is settled in training. After that, its encoders declare these.
ENCODER_OPTIONS = tuple(replace(one, training=True) for one in (PROFILES, *ESM_OPTIONS))


class ProteinTask(LetterTask):
    """It cleans proteins as the bundled tasks do, and its models see residues, profiles or embeddings."""

    options: ClassVar[tuple[Option, ...]] = (*LetterTask.options, *PROTEIN_OPTIONS, *ENCODER_OPTIONS, LANGUAGE_MODEL)
    record_term = "polypeptide"
    features_may_overlap = False
    most_letters = 1_000_000

    def check_file(self, records: Sequence[Record], options: Options) -> None:
        check_protein_file(records, options)

    def prepare(self, record: Record, options: Options) -> None:
        clean_protein(record, options)

    def columns(self) -> Sequence[Column]:
        return [*super().columns(), *PROTEIN_COLUMNS]

    def encoders(self, options: Options, kind: type[Labeller]) -> list[Encoder]:
        if options.get("language_model"):
            if kind.generative or options["esm"] or options["profiles"]:
                raise UsageError("--language-model goes with neither an HMM, nor --esm, nor --profiles")
            return [Residues(options["window"], classes=True), LanguageModel()]
        if options["esm"]:
            return [Esm.of(options, kind)]
        encoder = Profile if options["profiles"] else Residues
        return [encoder() if kind.generative else encoder(options["window"], classes=True)]
