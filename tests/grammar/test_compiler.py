import json
import math
import shutil
import subprocess
from collections import Counter
from itertools import product
from pathlib import Path

import numpy as np
import pytest
from oracles import HIDDEN_GRAMMAR, walks

from annotator.errors import DataError, UsageError
from annotator.grammar.compiler import compile_grammar
from annotator.grammar.drawing import dot
from annotator.grammar.transforms import flatten, pairs
from annotator.loading import load_grammar

STORED = Path(__file__).parents[1] / "stored"


def toml(blocks, begin=("a",), end=("a",)):
    lines = ["format = 1", 'name = "test"', f"begin = {json.dumps(begin)}", f"end = {json.dumps(end)}"]
    lines += ['labels = { x = "", y = "" }', "[blocks]"]
    for name, block in blocks.items():
        keys = ", ".join(f"{key} = {json.dumps(value).replace('Infinity', 'inf')}" for key, value in block.items())
        lines.append(f"{json.dumps(name)} = {{ {keys} }}")
    return "\n".join(lines)


def random_grammar(random):
    """A chain of blocks with random further links. Those between silent blocks lead forwards, so form no cycle."""
    names = list("abcde")
    silent = set(random.choice(names[1:], 2).tolist())
    blocks = {}
    for name in names:
        if name in silent:
            block = {}
        elif name != "a" and random.random() < 0.25:
            block = {"like": "a"}
        else:
            block = {"label": "xy"[random.integers(2)]}
            block |= [{}, {"length": 2}, {"length": [1, 3]}, {"length": [2, math.inf]}][random.integers(4)]
            block |= [{}, {"tie": "p"}, {"tie": ["p", "q"]}][random.integers(3)]
        open_ = [one for one in names if one > name or not {name, one} <= silent]
        blocks[name] = block | {"next": [one for one in open_ if ord(one) == ord(name) + 1 or random.random() < 0.2]}
    return blocks, sorted({"a", str(random.choice(names))}), sorted({"e", str(random.choice(names))})


def derivations(blocks, end, name, room):
    """Every way to spend exactly `room` positions from this block on, as its (label, tie)s and its choices."""
    template = blocks[name].get("like", name)
    block = blocks[template]
    length = block.get("length", int("label" in block))
    shortest, longest = length if isinstance(length, list) else (length, length)
    tie = block.get("tie", template)
    ties = (tie if isinstance(tie, list) else [tie]) * (room + 1)
    for length in range(shortest, min(longest, room) + 1):
        if longest == math.inf:
            own = ties[-shortest:] + ties[-1:] * (length - shortest)
            choices = [(("loop", template), option) for option in ["stay"] * (length - shortest) + ["leave"]]
        else:
            own = ties[len(ties) - length :]
            choices = [(("length", template), length)] if shortest < longest else []
        emitted = [(block["label"], one) for one in own]
        if name in end and length == room:
            yield emitted, [*choices, (("next", name), None)]
        for successor in blocks[name]["next"]:
            for later, more in derivations(blocks, end, successor, room - length):
                yield emitted + later, [*choices, (("next", name), successor), *more]


def spelled(graph, length):
    """Each path's (label, column)s and the rules that it uses."""
    for arcs in walks(graph, length):
        states = graph.target[list(arcs[:-1])]
        uses = graph.rule_counts(np.bincount(arcs, minlength=graph.arcs)).astype(int)
        emitted = tuple((graph.labels[graph.label[state]], graph.column[state]) for state in states)
        yield emitted, tuple(np.repeat(np.arange(graph.rules), uses).tolist())


def labellings(graph, length):
    return {"".join(label for label, _ in emitted) for emitted, _ in spelled(graph, length)}


@pytest.mark.parametrize("seed", range(30))
def test_paths_match_derivations_one_to_one(seed):
    blocks, begin, end = random_grammar(np.random.default_rng(seed))
    grammar = compile_grammar(toml(blocks, begin, end))
    expected = Counter(
        (
            tuple((label, grammar.ties.index(tie)) for label, tie in emitted),
            tuple(sorted(map(grammar.rules.index, [(("begin", ""), first), *choices]))),
        )
        for first, length in product(begin, range(7))
        for emitted, choices in derivations(blocks, end, first, length)
    )
    assert expected
    assert Counter(path for length in range(7) for path in spelled(grammar.graph, length)) == expected


