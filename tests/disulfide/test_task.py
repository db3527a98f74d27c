import json
import random
from pathlib import Path

import pytest

import annotator
from annotator import DataError, Feature, Record
from annotator.registry import plugins
from annotator.training.data import read_data

HELIX = "LLIALLVAILFLVGLAIVLL"
KNOT = "GCPRILMRCKQDSDCLAGCVCGPNGFCG"  # The trypsin inhibitor EETI-II: cysteines 1-4, 2-5 and 3-6 are joined.


def bonds(result):
    return [(one.start, one.end - 1) for one in result.features if one.type == "disulfide_bond"]


def known(*sources):
    task = plugins().tasks["disulfide"]
    return read_data(list(sources), task, {option.name: option.default for option in task.options}, False, None)


def made_up(count, seed=0):
    """A cysteine between two glycines is bonded, and the bonds are nested."""
    draw, records = random.Random(seed), []
    for number in range(count):
        kinds = ["GCG"] * draw.choice([0, 2, 4, 6]) + ["LCL"] * draw.randrange(1, 4)
        draw.shuffle(kinds)
        sequence = "".join("".join(draw.choices("AEKST", k=draw.randrange(4, 9))) + kind for kind in kinds)
        ends = [place for place in range(1, len(sequence)) if sequence[place - 1 : place + 1] == "GC"]
        features = [Feature("", "disulfide_bond", ends[one], ends[~one] + 1) for one in range(len(ends) // 2)]
        records.append(Record(f"p{number}", sequence, features=features))
    return records


def test_a_plain_run_gives_topology_location_and_bonds(proteins):
    found = {result.id: result for result in annotator.annotate(proteins)}
    complement = found["CO9_TAKRU"]
    assert (complement.attributes["membrane_class"], complement.attributes["localisation"]) == ("SP", "secretory")
    assert bonds(complement) and not bonds(found["HBA_HUMAN"])


def test_only_what_was_asked_for_is_written(proteins):
    (result,) = annotator.annotate({"a": proteins["CO9_TAKRU"]}, tasks="disulfide")
    assert {one.task for one in result.features} == {"disulfide"}
    assert set(result.attributes) == {"localisation", "localisation_confidence"}


def test_a_knottin():
    assert bonds(annotator.annotate({"a": KNOT}, models="disulfide-mature")[0]) == [(1, 18), (8, 20), (14, 26)]


@pytest.mark.parametrize("decoder", [None, "posterior-sum"])
def test_bonds_join_cysteines_of_the_mature_protein_and_use_each_once(decoder):
    draw, signal = random.Random(0), "MKCLLCLALCLLAVASA"
    parts = [KNOT, KNOT[3:], HELIX, "KRKCRRKDE", "SNGTUDEPQ"]
    proteins = {str(n): signal * (n % 2) + "".join(draw.choices(parts, k=draw.randrange(1, 9))) for n in range(150)}
    results = annotator.annotate(proteins, decoder=decoder)
    assert sum(map(len, map(bonds, results))) > 100
    for result in results:
        ends, labels = [end for bond in bonds(result) for end in bond], result.labels["membrane"]
        assert len(ends) == len(set(ends)) and {result.sequence[end] for end in ends} <= {"C"}
        assert "S" not in {labels[end] for end in ends}
        assert all(0 <= one.score <= 1 for one in result.features)


def test_few_and_very_many_cysteines():
    proteins = {"none": "MKTAYIAKQR", "one": "MKTACIAKQR", "many": KNOT * 400, "only": "C" * 1000}
    counts = [len(bonds(result)) for result in annotator.annotate(proteins, models="disulfide-mature")]
    assert counts[:3] == [0, 0, 1200]
    assert not bonds(annotator.annotate({"none": "MKTAYIAKQR"})[0])


def test_case_14(cli, cases):
    records = cli("annotate", cases(14), "--format", "jsonl").records
    counts = [sum(one["type"] == "disulfide_bond" for one in record["features"]) for record in records]
    assert counts[:2] == [0, 0] and counts[2] <= 2 and counts[3] <= 30


def test_gff3_is_valid_and_trains_as_the_bonds_do(examples, tmp_path, validate_gff3):
    results = annotator.annotate(examples / "proteins.faa")
    results.write(tmp_path / "own.gff3")
    assert list(map(bonds, known(examples / "proteins.faa", tmp_path / "own.gff3").records)) == list(
        map(bonds, results)
    )
    validate_gff3(tmp_path / "own.gff3")


def test_uniprots_flat_file_and_gff_agree(data):
    folder = data / "disulfide/formats"
    flat = known(folder / "uniprot_old_layout.txt.gz").records
    joined = known(folder / "uniprot_old_layout.fasta.gz", folder / "uniprot_old_layout.gff.gz").records
    assert bonds(flat[0]) == bonds(joined[0]) and bonds(flat[0])[:2] == [(40, 70), (68, 77)]
    assert (298, 429) in bonds(flat[0])  # It joins the two chains of tissue plasminogen activator.


def test_json_lines(tmp_path):
    rows = [
        {"id": "good", "sequence": "ACDCECK", "bonds": [[4, 2]], "interchain": [6]},
        {"id": "from_zero", "sequence": "ACDCECK", "bonds": [[1, 3]]},
        {"id": "silent", "sequence": "ACDCECK"},
    ]
    (tmp_path / "set.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    data = known(tmp_path / "set.jsonl")
    data.keep_labelled()
    assert list(map(bonds, data.records)) == [[(1, 3)]]
    assert [(note.line, note.id) for note in data.rejected] == [(2, "from_zero"), (3, "silent")]


@pytest.mark.parametrize("kind", ["hmm", "crf", "grhcrf", "neural"])
def test_each_kind_learns_both_steps(kind, tmp_path):
    if kind == "neural":
        pytest.importorskip("torch")
    settings = {"iterations": 30, "learning_rate": 0.02} if kind == "neural" else {"iterations": 20, "variance": 1.0}
    annotator.train(made_up(80), "disulfide", kind, mature=True, output=tmp_path / "model.npz", **settings)
    measures = annotator.evaluate(made_up(30, 1), tmp_path / "model.npz").scores[0].measures
    assert measures["all bonds right"].value > 0.9


def test_profiles_from_alignments_are_used(tmp_path):
    """The sequences hide the glycines, and only their relatives show them."""
    pyhmmer = pytest.importorskip("pyhmmer")
    records, amino = made_up(50), pyhmmer.easel.Alphabet.amino()
    for record in records:
        relative, record.sequence = record.sequence, record.sequence.replace("G", "L")
        family = [
            pyhmmer.easel.TextSequence(name=name, sequence=one).digitize(amino)
            for name, one in ((record.id, record.sequence), ("relative", relative))
        ]
        hmm, _, _ = pyhmmer.plan7.Builder(amino).build(family[0], pyhmmer.plan7.Background(amino))
        with (tmp_path / f"{record.id}.sto").open("wb") as file:
            pyhmmer.hmmalign(hmm, family, all_consensus_cols=True).write(file, "stockholm")
    right = []
    for options in ({}, {"profiles": tmp_path}):
        model = annotator.train(
            records[:35], "disulfide", "grhcrf", mature=True, iterations=30, variance=1.0, **options
        )
        right.append(annotator.evaluate(records[35:], model, **options).scores[0].measures["all states right"].value)
    assert right[0] < 0.6 and right[1] > 0.9


def test_a_prokaryote_has_two_locations(proteins):
    results = annotator.annotate(proteins, organism="prokaryote")
    assert {result.attributes["localisation"] for result in results} == {"secretory", "non-secretory"}


def test_known_locations_replace_the_prediction(proteins, tmp_path):
    table = Path(tmp_path, "known.csv")
    table.write_text("ID,Location\r\nCO9_TAKRU,Nucleus\r\n")
    chosen = {name: proteins[name] for name in ("CO9_TAKRU", "HBA_HUMAN")}
    (given, other), (usual, _) = annotator.annotate(chosen, locations=table), annotator.annotate(chosen)
    assert (given.attributes["localisation"], given.attributes["localisation_source"]) == ("nucleus", "given")
    assert other.attributes["localisation_source"] == "predicted"
    assert given.features != usual.features
    table.write_text("id,location\nCO9_TAKRU,moon\n")
    with pytest.raises(DataError, match=r"known\.csv:2"):
        annotator.annotate(chosen, locations=table)


def test_features_of_other_types_neither_hide_bonds_nor_stand_for_them():
    signal, bond = Feature("", "Signal peptide", 0, 1), Feature("", "Disulfide bond", 1, 19)
    assert len(known(Record("a", KNOT, features=[signal, bond])).records[0].features) == 1
    with pytest.raises(DataError, match="no feature has a type"):
        known(Record("a", KNOT, features=[signal]))


def test_asking_for_localisation_changes_no_bond(proteins):
    alone, both = (annotator.annotate(proteins, models="disulfide-mature", tasks=more) for more in ((), "localisation"))
    assert list(map(bonds, alone)) == list(map(bonds, both))


def test_known_locations_reach_training_and_evaluation(tmp_path):
    """Alike as they are, half of the proteins have a bond, and only the table tells which."""
    bond, table = [Feature("", "disulfide_bond", 3, 9)], tmp_path / "known.csv"
    records = [Record(f"p{n}", "MKDCEEKPCEKDS", features=bond * (n % 2)) for n in range(40)]
    table.write_text("".join(f"p{n},{('nucleus', 'secreted')[n % 2]}\n" for n in range(40)))
    model = annotator.train(records, "disulfide", "grhcrf", iterations=30, variance=10.0, locations=table)
    with_table, without = (annotator.evaluate(records, model, **given) for given in ({"locations": table}, {}))
    assert with_table.scores[0].measures["all bonds right"].value == 1
    assert without.scores[0].measures["all bonds right"].value == 0.5
