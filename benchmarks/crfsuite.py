"""What python-crfsuite is given: features, and our tokens with their tags."""

import re
from collections.abc import Iterator
from itertools import pairwise

import numpy as np
import pycrfsuite
from measuring import DATA

import annotator
from annotator.loading import load_grammar
from annotator_bioner.task import BioNer
from annotator_bioner.tokens import Tokens, tokenise

KNOWN = DATA / "text/jnlpba/train.standoff.jsonl.gz"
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


def sentences(tokens: Tokens) -> Iterator[list[str]]:
    words = [tokens.words.spelled[one] for one in tokens.word.tolist()]
    return (words[start:end] for start, end in pairwise(tokens.bounds.tolist()))


def labels_of(known: list[annotator.Record]) -> list[str]:
    return list(load_grammar(BioNer().grammar(known, {"terms": None})).graph.labels)


def trainer(known: list[annotator.Record], features, **settings) -> pycrfsuite.Trainer:
    tokens, labels = tokenise(known), labels_of(known)
    tags = np.array(labels)[BioNer().known_labels(tokens, labels).argmax(axis=1)].tolist()
    peer = pycrfsuite.Trainer(params={"c2": 0.5, **settings}, verbose=False)  # c2 = 1 / (2 variance)
    for words, start in zip(sentences(tokens), tokens.bounds.tolist(), strict=False):
        peer.append(features(words), tags[start : start + len(words)])
    return peer
