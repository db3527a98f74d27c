import json
import subprocess
import sys
from pathlib import Path

import pytest

from annotator import DataError
from annotator_bioner.search import Index, storage
from annotator_bioner.search.index import RANKERS

STORED = Path(__file__).parent.parent / "stored"
QUERY = "NF-\u03baB activation in T cells"


def test_raw_and_annotated_text_give_the_same_answers(cli, examples):
    cli("annotate", examples / "abstracts.jsonl", "-m", "bc5cdr", "-o", "tagged.jsonl")
    assert cli("index", examples / "abstracts.jsonl", "-m", "bc5cdr", "-o", "raw").status == 0
    assert cli("index", "tagged.jsonl", "-o", "tagged").status == 0
    for ranker in RANKERS:
        assert Index("raw").search("metformin", ranker=ranker) == Index("tagged").search("metformin", ranker=ranker)
    head, entities = cli("search", "tagged", "metformin", "-k", 1).out.splitlines()
    assert head.split("  ")[::2] == ["a6", "Insulin resistance and sleep in type 2 diabetes."]
    assert entities.strip() == "Metformin (Chemical)"


def test_workers_do_not_change_the_index(cli, documents):
    rows = (one | {"id": f"{copy} {one['id']}", "other": "." * 2000} for copy in range(3) for one in documents)
    Path("many.jsonl").write_text("".join(json.dumps(one) + "\n" for one in rows))
    assert [cli("index", "many.jsonl", "-o", jobs, "-j", jobs).status for jobs in (1, 2)] == [0, 0]
    assert Path("1").read_bytes() == Path("2").read_bytes()
    assert cli("search", "2", "Qr7", "-k", 1, "--format", "trec").out.split()[2].startswith("0%20d")


def test_superseded_and_deleted_records_are_not_found(cli, cases):
    assert "3 annotated + 0 rejected + 1 superseded + 1 deleted" in cli("index", cases(15), cases(16), "-o", "i").err
    assert (len(Index("i")), Index("i").search("glucagon")[0].id) == (3, "990000003")


def test_entities_that_do_not_fit_their_text_reject_the_record(cli):
    feature = {"task": "bio-ner", "type": "gene", "start": 0, "end": 4, "text": "Abc1"}
    rows = ({"id": text, "text": text, "features": [feature]} for text in ("Abc1 binds", "An Abc1", "A"))
    Path("a.jsonl").write_text("\n".join(map(json.dumps, rows)))
    outcome = cli("index", "a.jsonl", "-o", "i", "--strict")
    assert (outcome.status, len(Index("i"))) == (1, 1)
    assert "a.jsonl:2: An Abc1: its text has changed" in outcome.err
    assert "3 read = 1 annotated + 2 rejected" in outcome.err


def test_a_failed_build_leaves_the_old_index(cli, path, tagged):
    Path("old").write_bytes(path.read_bytes())
    Path("cut.jsonl").write_bytes(tagged.read_bytes()[:-30])
    assert cli("index", "cut.jsonl", "-o", "old").status == 1
    assert Path("old").read_bytes() == path.read_bytes()
    assert sorted(one.name for one in Path().iterdir()) == ["cut.jsonl", "old"]


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        (["search", "INDEX", " "], 2, "the query is empty"),
        (["search", "INDEX"], 2, "give either a query"),
        (["search", "INDEX", "the unheard"], 1, "no word of the query is in the index"),
        (["search", "INDEX", "w1 " * 4000], 1, "the limit is 10,000"),
        (["search", "INDEX", "w1", "--ranker", "entities"], 1, "names no entity"),
        (["search", "INDEX", "w1", "--type", "drug"], 2, "its types: cell type, gene"),
        (["search", "INDEX", "w1", "--entity", "Zzz"], 2, "has the entity 'Zzz'"),
        (["search", "INDEX", "w1", "-o", "INDEX"], 2, "would be overwritten"),
        (["search", "INDEX", "w1", "--year", "20-21"], 2, "--year takes a year or a range"),
        (["search", "INDEX", "w1", "--year", "2021-2020"], 2, "ends before it starts"),
        (["search", "INDEX", "(w1 OR w2) AND w3"], 1, "brackets do not group"),
        (["search", "INDEX", "w1 OR w2 AND w3"], 1, "OR goes neither with AND"),
        (["search", "INDEX", "w1 NOT w2 w3"], 1, "how many words NOT leaves out"),
        (["search", "INDEX", "w1 NOT(w2)"], 1, "brackets do not group"),
        (["search", "INDEX", "w1 NOT"], 1, "must follow NOT"),
        (["search", "INDEX", "NOT w1"], 1, "only leaves out"),
        (["search", "INDEX", '"w1 w2'], 1, "a quote is not closed"),
        (["search", "INDEX", "w1[tiab]"], 1, "field tags"),
        (["search", "INDEX", "kinas*"], 1, "does not truncate"),
        (["count", "INDEX", "w1 OR w2"], 1, "OR goes neither"),
        (["index", "TAGGED", "-o", "missing", "--update"], 2, "there is no index 'missing'"),
        (["search", "missing", "w1"], 2, "there is no index 'missing'"),
        (["search", "TAGGED", "w1"], 1, "is not an index"),
        (["search", ".", "w1"], 1, "is not an index"),
        (["index", "TAGGED", "-o", "TAGGED"], 2, "is not an index, so it is not replaced"),
        (["index", "TAGGED", "-o", "index.gz"], 2, "not compressed"),
        (["index", "TAGGED", "-o", "i", "-m", "membrane"], 2, "does not tag text"),
        (["index", "TAGGED", "-o", "i", "--dimensions", "0"], 2, "from 1 to 1000"),
    ],
)
def test_a_mistake_gets_one_clear_line(cli, path, tagged, arguments, status, message):
    outcome = cli(*({"INDEX": path, "TAGGED": tagged}.get(one, one) for one in arguments))
    assert (outcome.status, outcome.out, outcome.err.count("\n")) == (status, "", 1)
    assert message in outcome.err


