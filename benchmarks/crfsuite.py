"""python-crfsuite's features and training. This file does not import Annotator, whose memory would count as the peer's.

`python crfsuite.py SENTENCES ITERATIONS MODEL` trains on the lines of JSON that each hold a sentence's words and tags.
"""

import json
import re
import sys
import time
from collections.abc import Iterable
from pathlib import Path

import pycrfsuite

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


def train(tagged: Iterable[tuple[list[str], list[str]]], features, iterations: int, model: Path) -> float:
    """The CPU seconds, without making the features."""
    peer = pycrfsuite.Trainer(params={"c2": 0.5, "max_iterations": iterations}, verbose=False)  # c2 = 1 / (2 variance)
    for words, tags in tagged:
        peer.append(features(words), tags)
    started = time.process_time()
    peer.train(str(model))
    return time.process_time() - started


if __name__ == "__main__":
    with Path(sys.argv[1]).open() as lines:
        seconds = train(map(json.loads, lines), window, int(sys.argv[2]), Path(sys.argv[3]))
    Path(sys.argv[3]).with_suffix(".seconds").write_text(str(seconds))