@pytest.mark.parametrize(
    ("length", "states", "accepted"), [(1, 1, [1]), (3, 3, [3]), ([2, 4], 4, [2, 3, 4]), ([3, math.inf], 3, [3, 4, 5])]
)
def test_a_block_has_one_path_for_each_length(length, states, accepted):
    graph = compile_grammar(toml({"a": {"label": "x", "length": length}})).graph
    assert graph.states == states
    assert [length for length in range(6) for _ in walks(graph, length)] == accepted


def test_ties_end_at_the_last_position_and_like_shares_all_but_next():
    blocks = {"a": {"label": "x", "length": [2, 3], "tie": ["p", "q"], "next": ["b"]}, "b": {"like": "a"}}
    grammar = compile_grammar(toml(blocks, end=["b"]))
    assert "".join(grammar.ties[column] for column in grammar.graph.column) == "qpqqpq"
    assert [rule for rule in grammar.rules if rule.choice[0] == "length"] == [(("length", "a"), n) for n in (2, 3)]
    assert [len(walks(grammar.graph, length)) for length in range(3, 8)] == [0, 1, 2, 1, 0]


@pytest.mark.parametrize("seed", range(10))
def test_pairs_keep_every_path_and_its_rules(seed):
    graph = compile_grammar(toml(*random_grammar(np.random.default_rng(seed)))).graph
    paired, arc = pairs(graph)
    assert paired.origin.tolist() == graph.target[arc].tolist()
    for length in range(6):
        assert Counter(spelled(paired, length)) == Counter(spelled(graph, length))


def test_second_order_has_one_rule_for_each_three_labels_in_a_row():
    free = {name: {"label": name, "next": ["x", "y"]} for name in "xy"}
    graph = compile_grammar(toml(free, ["x", "y"], ["x", "y"])).graph
    second, meanings = pairs(graph, second_order=True)[0], set()
    for arcs in (arcs for length in range(1, 4) for arcs in walks(second, length)):
        text = "^^" + "".join(second.labels[second.label[second.target[arc]]] for arc in arcs[:-1]) + "$"
        for place, arc in enumerate(arcs):
            (rule,) = second.use_rule[(second.use_arc == arc) & (second.use_rule >= graph.rules)]
            meanings.add((text[place : place + 3], rule))
    triples, rules = map(set, zip(*meanings, strict=True))
    assert len(meanings) == len(triples) == len(rules) == second.rules - graph.rules


def test_flatten_keeps_successions_and_forgets_lengths():
    blocks = {"a": {"label": "x", "length": [2, 3], "next": ["b"]}, "b": {"next": ["c"]}, "c": {"label": "y"}}
    flat = flatten(compile_grammar(toml(blocks, end=["c"]))).graph
    assert flat.states == 2
    assert [labellings(flat, length) for length in (1, 2, 5)] == [set(), {"xy"}, {"xxxxy"}]


@pytest.mark.parametrize("seed", range(10))
def test_flatten_accepts_every_labelling_by_one_path(seed):
    grammar = compile_grammar(toml(*random_grammar(np.random.default_rng(seed))))
    flat = flatten(grammar).graph
    for length in range(1, 6):
        assert labellings(grammar.graph, length) <= labellings(flat, length)
        assert len(labellings(flat, length)) == len(walks(flat, length))


X = {"label": "x"}


