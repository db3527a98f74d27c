"""Real proteins whose answers a biologist knows. Their sequences lie beside the data, so these tests need it."""

import re

import pytest


def order(result):
    return re.sub(r"(.)\1+", r"\1", result.labels["membrane"])


def bonded(result):
    return {end for one in result.features if one.task == "disulfide" for end in (one.start, one.end - 1)}


def test_secreted_proteins_get_no_helix(known_proteins):
    assert {order(one) for one in known_proteins("phantom_helix").values()} == {"SO"}


def test_a_hydrophobic_start_is_no_signal_peptide(known_proteins):
    for result in known_proteins("false_sp").values():
        assert order(result) == "I" and result.attributes["localisation"] != "secretory" and not bonded(result)


def test_well_known_topologies(known_proteins):
    found = {name: order(one) for name, one in known_proteins("wrong_topology").items()}
    assert re.fullmatch("[OP](B[OP])+", found.pop("VDAC1"))
    assert found.pop("BMPR1B").endswith("OMI")
    assert found == {"P2RX7": "IMOMI", "CD74": "IMO", "TFRC": "IMO", "KCNH2": "IMOM" * 3 + "I"}


@pytest.mark.xfail(reason="its short signal peptide has no hydrophobic core, and is missed", strict=True)
def test_the_signal_peptide_of_a_bmp_receptor(known_proteins):
    assert order(known_proteins("wrong_topology")["BMPR1B"]) == "SOMI"


def test_barrels_without_their_start(known_proteins):
    for result in known_proteins("fragments").values():
        assert (result.attributes["membrane_class"], result.attributes["partial"]) == ("BETA", "start")
        assert "S" not in result.labels["membrane"]


def test_a_lipidated_cysteine_is_in_no_bond(known_proteins):
    for result in known_proteins("lipid_cys_bonded").values():
        [cysteine] = [one.start for one in result.features if one.type == "lipid_cysteine"]
        assert result.attributes["signal_type"] == "lipoprotein" and cysteine not in bonded(result)


def test_tat_signals(known_proteins):
    found = {name: one.attributes["signal_type"] for name, one in known_proteins("fes_bonded").items()}
    assert {name for name, type_ in found.items() if type_ == "tat"} == {"NAPG_ECOLI", "NRFC_ECOLI"}
