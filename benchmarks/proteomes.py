"""The whole command on proteins: against pyTMHMM, and as the input grows."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

import pyTMHMM
from measuring import ANNOTATOR, DATA, YEAST, Row, cost, rates, records, seconds


def rows() -> Iterator[Row]:
    proteins = records(YEAST)
    few = [one.sequence for one in proteins[::100]]
    theirs = sum(map(len, few)) / seconds(lambda: [pyTMHMM.predict(one, compute_posterior=True) for one in few], 1)
    residues = sum(len(one.sequence) for one in proteins)
    command = [*ANNOTATOR, "annotate", "-j", 1, "-o", "out.gff3"]
    once = min(cost([*command, YEAST, "-m", "membrane"]) for _ in range(2))
    yield rates("`annotate -m membrane` on yeast", "residues", residues / once.cpu, "pyTMHMM", theirs, 40)

    with tempfile.TemporaryDirectory() as folder:
        larger = Path(folder, "larger.faa")
        larger.write_text("".join(f">{copy}_{one.id}\n{one.sequence}\n" for copy in range(10) for one in proteins))
        tenfold = cost([*command, larger, "-m", "membrane"])
    titin = cost([*command, DATA / "proteins/proteomes/human_panel.fasta.gz", "-m", "membrane"])
    peaks = f"{once.megabytes:.0f}, {tenfold.megabytes:.0f}, {titin.megabytes:.0f} MB"
    yield Row("Peak memory: yeast, ten times yeast, a set with titin", peaks, "", "", "600 MB, flat")
