"""`python tests/fuzz.py PARSER SAMPLES -max_total_time=120` fuzzes one of `parsers.py` with atheris.

SAMPLES is a folder of small good files, to which it adds. Keep what it finds in `run/test_hostile_input.py`.
"""

import logging
import sys
import tempfile
from pathlib import Path

import atheris

OURS = [
    "annotator",
    "annotator_bioner",
    "annotator_disulfide",
    "annotator_genome",
    "annotator_membrane",
    "annotator_proteins",
]
with atheris.instrument_imports(include=OURS):
    from parsers import parse

logging.disable()
name = sys.argv.pop(1)
with tempfile.TemporaryDirectory() as folder:
    atheris.Setup(sys.argv, lambda content: parse(name, content, Path(folder)))
    atheris.Fuzz()
