"""The literature as people have it."""

import csv
import gzip
import io
import json
from pathlib import Path

import pytest
import rispy
from Bio import Medline
from bioc import biocjson, pubtator
from lxml import etree

import annotator
from annotator.errors import DataError
from annotator.plugin import read_records

CASES = Path(__file__).parent.parent / "cases/text"
TITLE, ABSTRACT = "Aspirin, and asthma.", 'Lithium caused "tremor".'
CITED = {"year": 2020, "journal": "J Ex", "doi": "10.1000/a.1"}
QUOTED = ABSTRACT.replace('"', '""')
EXPORTS = {
    "pubmed.xml": f"""<PubmedArticleSet><PubmedArticle><MedlineCitation><PMID>7</PMID><Article><Journal><PubDate>
<MedlineDate>2020 Dec-2021 Jan</MedlineDate></PubDate><Title>J Ex</Title></Journal><ArticleTitle>{TITLE}</ArticleTitle>
</Article><OtherAbstract Language="fre"><AbstractText>Non</AbstractText></OtherAbstract>
<OtherAbstract Language="eng"><AbstractText>{ABSTRACT}</AbstractText></OtherAbstract></MedlineCitation>
<ArticleId IdType="doi">10.1000/a.1</ArticleId><ReferenceList><ArticleId IdType="doi">10.1000/b</ArticleId>
</ReferenceList></PubmedArticle></PubmedArticleSet>""",
    "medline.txt": f"PMID- 7\nDP  - 2020 Feb\nTI  - {TITLE}\nOAB - Non\nOABL- fre\nOAB - {ABSTRACT}\nOABL- eng\n"
    "JT  - J Ex\nAID - S1 [pii]\nAID - 10.1000/a.1 [doi]\n",
    "ris.txt": f"Provider: A\n\nTY  - JOUR\nAN  - 7\nT1  - {TITLE}\nN2  - {ABSTRACT[:14]}\n{ABSTRACT[15:]}\n"
    "PY  - 2020///\nJO  - J Ex\nDO  - https://doi.org/10.1000/a.1\nER  -\n",
    "savedrecs.txt": f"FN Clarivate\nVR 1.0\nPT J\nTI {TITLE[:8]}\n   {TITLE[9:]}\nSO J Ex\nAB {ABSTRACT}\nPY 2020\n"
    "DI 10.1000/a.1\nPM 7\nER\n\nEF",
    "tabs.txt": f"PT\tTI\tSO\tAB\tPY\tDI\tPM\tUT\n\t{TITLE}\tJ Ex\t{ABSTRACT}\t2020\t10.1000/a.1\t7\t\t\n",
    "a.csv": f'PMID,Title,Abstract,Publication Year,Journal/Book,DOI\n7,"{TITLE}","{QUOTED}",2020,J Ex,10.1000/a.1\n',
    "b.csv": f'My papers;;\nABSTRACT;doi;id;title;year;journal\n;;\n"{QUOTED}";10.1000/a.1;7;{TITLE};2020.0;J Ex\n',
    "a.tsv": f'id\ttitle\tabstract\tyear\tjournal\tdoi\n7\t{TITLE}\t"{QUOTED}"\t2020\tJ Ex\t10.1000/a.1\n',
    "a.jsonl": json.dumps({"PMID": 7, "title": TITLE, "abstract": ABSTRACT, **CITED, "year": "2020"}),
    "a.json": json.dumps(
        {"id": "7", "infons": CITED, "passages": [{"offset": 0, "text": TITLE}, {"offset": 21, "text": ABSTRACT}]}
    ),
    "a.nxml": f"""<article xmlns:ali="a"><front><journal-meta><journal-title>J Ex</journal-title></journal-meta>
<article-meta><article-id pub-id-type="pmid">7</article-id><article-id pub-id-type="doi">10.1000/a.1</article-id>
<title-group><article-title>{TITLE}</article-title></title-group><pub-date><year>2020</year></pub-date><ali:free/>
<abstract><p>{ABSTRACT}</p></abstract></article-meta></front></article>""",
}


def read(tmp_path, name, content):
    (tmp_path / name).write_bytes(content.encode())
    return list(read_records(tmp_path / name))


def mentions(record):
    return [(record.sequence[one.start : one.end], one.type) for one in record.features]


