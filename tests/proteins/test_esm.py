"""With the real ESM-2 8M, from the hub."""

import shutil
import sys
from itertools import pairwise
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import annotator
from annotator import Record, UsageError
from annotator_proteins import esm
from annotator_proteins.esm_weights import PINS, Weights

SMALL = "facebook/esm2_t6_8M_UR50D"
BPTI = "RPDFCLEPPYTGPCKARIIRYFYNAKAGLCQTFVYGGCRAKRNNFKSAEDCMRTCGGA"
SECRETED = {"a": "MKLLLLLALLAVASAQECSGNWCTDGYKCVSNRCGE"}


@pytest.fixture
def embed():
    from annotator_proteins import esm_network

    return lambda sequence: esm_network.embed(sequence, Weights(SMALL), "cpu", esm.REACH)


@pytest.fixture
def labelled(proteins):
    results = annotator.annotate({name: one[:150] for name, one in proteins.items()}, tasks="membrane")
    return [Record(one.id, one.sequence, labels=one.labels["membrane"]) for one in results]


@pytest.mark.slow
def test_embeddings_and_attention_are_those_of_transformers(embed, proteins):
    from transformers import EsmModel, EsmTokenizer

    sequence = proteins["IFNA2_HUMAN"]
    model = EsmModel.from_pretrained(SMALL, attn_implementation="eager", add_pooling_layer=False).requires_grad_(False)
    out = model(**EsmTokenizer.from_pretrained(SMALL)(sequence, return_tensors="pt"), output_attentions=True)
    vectors, attention = embed(sequence)
    # bfloat16 has eight bits.
    assert np.corrcoef(vectors.ravel(), out.last_hidden_state[0, 1:-1].numpy().ravel())[0, 1] > 0.995
    maps = np.concatenate([layer[0].numpy() for layer in out.attentions])
    cysteines = [place for place, residue in enumerate(sequence, 1) if residue == "C"]
    for later, other in enumerate(cysteines[2:]):
        expected = maps[:, cysteines[1], other] + maps[:, other, cysteines[1]]
        assert_allclose(attention[1, later], expected, rtol=0.3, atol=0.01)


@pytest.mark.slow
def test_a_long_protein_goes_in_windows(embed, proteins):
    from annotator_proteins.esm_network import LONGEST, MARGIN
    from annotator_proteins.stretches import even_cuts

    for length in (1, 256, 1022, 1023, 34_350):
        cuts = even_cuts(length, LONGEST, MARGIN)
        windows = [min(end + MARGIN, length) - max(start - MARGIN, 0) for start, end in pairwise(cuts)]
        assert max(windows) <= LONGEST and (len(windows) == 1) == (length <= LONGEST)
    sequence = "".join(proteins.values())[:1100]
    _, cut, _ = even_cuts(len(sequence), LONGEST, MARGIN)
    assert_array_equal(embed(sequence)[0][cut:], embed(sequence[cut - MARGIN :])[0][MARGIN:])


@pytest.mark.slow
def test_training_caches_embeddings_and_tasks_share_them(labelled, tmp_path, monkeypatch):
    from annotator_proteins import esm_network

    calls, embed = [], esm_network.embed
    monkeypatch.setattr(esm_network, "embed", lambda *given: calls.append(given[0]) or embed(*given))
    settings = {"esm": SMALL, "embedding_cache": tmp_path, "iterations": 10, "jobs": 1}
    membrane = annotator.train(labelled, "membrane", "grhcrf", **settings)
    bonds = annotator.train(
        [Record(one.id, one.sequence, features=[]) for one in labelled], "disulfide", "crf", **settings
    )
    assert len(calls) == len(labelled)
    assert annotator.evaluate(labelled, membrane, jobs=1).scores[0].measures["position accuracy"].value > 0.8
    calls.clear()
    annotator.annotate({"a": "MKCLLCAC"}, models=[membrane, bonds])
    assert calls == ["MKCLLCAC"]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "protein", "known"),
    [
        ("membrane-esm", "IFNA2_HUMAN", [(1, 23), (24, 188)]),
        ("disulfide-mature-esm", "BPTI", [(5, 55), (14, 38), (30, 51)]),
    ],
)
def test_the_bundled_heads(name, protein, known, proteins):
    (result,) = annotator.annotate({"a": (proteins | {"BPTI": BPTI})[protein]}, models=name)
    assert [(one.start + 1, one.end) for one in result.features] == known


