"""All that a plugin may import from the engine. The bundled plugins use nothing else."""

from annotator.arrays import Flags, Floats, Integers, indices_in, runs
from annotator.batch import Batch
from annotator.errors import DataError, RecordError, UsageError
from annotator.files import suffix_of, text_file
from annotator.formats.base import Fit, Piece, Reader, Writer
from annotator.grammar.compiler import Grammar
from annotator.hookspecs import hookimpl
from annotator.lattice.decoders import Decoded
from annotator.letters import LetterTask
from annotator.models.encoder import DenseWindow, Encoder, Features, Window
from annotator.models.labeller import Labeller
from annotator.models.model import BundledModel, Model
from annotator.models.symbols import WINDOW, Place, Width, reach_of
from annotator.options import Option, Options
from annotator.records import Annotation, Feature, Note, Record, Remark, Result
from annotator.task import Measures, Task

__all__ = [
    "WINDOW", "Annotation", "Batch", "BundledModel", "DataError", "Decoded", "DenseWindow", "Encoder",
    "Feature", "Features", "Fit", "Flags", "Floats", "Grammar", "Integers", "Labeller", "LetterTask",
    "Measures", "Model", "Note", "Option", "Options", "Piece", "Place", "Reader", "Record", "RecordError",
    "Remark", "Result", "Task", "UsageError", "Width", "Window", "Writer", "hookimpl", "indices_in",
    "reach_of", "runs", "suffix_of", "text_file",
]  # fmt: skip
