"""A result's topology in the terms of other predictors. Positions count from 1."""

import re

from annotator.plugin import Result

# TMHMM and Phobius know no barrels, and TMHMM no signal peptides. What they lack is outside the cytoplasm.
AS_PHOBIUS, AS_TMHMM = str.maketrans("BP", "OO"), str.maketrans("BPS", "OOO")


def segments(labels: str) -> list[tuple[str, int, int]]:
    return [(run[1], run.start() + 1, run.end()) for run in re.finditer(r"(.)\1*", labels)]


def topology_string(labels: str) -> str:
    """As in o23-45i. A side is given at each end, even where the protein ends within a helix."""
    own = [one for one in segments(labels) if one[0] != "S"]
    text = "".join(f"{start}-{end}" if label in "MB" else label.lower() for label, start, end in own)
    text = re.sub("[iop](?=[iop])", "", text)  # Where a helix was left out, one side stands for both.
    sides, inner = re.findall("[iop]", text), "p" if "B" in labels else "i"
    if text[:1].isdigit():
        text = (inner if sides[:1] == ["o"] else "o") + text
    return text + ("o" if sides[-1:] == [inner] else inner) if text[-1:].isdigit() else text or "o"


def kept_labels(result: Result) -> str:
    """A signal peptide, helix or strand that `--min-score` has left out joins the side before it, or else the next."""
    labels, kept = result.labels["membrane"], {one.start for one in result.features if one.task == "membrane"}
    labels = re.sub("S+|M+|B+", lambda run: run[0] if run.start() in kept else "?" * len(run[0]), labels)
    labels = re.sub(r"(?<=([IOP]))\?+", lambda run: run[1] * len(run[0]), labels)
    return re.sub(r"\?+(?=([IOP])?)", lambda run: (run[1] or "O") * len(run[0]), labels)
