"""All that a plugin may import from the engine. The bundled plugins use nothing else."""

from collections.abc import Callable
from typing import Any, TypeVar

from annotator.arrays import Flags, Floats, Integers, bounds_of, code_points, indices_in, native, places, ranges, runs
from annotator.batch import Batch
from annotator.cluster.flags import long_command
from annotator.console import say
from annotator.errors import DataError, MachineError, RecordError, UsageError, need_extra
from annotator.files import (
    PathLike,
    check_writable,
    complete_file,
    lines_of,
    refuse_as_output,
    shown,
    suffix_of,
    text_file,
)
from annotator.formats.base import Fit, InputSummary, Piece, Reader, StreamReader, StreamWriter, Writer
from annotator.formats.fasta import fasta_entry
from annotator.formats.gff3 import GffLine, gff_line
from annotator.formats.table import read_table, whole_number
from annotator.formats.tsv import inert
from annotator.grammar.compiler import Grammar
from annotator.grammar.transforms import blocks_of_one_state
from annotator.hookspecs import hookimpl
from annotator.identity import digest_of_files
from annotator.lattice.decoders import Decoded, decode
from annotator.lattice.lattice import Lattice
from annotator.lattice.spans import span_probabilities
from annotator.loading import load_models
from annotator.models.encoder import DenseWindow, Encoder, Features, Indicators, Window
from annotator.models.labeller import Examples, Labeller, State, Sum
from annotator.models.linear import Linear
from annotator.models.storage import BundledModel
from annotator.models.symbols import Place, Symbols, Width, at_offsets, reach_of
from annotator.observations import OBSERVATIONS
from annotator.options import RELABEL, Option, Options, relabelling
from annotator.pipeline.pipeline import Pipeline, annotations_of
from annotator.records import (
    LABEL_ERROR,
    Annotation,
    Deletion,
    Feature,
    Note,
    Placement,
    Record,
    Remark,
    Result,
    Section,
    Skipped,
    Slot,
)
from annotator.runner.inputs import read_records
from annotator.runner.processed import processed
from annotator.runner.summary import Summary
from annotator.tasks.columns import Column, as_text
from annotator.tasks.letters import LetterTask, prepare_letters
from annotator.tasks.step import Step
from annotator.tasks.task import IGNORED, IGNORED_TYPES, Look, Measures, Model, Task, segment_measures
from annotator.tasks.wording import Headline, Wording

__all__ = [
    "IGNORED", "IGNORED_TYPES", "LABEL_ERROR", "OBSERVATIONS", "RELABEL", "Annotation", "Batch", "BundledModel",
    "Column", "DataError", "Decoded", "Deletion", "DenseWindow", "Encoder", "Examples", "Feature", "Features", "Fit",
    "Flags", "Floats", "GffLine", "Grammar", "Headline", "Indicators", "InputSummary", "Integers", "Labeller",
    "Lattice", "LetterTask", "Linear", "Look", "MachineError", "Measures", "Model", "Note", "Option", "Options",
    "PathLike", "Piece", "Pipeline", "Place", "Placement", "Reader", "Record", "RecordError", "Remark", "Result",
    "Section", "Skipped", "Slot", "State", "Step", "StreamReader", "StreamWriter", "Sum", "Summary", "Symbols", "Task",
    "UsageError", "Width", "Window", "Wording", "Writer", "annotations_of", "as_text", "at_offsets", "attention",
    "blocks_of_one_state", "bounds_of", "check_writable", "code_points", "compiled", "complete_file", "decode",
    "digest_of_files", "fasta_entry", "gff_line", "hookimpl", "indices_in", "inert", "lines_of", "load_models",
    "long_command", "native", "need_extra", "places", "prepare_letters", "processed", "ranges", "reach_of",
    "read_records", "read_table", "refuse_as_output", "relabelling", "runs", "say", "segment_measures", "shown",
    "span_probabilities", "suffix_of", "text_file", "whole_number",
]  # fmt: skip

_Function = TypeVar("_Function", bound=Callable[..., Any])


def compiled(function: _Function) -> _Function:
    """Compile with Numba, under the engine's options and cache. Import the module that uses it late."""
    from annotator.lattice.jit import allocating_kernel

    return allocating_kernel(function)


def attention(queries: Floats, keys: Floats, values: Floats) -> Floats:
    """softmax(Q K' / sqrt(dimensions)) V, as `[query, head, dimension]`, from three `[head, token, dimension]`.

    All three have the same number of dimensions, a multiple of 4.
    """
    from annotator.models.networks.attention import attend

    return attend(queries, keys, values)
