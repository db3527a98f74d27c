"""Training a CRF against CRFsuite's default, sparse model, to the same F1. Each side runs in a process of its own."""

import json
import sys
import tempfile
import time
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from statistics import median
from typing import NamedTuple

import crfsuite
import numpy as np
import pycrfsuite
from jnlpba import KNOWN, TEST, labels_of, sentences, tagged
from measuring import Row, cost, in_turn, ratio, records

import annotator
from annotator_bioner.tags import known_spans, spans_of, types_of
from annotator_bioner.tokens import tokenise

TRAINED_ON = 1000
ITERATIONS = (5, 10, 15, 20, 30, 40, 60, 80, 120)
CLOSE = 0.002  # CRFsuite may stop once its F1 is so near to that of its last iteration.


class Trained(NamedTuple):
    seconds: float
    megabytes: float
    f1: float


def _train(iterations: int, model: Path) -> None:
    """It leaves its seconds beside the model, as the peer does. Ours include making the features."""
    known, started = records(KNOWN)[:TRAINED_ON], time.process_time()
    annotator.train(known, "bio-ner", "crf", features="words", iterations=iterations, jobs=1).save(model)
    model.with_suffix(".seconds").write_text(str(time.process_time() - started))


def _f1(who: str, model: Path) -> float:
    tokens, labels = tokenise(records(TEST)), labels_of(records(KNOWN)[:TRAINED_ON])
    if who == "peer":
        (tagger := pycrfsuite.Tagger()).open(str(model))
        tags = np.array(
            [labels.index(tag) for words in sentences(tokens) for tag in tagger.tag(crfsuite.window(words))]
        )
    else:
        lattice = annotator.load_model(model).lattice(tokens)
        tags = lattice.graph.label[lattice.best_paths()]
    found, true = (
        set(zip(*one, strict=True)) for one in (spans_of(tags, tokens.bounds), known_spans(tokens, types_of(labels)))
    )
    return 2 * len(found & true) / (len(found) + len(true))


def _trained(who: str, iterations: int) -> Trained:
    with tempfile.TemporaryDirectory() as folder:
        model, lines = Path(folder, "model.npz"), Path(folder, "sentences.jsonl")
        lines.write_text("\n".join(map(json.dumps, tagged(records(KNOWN)[:TRAINED_ON]))))
        script = [crfsuite.__file__, lines] if who == "peer" else [Path(__file__).resolve()]
        megabytes = cost([sys.executable, *script, iterations, model]).megabytes
        return Trained(float(model.with_suffix(".seconds").read_text()), megabytes, _f1(who, model))


def rows() -> Iterator[Row]:
    once = cache(_trained)
    theirs = next(one for one in ITERATIONS if once("peer", one).f1 >= once("peer", ITERATIONS[-1]).f1 - CLOSE)
    ours = next(one for one in ITERATIONS if once("own", one).f1 >= once("peer", theirs).f1)
    own, peer = once("own", ours), once("peer", theirs)
    times = in_turn(lambda: _trained("own", ours).seconds, lambda: _trained("peer", theirs).seconds, rounds=3)
    yield Row(
        "Training",
        f"{median(times[0]):.1f} s: F1 {100 * own.f1:.1f} in {ours} iterations",
        f"CRFsuite {median(times[1]):.1f} s: {100 * peer.f1:.1f} in {theirs}",
        ratio(times[1], times[0]),
        "3x",
    )
    own_each, peer_each = [one / ours for one in times[0]], [one / theirs for one in times[1]]
    yield Row(
        "An iteration of it",
        f"{median(own_each):.2f} s",
        f"CRFsuite {median(peer_each):.2f} s",
        ratio(peer_each, own_each),
    )
    memory = f"{own.megabytes:.0f} MB", f"CRFsuite {peer.megabytes:.0f} MB", f"{own.megabytes / peer.megabytes:.2f}x"
    yield Row("Its peak memory", *memory, "1x")


if __name__ == "__main__":
    _train(int(sys.argv[1]), Path(sys.argv[2]))
