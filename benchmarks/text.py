"""The taggers against python-crfsuite, and the whole command on PubMed."""

import re
import tempfile
from collections.abc import Iterator
from pathlib import Path
from statistics import median

import numpy as np
import pycrfsuite
from crfsuite import rich, train
from jnlpba import KNOWN, tagged
from measuring import ANNOTATOR, PUBMED, Row, cost, in_turn, rate_of, rate_of_command, rates, records, rounded

import annotator
from annotator.plugin import annotations_of
from annotator_bioner.tokens import tokenise

ALL_OF_PUBMED = 38e6
TOKEN = re.compile(r"[^\W_]+|\S")
COMMAND = [*ANNOTATOR, "annotate", "-j", 1, "-o", "out.jsonl.gz"]


def _rates(tagger: pycrfsuite.Tagger) -> Iterator[Row]:
    """Both sides count the same tokens."""
    model, texts = annotator.load_model("jnlpba"), records(PUBMED[0])
    few, many = texts[::60], texts[::6]
    sentences = [sentence for one in few for sentence in re.split(r"(?<=\.) |\n", one.sequence)]
    featured = [pycrfsuite.ItemSequence(rich(TOKEN.findall(one))) for one in sentences]
    tokens = tokenise(texts).positions
    annotations_of(model, few)
    with_features, alone, ours, jnlpba, biomed = in_turn(
        rate_of(tokenise(few).positions, lambda: [tagger.tag(rich(TOKEN.findall(one))) for one in sentences]),
        rate_of(tokenise(few).positions, lambda: list(map(tagger.tag, featured))),
        rate_of(tokenise(many).positions, lambda: annotations_of(model, many)),
        *(rate_of_command(tokens, [*COMMAND, PUBMED[0], "-m", name]) for name in ("jnlpba", "biomed")),
    )
    for work, own, target in (
        ("Tagging from text with `jnlpba`", ours, "10x"),
        (f"`annotate {PUBMED[0].name}` with `jnlpba`", jnlpba, "10x"),
        ("The same with `biomed`, which also links", biomed, "5x"),
    ):
        yield rates(work, "tokens", own, "CRFsuite and Python", with_features, target)
        yield rates("", "tokens", own, "CRFsuite, given its features,", alone)._replace(ours="")
    mean = np.mean([len(TOKEN.findall(one.sequence)) for one in records(PUBMED[-1])])
    hours = " and ".join(rounded(ALL_OF_PUBMED * mean / median(own) / 3600) for own in (jnlpba, biomed))
    yield Row(
        f"Projected: 38 million records of {mean:.0f} tokens, as in the newer file, with each", f"{hours} core-hours"
    )


def rows() -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as folder:
        train(tagged(records(KNOWN)), rich, 3, path := Path(folder, "peer"))
        (tagger := pycrfsuite.Tagger()).open(str(path))
        yield from _rates(tagger)
    peaks = ", ".join(f"{cost([*COMMAND, PUBMED[0], '-m', name]).megabytes:.0f}" for name in ("jnlpba", "biomed"))
    yield Row("Peak memory on that file, with each", f"{peaks} MB", "", "", "600 MB")
    more = cost([*COMMAND, *PUBMED, *PUBMED, *(f"-m{name}" for name in ("jnlpba", "bc5cdr", "ncbi-disease", "bc2gm"))])
    yield Row("Peak memory with four files and four models", f"{more.megabytes:.0f} MB", "", "", "800 MB")