@pytest.mark.parametrize(
    ("block", "message"),
    [
        (X | {"lenght": 2}, "unknown key 'lenght'; did you mean 'length'"),
        (X | {"next": ["nowhere"]}, "'nowhere', which is no block"),
        (X | {"next": ["a", "a"]}, "'a' twice"),
        (X | {"next": "a"}, "array`, got `str`"),
        ({"label": "q"}, "label 'q'"),
        (X | {"length": 0}, "needs a length"),
        (X | {"length": [3, 2]}, "needs a length"),
        (X | {"length": [1, 2.5]}, "needs a length"),
        (X | {"tie": []}, "empty list of ties"),
        ({"length": 2}, "no label"),
        (X | {"like": "a"}, "takes no label"),
        ({"like": "nowhere"}, "which is no block"),
        ({"like": "bad"}, "itself a copy"),
        ({"next": ["bad"]}, "cycle"),
        (X | {"length": 10**12}, "at most 10,000 states"),
    ],
)
def test_an_error_names_the_source_and_the_block(block, message):
    with pytest.raises(DataError, match=message) as caught:
        compile_grammar(toml({"a": X | {"next": ["bad"]}, "bad": block}, end=["bad"]), "mine.toml")
    assert str(caught.value).startswith("mine.toml: ")
    assert "bad" in str(caught.value)
    assert "\n" not in str(caught.value)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (toml({"a": X, "bad": X}, end=["a", "bad"]), "block 'bad' cannot be reached"),
        (toml({"a": X | {"next": ["bad"]}, "bad": X}), "block 'bad' is a dead end"),
        (toml({"a": X}, begin=["bad"]), "begin names 'bad'"),
        (toml({"a": X}, end=["bad"]), "end names 'bad'"),
        (toml({"a": {}}), "no block has a label"),
        (toml({"a": X}).replace("format = 1", "format = 2"), "format 2 is unknown"),
        ('title = "something else"', "not a grammar"),
        (">protein\nMKV", "not valid TOML"),
        ("a = " + "[" * 5000, "not valid TOML"),
        ("#" * 1_000_001, "at most 1,000,000 characters"),
    ],
    ids=lambda value: value[:25],
)
def test_a_wrong_grammar_is_refused(text, message):
    with pytest.raises(DataError, match=message):
        compile_grammar(text)


def test_silent_blocks_cannot_multiply_arcs_without_bound():
    blocks = {"a": X | {"next": ["l0", "r0"]}}  # 2^60 ways round, so this ends only if it is refused early.
    for level, side in product(range(60), "lr"):
        blocks[f"{side}{level}"] = {"next": [f"l{level + 1}", f"r{level + 1}"] if level < 59 else ["a"]}
    with pytest.raises(DataError, match=r"too large at block '[lr]\d+'"):
        compile_grammar(toml(blocks))


def test_pairing_refuses_a_dense_grammar():
    names = [f"b{number}" for number in range(130)]  # 130^3 steps of two arcs.
    grammar = compile_grammar(toml(dict.fromkeys(names, X | {"next": names}), names, names))
    with pytest.raises(DataError, match="too large to be paired"):
        pairs(grammar.graph)


def test_a_grammar_loads_from_text_or_a_file(tmp_path):
    (tmp_path / "mine.toml").write_text("\ufeff" + HIDDEN_GRAMMAR, encoding="utf-8")
    assert load_grammar(tmp_path / "mine.toml").rules == load_grammar(HIDDEN_GRAMMAR).rules
    with pytest.raises(UsageError, match="neither a file nor a bundled grammar"):
        load_grammar(tmp_path / "missing.toml")


def test_format_1_keeps_its_order_of_ties_and_rules():
    """Model files store their weights in this order."""
    grammar = load_grammar(STORED / "grammar-1.toml")
    assert (grammar.graph.states, grammar.graph.arcs) == (8, 19)
    assert grammar.ties == ("sea", "even", "odd")
    assert [f"{kind} {block} {option}" for (kind, block), option in grammar.rules] == [
        *("begin  fork", "next fork sea", "next fork up", "length up 2", "length up 3", "next fork None"),
        *("loop sea stay", "loop sea leave", "next sea up", "next sea None", "next up down", "next down fork"),
    ]


def test_a_drawing_has_every_block_and_link():
    lines = dot(compile_grammar(HIDDEN_GRAMMAR).blocks).splitlines()
    links = {line.strip() for line in lines if "->" in line}
    assert links == {"begin -> 0", "0 -> 1", "0 -> 2", "1 -> 0", "2 -> 3", "2 -> 0", "3 -> 0"}
    nodes = [line for line in lines if "label=" in line]
    for node, part in zip(nodes, ["dashed, peripheries=2", "x: 1 or more", 'y: 1"', "y: 1 to 3"], strict=True):
        assert part in node


@pytest.mark.skipif(not shutil.which("dot"), reason="needs Graphviz")
def test_graphviz_reads_a_drawing_with_awkward_names():
    names = ['a "b" \\', "begin", "node"]
    drawing = dot(compile_grammar(toml(dict.fromkeys(names, X), names, names)).blocks)
    laid_out = subprocess.run(["dot", "-Tplain"], input=drawing, capture_output=True, text=True, check=True).stdout
    assert Counter(line.split()[0] for line in laid_out.splitlines()) == {"graph": 1, "node": 4, "edge": 3, "stop": 1}
