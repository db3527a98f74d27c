"""Every parser of ours behind one signature, for the fuzzer and for what it has found.

Each takes the path of a file. It may raise an `AnnotatorError`, and anything else is a fault.
"""

from contextlib import suppress
from functools import partial
from pathlib import Path

import msgspec

import annotator
from annotator.errors import AnnotatorError, RecordError
from annotator.files import lines_of
from annotator.formats.table import read_table
from annotator.loading import load_grammar
from annotator.options import resolve
from annotator.pipeline.constraints import Constraints
from annotator.registry import plugins
from annotator.runner.chunks import Chunk, Entry
from annotator.runner.inputs import Inputs
from annotator.show.overview import Overview
from annotator.show.reading import read_results
from annotator.show.views import view
from annotator_bioner.search.queries import read_queries
from annotator_genome.gene_file import GeneFile
from annotator_genome.naming import Names
from annotator_proteins import profiles

MODEL = annotator.load_model(Path(__file__).with_name("stored") / "neural-1.npz")


def records(format, path):
    """As far as a record goes before a model sees it, and into a chunk."""
    with suppress(AnnotatorError):
        Inputs(path)  # Every reader judges the file.
    for record in Inputs(path, format).contents():
        msgspec.msgpack.encode(record if isinstance(record, annotator.Note) else record.note(""))
        if isinstance(record, annotator.Record):
            Chunk("").fill([Entry(record.id, record.line, record.version, record.sequence.encode(), {})])
            for task in (one for one in plugins().tasks.values() if one.content == plugins().readers[format].content):
                with suppress(RecordError):
                    task.prepare_known(own := record.copy(), options := resolve({}, task.options, {}))
                    task.prepare(own, options)


def results(path):
    overview = Overview()
    for result in read_results(path):
        overview.add(result)
        view(result)
    overview.charts()


def genes(path):
    found = list(GeneFile(enumerate((row for _, row in lines_of(path)), 1), str(path)).genes())
    Names(found)
    for gene in found:
        gene.cds.encodes("MKV")


def profile(suffix, path):
    profiles._read(path.rename(path.with_suffix(suffix)), "MKV")


PARSERS = {
    **{name: partial(records, name) for name in plugins().readers},
    **{suffix[1:]: partial(profile, suffix) for suffix in (".pssm", ".hhm", ".a3m", ".sto")},
    "table": lambda path: (list(read_table(path, ("id", "text"), blanks=False)), Constraints(path, [MODEL])),
    "queries": lambda path: read_queries(str(path)),
    "grammar": load_grammar,
    "gene file": genes,
    "results": results,
    "part": lambda path: annotator.merge(path, "/dev/null"),
}


def parse(name, content, folder):
    (path := folder / "input").write_bytes(content)
    with suppress(AnnotatorError):
        PARSERS[name](path)
