import csv
import gzip
import io
import json
import re
from pathlib import Path

import pytest
from Bio import Medline
from bioc import biocjson, biocxml
from lxml import etree

from annotator.errors import DataError
from annotator.plugin import read_records

TEXT = "We found Abc1 in round cells today.\nLevels of Qr7 kinase fell when blobocytes died."
SPANS = [(9, 13, "gene"), (17, 28, "cell"), (46, 56, "gene")]
TITLE, ABSTRACT = TEXT.split("\n")


def article(id_, title, abstract="", version=1):
    return (
        f'<PubmedArticle><MedlineCitation><PMID Version="{version}">{id_}</PMID><Article>\n'
        f"<ArticleTitle>{title}</ArticleTitle>{abstract and f'<Abstract>{abstract}</Abstract>'}\n"
        "</Article></MedlineCitation></PubmedArticle>\n"
    )


def pubmed(*articles, prologue=""):
    return f'<?xml version="1.0"?>\n{prologue}<PubmedArticleSet>\n{"".join(articles)}</PubmedArticleSet>\n'


def mention(start, end, type_):
    return (
        f'<annotation><infon key="type">{type_}</infon><location offset="{start}" length="{end - start}"/></annotation>'
    )


FILES = {
    "a.xml": pubmed(article(7, TITLE, f"<AbstractText>{ABSTRACT}</AbstractText>")),
    "a.nbib": f"PMID- 7\nTI  - {TITLE}\nAB  - {ABSTRACT[:20]}\n      {ABSTRACT[21:]}\nAU  - Nobody\n",
    "a.pubtator": f"7|t|{TITLE}\n7|a|{ABSTRACT}\n" + "".join(f"7\t{a}\t{b}\t{TEXT[a:b]}\t{c}\n" for a, b, c in SPANS),
    "a.jsonl": json.dumps({"_id": 7, "text": TEXT, "entities": SPANS}) + "\n",
    "a.bioc.xml": f"<collection>\n<document><id>7</id><passage><offset>0</offset><text>{TITLE}</text></passage>\n"
    f"<passage><offset>36</offset><text>{ABSTRACT}</text>{''.join(mention(*one) for one in SPANS)}</passage>"
    "</document>\n</collection>\n",
}
SAVED = {
    "clean": str.encode,
    "windows": lambda text: ("\ufeff" + text.replace("\n", "\r\n")).encode(),
    "blank rows": lambda text: f"\n\n{text}\n\n".encode(),
    "gzip": lambda text: gzip.compress(text.encode()),
}


