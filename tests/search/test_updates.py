"""An index that was updated is the index of what stands, and no reader ever sees half an update."""

import json
import os
import random
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from annotator import Feature, Record
from annotator_bioner.formats.jsonl import TAGGED
from annotator_bioner.search import Index, build_index, update_index, updating

CASES = Path(__file__).parent.parent / "cases/text"


def record(id_, text, version=1, deleted=False):
    made = Record(id_, text, features=[Feature("", "gene", 0, 2)] if text else [], version=version, deleted=deleted)
    made.attributes, TAGGED[made] = {"year": 2000 + len(text) % 3}, True
    return made


def day(draw, length):
    for _ in range(length):
        id_, version = str(draw.randrange(60)), draw.choice([1, 1, 1, 2])
        text = " ".join(f"w{draw.randrange(9)}" for _ in range(draw.randint(1, 9)))
        yield record(id_, "", version, deleted=True) if draw.random() < 0.2 else record(id_, text, version)


def answers(path, rankers=("bm25",)):
    index = Index(path)
    found = [{one.id: one.score for one in index.search("w1 w2 w2", 999, ranker)} for ranker in rankers]
    return len(index), found, index.count(k=99), {one.id for one in index.search('"w1 w2" -w3', 999, "bm25")}


@pytest.fixture
def never_compacts(monkeypatch):
    monkeypatch.setattr(updating, "STALE_SHARE", 1000)


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("stale_share", [0.25, 1000])
def test_updates_give_what_a_plain_replay_gives(tmp_path, monkeypatch, seed, stale_share):
    monkeypatch.setattr(updating, "STALE_SHARE", stale_share)
    draw, standing = random.Random(seed), {}
    for number, length in enumerate([80, 1, 12, 3, 30]):
        records = list({one.id: one for one in day(draw, length)}.values())
        (update_index if number else build_index)(records, tmp_path / "updated", jobs=1)
        for one in records:
            version = standing[one.id].version if one.id in standing else 0
            if one.deleted and one.version == version:
                del standing[one.id]
            elif not one.deleted and one.version >= version:
                standing[one.id] = one
        build_index(list(standing.values()), tmp_path / "fresh", jobs=1)
        (size, [scores], *rest), expected = answers(tmp_path / "updated"), answers(tmp_path / "fresh")
        assert (size, [pytest.approx(scores, abs=1e-5)], *rest) == expected


def test_a_killed_update_changes_nothing_and_can_be_repeated(tmp_path, never_compacts):
    draw, path = random.Random(0), tmp_path / "index"
    build_index(list(day(draw, 80)), path, jobs=1)
    before, old, held, records = path.read_bytes(), answers(path), Index(path), list(day(draw, 20))
    update_index(records, path, jobs=1)
    after, new = path.read_bytes(), answers(path)
    assert after[128 : len(before)] == before[128:] and new != old
    assert held.count(k=99) == old[2]
    for end in range(len(before), len(after) + 1, 701):
        (killed := tmp_path / f"killed{end}").write_bytes(before + after[len(before) : end])
        assert answers(killed) == old
    update_index(records, killed, jobs=1)
    assert killed.read_bytes() == after


def test_updates_at_once_wait_for_each_other(tmp_path):
    build_index([record("0", "w1")], path := tmp_path / "index", jobs=1)
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda id_: update_index([record(id_, "w2")], path, jobs=1), "123456"))
    assert len(Index(path)) == 7


def test_a_rebuild_during_an_update_is_noticed(tmp_path):
    build_index([record("0", "w1")], path := tmp_path / "index", jobs=1)

    def records():
        yield record("1", "w2")
        os.replace(shutil.copy(path, tmp_path / "other"), path)  # noqa: PTH105

    with pytest.raises(updating.DataError, match="was replaced during the update"):
        update_index(records(), path, jobs=1)


@pytest.mark.parametrize("way", ["together", "saved", "saved twice", "folder", "update", "saved update"])
def test_every_way_keeps_deletions_and_versions(cli, way):
    base, day1 = CASES / "base.xml", CASES / "day1.xml"
    if way.startswith("saved"):
        for source in (base, day1):
            cli("annotate", source, "-m", "bc5cdr", "-o", f"{source.stem}.jsonl.gz")
        base, day1 = "base.jsonl.gz", "day1.jsonl.gz"
    if way == "saved twice":
        cli("convert", day1, "-o", "day1.json")
        cli("convert", "day1.json", "-o", day1 := "again.jsonl")
    if way == "folder":
        cli("annotate", base, day1, "-m", "bc5cdr", "-o", "out/", "--format", "jsonl")
        base, day1 = "out/base.jsonl", "out/day1.jsonl"
    if way.endswith("update"):
        cli("index", base, "-m", "bc5cdr", "-o", "index")
        assert "1 added, 1 replaced, 1 deleted" in cli("index", day1, "--update", "-o", "index").err
    else:
        cli("index", base, day1, "-m", "bc5cdr", "-o", "index")
    titles = {one.id: one.title for one in Index("index").search(types=["Chemical"])}
    assert titles == {"1": "Cisplatin corrected title", "3": "Metformin", "4": "Warfarin", "5": "Version two"}


def test_a_file_of_deletions_alone(cli):
    Path("day.xml").write_text("<PubmedArticleSet><DeleteCitation><PMID>2</PMID></DeleteCitation></PubmedArticleSet>")
    cli("annotate", CASES / "base.xml", "-m", "bc5cdr", "-o", "base.jsonl")
    cli("annotate", "day.xml", "-m", "bc5cdr", "-o", "day.jsonl")
    assert json.loads(Path("day.jsonl").read_text())["deletions"] == [{"id": "2", "version": 1}]
    assert [one["id"] for one in cli("convert", "base.jsonl", "day.jsonl", "--format", "jsonl").records] == list("135")
    cli("index", "base.jsonl", "-o", "index")
    assert (cli("index", "day.jsonl", "--update", "-o", "index").status, len(Index("index"))) == (0, 3)
    assert "name that model with -m" in cli("index", CASES / "day1.xml", "--update", "-o", "index").err


def test_a_version_that_comes_and_goes_takes_the_earlier_one_along(tmp_path):
    build_index([record("1", "w1"), record("2", "w1")], path := tmp_path / "index", jobs=1)
    update_index([record("1", "w2", 2), record("1", "", 2, deleted=True)], path, jobs=1)
    assert len(Index(path)) == 1


def test_an_update_keeps_the_models(cli):
    cli("index", CASES / "base.xml", "-m", "bc5cdr", "-o", "index")
    assert "was tagged by bc5cdr" in cli("index", CASES / "day1.xml", "--update", "-m", "bc2gm", "-o", "index").err
