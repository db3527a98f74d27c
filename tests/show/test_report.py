import csv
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
    page, events = browser.new_page(permissions=["clipboard-read", "clipboard-write"]), []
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
        assert "Chance that each residue" in page.inner_text(".view")
    assert "Records by transmembrane helix count" in page.inner_text("#overview")


def test_hostile_text_stays_text(opened, tmp_path):
    feature = {"task": HOSTILE, "type": HOSTILE, "start": 0, "end": 12, "text": HOSTILE}
    common = {"id": HOSTILE, "attributes": {HOSTILE: HOSTILE}, "features": [feature, feature | {"start": 5, "end": 30}]}
    results = [common | {"text": HOSTILE}, common | {"id": f"{HOSTILE}2", "length": 40, "description": HOSTILE}]
    page = opened(write(tmp_path / "<b>.jsonl", results))
    assert all(HOSTILE in line for line in page.locator(".record").all_text_contents())
    page.click(".record a >> nth=1")
    page.wait_for_selector(".view svg")
    page.click(".record a >> nth=0")
    page.wait_for_selector(".view mark")
    assert page.locator(".view p").first.text_content() == HOSTILE
    assert "".join(page.locator(".view p").first.locator("mark").all_text_contents()) == HOSTILE[:30]
    page.click("#overview a.filter >> nth=0")
    assert page.locator(".record").count()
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
    page.click("#records th >> text=Length")
    page.click("#records th >> text=Length")
    page.click(".record >> nth=0")
    assert page.locator(".view rect title").text_content() == "transmembrane_helix 50-69"


@pytest.fixture
def proteome(opened, tmp_path):
    """Protein n has n % 4 helices, and a signal peptide if n is a multiple of five."""

    def protein(n):
        helices = [(30 * at + 30, "transmembrane_helix") for at in range(n % 4)]
        features = [*[(0, "signal_peptide")] * (n % 5 == 0), *helices]
        name = "+".join(["SP"] * (n % 5 == 0) + ["TM"] * bool(helices)) or "GLOB"
        return {
            "id": f"sp|P{n}|X{n}",
            "description": f"=A protein that is like gene{n + 1}, with a long description GN=gene{n}",
            "length": 1000 - n,
            "tasks": ["membrane"],
            "attributes": {"membrane_class": name, "membrane_confidence": n / 200},
            "features": [{"task": "membrane", "type": type_, "start": at, "end": at + 20} for at, type_ in features],
        }

    return opened(write(tmp_path / "proteome.jsonl", map(protein, range(200))))


def listed(page):
    return [int(id_.split("X")[1]) for id_ in page.locator(".record a").all_text_contents()]


@pytest.mark.parametrize(
    ("search", "numbers"),
    [
        ("SP", range(0, 200, 20)),
        ("2 transmembrane helix", range(2, 200, 4)),
        ("length<803 helices!=3", [198]),
        ("gene150", [150, 149]),
        ("p19", [19, *range(190, 200)]),
        ('"p19"', [19]),
        ("P7 x150", [7, 150]),
        ("SP+TM 2 helices", range(10, 200, 20)),
        ("Length < 803 class=GLOB,TM", [198, 199]),
        ("cleavage_site!= helices=3", range(15, 200, 20)),
        ("glob gene2", []),
    ],
)
def test_a_search_means_what_people_mean(proteome, search, numbers):
    proteome.fill("#search", search)
    assert listed(proteome) == list(numbers)


def test_an_exact_name_leads_in_any_order_and_back_finds_each_search(proteome):
    for search in ("gene19", "gene150"):
        proteome.fill("#search", search)
        proteome.keyboard.press("Enter")
    proteome.go_back()
    for order in ([19, *range(199, 188, -1), 18], [19, 18, *range(189, 200)], [19, 18, *range(189, 200)]):
        proteome.click("#records th >> text=Length")
        assert listed(proteome) == order
    assert "sort" not in proteome.url


def test_a_repeated_id_opens_its_own_row(opened, tmp_path):
    results = [{"id": "a", "length": length, "attributes": {}, "features": []} for length in (40, 77)]
    page = opened(write(tmp_path / "twice.jsonl", results))
    page.click(".record >> nth=1")
    assert "77" in page.text_content(".view svg") and page.locator("[aria-expanded=true]").count() == 1


