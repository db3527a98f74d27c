"""Real proteins whose bonds a biologist knows. Their sequences lie beside the data, so these tests need it."""


def bonds(result):
    """With positions from 1, as in the literature."""
    return {(one.start + 1, one.end): one.score for one in result.features if one.task == "disulfide"}


def test_insulin_and_rhodopsin(known_proteins):
    found = known_proteins("human_bonds")
    assert bonds(found["INS"]).keys() == {(31, 96), (43, 109), (95, 100)}
    assert (110, 187) in bonds(found["RHO"])


def test_receptors_have_bonds_and_only_outside(known_proteins):
    for result in known_proteins("receptors_no_bonds").values():
        assert {result.labels["membrane"][end - 1] for bond in bonds(result) for end in bond} == {"O"}


def test_the_cysteines_of_iron_sulfur_clusters_and_haem_are_in_no_confident_bond(known_proteins):
    assert all(score < 0.5 for one in known_proteins("fes_bonded").values() for score in bonds(one).values())
