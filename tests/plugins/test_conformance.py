import random
import re

import pytest

import annotator
from annotator.plugin import Reader
from annotator.registry import plugins
from annotator.testing import check_kind, check_reader, check_task, check_writer
from annotator_membrane.task import Membrane

SAMPLES = {
    "fasta": ">a one\nMKT\nAY\n>b\nMSS\n",
    "3line": ">a\nMKT\nIIO\n>b\nMSS\nOOO\n",
    "gff3": "##gff-version 3\na\tx\tinside\t1\t3\t.\t.\t.\tID=1\n##FASTA\n>a\nMKT\n",
    "deeptmhmm": "##gff-version 3\n# a Length: 3\na\tinside\t1\t3\n//\n# b Length: 2\nb\toutside\t1\t2\n",
    "protein-jsonl": '{"id": "a", "sequence": "MCC", "bonds": [[2, 3]]}\n{"id": "b", "sequence": "MK"}\n',
    "uniprot": "".join(
        f"ID   {name}_HUMAN   Reviewed;   3 AA.\nAC   P0000{number};\n"
        "SQ   SEQUENCE   3 AA;  378 MW;  6DD4400000000000 CRC64;\n     MKT\n//\n"
        for number, name in enumerate("AB")
    ),
    "ris": "TY  - JOUR\nTI  - One\nER  - \nTY  - JOUR\nTI  - Two\nER  - \n",
    "web-of-science": "PT J\nTI One\nPM 1\nER\nPT J\nTI Two\nPM 2\nER\n",
    "jats": "<pmc-articleset>\n"
    + "".join(
        f'<article><front><article-meta><article-id pub-id-type="pmid">{pmid}</article-id></article-meta></front>'
        "<body><p>IL-2 binds.</p></body></article>\n"
        for pmid in (1, 2)
    )
    + "</pmc-articleset>\n",
    "pubmed": "<PubmedArticleSet>\n"
    + "".join(
        f'<PubmedArticle><MedlineCitation><PMID Version="1">{pmid}</PMID><Article><ArticleTitle>IL-2 binds.'
        "</ArticleTitle></Article></MedlineCitation></PubmedArticle>\n"
        for pmid in (1, 2, 3)
    )
    + "</PubmedArticleSet>\n",
    "medline": "PMID- 1\nTI  - IL-2 binds.\n\nPMID- 2\nTI  - So does p53.\n",
    "bioc-xml": "<collection>\n"
    + "".join(
        f"<document><id>{id_}</id><passage><offset>0</offset><text>IL-2 binds.</text></passage></document>\n"
        for id_ in "ab"
    )
    + "</collection>\n",
    "text": "IL-2 binds to its receptor.\n",
}


@pytest.fixture(scope="module")
def topologies(examples):
    found = annotator.annotate(examples / "proteins.faa", tasks="membrane")
    return [annotator.Record(one.id, one.sequence, labels=one.labels["membrane"]) for one in found]


@pytest.fixture(scope="module")
def tagged(examples):
    return annotator.annotate(examples / "abstracts.jsonl")


@pytest.fixture(scope="module")
def texts(tagged):
    return [annotator.Record(one.id, one.text, features=one.features) for one in tagged]


@pytest.fixture(scope="module")
def letters():
    draw = random.Random(0)
    labels = ["x" * draw.randint(5, 15) + "y" * draw.randint(5, 15) for _ in range(40)]
    spelled = ["".join(draw.choice("AAB" if one == "x" else "BCC") for one in own) for own in labels]
    return [
        annotator.Record(str(n), *pair[:1], labels=pair[1]) for n, pair in enumerate(zip(spelled, labels, strict=True))
    ]


def test_the_tasks_conform(examples, topologies, texts, letters):
    found = annotator.annotate(examples / "proteins.faa", tasks=["disulfide", "localisation"])
    known = [
        annotator.Record(
            one.id, one.sequence, features=one.features, extra={"location": one.attributes["localisation"]}
        )
        for one in found
    ]
    data = {"custom": letters, "membrane": topologies, "bio-ner": texts, "disulfide": known, "localisation": known}
    sorted_ = annotator.annotate(examples / "proteins.faa", tasks="sorting")
    data["sorting"] = [annotator.Record(one.id, one.sequence, labels=one.labels["sorting"]) for one in sorted_]
    assert set(data) == set(plugins().tasks)
    for name, records in data.items():
        check_task(name, records)


@pytest.mark.parametrize("kind", plugins().kinds)
def test_the_kinds_conform(kind, letters, texts):
    if plugins().kinds.plugin[kind] == "bio-ner":
        check_kind(kind, texts, "bio-ner", least_count=1)
    else:
        check_kind(kind, letters)


# A StreamReader has no pieces, and brat is two files. Those have tests of their own.
@pytest.mark.parametrize(
    "name",
    [
        name
        for name, one in plugins().readers.items()
        if isinstance(one, Reader) and name != "brat" and plugins().readers.plugin[name] != "genome"
    ],
)
def test_the_readers_conform(name, tagged, tmp_path):
    sample = tmp_path / ("sample.txt" if name == "text" else "sample")
    if name in SAMPLES:
        sample.write_text(SAMPLES[name])
    else:
        tagged.write(sample, name)
    check_reader(name, sample)


@pytest.mark.parametrize("name", plugins().writers)
def test_the_writers_conform(name, tagged, examples):
    if name == "parquet":
        pytest.importorskip("pyarrow")
    writer = plugins().writers[name]
    if writer.content != "text":
        check_writer(name, annotator.annotate(examples / "proteins.faa"))
    if writer.content != "sequence" and not writer.needs:
        check_writer(name, tagged)


def test_a_feature_outside_its_record_is_caught(topologies, monkeypatch):
    def annotate(self, *arguments, right=Membrane.annotate):
        annotations = right(self, *arguments)
        annotations[0].features[-1].end += 1
        return annotations

    monkeypatch.setattr(Membrane, "annotate", annotate)
    with pytest.raises(AssertionError, match="must lie in its record"):
        check_task("membrane", topologies)


def test_statistics_that_do_not_add_are_caught(letters, monkeypatch):
    crf = plugins().kinds["crf"]
    monkeypatch.setattr(crf, "statistics", lambda *arguments, right=crf.statistics: right(*arguments) + 1)
    with pytest.raises(AssertionError, match="must add up"):
        check_kind("crf", letters)


def test_a_border_within_records_is_caught(tmp_path, monkeypatch):
    (tmp_path / "sample").write_text(SAMPLES["fasta"])
    monkeypatch.setattr(type(plugins().readers["fasta"]), "border", re.compile("(?<=\n)[>A]"))
    with pytest.raises(AssertionError, match="cutting a file"):
        check_reader("fasta", tmp_path / "sample")


def test_a_writer_that_does_not_escape_is_caught(tagged, monkeypatch):
    monkeypatch.setattr(type(plugins().writers["tsv"]), "render", lambda self, result, *_: f"{result.id}\n")
    with pytest.raises(AssertionError, match="no column or line"):
        check_writer("tsv", tagged)
