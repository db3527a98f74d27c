"""Biomedical entities in text."""

from pathlib import Path

import click

from annotator.plugin import BundledModel, Encoder, Labeller, Reader, Step, StreamReader, Task, Writer, hookimpl
from annotator_bioner.biomed_features import BiomedFeatures
from annotator_bioner.emissions import Emission
from annotator_bioner.features import WordFeatures
from annotator_bioner.formats import bioc, brat, conll, jats, jsonl, plain, pubmed, pubtator, table, tagged
from annotator_bioner.kinds import SVM, Dictionary, Matches
from annotator_bioner.own_terms import OwnTerms
from annotator_bioner.search import commands
from annotator_bioner.task import BioNer

SENTENCE = "Tumor necrosis factor (TNF) is raised in patients with rheumatoid arthritis."


@hookimpl
def annotator_tasks() -> list[Task | type[Step]]:
    return [BioNer(), OwnTerms]


@hookimpl
def annotator_encoders() -> list[type[Encoder]]:
    return [WordFeatures, BiomedFeatures, Emission, Matches]


@hookimpl
def annotator_models() -> list[type[Labeller] | BundledModel]:
    return [SVM, Dictionary, *BundledModel.all_in(Path(__file__).with_name("models"), {"biomed": SENTENCE})]


@hookimpl
def annotator_formats() -> list[Reader | StreamReader | Writer]:
    return [
        pubmed.PubMed(), tagged.Medline(), pubtator.PubTator(), bioc.BiocXml(), bioc.BiocJson(), jats.Jats(),
        tagged.Ris(), tagged.WebOfScience(), brat.Brat(), conll.Conll(), jsonl.JsonLines(), table.Table(),
        plain.PlainText(), pubtator.PubTatorWriter(), bioc.BiocWriter(), conll.ConllWriter(),
    ]  # fmt: skip


@hookimpl
def annotator_commands() -> list[click.Command]:
    return [commands.index, commands.search, commands.count]
