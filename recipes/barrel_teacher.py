"""Strands for the barrels of which only the class is known, model-labelled by a network on ESM-2 35M.

Only 135 training barrels have known strands. That is enough for the large model, and too few for the bundled one.
"""

import re
from dataclasses import replace

import msgspec
import numpy as np
from common import ESM, WORK, keep_as_json
from heads import MEMBRANE, example_of
from precursors import Protein, for_training, kind_of

import annotator
from annotator import Model, Record
from annotator.plugin import Pipeline

PUPILS, LONGEST = 600, 850
SURE = 0.7  # The least posterior that each strand must reach, or the protein is not used.


def _strands(teacher: Model, protein: Protein) -> str | None:
    """The teacher's labels from the first strand on, given that the protein is a barrel."""
    record, example = Record("", protein.sequence), example_of(protein)
    Pipeline([teacher], ESM).prepare(record)
    lattice = teacher.lattice(teacher.task.split([record])).masked(example.allowed["membrane"])
    decoded = teacher.task.decode_lattice(lattice, teacher, teacher.decoder)
    labels, in_strand = (
        "".join(np.array(MEMBRANE.labels)[decoded.labels]),
        decoded.posteriors[:, MEMBRANE.labels.index("B")],
    )
    strands = list(re.finditer("B+", labels))
    if len(strands) < 4 or min(in_strand[slice(*one.span())].max() for one in strands) < SURE:
        return None
    first = strands[0].start()
    return protein.topology[:first].replace("e", "-").replace("b", "n") + labels[first:]


def taught_barrels() -> list[Protein]:
    unknown = [one for one in for_training() if kind_of(one) == "barrel class" and len(one.sequence) <= LONGEST]
    pupils = [unknown[index] for index in np.random.default_rng(0).permutation(len(unknown))[:PUPILS]]
    if not (path := WORK / "taught-barrels.json").exists():
        known = [one for one in for_training() if kind_of(one) == "barrel"]
        known = [one for one in known if len(one.sequence) <= 1500 and MEMBRANE.has_path([example_of(one)])[0]]
        records = [Record(str(number), one.sequence, labels=one.topology) for number, one in enumerate(known)]
        settings = {"iterations": 20, "learning_rate": 0.006, "channels": 64}
        teacher = annotator.train(records, "membrane", "neural", jobs=1, **settings, **ESM)
        keep_as_json(path, [_strands(teacher, one) for one in pupils])
    taught = zip(pupils, msgspec.json.decode(path.read_bytes()), strict=True)
    return [replace(one, topology=labels) for one, labels in taught if labels]
