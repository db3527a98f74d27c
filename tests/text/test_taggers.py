import itertools
import json
import re
from pathlib import Path

import numpy as np
import pycrfsuite
import pytest

import annotator
from annotator import Feature, Record
from annotator_bioner.consistency import consistent
from annotator_bioner.tags import Spans
from annotator_bioner.tokens import tokenise

STORED = Path(__file__).parent.parent / "stored"
KINDS = [("hmm", {}), ("memm", {}), ("crf", {}), ("crf2", {}), ("svm", {}), ("dictionary", {})]
KINDS += [("crf", {"features": "words"}), ("svm", {"features": "words", "degree": 2})]


def train(records, kind, **options):
    return annotator.train(records, "bio-ner", kind, jobs=1, **{"iterations": 15} | options)


def entities(model, text):
    (result,) = annotator.annotate([("x", text)], models=model, jobs=1)
    return [(one.text, one.type) for one in result.features]


def legal(tags):
    """Written apart from the grammar, on tags such as B-gene."""
    return re.fullmatch(r"(O;|S-[^;]+;|B-([^;]+);(I-\2;)*E-\2;)*", "".join(f"{tag};" for tag in tags))


@pytest.fixture(scope="module", params=KINDS, ids=str)
def model(request, invented, tmp_path_factory):
    path = tmp_path_factory.mktemp("kind") / "model.npz"
    train(invented[:60], request.param[0], output=path, **request.param[1])
    return annotator.load_model(path)


def test_every_kind_learns(model, invented):
    assert annotator.evaluate(invented[60:], model, jobs=1).scores[0].measures["entity F1"].value > 0.95


def test_scores_come_from_probabilistic_kinds_alone(model):
    (result,) = annotator.annotate([("x", "We found Abc1 in round cells today.")], models=model, jobs=1)
    assert [one.score is None for one in result.features] == [model.labeller.name in ("svm", "dictionary")] * 2


def test_no_illegal_tags_come_out(model):
    words = np.random.default_rng(0).choice(["cells", "kinase", "flat", "Mno4", "-", "factor", "new", "."], (50, 6))
    tokens = tokenise([Record("", " ".join(row)) for row in words])
    lattice = model.lattice(tokens)
    tags = np.array(lattice.graph.labels)[lattice.graph.label[lattice.best_paths()]]
    assert all(legal(sentence) for sentence in np.split(tags, tokens.bounds[1:-1]))


def test_texts_without_tokens_have_no_entities(model):
    assert [entities(model, text) for text in ("", " \n")] == [[], []]


@pytest.mark.parametrize("kind", ["hmm", "memm", "crf", "crf2"])
def test_span_probabilities_match_enumeration(kind, invented):
    model = train(invented[:12], kind, iterations=3)
    text = "Qr7 kinase in round cells"
    tokens = tokenise([Record("", text)])
    lattice = model.lattice(tokens)
    graph, outside = lattice.graph, lattice.graph.states
    paths = [((), outside, 0.0)]
    for position in range(tokens.positions + 1):
        last = position == tokens.positions
        paths = [
            (tags, target, total + weight)
            if last
            else (
                (*tags, graph.labels[graph.label[target]]),
                target,
                total + weight + lattice.scores[position, graph.column[target]],
            )
            for tags, state, total in paths
            for source, target, weight in zip(graph.source, graph.target, lattice.weights.tolist(), strict=True)
            if source == state and (target == outside) == last
        ]
    weights = np.exp([total for *_, total in paths], dtype=np.float64)
    (result,) = annotator.annotate([("x", text)], models=model, jobs=1)
    assert any(" " in one.text for one in result.features)
    for one in result.features:
        first, length = text[: one.start].count(" "), len(one.text.split())
        wanted = tuple(f"{part}-{one.type}" for part in ("S" if length == 1 else f"B{'I' * (length - 2)}E"))
        share = weights[[tags[first : first + length] == wanted for tags, *_ in paths]].sum() / weights.sum()
        assert one.score == pytest.approx(share, abs=6e-4)  # Scores have three decimals.


def test_the_word_window_crf_tags_as_crfsuite_does(invented, tmp_path):
    def windows(tokens):
        words = [tokens.words.spelled[one] for one in tokens.word]
        for start, end in itertools.pairwise(tokens.bounds):
            row = ["", "", *words[start:end], "", ""]
            yield [["bias", *(f"{at}={row[index + at]}" for at in range(5))] for index in range(end - start)]

    model = train(invented[:60], "crf", features="words", least_count=1, iterations=60)
    names, known, new = np.array(model.labeller.grammar.graph.labels), tokenise(invented[:60]), tokenise(invented[60:])
    trainer, peer = pycrfsuite.Trainer(params={"c2": 0.5}, verbose=False), pycrfsuite.Tagger()
    tags = np.split(names[model.task.known_labels(known, list(names)).argmax(axis=1)], known.bounds[1:-1])
    for window, own in zip(windows(known), tags, strict=True):
        trainer.append(window, own.tolist())
    trainer.train(str(tmp_path / "peer"))
    peer.open(str(tmp_path / "peer"))
    lattice = model.lattice(new)
    ours = names[lattice.graph.label[lattice.best_paths()]].tolist()
    assert ours == [tag for window in windows(new) for tag in peer.tag(window)]