@pytest.mark.parametrize("windows", [False, True])
@pytest.mark.parametrize("name", EXPORTS)
def test_every_export_gives_the_same_article(tmp_path, name, windows):
    content = "\ufeff\r\n" + EXPORTS[name].replace("\n", "\r\n") + "\r\n\r\n" if windows else EXPORTS[name]
    [record] = read(tmp_path, name, content)
    assert (record.id, record.sequence, record.attributes) == ("7", f"{TITLE}\n{ABSTRACT}", CITED)


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("ris.txt", {"9000001": "Montelukast eased", "9000002": "Propranolol"}),
        ("other.xml", {"9000001": "clinic.\nAspirin caused"}),
        ("math.xml", {"1": "Dose 5 mg of p53 a <", "2": "Titre"}),
        ("book_document_set.xml", {"5": "Interleukin-2"}),
        ("delete_old_version.xml", {"1": "Second version", "9": "Interleukin-2"}),
        ("pubtator3.json", {"9000001": "adults.\nWe followed", "9000002": "Lithium"}),
        ("title_abstract.jsonl", {"9000001": "asthma.\nLithium"}),
    ],
)
def test_cases(tagger, name, expected):
    results = annotator.annotate(CASES / name, models=tagger, jobs=1)
    assert [one.id for one in results] == list(expected)
    assert all(expected[one.id] in one.text for one in results)


@pytest.mark.parametrize(
    ("formula", "text"),
    [
        ("<mfrac><mn>1</mn><mn>2</mn></mfrac>", "1/2"),
        ("<msup><mn>10</mn><mn>3</mn></msup>", "10^3"),
        ("<mi>log</mi><mi>dose</mi>", "log dose"),
        ("<msub><mi>IC</mi><mtext>max</mtext></msub>", "ICmax"),
        ("<mi>f</mi><mfenced><mi>a</mi><mi>b</mi></mfenced>", "f(a,b)"),
    ],
)
def test_a_formula_keeps_its_parts_apart(tmp_path, formula, text):
    content = EXPORTS["pubmed.xml"].replace(TITLE, f"<math>{formula}</math>")
    assert read(tmp_path, "a.xml", content)[0].sequence.split("\n")[0] == text


@pytest.mark.parametrize(
    ("content", "name"),
    [
        ((CASES / "pubmed_abstracts.txt").read_text(), "PubMed's abstract"),
        ("%0 Journal Article\n%T A study of cells\n", "EndNote"),
        ("@article{a,\n title = {A study of cells}}\n", "BibTeX"),
    ],
)
def test_an_export_that_cannot_be_read_is_no_prose(tmp_path, content, name):
    with pytest.raises(DataError, match=f"this is {name}"):
        read(tmp_path, "a.txt", content)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.ris", "TY  - JOUR\nTI  - One\nER  - \nTY  - JOUR\nTI  - Tw", "a.ris:4: .*may be cut short"),
        ("a.csv", 'id,title\n1,"One\n2,Two\n', "a.csv:2: a quoted cell does not end"),
        ("a.csv", "id,title\n1,One, two\n", "a.csv:2: 1: this row has more cells"),
    ],
)
def test_a_fault_is_named(tmp_path, name, content, message):
    with pytest.raises(DataError, match=message):
        read(tmp_path, name, content)


@pytest.mark.parametrize(
    "text",
    [
        "Aim\nWe searched by keyword, title, abstract, and MeSH term.\nWe found some, read them, and so on, too.",
        "1. Introduction\nAspirin is old (PMID: 12345).\nIt was first sold in 1899.",
    ],
)
def test_prose_stays_prose(tmp_path, text):
    assert [one.sequence for one in read(tmp_path, "a.txt", text)] == [text]


@pytest.mark.parametrize(
    ("name", "content", "id_", "text"),
    [
        ("a.txt", "PT\tTI\tID\tPM\tUT\nJ\tOne\tMICE\t7\tWOS:1\n", "7", "One\n"),
        (
            "a.ris",
            "TY  - JOUR\nDB  - Scopus\nC2  - 7\nTI  - A\nAB  - B\nER - positive\nER  - \n",
            "7",
            "A\nB ER - positive",
        ),
        ("a.csv", 'id,title,"a\nnote",Full Text\n7,One,x,Yes\n', "7", "One\n"),
        ("a.jsonl", '{"id": 7, "text": "One", "Title": {"en": "x"}}', "7", "One"),
    ],
)
def test_what_only_looks_like_an_id_or_a_text(tmp_path, name, content, id_, text):
    assert [(one.id, one.sequence) for one in read(tmp_path, name, content)] == [(id_, text)]