def read(tmp_path, name, content):
    (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return list(read_records(tmp_path / name))


def spans(record):
    return [(one.start, one.end, one.type) for one in record.features]


@pytest.mark.parametrize("saved", SAVED)
@pytest.mark.parametrize("name", FILES)
def test_every_format_gives_the_same_record(tmp_path, name, saved):
    (record,) = read(tmp_path, name, SAVED[saved](FILES[name]))
    assert (record.id, record.sequence) == ("7", TEXT)
    assert record.features is None if name in ("a.xml", "a.nbib") else spans(record) == SPANS


@pytest.mark.parametrize("tags", ["B-x I-x B-x O B-y", "I-x I-x B-x O I-y", "B-x E-x S-x O S-y", "b-x l-x u-x o u-y"])
def test_conll_tag_schemes(tmp_path, tags):
    (record,) = read(tmp_path, "a.tsv", "".join(f"{a} NN {b}\n" for a, b in zip("abcde", tags.split(), strict=True)))
    assert (record.sequence, spans(record)) == ("a b c d e", [(0, 3, "x"), (4, 5, "x"), (8, 9, "y")])


def test_pubmed_markup_leaves_its_text(tmp_path):
    formula = "<mml:math><mml:msub>\n <mml:mi>K</mml:mi>\n <mml:mi>d</mml:mi></mml:msub></mml:math>"
    sections = f'<AbstractText Label="AIM">p &lt; 1 &#x3b2;</AbstractText><AbstractText>A {formula} b</AbstractText>'
    (record,) = read(tmp_path, "a.xml", pubmed(article(1, "Ca<sup>2+</sup> <!-- no --><i>flux</i>", sections)))
    assert record.sequence == "Ca2+ flux\np < 1 \u03b2\nA Kd b"


CITED = """<PubmedArticle><PMID>7</PMID><Title>Cell</Title><ArticleTitle>A.</ArticleTitle>
<ELocationID EIdType="doi">10.1000/a</ELocationID><Abstract><AbstractText>B.</AbstractText></Abstract>
<DescriptorName UI="D1"/> <DescriptorName>Mice</DescriptorName><DescriptorName>Rats</DescriptorName>
<ArticleId IdType="pubmed">7</ArticleId><ArticleId IdType="pmc">PMC8</ArticleId></PubmedArticle>"""


@pytest.mark.parametrize("blank", ["", " ", "\n"])
def test_pubmed_fields_are_read_however_their_tags_end(tmp_path, blank):
    (record,) = read(tmp_path, "a.xml", pubmed(re.sub("(?<!/)>", f"{blank}>", CITED)))
    assert (record.id, record.sequence) == ("7", "A.\nB.")
    assert record.attributes == {"journal": "Cell", "doi": "10.1000/a", "pmcid": "PMC8", "mesh": ["Mice", "Rats"]}


@pytest.mark.parametrize("name", sorted(set(re.findall(r"</(\w+)>", CITED)) - {"PubmedArticle"}))
def test_a_pubmed_field_without_its_end_tag_swallows_no_other(tmp_path, name):
    with pytest.raises(DataError, match=rf"a\.xml:3: 7: .*<{name}> is not closed"):
        read(tmp_path, "a.xml", pubmed(CITED.replace(f"</{name}>", "", 1)))


def test_declared_entities_are_never_expanded(tmp_path):
    (tmp_path / "other").write_text("elsewhere")
    prologue = f'<!DOCTYPE PubmedArticleSet [<!ENTITY a "aaa"><!ENTITY b SYSTEM "{tmp_path / "other"}">]>\n'
    for name in "ab":
        with pytest.raises(DataError, match=r"a\.xml:4: 1: its XML is not well formed: undefined entity"):
            read(tmp_path, "a.xml", pubmed(article(1, f"&{name};"), prologue=prologue))


@pytest.mark.parametrize("name", ["a.xml", "a.bioc.xml", "a.jsonl"])
@pytest.mark.parametrize("saved", ["clean", "gzip"])
def test_a_file_cut_short_is_named(tmp_path, name, saved):
    with pytest.raises(DataError, match=f"{name}.*cut short"):
        read(tmp_path, name, SAVED[saved](FILES[name])[:-20])


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.nbib", "PMID- 7\nTI  - One\nAB  \u2013 Two\n", "a.nbib:3: 7: this line is neither a field"),
        ("a.json", '[\n {"id": 1, "text": "One"}\n]', "a.json:1: JSON Lines has each object on one line"),
        ("a.jsonl", '# Mine\n{"id": "", "text": "One"}\n', "a.jsonl:2: its id is empty"),
        ("a.pubtator", "7|t|One\n8|a|Two\n", "a.pubtator:2: 7: this line is not its abstract"),
        ("a.conll", "One O\nTwo gene\n", "a.conll:2: .*'gene' is not a tag"),
        ("a.nbib", "PMID- 1\nTI  - One\nSO  - J 1.PMID- 2\nTI  - Two\n", "a.nbib:1: 1: it has two titles"),
        ("a.conll", "1\tIL-2\tB-protein\n2\tbinds\tO\n", "a.conll:1: .*counts the tokens"),
        ("a.conll", "IL-2,B-protein\nbinds,O\n", "a.conll:1: .*not a comma"),
        ("a.pubtator", "1|t|IL-2 binds\n1\t0.5\t4.5\tIL-2\tprotein\n", "a.pubtator:2: .*nor a mention"),
    ],
)
def test_a_fault_is_named_with_its_line(tmp_path, name, content, message):
    with pytest.raises(DataError, match=message):
        read(tmp_path, name, content)


@pytest.mark.parametrize("jobs", [1, 2])
def test_the_latest_version_wins_across_shards(cli, tagger, jobs):
    padding = f"<Journal>{'x' * 100_000}</Journal></Article>"
    base = [article(id_, "Old.", version=2 if id_ == 2 else 1).replace("</Article>", padding) for id_ in range(130)]
    Path("base.xml").write_text(pubmed(*base))
    deletion = '<DeleteCitation><PMID Version="1">3</PMID></DeleteCitation>'
    Path("update.xml").write_text(pubmed(article(1, "New."), article(2, "New."), deletion))
    outcome = cli("annotate", "base.xml", "update.xml", "-m", tagger, "-j", jobs, "--format", "jsonl")
    texts = {one["id"]: one["text"] for one in outcome.records}
    assert (texts["1"], texts["2"], "3" in texts) == ("New.", "Old.", False)
    assert "132 read = 129 annotated + 0 rejected + 2 superseded + 1 deleted" in outcome.err