def test_the_svm_minimises_what_scikit_learn_does(invented):
    from sklearn.svm import LinearSVC

    model = train(invented[:20], "svm", features="words", iterations=200, variance=0.1, tolerance=0)
    tokens, (encoder,) = tokenise(invented[:20]), model.labeller.encoders
    design = encoder.encode(tokens).scores(np.eye(encoder.width, dtype=np.float32))
    outside = model.task.known_labels(tokens, model.labeller.grammar.graph.labels)[:, 0]
    peer = LinearSVC(C=0.1, fit_intercept=False, tol=1e-8).fit(design, outside)
    # Ours stops where float32 hides any further gain.
    assert model.lattice(tokens).scores[:, 0] == pytest.approx(peer.decision_function(design), abs=0.01)


def test_a_dictionary_of_the_users_terms(cli):
    Path("terms.csv").write_text("My terms\r\nType;Term\r\ndrug;Aspirin\r\ndisease;heart\r\nDisease;heart attack\r\n")
    Path("note.txt").write_text("No aspirin after a Heart  attack, or heartburn.")
    trained = cli("train", "note.txt", "-t", "bio-ner", "--kind", "dictionary", "--terms", "terms.csv", "-o", "m.npz")
    assert trained.status == 0
    assert entities("m.npz", Path("note.txt").read_text()) == [("aspirin", "drug"), ("Heart  attack", "disease")]


@pytest.mark.filterwarnings("ignore:Number of distinct clusters")  # These words have only two contexts.
def test_word_classes_carry_a_type_to_unseen_names(tmp_path):
    words = [
        "".join(letters) for letters in np.random.default_rng(0).choice(list("abcdefghijklmnopqrstuvwxyz"), (400, 6))
    ]
    drugs, towns = words[:200], words[200:]
    texts = [f"they took {one} pills daily" for one in drugs] + [f"we drove to {one} by night" for one in towns]
    path = tmp_path / "unlabelled.jsonl"
    path.write_text("".join(json.dumps({"id": n, "text": text}) + "\n" for n, text in enumerate(texts * 3)))
    known = [
        Record(one, one, features=[Feature("", "drug", 0, 6)] if one in drugs else []) for one in drugs[4:] + towns[4:]
    ]
    model = train(known, "crf", unlabelled=path)
    assert [bool(entities(model, one)) for one in drugs[:4] + towns[:4]] == [True] * 4 + [False] * 4


def test_a_name_keeps_one_type_and_a_short_form_takes_its_long_forms():
    tokens = tokenise([Record("", "big red factor (BRF) and BRF bind Ab1 , Ab1 , Ab1"), Record("", "BRF Ab1")])
    found = Spans(np.array([0, 9, 11, 13, 15]), np.array([3, 10, 12, 14, 16]), np.array([0, 1, 0, 1, 0]))
    spans, _ = consistent(tokens, found, np.full(5, 0.9), lambda spans: np.full(len(spans.starts), 0.1))
    assert dict(zip(spans.starts, spans.types, strict=True)) == {0: 0, 4: 0, 7: 0, 9: 1, 11: 1, 13: 1, 15: 0}


def test_a_text_past_the_limit_is_rejected_and_counted(tagger):
    results = annotator.annotate({"long": "a " * 500_001, "short": "Abc1"}, models=tagger, jobs=1)
    assert [one.id for one in results] == ["short"]
    assert "the limit is 1,000,000" in str(results.summary.rejected[0])


def test_an_entity_outside_its_text_is_refused_with_its_line(cli):
    good = {"id": 1, "text": "Abc1 binds", "entities": [[0, 4, "gene"]]}
    Path("a.jsonl").write_text(f"{json.dumps(good)}\n{json.dumps(good | {'id': 2, 'entities': [[5, 40, 'gene']]})}\n")
    outcome = cli("train", "a.jsonl", "-t", "bio-ner", "--kind", "crf", "--strict", "-o", "m.npz")
    assert outcome.status == 1
    assert "a.jsonl:2: 2: its gene at 5 to 40 is not within its text" in outcome.err


@pytest.mark.parametrize(
    ("kind", "scores"), [("crf", (0.972, 0.976)), ("hmm", (0.896, 0.998)), ("dictionary", (None,) * 2)]
)
def test_stored_models_of_format_1(kind, scores):
    (result,) = annotator.annotate(
        [("x", "Levels of Qr7 kinase fell when flat gut cells died.")], models=STORED / f"text-{kind}-1.npz", jobs=1
    )
    found = [(one.text, one.type, one.score) for one in result.features]
    assert found == [("Qr7 kinase", "gene", scores[0]), ("flat gut cells", "cell type", scores[1])]
