"""The taggers against python-crfsuite, and the whole command on PubMed."""

import re
import sys
import tempfile
import time
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path

import numpy as np
import pycrfsuite
from measuring import ANNOTATOR, DATA, PUBMED, Row, cost, least, rates, records, rounded, seconds

import annotator
from annotator.loading import load_grammar
from annotator.plugin import annotations_of
from annotator_bioner.task import BioNer
from annotator_bioner.tokens import tokenise

ALL_OF_PUBMED = 38e6
KNOWN, TRAINED_ON = DATA / "text/jnlpba/train.standoff.jsonl.gz", 1000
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


def _trainer(known: list[annotator.Record], features, **settings) -> pycrfsuite.Trainer:
    task, tokens = BioNer(), tokenise(known)
    labels = list(load_grammar(task.grammar(known, {"terms": None})).graph.labels)
    tags = np.array(labels)[task.known_labels(tokens, labels).argmax(axis=1)].tolist()
    words = [tokens.words.spelled[one] for one in tokens.word.tolist()]
    trainer = pycrfsuite.Trainer(params={"c2": 0.5, **settings}, verbose=False)  # c2 = 1 / (2 variance)
    for start, end in pairwise(tokens.bounds.tolist()):
        trainer.append(features(words[start:end]), tags[start:end])
    return trainer


def _tagging(folder: Path, known: list[annotator.Record]) -> Iterator[Row]:
    model, tagger = annotator.load_model("jnlpba"), pycrfsuite.Tagger()
    _trainer(known, rich, max_iterations=3).train(str(folder / "peer"))
    tagger.open(str(folder / "peer"))
    texts = records(PUBMED[0])
    few, many = texts[::60], texts[::6]
    sentences = [sentence for one in few for sentence in re.split(r"(?<=\.) |\n", one.sequence)]
    theirs = tokenise(few).positions / seconds(lambda: [tagger.tag(rich(TOKEN.findall(one))) for one in sentences])
    ours = tokenise(many).positions / seconds(lambda: annotations_of(model, many))
    yield rates("Tagging from text with `jnlpba`", "tokens", ours, "CRFsuite and Python", theirs, 10)
    featured = [pycrfsuite.ItemSequence(rich(TOKEN.findall(one))) for one in sentences]
    alone = tokenise(few).positions / seconds(lambda: list(map(tagger.tag, featured)))
    yield Row("The same", "", f"CRFsuite, given its features, {rounded(alone)}", f"{ours / alone:.1f}x")

    command = [*ANNOTATOR, "annotate", "-j", 1, "-o", "out.jsonl.gz"]
    once = least([*command, PUBMED[0]])
    words = sum(len(one.sequence.split()) for one in texts)
    yield rates(f"`annotate {PUBMED[0].name}`", "words", words / once.cpu, "CRFsuite and Python", theirs, 4)
    mean = np.mean([len(one.sequence.split()) for one in records(PUBMED[-1])])
    hours = rounded(ALL_OF_PUBMED * mean * once.cpu / words / 3600)
    yield Row(f"Projected: 38 million records of {mean:.0f} words, as in the newer file", f"{hours} core-hours")
    linked = least([*command, PUBMED[0], "-m", "biomed"])
    yield rates("The same file with `-m biomed`", "words", words / linked.cpu, "`jnlpba`", words / once.cpu, 0.5)
    yield Row(
        "Projected: 38 million records with `biomed`",
        f"{rounded(ALL_OF_PUBMED * mean * linked.cpu / words / 3600)} core-hours",
    )
    yield Row("Peak memory of that run", f"{linked.megabytes:.0f} MB", "", "", "600 MB")
    more = cost([*command, *PUBMED, *PUBMED, *(f"-m{name}" for name in ("jnlpba", "bc5cdr", "ncbi-disease", "bc2gm"))])
    peaks = f"{once.megabytes:.0f}, {more.megabytes:.0f} MB"
    yield Row("Peak memory: `jnlpba` on that file; four files and four models", peaks, "", "", "800 MB")


def _train(who: str, note: Path) -> None:
    """One side, in a process of its own. The peer leaves its seconds and objective in the note, and we our seconds."""
    known, started = records(KNOWN)[:TRAINED_ON], time.process_time()
    if who == "peer":
        dense = {"feature.possible_states": True, "feature.possible_transitions": True}
        peer = _trainer(known, window, max_iterations=100, **dense)
        peer.train(f"{note}.model")
        note.write_text(f"{time.process_time() - started} {peer.logparser.last_iteration['loss']}")
        return
    goal = float(note.read_text().split()[1])

    def watch(text: str, share: float | None) -> None:
        if float(text.split("objective ")[1].replace(",", "")) <= goal:
            note.write_text(f"{note.read_text()} {time.process_time() - started}")
            sys.exit()

    annotator.train(known, "bio-ner", "crf", features="words", least_count=1, jobs=1, progress=watch)


def _training(note: Path) -> Iterator[Row]:
    peer, own = (cost([sys.executable, Path(__file__).resolve(), who, note]).megabytes for who in ("peer", "own"))
    theirs, goal, ours = map(float, note.read_text().split())
    work = f"Training to the objective {goal:,.0f}"
    yield Row(work, f"{ours:.1f} s", f"CRFsuite {theirs:.0f} s", f"{theirs / ours:.1f}x", "10x")
    yield Row("Peak memory of that training", f"{own:.0f} MB", f"CRFsuite {peer:.0f} MB", f"{own / peer:.2f}x", "1x")


def rows() -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as folder:
        yield from _tagging(Path(folder), records(KNOWN))
        yield from _training(Path(folder, "note"))


if __name__ == "__main__":
    _train(sys.argv[1], Path(sys.argv[2]))
