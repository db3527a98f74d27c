"""One long sequence: time and memory, beside hmmlearn on a part of it."""

import re
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
from hmmlearn.hmm import CategoricalHMM
from measuring import ANNOTATOR, DATA, Row, cost, in_turn, rate_of, rates, ratio, records, seconds

import annotator

START, MOVES = [0.5, 0.5], [[0.99999, 0.00001], [0.001, 0.999]]
EMISSIONS = [[0.3, 0.2, 0.2, 0.3], [0.15, 0.35, 0.35, 0.15]]
PIECE = 3_000_000


def _whole_and_in_pieces(name: str, model: annotator.Model) -> Row:
    [chromosome] = records(DATA / "genomes/ecoli_k12.fna.gz")
    letters = chromosome.sequence
    pieces = {str(at): letters[at : at + 2000] for at in range(0, len(letters), 2000)}
    runs = [partial(annotator.annotate, one, models=model, jobs=1) for one in ({"whole": letters}, pieces)]
    annotator.annotate({"long": letters[:100_000], "short": letters[:2000]}, models=model, jobs=1)
    whole, cut = in_turn(*(rate_of(len(letters), one) for one in runs))
    row = rates(f"E. coli's chromosome, {name}", "letters", whole, "in pieces of 2,000", cut, "0.5x")
    return row._replace(result=ratio(whole, cut, "{:.2f}x"))


def _gene_finder(folder: Path) -> annotator.Model:
    """The tutorial's grammar, trained on the chromosome's first genes."""
    page = (Path(__file__).parent.parent / "docs/gene-finder.md").read_text()
    (grammar := folder / "genes.toml").write_text(re.search(r"```toml.*?\n(.*?)```", page, re.DOTALL)[1])
    [chromosome], genes = records(DATA / "genomes/ecoli_k12.fna.gz"), records(DATA / "genomes/ecoli_k12.gff3.gz")[0]
    features = [one for one in genes.features if one.type == "CDS" and one.end <= 500_000]
    known = annotator.Record("start", chromosome.sequence[:500_000], features=features)
    return annotator.train([known], "custom", "hmm", grammar=grammar, pseudocount=1, iterations=1, jobs=1)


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
        yield _whole_and_in_pieces("two states", model)
        yield _whole_and_in_pieces("the gene finder's 19 states", _gene_finder(Path(folder)))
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
