"""Phrases, exclusions, entities, years and counts, against a plain scan of the documents."""

import csv
import json
import random
from collections import Counter
from pathlib import Path

import pytest

from annotator_bioner.search import Index, build_index

THINGS = [
    ("TNF", "Gene", "NCBIGene:7124", "TNF"),
    ("TNF", "Gene", "NCBIGene:7124", "TNF"),
    ("cachectin", "Gene", "NCBIGene:7124", "TNF"),
    ("Tnf", "Gene", "NCBIGene:21926", "Tnf"),
    ("AD", "Disease", "MESH:D000544", "Alzheimer Disease"),
    ("AD", "Disease", "MESH:D000544", "Alzheimer Disease"),
    ("Alzheimer's disease", "Disease", "MESH:D000544", "Alzheimer Disease"),
    ("AD", "Disease", "MESH:D003876", "Dermatitis, Atopic"),
    ("acetaminophen", "Chemical", "MESH:D000082", "Acetaminophen"),
    ("=Zq-7", "Chemical", "", ""),
]


@pytest.fixture(scope="module")
def rows():
    draw, rows = random.Random(0), []
    for number in range(150):
        text, features = " ".join(draw.choices(["red", "cells", "of", "cell", "blood", "type"], k=8)) + "\n", []
        for mention, type_, identifier, name in draw.choices(THINGS, k=draw.randint(0, 4)):
            place = {"start": len(text), "end": len(text + mention)}
            features.append(
                {"task": "", "type": type_, **place, "attributes": {"identifier": identifier, "name": name}}
            )
            text += f"{mention}, "
        year = {"year": draw.randint(2018, 2021)} if number % 10 else {}
        rows.append({"id": f"d{number}", "text": text, "features": features, "attributes": year})
    return rows


@pytest.fixture(scope="module")
def linked(rows, tmp_path_factory):
    (path := tmp_path_factory.mktemp("linked") / "a.jsonl").write_text("\n".join(map(json.dumps, rows)))
    build_index(path, path.with_name("index"), jobs=1)
    return path.with_name("index")


def identifiers(row):
    return {one["attributes"]["identifier"] for one in row["features"]}


def found(linked, *query, **conditions):
    return {hit.id for hit in Index(linked).search(*query, k=999, **conditions)}


@pytest.mark.parametrize(
    ("query", "rule"),
    [
        ('"red blood cells"', lambda text: "red blood cell" in text),
        ("\u201cof blood\u201d NOT red", lambda text: "of blood" in text and "red" not in text),
        ('blood -"red cell"', lambda text: "blood" in text and "red cell" not in text),
        ("blood AND type AND NOT red", lambda text: "blood" in text and "type" in text and "red" not in text),
        ("blood OR type NOT red", lambda text: ("blood" in text or "type" in text) and "red" not in text),
        ("blood not red", lambda text: "blood" in text or "red" in text),
    ],
)
def test_phrases_and_exclusions(linked, rows, query, rule):
    expected = {one["id"] for one in rows if rule(one["text"])}
    assert expected and found(linked, query, ranker="bm25") == expected
    assert Index(linked).search(query, 3) == Index(linked).search(query, 999)[:3]


@pytest.mark.parametrize(
    ("given", "meant"),
    [
        ("NCBIGene:7124", {"NCBIGene:7124"}),
        ("7124", {"NCBIGene:7124"}),
        ("mesh:d000544", {"MESH:D000544"}),
        ("cachectin", {"NCBIGene:7124"}),
        ("tnf", {"NCBIGene:7124", "NCBIGene:21926"}),
        ("AD", {"MESH:D000544"}),
        ("Alzheimer disease", {"MESH:D000544"}),
        ("paracetamol", {"MESH:D000082"}),
        ("ZQ7", {""}),
    ],
)
def test_an_entity_is_found_in_all_its_spellings(linked, rows, given, meant):
    assert found(linked, entities=[given]) == {one["id"] for one in rows if identifiers(one) & meant}


def test_a_name_ranks_its_other_spellings(linked, rows):
    expected = {one["id"] for one in rows if "NCBIGene:7124" in identifiers(one)}
    assert found(linked, "cachectin", ranker="entities") == expected


@pytest.mark.parametrize(
    ("given", "years"), [(2019, [2019]), ("2019-2020", [2019, 2020]), ("2020-", [2020, 2021]), ((None, 2018), [2018])]
)
def test_years(linked, rows, given, years):
    assert found(linked, year=given) == {one["id"] for one in rows if one["attributes"].get("year") in years}


def test_a_count_is_that_of_a_scan(cli, linked, rows):
    outcome = cli(
        "count", linked, '"red cell"', "--entity", "AD", "--type", "gene", "--type", "Chemical", "-o", "a.csv"
    )
    matching = [one for one in rows if "MESH:D000544" in identifiers(one) and "red cell" in one["text"]]
    assert f"{len(matching)} of 150 documents match" in outcome.err and "also stands for MESH:D003876" in outcome.err
    expected = Counter(
        (identifier, column)
        for row in matching
        for identifier in identifiers(row) - {"MESH:D000544", "MESH:D003876"}
        for column in ("documents", str(row["attributes"].get("year", "no_year")))
    )
    table = list(csv.DictReader(Path("a.csv").read_text().splitlines()))
    assert expected == Counter({(row["identifier"], key): int(row[key]) for row in table for key in list(row)[3:]})
    assert [row["type"] for row in table] == ["Gene", "Gene", "Chemical", "Chemical"]
    assert {row["name"] for row in table} == {"TNF", "Tnf", "Acetaminophen", "'=Zq-7"}


@pytest.mark.parametrize(
    ("query", "count"),
    [
        ("vitamin A", 1),
        ("IL6", 2),
        ("IL-6", 2),
        ("Alzheimer's disease", 2),
        ('"organ"', 1),
        ("vitamin NOT organ", 1),
        ("vitamin -5-fluorouracil", 1),
    ],
)
def test_a_condition_means_what_it_says(tmp_path, query, count):
    texts = {
        "a": "Vitamin A, IL-6 and an organ in Alzheimer disease",
        "d": "Vitamin D, IL6, 5-fluorouracil and organization in Alzheimer's disease",
    }
    build_index(texts, tmp_path / "index", jobs=1)
    assert Index(tmp_path / "index").count(query).documents == count
