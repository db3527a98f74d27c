"""What the protein models' figures stand beside: TMHMM, and guesses that need no model. It needs pyTMHMM."""

import re
from collections import Counter

import pyTMHMM
from bonded import as_listed, entries, has_bonds
from disulfide_mature import test_sets
from located import located
from precursors import precursors
from swissprot import TEST_FOLD

from annotator_disulfide.known import true_bonds
from annotator_membrane.topology import class_of, is_correct

tested = [one for one in precursors() if one.fold == TEST_FOLD and one.source == "deeptmhmm"]
for name in ("TM", "GLOB"):
    own = [one for one in tested if class_of(one.topology) == name]
    plain = [re.sub("[BJOUXZ]", "A", one.sequence) for one in own]  # It knows the standard residues alone.
    found = [pyTMHMM.predict(sequence, compute_posterior=False).upper() for sequence in plain]
    right = sum(is_correct(one.topology, labels) for one, labels in zip(own, found, strict=True))
    print(f"TMHMM: {right / len(own):.1%} of {len(own)} topologies of class {name} right")

chains = test_sets()["pdb_chains"]
print(f"no bond at all: all states right in {sum(not one.features for one in chains) / len(chains):.1%} of the chains")

right = true = said = 0
for protein in (as_listed(row) for row in entries() if row["fold"] == TEST_FOLD and has_bonds(row)):
    cysteines = [found.start() for found in re.finditer("C", protein.sequence)]
    guess = set(zip(cysteines[::2], cysteines[1::2], strict=False))
    right, true, said = right + len(guess & true_bonds(protein)), true + len(true_bonds(protein)), said + len(guess)
print(f"each cysteine with the next: {right / true:.1%} of the bonds found, at a precision of {right / said:.1%}")

for domain in ("eukaryote", "prokaryote"):
    own = [one for one in located() if one.domain == domain and one.compartments]
    [(commonest, _)] = Counter(name for one in own if one.fold != TEST_FOLD for name in one.compartments).most_common(1)
    hits = [commonest in one.compartments for one in own if one.fold == TEST_FOLD]
    print(f"always {commonest}: right for {sum(hits) / len(hits):.1%} of {len(hits)} {domain}s")