@pytest.fixture
def written(cli, tagger):
    """A text with characters that formats use themselves, and its entities."""
    text = f'=\U0001d6fc; "50%"\t| {TEXT}'
    Path("in.jsonl").write_text(json.dumps({"id": "a b|c", "text": text}) + '\n{"id": "empty", "text": ""}\n')

    def write(name):
        assert cli("annotate", "in.jsonl", "-m", tagger, "-o", name, "-j", 1).status == 0
        return Path(name).read_text()

    features = json.loads(write("out.jsonl").split("\n")[0])["features"]
    assert {"Abc1", "round cells", "Qr7 kinase", "blobocytes"} <= {text[one["start"] : one["end"]] for one in features}
    return write, text, [(one["start"], one["end"], one["type"]) for one in features]


@pytest.mark.parametrize("name", ["out.jsonl", "out.pubtator", "out.bioc"])
def test_what_is_written_reads_back(written, name):
    write, text, expected = written
    write(name)
    record, empty = read_records(name)
    assert (record.sequence.split(), spans(record), empty.sequence) == (text.split(), expected, "")


def test_conll_reads_back(written):
    write, text, expected = written
    write("out.conll")
    record, _ = read_records("out.conll")
    assert [record.sequence[a:b] for a, b, _ in spans(record)] == [text[a:b] for a, b, _ in expected]


def test_other_readers_accept_our_output(written):
    write, text, expected = written
    passage = biocjson.loads(write("out.bioc")).documents[0].passages[0]
    found = [(one.total_span.offset, one.total_span.end, one.infons["type"]) for one in passage.annotations]
    assert (passage.text, found) == (text, expected)
    rows = list(csv.DictReader(io.StringIO(write("out.tsv")), delimiter="\t"))[:-1]
    assert [(int(row["start"]), int(row["end"]), row["type"]) for row in rows] == expected


def test_gff3_is_valid(written, validate_gff3):
    write, _, expected = written
    rows = [row.split("\t") for row in write("out.gff3").split("\n") if "Parent=" in row]
    assert [(int(row[3]) - 1, int(row[4])) for row in rows] == [one[:2] for one in expected]
    validate_gff3("out.gff3")


@pytest.fixture(scope="module")
def samples(data):
    return data / "text/pubmed/samples"


@pytest.mark.parametrize("name", ["efetch1", "efetch2", "efetch4", "efetch5", "efetch6", "efetch7", "efetch_book"])
def test_pubmed_samples_against_lxml(samples, name):
    path = samples / f"{name}.xml.gz"
    expected = [
        (one.findtext(".//PMID"), "".join(one.xpath("(.//ArticleTitle | .//Abstract/AbstractText)//text()")))
        for one in etree.fromstring(gzip.decompress(path.read_bytes()))
    ]
    found = [(one.id, "".join(one.sequence.split())) for one in read_records(path)]
    assert found == [(id_, "".join(text.split())) for id_, text in expected]


@pytest.mark.parametrize("number", [1, 2, 3])
def test_medline_samples_against_biopython(samples, number):
    with gzip.open(path := samples / f"medline{number}.txt.gz", "rt") as file:
        expected = [(one["PMID"], f"{one['TI']} {one['AB']}".split()) for one in Medline.parse(file)]
    assert [(one.id, one.sequence.split()) for one in read_records(path)] == expected


def test_bioc_and_pubtator_samples_agree(samples):
    ours, plain = (list(read_records(samples / f"cdr_sample.{name}.gz")) for name in ("bioc.xml", "pubtator"))
    assert [(one.id, one.sequence) for one in ours] == [(one.id, one.sequence) for one in plain]
    documents = biocxml.loads(gzip.decompress((samples / "cdr_sample.bioc.xml.gz").read_bytes()).decode()).documents
    for record, other, document in zip(ours, plain, documents, strict=True):
        places = [one.total_span for passage in document.passages for one in passage.annotations]
        assert [one[:2] for one in spans(record)] == [(one.offset, one.end) for one in places]
        assert set(spans(other)) <= set(spans(record))
    xml, json_ = (list(read_records(samples / f"everything.bioc.{name}.gz")) for name in ("xml", "json"))
    assert [(one.sequence, spans(one)) for one in xml] == [(one.sequence, spans(one)) for one in json_]


def test_another_encoding_is_named(cli, tmp_path):
    (tmp_path / "a.jsonl").write_text('{"id": 1, "text": "Sjögren"}\n', "latin-1")
    assert "save the file as UTF-8" in cli("annotate", "a.jsonl").err


def test_prose_that_ends_in_letters_is_no_conll(cli, tmp_path):
    (tmp_path / "a.txt").write_text(text := "Deficiency of vitamin B\nTreatment with vitamin E")
    assert cli("annotate", "a.txt", "--format", "jsonl").records[0]["text"] == text