@pytest.mark.slow
@pytest.mark.parametrize(
    ("protein", "bond"),
    [
        ("ACH2_DROME", (169, 183)),
        pytest.param("ACH2_DROME", (243, 244), marks=pytest.mark.xfail(reason="a bond of neighbours is missed")),
        pytest.param("IFNA2_HUMAN", (24, 121), marks=pytest.mark.xfail(reason="its cysteines are paired wrongly")),
    ],
)
def test_the_bonds_of_the_best_effort(protein, bond, proteins):
    (result,) = annotator.annotate({"a": proteins[protein]}, models="disulfide-esm")
    assert bond in [(one.start + 1, one.end) for one in result.features]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"esm": SMALL}, "another size"),
        ({"esm": str(Path(__file__).parent)}, "hf download"),
        ({"device": "cuda:99"}, "--device"),
    ],
)
def test_wrong_weights_or_a_missing_device_are_named(options, message):
    with pytest.raises(UsageError, match=message):
        annotator.annotate(SECRETED, models="membrane-esm", **options)


@pytest.mark.slow
def test_the_best_effort_hands_over_only_where_something_is_possible(cli, examples):
    outcome = cli("annotate", examples / "proteins.faa", "--effort", "best", "--format", "jsonl")
    found = {one["id"].split("|")[-1]: one["attributes"] for one in outcome.records}
    said = {name: (found[name]["membrane_class"], found[name]["membrane_scored_by"]) for name in found}
    assert said["LACY_ECOLI"] == ("TM", "esm") and said["HBA_HUMAN"] == ("GLOB", "small_network")
    assert (found["IFNA2_HUMAN"]["signal_type"], found["IFNA2_HUMAN"]["sorting_scored_by"]) == ("sec", "esm")


def test_a_missing_extra_says_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "transformers", None)
    with pytest.raises(UsageError, match=r"pip install '\.\[esm\]'"):
        annotator.annotate(SECRETED, models="membrane-esm")


@pytest.fixture
def folder(tmp_path):
    return shutil.copytree(Weights("facebook/esm2_t12_35M_UR50D").folder(), tmp_path / "esm")


def rewrite(folder, change):
    from safetensors.numpy import load_file, save_file

    save_file(change(load_file(folder / "model.safetensors")), folder / "model.safetensors", {"format": "pt"})


@pytest.mark.slow
@pytest.mark.parametrize("damage", ["renamed", "cut"])
def test_weights_that_are_not_whole_stop_the_run(folder, damage):
    if damage == "renamed":
        rewrite(folder, lambda arrays: {f"other.{name}": array for name, array in arrays.items()})
    else:
        (folder / "model.safetensors").write_bytes((folder / "model.safetensors").read_bytes()[:5_000_000])
    with pytest.raises(UsageError, match="ESM-2 cannot be loaded from"):
        annotator.annotate(SECRETED, models="membrane-esm", esm=folder)


@pytest.mark.slow
def test_the_cache_goes_by_the_weights(folder, tmp_path, caplog):
    def entries(**settings):
        annotator.annotate(SECRETED, models="membrane-esm", embedding_cache=tmp_path / "cache", **settings)
        return len(list(tmp_path.glob("cache/*/*.npy")))

    assert entries() == entries(esm=folder) == 1 and "other files" not in caplog.text
    rewrite(folder, lambda arrays: {name: array * 2 for name, array in arrays.items()})
    assert entries(esm=folder) == 2 and "other files than the ESM-2" in caplog.text
    first, second = (np.load(path) for path in tmp_path.glob("cache/*/*.npy"))
    assert not np.allclose(first, second)


@pytest.mark.slow
def test_the_revision_is_pinned_and_recorded_and_a_copy_needs_no_hub(labelled, monkeypatch):
    import huggingface_hub

    from annotator_proteins import esm_weights

    assert Weights(str(Weights(SMALL).folder())).identity() == SMALL
    download, calls = huggingface_hub.snapshot_download, []
    monkeypatch.setattr(huggingface_hub, "snapshot_download", lambda *a, **k: calls.append(k) or download(*a, **k))
    esm_weights._downloaded.cache_clear()
    model = annotator.train(labelled[:2], "membrane", "crf", esm=SMALL, iterations=1, jobs=1)
    assert model.labeller.encoders[0].revision == PINS[SMALL].revision
    assert [(one["revision"], one["local_files_only"]) for one in calls] == [(PINS[SMALL].revision, True)]
