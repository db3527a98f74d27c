"""When a run should have had `--organism`."""

from collections.abc import Mapping

from annotator_disulfide.sites import ENVELOPE, ORGANELLES

FEWEST_PROTEINS, CLEAR_MAJORITY = 20, 0.7
_ADVICE = {
    "prokaryote": (ORGANELLES, "an organelle", "gram-negative, gram-positive, archaeon or prokaryote"),
    "eukaryote": (ENVELOPE, "a prokaryote's envelope", "animal, fungus, plant or eukaryote"),
}


def organism_advice(tally: Mapping[str, int]) -> list[str]:
    """If most proteins resemble those of one domain, and some were put where that domain has no compartment."""
    alike = {domain: tally.get(f"resembles={domain}", 0) for domain in _ADVICE}
    domain, total = max(alike, key=alike.__getitem__), sum(alike.values())
    foreign, where, organisms = _ADVICE[domain]
    misplaced = sum(tally.get(f"compartment={one}", 0) for one in foreign)
    if not misplaced or total < FEWEST_PROTEINS or alike[domain] < CLEAR_MAJORITY * total:
        return []
    return [
        f"{alike[domain] / total:.0%} of the proteins resemble a {domain}'s, yet {misplaced:,} of them all "
        f"went to {where}. If they are from one organism, give --organism {organisms}"
    ]