def test_keep_matches_an_item_of_a_list(tagger):
    texts = [annotator.Record(one, "We found Abc1 today.", attributes={"mesh": ["Kidney, Acute", one]}) for one in "AB"]
    assert [one.id for one in annotator.annotate(texts, models=tagger, keep="mesh=B")] == ["B"]


def test_records_without_ids_are_told_apart(tmp_path):
    records = read(tmp_path, "a.tsv", 'Title\tDOI\n"One" more\t10.1000/a\nTwo\t10.1000/a\nThree\t\n')
    assert [one.id[:7] for one in records] == ["10.1000", "a.tsv:3", "a.tsv:4"]
    assert read(tmp_path, "a.tsv", "Title\nOne\nOther\n")[1].id != records[1].id
    assert records[0].sequence == '"One" more\n'


def test_known_entities_in_other_shapes():
    [touching], [reordered] = read_records(CASES / "sentences.xml"), read_records(CASES / "fbk.pubtator")
    assert [(one.start, one.end) for one in touching.features] == [(38, 45)]
    assert mentions(touching) == [("Lithium", "Chemical")]
    both = [("Aspirin", "Chemical"), ("asthma", "Disease"), ("Lithium", "Chemical"), ("tremor", "Disease")]
    assert (
        mentions(reordered)
        == [one for record in read_records(CASES / "doccano.jsonl") for one in mentions(record)]
        == both
    )


@pytest.mark.parametrize("given", [["a.txt"], ["a.ann"], ["a.ann", "a.txt"]])
def test_brat(cli, given):
    Path("a.txt").write_bytes(b"A short title\r\nLithium caused tremor.\r\n")
    Path("a.ann").write_text("T1\tChemical 15 22\tLithium\nT2\tDisease 30 36\ttremor\nR1\tCauses Arg1:T1 Arg2:T2\n")
    recall = annotator.evaluate(given, "bc5cdr", jobs=1).scores[0].measures["entity recall"]
    assert (recall.value, recall.count) == (1, 2)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.pubtator", "1|t|Abc1 binds\n1\tT1\tgene\t0\t5\tXyz\n"),
        ("a.pubtator", "1|t|Abc1 binds\n1 0 4 Abc1 gene\n"),
        ("a.jsonl", '{"id": 1, "text": "Abc1 binds", "entities": ["Abc1"]}'),
        ("a.jsonl", '{"id": 1, "text": "Abc1 binds", "features": 3}'),
        ("a.conll", "Abc1 gene\nbinds O\n"),
        ("a.json", '{"documents": [{"id": 1, "passages": [{"text": "Abc1 binds", "annotations": [{}]}]}]}'),
    ],
)
def test_unreadable_known_entities_cost_only_the_runs_that_need_them(cli, tagger, name, content):
    Path(name).write_text(content)
    assert [one["text"] for one in cli("annotate", name, "-m", tagger, "--format", "jsonl").records] == ["Abc1 binds"]
    outcome = cli("evaluate", name, "-m", tagger)
    assert outcome.status == 1 and f"{name}:" in outcome.err


def test_a_terms_type_may_have_any_letter_case(cli):
    Path("terms.tsv").write_text((CASES / "terms.tsv").read_text() + "kappa\tGreek\n")
    trained = cli(
        "train",
        CASES / "terms.pubtator",
        "-t",
        "bio-ner",
        "--kind",
        "dictionary",
        "--terms",
        "terms.tsv",
        "-o",
        "m.npz",
    )
    assert "the type 'Greek', which the data lacks" in trained.err
    text = {"a": "aspirin, lithium carbonate and renal failure"}
    for how in ({"models": "m.npz"}, {"models": "bc5cdr", "terms": "terms.tsv"}):
        assert [one.type for one in annotator.annotate(text, **how)[0].features] == ["Chemical", "Chemical", "Disease"]