def test_the_state_survives_a_reload_and_goes_back(proteome):
    assert "10 (5%) are secreted" in proteome.inner_text("#headlines")
    proteome.click(".charts >> text=SP+TM")
    proteome.click("#filters summary")
    proteome.fill("[name='min.helices']", "3")
    proteome.click("#records th >> text=Length")
    proteome.click(".record >> nth=1")
    for _ in range(2):
        proteome.wait_for_selector(".view svg")
        assert listed(proteome) == list(range(195, 0, -20)) and "X175" in proteome.inner_text("[aria-expanded=true]")
        proteome.reload()
    for _ in range(3):
        proteome.go_back()
    assert len(listed(proteome)) == 30 and proteome.input_value("[name='min.helices']") == ""


def test_the_filtered_list_downloads_as_the_table_and_copies(proteome, cli):
    proteome.click("section:has-text('helix count') >> a:text-is('3')")
    with proteome.expect_download() as download:
        proteome.click("#download")
    expected = cli("convert", "proteome.jsonl", "--keep", "helices=3", "--format", "csv").out
    assert download.value.path().read_text() == expected
    proteome.click("#copy")
    ids = [row["id"] for row in csv.DictReader(expected.splitlines())]
    assert proteome.evaluate("navigator.clipboard.readText()").split() == ids


def test_it_works_by_keyboard(proteome):
    for key in ("Tab", "Enter", *"SP"):
        proteome.keyboard.press(key)
    for _ in range(30):
        if not proteome.evaluate("document.activeElement.id").startswith("record"):
            proteome.keyboard.press("Tab")
    proteome.keyboard.press("Enter")
    proteome.wait_for_selector(".view svg")
    for _ in range(2):
        proteome.keyboard.press("Tab")
    assert proteome.evaluate("document.activeElement.textContent") == "sp|P20|X20"


def test_it_fits_a_phone(proteome):
    proteome.set_viewport_size({"width": 390, "height": 800})
    proteome.click(".record a >> nth=30")
    proteome.wait_for_selector(".view svg")
    assert proteome.evaluate("document.documentElement.scrollWidth") <= 390
    assert proteome.locator(".record .long").nth(1).bounding_box()["width"] > 300
    assert 0 <= proteome.locator(".view").bounding_box()["y"] < 800


def test_a_run_tells_its_models_and_rejections(cli, tmp_path):
    (tmp_path / "p.faa").write_text(">good\nMKEEPL\n>bad\nMK1EE\n")
    cli("annotate", "p.faa", "-t", "membrane", "-o", "a.html", "-o", "a.jsonl", "--summary", "s.json")
    cli("report", "a.jsonl", "--summary", "s.json", "-o", "b.html")
    for page in ((tmp_path / name).read_text() for name in ("a.html", "b.html")):
        assert "Rejected: 1" in page and "p.faa:4: bad" in page and ">membrane</span>" in page


def test_texts_are_searched_whole_and_grouped_by_identifier(opened, tmp_path):
    def text(n, spelling):
        named = {"identifier": "NCBIGene:7124", "name": "TNF"}
        gene = {"task": "bio-ner", "type": "Gene", "start": 6, "end": 9, "text": spelling, "attributes": named}
        others = [gene | {"type": f"T{type_}", "start": 0, "attributes": {}} for type_ in range(11) if n]
        return {"id": str(n), "text": f"Title\n{spelling} and word{n}", "attributes": {}, "features": [gene, *others]}

    page = opened(write(tmp_path / "texts.jsonl", [text(0, "Tnf"), text(1, "DIF")]))
    page.click("section:has-text('Gene mentioned') >> a:text-is('TNF')")
    assert page.locator(".record").count() == 2
    page.fill("#search", "word1")
    page.click(".record")
    page.wait_for_selector(".view mark")
    key = page.locator(".view mark:not([title])").evaluate_all("marks => marks.map((one) => one.style.boxShadow)")
    assert len(set(key)) == 12 and page.locator(".record").count() == 1


def test_mentions_are_counted_and_found(cli, opened, examples):
    cli("annotate", examples / "abstracts.jsonl", "-o", "tagged.jsonl.gz")
    first = cli("annotate", examples / "abstracts.jsonl", "--format", "jsonl").records[0]
    page = opened("tagged.jsonl.gz")
    assert "Texts by protein mentioned" in page.inner_text("#overview")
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
