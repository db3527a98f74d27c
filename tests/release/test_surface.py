"""What programs and scripts were written against. It may grow, and nothing in it may change or go."""

import json
from pathlib import Path

import pytest
from release import surface

import annotator

RELEASED = json.loads(surface.RELEASED.read_text())
STORED = Path(__file__).parents[1] / "stored"


def still_callable(released, now):
    """Whether every call that fitted the released parameters means the same today."""

    def positional(parameters):
        return parameters[: next((at for at, one in enumerate(parameters) if one.startswith("*")), None)]

    now = [name if (name := one.partition("=")[0]) in released else one for one in now]  # It may gain a default.
    added = set(now) - set(released)
    kept = set(released) - {"*"} <= set(now) and positional(now)[: len(positional(released))] == positional(released)
    return kept and all("=" in one or one.startswith("*") for one in added)


@pytest.mark.parametrize(
    ("now", "fits"),
    [("a b=1 * c=2", True), ("a b=1 d=3 * c=2", True), ("a d=3 b=1 * c=2", False), ("a b=2 * c=2", False),
     ("x b=1 * c=2", False), ("a b=1 * c=2 d", False), ("a * b=1 c=2", False), ("a=0 b=1 * c=2", True)],
)  # fmt: skip
def test_the_rule_for_signatures(now, fits):
    assert still_callable(["a", "b=1", "*", "c=2"], now.split()) == fits


def test_names_and_signatures():
    now = surface.names()
    assert [name for name in RELEASED["names"] if name not in now] == []
    functions = {name: released for name, released in RELEASED["names"].items() if released is not None}
    assert [name for name, released in functions.items() if not still_callable(released, now[name])] == []


def test_a_subclass_needs_no_further_method():
    now = surface.abstract_methods()
    assert [name for name, methods in RELEASED["abstract"].items() if set(now[name]) - set(methods)] == []


def test_flags():
    now = surface.flags()
    assert [flag for flag, traits in RELEASED["flags"].items() if set(traits) - {"required", *now.get(flag, ())}] == []
    assert [flag for flag in RELEASED["flags"] if flag not in now] == []
    required = [flag for flag, traits in now.items() if "required" in traits and flag in RELEASED["flags"]]
    assert [flag for flag in required if "required" not in RELEASED["flags"][flag]] == []


def test_hooks_tasks_models_and_formats():
    now = surface.offers()
    assert [name for sort, names in RELEASED["offers"].items() for name in names if name not in now[sort]] == []


def test_the_keywords_of_a_run(tmp_path):
    """They go through `**settings`, so no signature holds them."""
    (tmp_path / "in.faa").write_text(">a\nMKV\n")
    (tmp_path / "known.tsv").write_text("a 1 1 I\n")
    (tmp_path / "genes.gff3").write_text("c\tx\tCDS\t1\t9\t.\t+\t0\tID=a\n")
    settings = {
        "tasks": ["localisation"], "models": "membrane-linear", "decoder": "viterbi", "posteriors": True,
        "constraints": tmp_path / "known.tsv", "genome_gff": tmp_path / "genes.gff3", "rename_duplicates": True,
        "allow_empty": True, "input_format": "fasta", "jobs": 1, "client": None, "progress": lambda text, done: None,
        "allow_dna": True, "organism": "prokaryote",
    }  # fmt: skip
    [result] = annotator.annotate(tmp_path / "in.faa", **settings)
    annotator.annotate_to(tmp_path / "in.faa", tmp_path / "out", format="jsonl", resume=True, **settings)
    assert json.loads((tmp_path / "out").read_text())["genome"][0]["parts"] == [[0, 9]] and result.posteriors


def keys_of(value, path=""):
    """Each path of keys into a JSON value, with the type of what it leads to."""
    if isinstance(value, dict):
        return {one for key, inner in value.items() for one in keys_of(inner, f"{path}.{key}")}
    if isinstance(value, list):
        return {one for inner in value for one in keys_of(inner, f"{path}[]")}
    return {f"{path}: {type(value).__name__}"}


def lines_of(path):
    return [json.loads(line) for line in Path(path).read_text().splitlines()]


def test_the_keys_of_protein_results_and_of_the_summary(cli):
    flags = ("--posteriors", "--genome-gff", STORED / "results-1.gff3", "--rename-duplicates", "--summary", "run.json")
    cli("annotate", STORED / "results-1.faa", *flags, "-o", "out.jsonl")
    assert keys_of(lines_of(STORED / "results-1.jsonl")) <= keys_of(lines_of("out.jsonl"))
    released, now = (json.loads(Path(path).read_text()) for path in (STORED / "summary-1.json", "run.json"))
    assert keys_of(released | {"tally": 0}) <= keys_of(now | {"tally": 0})


def test_the_keys_of_text_results(cli, examples):
    now = cli("annotate", examples / "abstracts.jsonl", "-m", "jnlpba", "-m", "bc5cdr", "--format", "jsonl").records
    assert keys_of(lines_of(STORED / "text-results-1.jsonl")) <= keys_of(now)


def test_the_keys_of_scores_and_the_columns_of_a_table(cli):
    scores = cli("evaluate", STORED / "disulfide-1.jsonl", "-m", STORED / "disulfide-1.npz", "--json").out
    assert keys_of(json.loads((STORED / "scores-1.json").read_text())) <= keys_of(json.loads(scores))
    table = cli("annotate", STORED / "disulfide-1.jsonl", "--format", "tsv").out
    assert table.startswith("id\ttask\ttype\tstart\tend\tscore\ttext\tattributes")
