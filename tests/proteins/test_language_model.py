"""The bundled language model, against transformers and as a plugin's encoder."""

import math
import subprocess
import sys

import numba
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.special import softmax

import annotator
from annotator import Record
from annotator.plugin import attention
from annotator.registry import plugins
from annotator_proteins import LETTERS, LanguageModel, integer_product, transformer
from annotator_proteins.integer_product import LENGTH, Dense
from annotator_proteins.stretches import LONGEST, views


def test_the_layers_are_those_of_transformers(proteins):
    torch, transformers = pytest.importorskip("torch"), pytest.importorskip("transformers")
    weights, sequence = transformer.stored(LanguageModel().weights), proteins["IFNA2_HUMAN"] + "XUB"
    sizes = {"hidden_size": 320, "intermediate_size": 1280, "num_hidden_layers": 2, "num_attention_heads": 20}
    config = transformers.EsmConfig(
        vocab_size=len(LETTERS) + 3,
        pad_token_id=len(LETTERS) + 2,
        position_embedding_type="rotary",
        layer_norm_eps=1e-5,
        **sizes,
    )
    peer = transformers.EsmModel(config, add_pooling_layer=False).eval().requires_grad_(False)
    peer.embeddings.word_embeddings.weight[:-1] = torch.tensor(weights["embedding"])
    for number, layer in enumerate(peer.encoder.layer):
        own = layer.attention.self
        modules = {
            "attention norm": [layer.attention.LayerNorm],
            "attention": [own.query, own.key, own.value],
            "mix": [layer.attention.output.dense],
            "feed norm": [layer.LayerNorm],
            "expand": [layer.intermediate.dense],
            "contract": [layer.output.dense],
        }
        for name, theirs in modules.items():
            matrices, biases = (np.split(weights[f"{number} {name}{end}"].T, len(theirs)) for end in ("", " bias"))
            for module, matrix, bias in zip(theirs, matrices, biases, strict=True):
                module.weight[:], module.bias[:] = torch.tensor(matrix), torch.tensor(bias)
    tokens = torch.tensor([[len(LETTERS), *map(LETTERS.index, sequence), len(LETTERS) + 1]])
    # The vectors have unit variance, and each of our products rounds its factors to about 11 bits.
    for places in (np.arange(len(sequence)), np.array([0, 23, 120])):
        ours = transformer.Transformer(weights).vectors(sequence, places)
        assert_allclose(ours, peer(tokens).last_hidden_state[0, places + 1], atol=4e-3)


@given(st.integers(1, 3), st.integers(0, 40), st.integers(1, 40), st.sampled_from([4, 16, 24]), st.sampled_from([1, 9]))
def test_attention_is_a_softmax_between_two_products(heads, count, tokens, size, spread):
    random = np.random.default_rng(tokens)
    queries, keys, values = (spread * random.normal(size=(heads, rows, size)) for rows in (count, tokens, tokens))
    wanted = softmax(queries @ keys.mT / size**0.5, axis=2) @ values
    # A score of some hundreds has a rounding error of 1e-4 in float32.
    assert_allclose(attention(queries, keys, values), wanted.transpose(1, 0, 2), atol=1e-5 * spread**3)


def test_attention_does_not_hide_a_nan():
    assert np.isnan(attention(np.full((1, 1, 4), np.nan), *np.ones((2, 1, 3, 4)))).all()


@pytest.mark.parametrize("shapes", [((1, 2, 4), (1, 0, 4)), ((1, 2, 6), (1, 2, 6)), ((2, 2, 4), (1, 2, 4))])
def test_attention_refuses_what_its_kernel_would_misread(shapes):
    queries, keys = map(np.ones, shapes)
    with pytest.raises(ValueError, match="attention needs"):
        attention(queries, keys, keys)


