"""Grammars that name letters, contexts, probabilities and the beginnings of features."""

import re
from collections import Counter
from dataclasses import replace
from itertools import product
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose

import annotator
from annotator import Feature, Record
from annotator.grammar.compiler import compile_grammar
from annotator.lattice.decoders import decode

CASES = Path(__file__).parent.parent / "cases/custom"
GENES = """
format = 1
name = "genes"
alphabet = "ATG"
begin = ["n"]
end = ["n"]
labels = { n = {}, F = { type = "CDS", strand = "+" }, R = { type = "CDS", strand = "-" } }
[blocks]
n = { label = "n", length = [1, inf], order = 1, next = ["start", "other"] }
start = { label = "F", length = 2, spells = ["AT", "GG"], opens = true, next = ["codon"] }
codon = { label = "F", length = 2, avoids = ["TA"], tie = ["c1", "c2"], next = ["codon", "stop"] }
stop = { label = "F", length = 2, letters = ["T", "A"], next = ["n", "start"] }
other = { label = "R", length = [1, 3], letters = "GT", opens = true, next = ["n", "other"] }
"""
GENE = re.compile("(AT|GG)((?!TA)..)+TA")
GIVEN = """
format = 1
name = "given"
begin = { a = 0.25, b = 0.75 }
end = ["b"]
labels = { a = "", b = "" }
blocks.a = { label = "a", length = [1, 2], lengths = [0.4, 0.6], next = ["b"], fixed = true }
blocks.b = { label = "b", length = [1, inf], stay = 0.5, order = 1, next = { a = 0.3 } }
emissions.a = { X = 0.9, Y = 0.1 }
emissions.b = { XX = 0.2, XY = 0.8, YX = 0.7, YY = 0.3 }
"""


def untrained(kind="hmm", grammar=GENES, **options):
    data = [Record("a", "GATGGTAGGG", labels="nFFFFFFnRn")]
    return annotator.train(data, "custom", kind, grammar=grammar, iterations=0, jobs=1, **options)


def likelihoods(model, texts):
    batch = model.task.split([Record("", one) for one in texts])
    return np.exp(decode(model.lattice(batch), "viterbi").log_z)


@pytest.mark.parametrize("kind", ["hmm", "grhcrf", "neural"])
@pytest.mark.parametrize("decoder", ["viterbi", "label-viterbi", "posterior-viterbi"])
def test_no_path_breaks_the_letters(kind, decoder):
    text = "".join(np.random.default_rng(0).choice(list("ATGN"), 3000, p=[0.33, 0.33, 0.3, 0.04]))
    [result] = annotator.annotate({"x": text}, models=untrained(kind), decoder=decoder, sampled_paths=3)
    features = [*result.features, *(one for path in result.sampled_paths["custom"] for one in path.features)]
    assert {(one.strand, one.phase) for one in features} == {("+", 0), ("-", 0)}
    for one in features:
        assert (GENE if one.strand == "+" else re.compile("[GT]{1,3}")).fullmatch(text[one.start : one.end])


def test_an_hmm_with_letters_and_contexts_is_the_distribution_that_it_samples():
    model, texts = untrained(seed=3), ["".join(one) for one in product("ATG", repeat=8)]
    graph, rules = model.labeller.grammar.graph, model.labeller.probabilities(model.weights)
    moves = np.zeros((graph.states + 1, graph.states + 1))
    np.add.at(moves, (graph.source, graph.target), np.exp(graph.arc_weights(np.log(rules[: graph.rules]))))
    chances = likelihoods(model, texts)
    assert chances.sum() == pytest.approx(
        (moves[-1, :-1] @ np.linalg.matrix_power(moves[:-1, :-1], 7) @ moves[:-1, -1]), rel=1e-4
    )
    drawn = Counter(one.sequence[1:4] for one in model.sample(3000, 8))
    for word, count in drawn.items():
        expected = sum(chance for text, chance in zip(texts, chances, strict=True) if text[1:4] == word) / chances.sum()
        assert count / 3000 == pytest.approx(expected, abs=0.025)