def test_damage_anywhere_is_refused_or_changes_no_answer(path, tmp_path):
    def answers(content):
        (tmp_path / "new").write_bytes(content)
        index = Index((tmp_path / "new").replace(tmp_path / "index"))
        return [index.search("w1 Qr7", 3, one, types=["gene"]) for one in RANKERS]

    whole, refused = path.read_bytes(), 0
    expected = answers(whole)
    for at in [*range(0, len(whole), 997), *range(len(whole) - 12, len(whole))]:
        with pytest.raises(DataError, match=r"damaged or cut short|not an index"):
            answers(whole[:at])
        try:
            assert answers(whole[:at] + bytes([whole[at] ^ 0x40]) + whole[at + 1 :]) == expected
        except DataError:
            refused += 1
    assert refused > len(whole) // 997 * 0.8


def test_a_later_format_is_named(cli, tagged, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(storage, "FORMAT", 3)
        cli("index", tagged, "-o", "later")
    assert "index format 3 is unknown; this version reads up to 2" in cli("search", "later", "w1").err


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("q.jsonl", '{"_id": "1", "text": "w1, Qr7"}\n{"id": 2, "text": "unheard"}\n\n{"id": 3, "text": "w9"}'),
        ("q.txt", "\ufeffw1, Qr7\r\nunheard\r\nw9\r\n\r\n"),
        ("q.txt", "1\tw1, Qr7\n2\tunheard\n3\tw9\n"),
        ("q.tsv", "qid\tQuery\n1\tw1, Qr7\n2\tunheard\n3\tw9\n"),
        ("q.csv", 'My topics\nText,ID\n"w1, Qr7",1\nunheard,2\nw9,3\n'),
    ],
)
def test_batches(cli, path, index, name, content):
    Path(name).write_bytes(content.encode())
    expected = [
        (id_, rank, hit)
        for id_, text in (("1", "w1 Qr7"), ("3", "w9"))
        for rank, hit in enumerate(index.search(text), 1)
    ]
    outcome = cli("search", path, "--queries", name, "--format", "trec")
    rows = [[id_, "Q0", hit.id, str(rank), f"{hit.score:.6f}", "fused"] for id_, rank, hit in expected]
    assert [line.split() for line in outcome.out.splitlines()] == rows
    assert "3 queries = 2 answered + 1 rejected" in outcome.err
    cli("search", path, "--queries", name, "-o", "out.jsonl")
    found = [(one["query"], one["id"]) for one in map(json.loads, Path("out.jsonl").read_text().splitlines())]
    assert found == [(id_, hit.id) for id_, _, hit in expected]


def test_a_repeated_query_id_is_refused(cli, path):
    Path("q.tsv").write_text("a\tw1\na\tw2\n")
    assert "q.tsv:2: the id 'a' is already used at q.tsv:1" in cli("search", path, "--queries", "q.tsv").err


def test_a_search_loads_no_heavy_library(path):
    code = "import sys; from annotator.cli.main import run; run(sys.argv[1:]); print(*sys.modules)"
    ran = subprocess.run([sys.executable, "-c", code, "search", path, "w1"], capture_output=True, text=True)
    assert {"annotator_bioner", "numba", "dask", "sklearn", "scipy"} & set(ran.stdout.split()) == {"annotator_bioner"}


def test_the_stored_index_of_format_1():
    index = Index(STORED / "search-1.index")
    best = [index.search(QUERY, 1, ranker)[0] for ranker in RANKERS]
    assert [hit.id for hit in best] == ["a1"] * 4 + ["a5"] * 2
    assert [hit.entities for hit in best] == [[("NF-kappa B", "protein")]] * 6
    assert [hit.score for hit in best] == pytest.approx(
        [2.022013, 4.136579, 0.626267, 0.943974, 0.532648, 0.881217], abs=1e-5
    )


def test_format_1_refuses_what_it_lacks(cli, examples):
    Path("old").write_bytes((STORED / "search-1.index").read_bytes())
    assert cli("search", "old", "cells NOT kappa", "--type", "protein").status == 0
    for arguments in (
        ["count", "old"],
        ["search", "old", '"T cells"'],
        ["search", "old", "cells", "--year", 2020],
        ["index", examples / "abstracts.jsonl", "-o", "old", "--update"],
    ):
        assert "is of format 1" in cli(*arguments).err


def test_the_stored_index_of_format_2():
    index = Index(STORED / "search-2.index")
    assert [(one.id, one.attributes) for one in index.search('"causes bleeding"')] == [("4", {"year": 2021})]
    assert {one.id for one in index.search(types=["Chemical"], k=99)} == {"1", "4", *map(str, range(10, 20))}
    [commonest] = index.count(entities=["MESH:D001241"], types=["Disease"], k=1).entities
    assert (commonest.name, commonest.years) == ("Asthma", {2019: 5, 2020: 5})


@pytest.mark.parametrize(("query", "word"), [("BRCA-1", "BRCA1"), ("IL2", "IL-2")])
def test_a_numbered_name_is_found_in_either_spelling(cli, examples, query, word):
    cli("index", examples / "abstracts.jsonl", "-o", "index")
    ours, plain = (cli("search", "index", one, "--format", "jsonl").records[0] for one in (query, word))
    assert ours["id"] == plain["id"] and ours["score"] > 1
