"""The engine's own task, kinds and formats, registered like any plugin's."""

from annotator.formats.base import InputFormat, OutputFormat
from annotator.formats.bed import BedWriter
from annotator.formats.bedgraph import BedGraph
from annotator.formats.fasta import Fasta, FastaWriter, ThreeLine
from annotator.formats.gff3 import GenomeGffWriter, GffReader, GffWriter, ProteinGffWriter
from annotator.formats.json import JsonLinesWriter, JsonWriter
from annotator.formats.tables import CsvWriter, ParquetWriter, TableWriter
from annotator.formats.tsv import TsvWriter
from annotator.hookspecs import hookimpl
from annotator.models.crf import CRF, GRHCRF, SecondOrderCRF
from annotator.models.encoder import Encoder
from annotator.models.hmm import HMM
from annotator.models.labeller import Labeller
from annotator.models.memm import MEMM
from annotator.models.neural import Neural
from annotator.models.numbers import Categories, GaussianNumbers, Numbers, PoissonNumbers
from annotator.models.symbols import Contexts, Place, Symbols
from annotator.show.report_format import ReportWriter
from annotator.tasks.custom import Custom
from annotator.tasks.min_score import MinScore
from annotator.tasks.step import Step
from annotator.tasks.task import Task


@hookimpl
def annotator_tasks() -> list[Task | type[Step]]:
    return [Custom(), MinScore]


@hookimpl
def annotator_encoders() -> list[type[Encoder]]:
    return [Symbols, Place, Contexts, Categories, Numbers, GaussianNumbers, PoissonNumbers]


@hookimpl
def annotator_models() -> list[type[Labeller]]:
    return [HMM, MEMM, CRF, SecondOrderCRF, GRHCRF, Neural]


@hookimpl
def annotator_formats() -> list[InputFormat | OutputFormat]:
    return [
        *(Fasta(), ThreeLine(), GffReader(), BedGraph()),
        *(GffWriter(), JsonLinesWriter(), JsonWriter(), TsvWriter(), CsvWriter(), TableWriter(), ParquetWriter()),
        *(FastaWriter(), ProteinGffWriter(), GenomeGffWriter(), BedWriter(), ReportWriter()),
    ]
