"""The taggers against python-crfsuite, and the whole command on PubMed."""

import re
import tempfile
import time
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path

import numpy as np
import pycrfsuite
from measuring import ANNOTATOR, DATA, Row, cost, rates, records, seconds

import annotator
from annotator.plugin import annotations_of
from annotator_bioner.tokens import Tokens, tokenise

PUBMED = sorted((DATA / "text/pubmed").glob("*.xml.gz"))
TOKEN = re.compile(r"[^\W_]+|\S")
SHAPES = str.maketrans("ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789", "A" * 26 + "a" * 26 + "0" * 10)


def window(words: list[str]) -> list[list[str]]:
    """Exactly our features `words`."""
    row = ["", "", *words, "", ""]
    return [["bias", *(f"{at}={row[index + at]}" for at in range(5))] for index in range(len(words))]


def rich(words: list[str]) -> list[list[str]]:
    """Those of our rich features that need no list, word class or chunk: about half of them."""
    lower = ["", "", *(word.lower() for word in words), "", ""]
    shapes = ["", "", *(word.translate(SHAPES) for word in words), "", ""]
    brief = [re.sub(r"(.)\1+", r"\1", shape) for shape in shapes]
    return [
        [
            "bias", f"exact={word}", f"shape={shapes[at]}", f"length={min(len(word), 12)}",
            *(f"lower{offset}={lower[at + offset]}" for offset in range(-2, 3)),
            *(f"brief{offset}={brief[at + offset]}" for offset in range(-2, 3)),
            *(f"prefix{length}={lower[at][:length]}" for length in range(2, 7)),
            *(f"suffix{length}={lower[at][-length:]}" for length in range(1, 6)),
            f"suffix-={lower[at - 1][-3:]}", f"suffix+={lower[at + 1][-3:]}",
            f"before={lower[at - 1]} {lower[at]}", f"after={lower[at]} {lower[at + 1]}",
            f"shapes={brief[at - 1]} {brief[at]} {brief[at + 1]}",
        ]
        for at, word in enumerate(words, 2)
    ]  # fmt: skip


def _trainer(model: annotator.Model, tokens: Tokens, features, **settings) -> pycrfsuite.Trainer:
    labels = list(model.labeller.grammar.graph.labels)
    tags = np.array(labels)[model.task.known_labels(tokens, labels).argmax(axis=1)].tolist()
    words = [tokens.words.spelled[one] for one in tokens.word.tolist()]
    trainer = pycrfsuite.Trainer(params={"c2": 0.5, **settings}, verbose=False)  # c2 = 1 / (2 variance)
    for start, end in pairwise(tokens.bounds.tolist()):
        trainer.append(features(words[start:end]), tags[start:end])
    return trainer


def _tagging(folder: Path, known: list[annotator.Record]) -> Iterator[Row]:
    model, tagger = annotator.load_model("jnlpba"), pycrfsuite.Tagger()
    _trainer(model, tokenise(known), rich, max_iterations=3).train(str(folder / "peer"))
    tagger.open(str(folder / "peer"))
    texts = records(PUBMED[0])
    few, many = texts[::60], texts[::6]
    sentences = [sentence for one in few for sentence in re.split(r"(?<=\.) |\n", one.sequence)]
    theirs = tokenise(few).positions / seconds(lambda: [tagger.tag(rich(TOKEN.findall(one))) for one in sentences])
    ours = tokenise(many).positions / seconds(lambda: annotations_of(model, many))
    yield rates("Tagging from text with `jnlpba`", "tokens", ours, "CRFsuite", theirs, 10)

    command = [*ANNOTATOR, "annotate", "-j", 1, "-o", "out.jsonl.gz"]
    once = min((cost([*command, PUBMED[0]]) for _ in range(2)), key=lambda one: one.cpu)
    words = sum(len(one.sequence.split()) for one in texts)
    yield rates(f"`annotate {PUBMED[0].name}`", "words", words / once.cpu, "that rate,", theirs, 4)
    more = cost([*command, *PUBMED, *PUBMED, *(f"-m{name}" for name in ("jnlpba", "bc5cdr", "ncbi-disease", "bc2gm"))])
    peaks = f"{once.megabytes:.0f}, {more.megabytes:.0f} MB"
    yield Row("Peak memory: that run; four files and four models", peaks, "", "", "800 MB")


def _training(folder: Path, known: list[annotator.Record]) -> Row:
    def train(iterations: int, progress=lambda text, share: None) -> annotator.Model:
        options = {"features": "words", "least_count": 1, "iterations": iterations, "jobs": 1, "progress": progress}
        return annotator.train(known, "bio-ner", "crf", **options)

    model = train(1)
    dense = {"feature.possible_states": True, "feature.possible_transitions": True}
    started = time.process_time()
    peer = _trainer(model, tokenise(known), window, max_iterations=100, **dense)
    peer.train(str(folder / "peer"))
    theirs, goal = time.process_time() - started, peer.logparser.last_iteration["loss"]

    reached, started = list[float](), time.process_time()

    def watch(text: str, share: float | None) -> None:
        if float(text.split("objective ")[1].replace(",", "")) <= goal:
            reached.append(time.process_time() - started)

    train(100, watch)
    work = f"Training {model.weights.size:,} weights to the objective {goal:,.0f}"
    return Row(work, f"{reached[0]:.1f} s", f"CRFsuite {theirs:.0f} s", f"{theirs / reached[0]:.1f}x", "3x")


def rows() -> Iterator[Row]:
    known = records(DATA / "text/jnlpba/train.standoff.jsonl.gz")
    with tempfile.TemporaryDirectory() as folder:
        yield from _tagging(Path(folder), known)
        yield _training(Path(folder), known[:1000])
