"""JNLPBA in our tokens and tags, so that a peer gets the very same."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np
from measuring import DATA

import annotator
from annotator.loading import load_grammar
from annotator_bioner.task import BioNer
from annotator_bioner.tokens import Tokens, tokenise

KNOWN, TEST = (DATA / f"text/jnlpba/{split}.standoff.jsonl.gz" for split in ("train", "test"))


def sentences(tokens: Tokens) -> Iterator[list[str]]:
    words = [tokens.words.spelled[one] for one in tokens.word.tolist()]
    return (words[start:end] for start, end in pairwise(tokens.bounds.tolist()))


def labels_of(known: list[annotator.Record]) -> list[str]:
    return list(load_grammar(BioNer().grammar(known, {"terms": None})).graph.labels)


def tagged(known: list[annotator.Record]) -> Iterator[tuple[list[str], list[str]]]:
    """Each sentence's words and tags."""
    tokens, labels = tokenise(known), labels_of(known)
    tags = np.array(labels)[BioNer().known_labels(tokens, labels).argmax(axis=1)].tolist()
    return zip(sentences(tokens), (tags[start:end] for start, end in pairwise(tokens.bounds.tolist())), strict=True)
