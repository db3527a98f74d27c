import json
import shutil

import pytest

HOSTILE = '</script><img src=x onerror="window.hacked=1">$title & "\'<!--'


@pytest.fixture(scope="module")
def browser():
    playwright = pytest.importorskip("playwright.sync_api")
    if not (chromium := shutil.which("chromium")):
        pytest.skip("Chromium is not installed")
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=chromium)


@pytest.fixture
def opened(browser, cli, tmp_path):
    """Opens the report on some results, and checks afterwards that it fetched nothing and logged no error."""
    page, events = browser.new_page(), []
    page.on("request", lambda request: request.url.startswith(("file:", "blob:")) or events.append(request.url))
    page.on("pageerror", lambda error: events.append(error))
    page.on("console", lambda message: events.append(message.text))

    def open_(*arguments):
        assert cli("report", *arguments, "-o", "report.html").status == 0
        page.goto((tmp_path / "report.html").as_uri())
        return page

    yield open_
    assert events == [] and page.evaluate("window.hacked") is None and page.locator("img").count() == 0


def write(path, results):
    path.write_text("".join(json.dumps(one) + "\n" for one in results))
    return path


def test_a_protein_opens_with_its_helices_bonds_and_posteriors(cli, opened, examples):
    cli("annotate", examples / "proteins.faa", "--posteriors", "-o", "all.json")
    found = cli("annotate", examples / "proteins.faa", "--format", "jsonl").records
    page = opened("all.json")
    assert page.locator(".record").count() == len(found)
    for type_, shape in (("transmembrane_helix", "rect"), ("disulfide_bond", "path")):
        one = max(found, key=lambda one: sum(feature["type"] == type_ for feature in one["features"]))
        own = [
            f"{type_} {f['start'] + 1}-{f['end']}, score {f['score']}" for f in one["features"] if f["type"] == type_
        ]
        page.fill("#search", one["id"].lower())
        page.click(".record")
        page.wait_for_selector(".view svg")
        assert own and [t for t in page.locator(f".view {shape} title").all_text_contents() if type_ in t] == own
        assert "posterior" in page.inner_text(".view")
    assert "records by transmembrane helix count" in page.inner_text("#overview")


def test_hostile_text_stays_text(opened, tmp_path):
    feature = {"task": HOSTILE, "type": HOSTILE, "start": 0, "end": 12, "text": HOSTILE}
    common = {"id": HOSTILE, "attributes": {HOSTILE: HOSTILE}, "features": [feature, feature | {"start": 5, "end": 30}]}
    results = [common | {"text": HOSTILE}, common | {"length": 40, "description": HOSTILE}]
    page = opened(write(tmp_path / "<b>.jsonl", results))
    for line in page.locator(".record").all():
        assert line.locator("td").all_text_contents()[:2] == [HOSTILE, HOSTILE]
        line.click()
    page.wait_for_selector(".view svg")
    assert page.locator(".view p").first.text_content() == HOSTILE
    assert "".join(page.locator(".view p").first.locator("mark").all_text_contents()) == HOSTILE[:30]
    assert page.inner_text("h1") == "<b>.jsonl"


def test_a_large_run_is_counted_whole_and_listed_in_part(opened, tmp_path):
    def protein(n):
        helix = {"task": "membrane", "type": "transmembrane_helix", "start": n % 50, "end": n % 50 + 20}
        return {"id": f"p{n}x", "length": 100 + n, "attributes": {"membrane_class": "TM"}, "features": [helix]}

    page = opened(write(tmp_path / "many.jsonl", map(protein, range(1200))), "--most", "1050")
    assert "first 1,050" in page.inner_text("#partial") and "1,200" in page.inner_text("#overview")
    assert page.locator(".record").count() == 50
    page.click("#next")
    assert page.inner_text("#status") == "51 to 100 of 1,050"
    page.dblclick("#records th >> text=Length")
    page.click(".record >> nth=0")
    assert page.locator(".view rect title").text_content() == "transmembrane_helix 50-69"


def test_mentions_are_counted_and_found(cli, opened, examples):
    cli("annotate", examples / "abstracts.jsonl", "-o", "tagged.jsonl.gz")
    first = cli("annotate", examples / "abstracts.jsonl", "--format", "jsonl").records[0]
    page = opened("tagged.jsonl.gz")
    assert "commonest protein" in page.inner_text("#overview")
    page.fill("#search", f'"{first["features"][-1]["text"]}"')
    page.click(".record >> nth=0")
    page.wait_for_selector(".view mark")
    assert page.locator(".view mark[title]").all_text_contents() == [one["text"] for one in first["features"]]


@pytest.mark.parametrize(
    ("line", "reason"),
    [
        ("##gff-version 3", "results.jsonl:1: not a result"),
        (
            '{"id": "a", "length": 3, "attributes": {}, "features": [{"task": "", "type": "", "start": 0, "end": 4}]}',
            "outside",
        ),
        ("", "no results"),
    ],
)
def test_what_is_no_result_is_named(cli, tmp_path, line, reason):
    (tmp_path / "results.jsonl").write_text(line)
    outcome = cli("report", "results.jsonl", "-o", "report.html")
    assert outcome.status == 1 and reason in outcome.err and not (tmp_path / "report.html").exists()