@pytest.mark.parametrize("outputs", [["a.csv"], ["a.csv", "a.jsonl", "a.tsv", "a.gff3", "a.bioc", "a.pubtator"]])
def test_attributes_reach_every_output(cli, tagger, validate_gff3, outputs):
    rows = [
        {"id": "a", "text": "We found Abc1 today.", "year": 2020, "mesh": ["Mice", "Rats"], "type": "=x;y"},
        {"id": "b", "text": "We found Abc1 today.", "Parent": {"n": 1}},
    ]
    Path("in.jsonl").write_text("\n".join(map(json.dumps, rows)))
    outcome = cli("annotate", "in.jsonl", "-m", tagger, *(f"-o{one}" for one in outputs))
    table = list(csv.DictReader(io.StringIO(Path("a.csv").read_text())))
    cells = [[row[name] for name in ("year", "mesh", "record_type", "Parent")] for row in table]
    assert cells == [["2020", "Mice; Rats", "'=x;y", ""], ["", "", "", '{"n":1}']] and "x;y" not in outcome.err
    if len(outputs) > 1:
        assert [one.attributes for one in read_records("a.jsonl")] == [dict(list(row.items())[2:]) for row in rows]
        assert "year=2020;mesh=Mice|Rats;type=%3Dx%3By" in Path("a.tsv").read_text()
        assert biocjson.loads(Path("a.bioc").read_text()).documents[0].infons["year"] == "2020"
        assert [one.annotations[0].text for one in pubtator.loads(Path("a.pubtator").read_text())] == ["Abc1"] * 2
        validate_gff3("a.gff3")
        cli("convert", "a.jsonl", "-o", "again.csv")
        assert Path("again.csv").read_text() == Path("a.csv").read_text()


@pytest.fixture(scope="module")
def samples(data):
    return data / "entities/samples"


def text_of(path):
    return gzip.decompress(path.read_bytes()).decode("utf-8-sig").replace("\r\n", "\n")


def test_ris_against_rispy(samples):
    path = samples / "pubmed_via_reference_manager.ris.gz"
    expected = [(f"{one['title']} {one['abstract']}".split(), int(one["year"])) for one in rispy.loads(text_of(path))]
    assert [(one.sequence.split(), one.attributes["year"]) for one in read_records(path)] == expected


def test_medline_against_biopython_and_the_csv_export(samples):
    path = samples / "pubmed_export_medline_named_ris.ris.gz"
    ours = {one.id: one.attributes for one in read_records(path)}
    for one in Medline.parse(io.StringIO(text_of(path))):
        assert (ours[one["PMID"]]["publication_types"], len(ours[one["PMID"]].get("mesh", ()))) == (
            one["PT"],
            len(one.get("MH", ())),
        )
    for row in (one for one in read_records(samples / "pubmed_export.csv.gz") if one.id in ours):
        assert all(row.attributes.get(name) == ours[row.id].get(name) for name in ("year", "doi", "pmcid"))


def test_pubmed_attributes_against_lxml(data):
    path = data / "text/pubmed/samples/efetch2.xml.gz"
    for record, one in zip(read_records(path), etree.fromstring(gzip.decompress(path.read_bytes())), strict=True):
        assert record.attributes.get("mesh", []) == one.xpath(".//DescriptorName/text()")
        assert record.attributes["publication_types"] == one.xpath(".//PublicationType/text()")
        assert record.attributes["journal"] == one.findtext(".//Journal/Title")


@pytest.mark.parametrize("name", ["PMC3166277", "PMC3460867", "PMC3585041"])
def test_jats_has_every_paragraph_in_its_section(samples, name):
    [record], root = read_records(path := samples / f"{name}.nxml.gz"), etree.fromstring(text_of(path).encode())
    assert record.attributes["pmcid"] == name
    for section in root.xpath("body/sec[not(@sec-type='supplementary-material')]"):
        own = [one for one in record.sections if one.heading == section.findtext("title")]
        text = "".join("".join(record.sequence[one.start : one.end] for one in own).split())
        for paragraph in section.xpath(".//sec/p[not(fig | table-wrap)] | p[not(fig | table-wrap)]"):
            assert "".join("".join(paragraph.itertext()).split()) in text
    assert {"title", "abstract", "introduction", "methods", "results", "table"} <= {one.name for one in record.sections}


def test_pubtator_3_keeps_the_files_offsets(samples):
    [record] = read_records(path := samples / "pubtator3_22429397_fulltext.bioc.json.gz")
    passages = json.loads(text_of(path))["PubTator3"][0]["passages"]
    assert all(record.sequence.startswith(one["text"], one["offset"]) for one in passages)
    assert (record.id, record.attributes["year"], len(record.features)) == ("22429397", 2012, 666)
    [result] = annotator.annotate(path, models="bc5cdr", jobs=1)
    assert {one.attributes["section"] for one in result.features} >= {"abstract", "methods", "results", "references"}
