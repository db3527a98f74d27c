"""The engine's own task, kinds and formats, registered like any plugin's."""

from annotator.formats.base import Reader, Writer
from annotator.formats.fasta import Fasta, ThreeLine
from annotator.formats.gff3 import GffReader, GffWriter
from annotator.formats.json import JsonLinesWriter, JsonWriter
from annotator.formats.tsv import TsvWriter
from annotator.hookspecs import hookimpl
from annotator.models.crf import CRF, GRHCRF, SecondOrderCRF
from annotator.models.encoder import Encoder
from annotator.models.hmm import HMM
from annotator.models.labeller import Labeller
from annotator.models.memm import MEMM
from annotator.models.neural import Neural
from annotator.models.symbols import Place, Symbols
from annotator.tasks.custom import Custom
from annotator.tasks.min_score import MinScore
from annotator.tasks.step import Step
from annotator.tasks.task import Task


@hookimpl
def annotator_tasks() -> list[Task | type[Step]]:
    return [Custom(), MinScore]


@hookimpl
def annotator_encoders() -> list[type[Encoder]]:
    return [Symbols, Place]


@hookimpl
def annotator_models() -> list[type[Labeller]]:
    return [HMM, MEMM, CRF, SecondOrderCRF, GRHCRF, Neural]


@hookimpl
def annotator_formats() -> list[Reader | Writer]:
    return [Fasta(), ThreeLine(), GffReader(), GffWriter(), JsonLinesWriter(), JsonWriter(), TsvWriter()]