@given(st.integers(0, 20), st.integers(1, 700), st.integers(1, 140), st.sampled_from(["random", "aligned", "spike"]))
def test_a_product_in_integers_is_close_and_never_overflows(rows, pairs, outputs, shape):
    random = np.random.default_rng(pairs)
    weights = random.normal(size=(2 * pairs, outputs)).astype(np.float32)
    values = (random.normal(size=(rows, 2 * pairs)) * 10.0 ** random.integers(-6, 6, (rows, 1))).astype(np.float32)
    if shape == "spike":
        weights[0], values[:, 0] = -1e4, -1e8
    if shape == "aligned":  # The largest sum that there can be.
        values[:] = weights[:, 0]
    values[:1] = 0
    bias = random.normal(size=outputs).astype(np.float32)
    error = Dense(weights, bias)(values) - (values.astype(float) @ weights + bias)
    lengths = np.outer(np.linalg.norm(values, axis=1), np.linalg.norm(weights, axis=0))
    # Rounding moves each factor by at most half a unit an element.
    assert (np.abs(error) <= lengths * (2 * pairs) ** 0.5 / LENGTH * 1.01 + 1e-6).all()


@pytest.mark.parametrize("lanes", [16, 64], ids=["AVX2", "AVX-512"])
def test_the_tile_of_any_cpu_gives_the_same_product(monkeypatch, lanes):
    weights, values = np.random.default_rng(0).normal(size=(2, 150, 150)).astype(np.float32)
    expected = Dense(weights, values[0])(values[:13])
    monkeypatch.setattr(integer_product, "LANES", lanes)
    monkeypatch.setattr(integer_product, "_multiply", numba.njit(integer_product._multiply.py_func))  # Not cached.
    assert np.array_equal(Dense(weights, values[0])(values[:13]), expected)


def test_gelu():
    values = np.linspace(-12, 12, 999, dtype=np.float32)
    wanted = [x * (1 + math.erf(x / math.sqrt(2))) / 2 for x in values.tolist()]
    transformer._gelu(values)
    assert_allclose(values, wanted, atol=3e-6)  # The 16th power multiplies float32's rounding.


@given(st.integers(1, 3000), st.data())
def test_views_cover_each_wanted_residue_once_and_are_short(length, data):
    borders = sorted(data.draw(st.sets(st.integers(0, length), max_size=6)))
    stretches = list(zip(borders[::2], borders[1::2], strict=False))
    sequence = "".join(chr(0x100 + place) for place in range(length))
    batch, seen = plugins().tasks["membrane"].split([Record("a", "MK"), Record("b", sequence)]), []
    for view in views(batch, [[], stretches]):
        assert len(view.residues) <= LONGEST
        assert [view.residues[place] for place in view.places] == [sequence[at] for at in batch.starts[view.rows]]
        seen += batch.starts[view.rows].tolist()
    assert seen == [place for start, end in stretches for place in range(start, end)]


@pytest.mark.parametrize("most_kept", [0, 1000])
def test_counts_are_the_transpose_of_scores(proteins, monkeypatch, most_kept):
    monkeypatch.setattr("annotator_proteins.stretches.MOST_KEPT", most_kept)
    batch = plugins().tasks["disulfide"].split([Record("a", proteins["CO9_TAKRU"])])
    features, random = LanguageModel().encode(batch), np.random.default_rng(0)
    weights, gradient = (random.normal(size=(rows, 3)).astype(np.float32) for rows in (320, batch.positions))
    assert (features.scores(weights) * gradient).sum() == pytest.approx(
        (features.counts(gradient) * weights).sum(), 1e-3
    )
    assert features.scores(weights).any(axis=1).all()


def test_a_model_of_ones_own_learns_from_it(proteins, tmp_path):
    starts = {name: sequence[:80] for name, sequence in proteins.items()}
    data = [Record(one.id, one.sequence, labels=one.labels["membrane"]) for one in annotator.annotate(starts)]
    annotator.train(data, "membrane", "crf", language_model=True, iterations=30, output=tmp_path / "own.npz")
    assert annotator.evaluate(data, tmp_path / "own.npz").scores[0].measures["position accuracy"].value > 0.95


def test_the_default_run_needs_no_pytorch(examples):
    script = f"""import sys, annotator
results = annotator.annotate({str(examples / "proteins.faa")!r})
assert any(one.attributes["membrane_scored_by"] == "language_model" for one in results)
assert not {{"torch", "transformers"}} & set(sys.modules)"""
    subprocess.run([sys.executable, "-c", script], check=True)
