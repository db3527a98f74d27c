"""What a string of membrane labels says, and when a predicted one is right."""

import re

LABELS = "SIOMBP"
CLASSES = ("GLOB", "SP", "TM", "SP+TM", "BETA")
LEAST_OVERLAP = {"M": 5, "B": 3}
_RUN = re.compile(r"(.)\1*")


def class_of(labels: str) -> str:
    if "B" in labels:
        return "BETA"
    if "M" in labels:
        return "SP+TM" if "S" in labels else "TM"
    return "SP" if "S" in labels else "GLOB"


def is_correct(true: str, found: str) -> bool:
    """The same class and order of segments and sides, with each helix or strand overlapping the true one.

    Without a membrane segment the class alone counts.
    """
    if class_of(true) != class_of(found) or class_of(true) in ("SP", "GLOB"):
        return class_of(true) == class_of(found)
    ours, theirs = list(_RUN.finditer(found)), list(_RUN.finditer(true))
    return [run[1] for run in ours] == [run[1] for run in theirs] and all(
        min(one.end(), other.end()) - max(one.start(), other.start()) >= LEAST_OVERLAP[one[1]]
        for one, other in zip(ours, theirs, strict=True)
        if one[1] in LEAST_OVERLAP
    )
