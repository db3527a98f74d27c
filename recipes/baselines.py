"""What the protein models' figures stand beside: TMHMM, and guesses that need no model. It needs pyTMHMM."""

import re

import pyTMHMM
from disulfide import SETTINGS, test_sets
from membrane_data import deeptmhmm

from annotator_disulfide.jsonl import BOND, INTERCHAIN
from annotator_membrane.topology import class_of, is_correct

helical = [one for one in deeptmhmm() if class_of(one.labels) == "TM"]
plain = [re.sub("[BJOUXZ]", "A", one.sequence) for one in helical]  # It knows the standard residues alone.
found = [pyTMHMM.predict(sequence, compute_posterior=False).upper() for sequence in plain]
right = sum(is_correct(one.labels, labels) for one, labels in zip(helical, found, strict=True))
print(f"TMHMM: {right / len(helical):.1%} of {len(helical)} helical topologies right")

chains = test_sets(SETTINGS["disulfide-mature"])["pdb_chains"]
print(f"no bond at all: all states right in {sum(not one.features for one in chains) / len(chains):.1%} of the chains")

bonded = judged = 0
for protein in test_sets(SETTINGS["disulfide"])["swissprot_human"]:
    bonded += len({end for one in protein.features if one.type == BOND for end in (one.start, one.end - 1)})
    judged += protein.sequence.count("C") - sum(one.type == INTERCHAIN for one in protein.features)
print(f"every cysteine bonded: a precision of {bonded / judged:.1%} in the human proteins")