def test_an_order_learns_the_counts_after_each_context():
    text = "".join(np.random.default_rng(0).choice(list("AB"), 400))
    grammar = 'format=1\nname="o"\nbegin=["a"]\nend=["b"]\nlabels={a="",b=""}\n'
    grammar += 'blocks.a={label="a",length=[1,inf],order=1,next=["b"]}\nblocks.b={label="b",length=[1,inf],order=2}'
    record = Record("r", text, labels="a" * 200 + "b" * 200)
    table = annotator.train([record], "custom", "hmm", grammar=grammar, pseudocount=0, iterations=1).tables()[
        "emissions"
    ]
    for tie, order, places in (("a", 1, range(1, 200)), ("b", 2, range(200, 400))):
        words = Counter(text[at - order : at + 1] for at in places)
        for word, count in words.items():
            assert table[tie, word] == pytest.approx(
                count / (words[word[:-1] + "A"] + words[word[:-1] + "B"]), abs=1e-5
            )


def test_a_grammar_that_gives_everything_is_a_model(tmp_path):
    (path := tmp_path / "given.toml").write_text(GIVEN)
    model = annotator.load_model(path)
    # "XY" is a then b, or b twice; the first letter of b has no context.
    expected = 0.25 * 0.4 * 0.9 * 0.8 * 0.5 * 0.7 + 0.75 * 0.5 * 0.5 * 0.8 * 0.5 * 0.7
    assert likelihoods(model, ["XY"])[0] == pytest.approx(expected, rel=1e-5)
    drawn = Counter(one.sequence for one in model.sample(4000))
    assert drawn["XY"] / 4000 == pytest.approx(expected, abs=0.02)


@pytest.mark.parametrize("conditional", [False, True])
def test_training_moves_only_what_is_not_fixed(conditional):
    data = [Record("r", "YYXXYX", labels="abbabb")]
    start = annotator.train(data, "custom", "hmm", grammar=GIVEN, iterations=0).tables()
    end = annotator.train(data, "custom", "hmm", grammar=GIVEN, iterations=3, conditional=conditional).tables()
    assert_allclose([start["loops"]["b", "stay"], start["emissions"]["b", "XY"]], [0.5, 0.8], rtol=1e-5)
    assert_allclose([end["lengths"]["a", 2], end["emissions"]["a", "X"]], [0.6, 0.9], rtol=1e-5)
    assert abs(end["emissions"]["b", "XY"] - 0.8) > 0.05


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("b = 0.75", "b = 0.5", "the probabilities of begin sum to 0.75"),
        ("[0.4, 0.6]", "[1.0]", "a probability for each from a to b"),
        ("XY = 0.8", "XY = 0.5", "the emissions of 'b' sum to 0.7"),
        ("XX = 0.2", "X = 0.2", "after as many as its order"),
        ("emissions.a", "emissions.c", "'c', which is no tie"),
        ("stay = 0.5,", "", "gives no probabilities for 'stay' of b"),
        ("order = 1", 'spells = ["XY"]', "needs one length"),
    ],
)
def test_a_fault_in_what_is_given_is_named(tmp_path, old, new, message):
    (path := tmp_path / "given.toml").write_text(GIVEN.replace(old, new))
    with pytest.raises(annotator.DataError, match=re.escape(message)):
        annotator.load_model(path)


def test_marks_change_no_likelihood():
    plain = untrained(grammar=GENES.replace("opens = true,", ""))
    marked = annotator.Model(
        plain.task, type(plain.labeller)(compile_grammar(GENES), plain.labeller.encoders, {}), plain.weights, "viterbi"
    )
    texts = ["".join(one) for one in product("ATG", repeat=5)]
    assert_allclose(likelihoods(marked, texts), likelihoods(plain, texts), rtol=1e-5)


@pytest.mark.parametrize("kind", ["hmm", "grhcrf", "crf"])
def test_features_that_touch(cli, kind):
    data, relabel = [CASES / "two.fna", CASES / "two.gff3"], "gene=G,-=n"
    text = (CASES / "two.toml").read_text()
    for grammar, spans, recall in (
        (text, [(4, 16)], 0),
        (text.replace('"a3"],', '"a3"], opens = true,'), [(4, 10), (10, 16)], 1),
    ):
        model = annotator.train(data, "custom", kind, grammar=grammar, relabel=relabel, variance=100)
        [result] = annotator.annotate(data[0], models=model, posteriors=True)
        assert [(one.start, one.end) for one in result.features_of("gene")] == spans
        assert list(result.posteriors["custom"]) == ["n", "G"]
        measures = annotator.evaluate(data, model, relabel=relabel).scores[0].measures
        assert (measures["gene recall"].value, measures["position accuracy"].value) == (recall, 1)


