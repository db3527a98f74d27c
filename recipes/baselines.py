"""What the protein models' figures stand beside: TMHMM, and guesses that need no model. It needs pyTMHMM."""

import re

import pyTMHMM
from disulfide import SETTINGS, test_sets
from precursors import TEST_FOLD, precursors

from annotator_disulfide.jsonl import BOND, INTERCHAIN
from annotator_membrane.topology import class_of, is_correct

tested = [one for one in precursors() if one.fold == TEST_FOLD and one.source == "deeptmhmm"]
for name in ("TM", "GLOB"):
    own = [one for one in tested if class_of(one.topology) == name]
    plain = [re.sub("[BJOUXZ]", "A", one.sequence) for one in own]  # It knows the standard residues alone.
    found = [pyTMHMM.predict(sequence, compute_posterior=False).upper() for sequence in plain]
    right = sum(is_correct(one.topology, labels) for one, labels in zip(own, found, strict=True))
    print(f"TMHMM: {right / len(own):.1%} of {len(own)} topologies of class {name} right")

chains = test_sets(SETTINGS["disulfide-mature"])["pdb_chains"]
print(f"no bond at all: all states right in {sum(not one.features for one in chains) / len(chains):.1%} of the chains")

bonded = judged = 0
for protein in test_sets(SETTINGS["disulfide"])["swissprot_human"]:
    bonded += len({end for one in protein.features if one.type == BOND for end in (one.start, one.end - 1)})
    judged += protein.sequence.count("C") - sum(one.type == INTERCHAIN for one in protein.features)
print(f"every cysteine bonded: a precision of {bonded / judged:.1%} in the human proteins")
