from xml.etree import ElementTree

import pytest

import annotator


@pytest.fixture(scope="module")
def results(examples):
    return annotator.annotate(examples / "proteins.faa", posteriors=True)


def test_a_plot_is_chosen_by_accession(cli, results, tmp_path):
    results.write("all.jsonl")
    assert [cli("plot", "all.jsonl", "P08100", "-o", name).status for name in ("a.svg", "a.png", "a.jpg")] == [0, 0, 2]
    titles = [one.text for one in ElementTree.parse(tmp_path / "a.svg").findall(".//{*}title")]
    assert sum(title.startswith("transmembrane_helix") for title in titles) == 7
    assert (tmp_path / "a.png").read_bytes().startswith(b"\x89PNG")
    assert "no results for 'P0'" in cli("plot", "all.jsonl", "P0", "-o", "b.svg").err


@pytest.mark.parametrize("length", [1, 2, 13, 35_000])
def test_any_length_and_id_give_small_well_formed_svg(length, tmp_path):
    [result] = annotator.annotate({"<&\x01>": ("MKLLAVDE" * length)[:length]}, tasks="membrane", posteriors=True)
    result.plot(tmp_path / "a.svg")
    assert ElementTree.parse(tmp_path / "a.svg").getroot().get("aria-label") == "<&\ufffd>"
    assert (tmp_path / "a.svg").stat().st_size < 60_000 + 200 * len(result.features)


def test_biopython_features_cut_out_their_residues(results):
    bonds = 0
    for result in results:
        record = result.to_biopython()
        for ours, theirs in zip(result.features, record.features, strict=True):
            bonds += (is_bond := ours.type == "disulfide_bond")
            assert theirs.extract(record.seq) == ("CC" if is_bond else result.sequence[ours.start : ours.end])
    assert bonds


def test_rows_keep_every_record(results, examples):
    rows = results.rows()
    assert len(rows) == sum(len(one.features) for one in results) and all(row["membrane_class"] for row in rows)
    [row] = annotator.annotate({"none": "MKTAYIAK"}, tasks="disulfide").rows()
    assert (row["id"], row["type"]) == ("none", None)


def test_a_notebook_shows_the_first_few(results):
    assert results._repr_html_().count("<svg") == min(5, len(results)) and "<svg" in results[0]._repr_html_()
