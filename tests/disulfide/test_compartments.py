"""What must hold of compartments and bonds whatever the weights, and what the bundled models must get right."""

import pytest

import annotator
from annotator import Feature, Record
from annotator.plugin import Annotation, annotations_of
from annotator_disulfide.advice import organism_advice
from annotator_disulfide.locations import COMPARTMENTS, Location
from annotator_disulfide.sites import ENVELOPE, ORGANELLES

IMPOSSIBLE = {
    "animal": {*ENVELOPE, "plastid"},
    "fungus": {*ENVELOPE, "plastid"},
    "plant": set(ENVELOPE),
    "gram-negative": {*ORGANELLES, "cell_wall"},
    "gram-positive": {*ORGANELLES, "periplasm", "outer_membrane"},
    "archaeon": {*ORGANELLES, "periplasm", "outer_membrane"},
}


@pytest.fixture(scope="module")
def results(proteins):
    return {one.id: one for one in annotator.annotate(proteins, posteriors=True)}


@pytest.mark.parametrize(
    ("name", "compartments"),
    [
        ("OPSD_HUMAN", {"cell_membrane"}),
        ("LACY_ECOLI", {"cell_membrane"}),
        ("LACI_ECOLI", {"cytoplasm"}),
        ("IFNA2_HUMAN", {"extracellular"}),
        ("GCN4_YEAST", {"nucleus"}),
    ],
)
def test_textbook_proteins_are_where_they_belong(results, name, compartments):
    assert results[name].attributes["compartment"] in compartments


def test_an_inner_membrane_protein_of_a_bacterium_is_not_secretory(results):
    said = results["LACY_ECOLI"].attributes
    assert said["resembles"] == "prokaryote" and said["localisation"] != "secretory"


def test_the_compartment_is_the_likeliest_of_the_posteriors(results):
    for one in results.values():
        chances = {name: own[0] for name, own in one.posteriors["compartment"].items()}
        assert tuple(chances) == COMPARTMENTS
        assert chances[one.attributes["compartment"]] == max(chances.values())
        assert max(chances.values()) == pytest.approx(one.attributes["compartment_confidence"], abs=0.001)


@pytest.mark.parametrize("organism", IMPOSSIBLE)
def test_an_organism_rules_out_what_it_lacks(proteins, organism):
    for one in annotator.annotate(proteins, tasks="localisation", organism=organism, effort="fast", posteriors=True):
        assert not any(one.posteriors["compartment"][name][0] for name in IMPOSSIBLE[organism])


def test_compartments_and_bonds_keep_to_the_signals(proteome):
    for one in annotator.annotate(proteome, effort="fast", jobs=1):
        compartment, labels = one.attributes["compartment"], one.labels["sorting"]
        if one.attributes["signal_type"] in ("lipoprotein", "tat"):
            assert "W" not in labels
        if one.attributes["signal_type"] != "none" and one.attributes["membrane_class"] != "BETA":
            assert compartment not in ("cytoplasm", "nucleus", "mitochondrion", "plastid", "peroxisome")
        if "M" in one.labels["membrane"]:
            assert compartment not in ("cytoplasm", "extracellular", "periplasm")
        ends = [end for bond in one.features if bond.type == "disulfide_bond" for end in (bond.start, bond.end - 1)]
        assert {labels[end] for end in ends} <= set("RW") and len(set(ends)) == len(ends)


def test_a_given_location_stands_and_an_unused_one_is_named(proteins, tmp_path):
    (path := tmp_path / "known.csv").write_text("id,location\nIFNA2_HUMAN,Golgi apparatus\nnobody,ER\n")
    results = annotator.annotate(proteins, tasks="localisation", locations=path, effort="fast")
    said = next(one.attributes for one in results if one.id == "IFNA2_HUMAN")
    assert (said["compartment"], said["localisation"], said["compartment_confidence"]) == ("golgi", "secretory", 1)
    assert ["nobody" in str(one) for one in results.summary.warnings] == [True]


def test_a_bacteriums_given_inner_membrane_is_not_secretory(proteins, tmp_path):
    (path := tmp_path / "known.csv").write_text("id,location\nLACY_ECOLI,inner membrane\n")
    [found] = annotator.annotate({"LACY_ECOLI": proteins["LACY_ECOLI"]}, locations=path, organism="gram-negative")
    assert found.attributes["localisation"] == "non-secretory"


def test_a_signal_that_the_rest_of_a_protein_speaks_against_gives_no_sure_compartment(proteins):
    record = Record("p", proteins["LACI_ECOLI"])
    transit = Feature("sorting", "transit_peptide", 0, 20, score=0.5, attributes={"target": "mitochondrion"})
    record.annotations = {"membrane": Annotation([], "I" * len(record.sequence)), "sorting": Annotation([transit])}
    [said] = annotations_of(annotator.load_model("localisation"), [record])
    assert said.attributes["compartment"] == "mitochondrion" and said.attributes["compartment_confidence"] < 0.5


def test_locations_are_read_as_people_write_them():
    assert Location.named(["Plasma  membrane", "CHLOROPLAST"]).compartments == {"cell_membrane", "plastid"}
    with pytest.raises(ValueError, match="'moon' is none of"):
        Location.named(["moon"])


def test_advice_is_given_only_where_a_flag_would_help():
    bacterial = {"resembles=prokaryote": 95, "resembles=eukaryote": 5}
    [advice] = organism_advice(bacterial | {"compartment=nucleus": 2})
    assert "--organism gram-negative" in advice
    assert not organism_advice(bacterial)
    assert not organism_advice({"resembles=prokaryote": 50, "resembles=eukaryote": 50, "compartment=nucleus": 20})


def test_min_score_leaves_out_the_weaker_features_and_no_others(proteins, results):
    for one in annotator.annotate(proteins, min_score=0.8):
        assert one.features == [feature for feature in results[one.id].features if feature.score >= 0.8]


def test_a_lone_cysteine_has_no_bond():
    assert not annotator.annotate([Record("p", "MKCEEPL")], tasks="disulfide")[0].features
