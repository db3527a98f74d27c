"""`python benchmarks [GROUP...]` measures us beside the peers, and writes the rows into docs/benchmarks.md."""

import os
import re
import sys
from importlib import import_module
from pathlib import Path

# The first two would hold the matrix rate to half, for us and the peers alike.
for name in ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE"):
    os.environ.pop(name, None)
os.environ["OPENBLAS_NUM_THREADS"] = os.environ["OMP_NUM_THREADS"] = "1"

from annotator.cluster.process import tune_memory  # noqa: E402

tune_memory()  # As the command does. The peers in this process get the same.
PAGE = Path(__file__).parent.parent / "docs/benchmarks.md"
HEAD = ["| Work | Annotator | Peer | Result | Target |", "|---|---|---|---|---|"]
CPU = re.findall(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())

for group in sys.argv[1:] or re.findall(r"<!-- (\w+) -->", PAGE.read_text()):
    lines = list(HEAD)
    for row in import_module(group).rows():
        lines.append(f"| {' | '.join(row)} |")
        print(lines[-1], flush=True)
    table = "\n".join([f"<!-- {group} -->", *lines, "", f"Machine: {len(CPU)} CPUs, {CPU[0]}.", ""])
    PAGE.write_text(re.sub(rf"<!-- {group} -->\n(\|.*\n)*(\nMachine: .*\n)?", table, PAGE.read_text()))