def test_an_overlap_allows_either_label():
    data = [CASES / "overlap.fna", CASES / "overlap.gff3"]
    model = annotator.train(data, "custom", "crf", relabel="fwd:+=F,rev:-=R,-=n", variance=100)
    assert re.fullmatch("n{8}F{8}[FR]{8}R{4}n{4}", annotator.annotate(data[0], models=model)[0].labels["custom"])


def test_strands_go_in_and_out_and_a_broken_gene_is_excused(cli, validate_gff3):
    spans = [(1, 7, "+"), (7, 13, "+"), (14, 16, "-"), (17, 23, "+")]
    record = Record(
        "x",
        "AATGGTAGGAATAAGTACCCCCCA".replace("C", "A"),
        features=[Feature("", "CDS", a, b, strand=c) for a, b, c in spans],
    )
    with pytest.raises(annotator.DataError, match="rejects its labels at position 19"):
        annotator.train([record], "custom", "grhcrf", grammar=GENES, strict=True)
    annotator.train([record], "custom", "grhcrf", grammar=GENES, variance=100, output="m.npz")
    annotator.annotate([record], models="m.npz").write("a.gff3")
    validate_gff3("a.gff3")
    rows = [row.split("\t") for row in Path("a.gff3").read_text().split("\n") if "\tCDS\t" in row]
    assert [(int(row[3]) - 1, int(row[4]), row[6], row[7]) for row in rows] == [(*one, "0") for one in spans[:3]]
    with pytest.raises(annotator.UsageError, match="the kind 'crf' cannot keep to"):
        annotator.train([record], "custom", "crf", grammar=GENES)


def test_the_label_of_what_no_feature_covers_has_segments_too():
    data = [Record("x", "AAACCCAAAGGGAAA", features=[Feature("", "isl", 3, 6), Feature("", "isl", 9, 12)])]
    model = annotator.train(data, "custom", "hmm", relabel="isl=I,-=n")
    measures = annotator.evaluate(data, model, relabel="isl=I,-=n").scores[0].measures
    assert (measures["n recall"].value, measures["n recall"].count) == (1, 3)


def test_a_loop_is_cut_off_where_an_open_ended_sequence_stops(tmp_path):
    text = 'format=1\nname="o"\nbegin={a=1}\nend=["a","b"]\nlabels={a="",b=""}\nemissions={a={A=0.9,C=0.1},b={C=1}}\n'
    text += 'blocks.a={label="a",length=[1,inf],stay=0.99,next={b=1}}\nblocks.b={label="b",next={a=0.3,b=0.7}}'
    (path := tmp_path / "o.toml").write_text(text)
    assert likelihoods(annotator.load_model(path), ["AAA"])[0] == pytest.approx(0.9**3 * 0.99**2, rel=1e-5)
    with pytest.raises(annotator.DataError, match=r"leaves 0\.0001 for stopping"):
        compile_grammar(text.replace("0.7", "0.6999"))


def test_an_unknown_letter_speaks_for_no_state():
    data = [Record("r", "XYNNNNNNXY")]
    assert annotator.train(data, "custom", "hmm", grammar=GIVEN, iterations=1).labeller.encoders[0].alphabet == "XY"
    with pytest.raises(annotator.UsageError, match="the data has 'N'"):
        annotator.train(data, "custom", "hmm", grammar=GIVEN.partition("emissions.b")[0])


def test_a_feature_that_fits_no_label_is_counted(caplog):
    features = [Feature("", "CDS", 1, 7, strand="+"), Feature("", "CDS", 8, 9, strand="+", phase=1)]
    annotator.train([Record("x", "GATGGTAGGG", features=features)], "custom", "hmm", grammar=GENES, iterations=0)
    assert "no label has the strand and phase of 1 of its features" in caplog.text


def test_confining_changes_the_lattice_that_it_is_given():
    """A plugin's kind may go on with that one."""
    model = untrained("grhcrf")
    batch = model.task.split([Record("a", "GATGGTAGGG")])
    confined = model.lattice(batch)
    given = replace(confined, scores=np.zeros_like(confined.scores))
    model.labeller.confined(given, model.labeller.encode(batch))
    assert np.isinf(given.scores).any() and (np.isinf(given.scores) == np.isinf(confined.scores)).all()


def test_a_card_has_the_notes_of_its_kind():
    assert untrained("neural").card["training"]["precision"] == "float32"
