"""One long sequence: time and memory, beside hmmlearn on a part of it."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from hmmlearn.hmm import CategoricalHMM
from measuring import ANNOTATOR, Row, cost, seconds

import annotator

START, MOVES = [0.5, 0.5], [[0.99999, 0.00001], [0.001, 0.999]]
EMISSIONS = [[0.3, 0.2, 0.2, 0.3], [0.15, 0.35, 0.35, 0.15]]
PIECE = 3_000_000


def rows() -> Iterator[Row]:
    """The long sequence is one sampled piece many times over."""
    model, peer = annotator.hmm(START, MOVES, EMISSIONS, symbols="ACGT"), CategoricalHMM(2, implementation="scaling")
    peer.startprob_, peer.transmat_, peer.emissionprob_ = map(np.array, (START, MOVES, EMISSIONS))
    piece = model.sample(length=PIECE)[0].sequence
    symbols = np.searchsorted(list(b"ACGT"), np.frombuffer(piece.encode(), np.uint8))[:, None]
    theirs = PIECE / seconds(lambda: (peer.predict(symbols), peer.predict_proba(symbols)))
    lines = "".join(f"{piece[at : at + 60]}\n" for at in range(0, PIECE, 60))
    with tempfile.TemporaryDirectory() as folder:
        path, saved = Path(folder, "long.fna"), Path(folder, "model.npz")
        model.save(saved)
        for length in (30_000_000, 300_000_000):
            with path.open("w") as file:
                file.writelines([">long\n", *[lines] * (length // PIECE)])
            run = cost([*ANNOTATOR, "annotate", path, "-m", saved, "-o", path.with_suffix(".gff3"), "-j", 1])
            ours = f"{length / run.cpu:,.0f} letters/s; {run.megabytes:,.0f} MB"
            size = f"{1e6 * run.megabytes / length:.1f} bytes a letter"
            yield Row(f"`annotate`, {length:,} letters", ours, f"hmmlearn {theirs:,.0f}", size, "8 bytes")
        run = cost(
            [*ANNOTATOR, "train", path, "--from", saved, "--iterations", 0, "-o", Path(folder, "b.npz"), "-j", 1]
        )
        ours, size = f"{run.cpu:.0f} s; {run.megabytes:,.0f} MB", f"{1e6 * run.megabytes / length:.1f} bytes a letter"
        yield Row("`train`: checking that sequence, and one E step", ours, "", size, "8 bytes")
