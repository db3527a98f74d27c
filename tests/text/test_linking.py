"""The vocabulary against a plain dictionary, and what the bundled model must get right."""

import csv
import io
import json
import random
from itertools import pairwise
from pathlib import Path

import bioc.pubtator
import pytest

import annotator
from annotator import Record
from annotator_bioner.linking.identifiers import standard_identifiers
from annotator_bioner.linking.near_names import near_keys
from annotator_bioner.linking.spelling import key_of
from annotator_bioner.linking.vocabulary import Concept, Kind, Vocabulary
from annotator_bioner.tokens import tokenise

MODERN = Path(__file__).with_name("modern.txt")


def linked(text, **options):
    [result] = annotator.annotate({"x": text}, models="biomed", jobs=1, **options)
    assert all(before.end <= after.start for before, after in pairwise(result.features))
    return {one.text: (one.type, (one.attributes or {}).get("identifier")) for one in result.features}


@pytest.mark.parametrize("seed", range(5))
def test_a_vocabulary_finds_what_a_dictionary_does(seed, tmp_path):
    draw, words = random.Random(seed), ["IL", "2", "il2", "kinase", "Tumours", "tumor", "x", "-", "beta"]
    names = [(" ".join(draw.choices(words, k=draw.randint(1, 3))), draw.choice(list(Kind))) for _ in range(40)]
    entries = [(key_of(name), kind, f"ID:{number}") for number, (name, kind) in enumerate(names) if key_of(name)]
    concepts = [Concept(id_, f"n\u00e4me {id_}") for _, _, id_ in entries]
    Vocabulary.write(tmp_path, concepts, entries)
    vocabulary, text = Vocabulary(tmp_path), draw.choices(words, k=60)
    for key, _, _ in entries:
        own = [(kind, id_) for other, kind, id_ in entries if other == key]
        assert [(kind, one.identifier) for kind, one in vocabulary.named(key, list(Kind))] == own
    assert [vocabulary.concept(one.identifier) for one in concepts] == concepts and not vocabulary.concept("ID:zz")
    spans = [
        (start, end) for start in range(60) for end in range(start + 1, 61) if "-" not in (text[start], text[end - 1])
    ]
    wanted = [
        (start, end, sum({1 << kind for key, kind, _ in entries if key == key_of(" ".join(text[start:end]))}))
        for start, end in spans
    ]
    _, found = vocabulary.matches(tokenise([Record("", " ".join(text))]))
    assert list(zip(*found, strict=True)) == [one for one in wanted if one[2]]


@pytest.mark.parametrize(
    ("type_", "given", "standard"),
    [
        ("Gene", "60663(Tax:10116);7124", "NCBIGene:60663,NCBIGene:7124"),
        ("Disease", "D008232|D007154", "MESH:D008232,MESH:D007154"),
        ("Disease", "217000", "OMIM:217000"),
        ("Chemical", "-", ""),
        ("CellLine", " CVCL:0030", "Cellosaurus:CVCL_0030"),
        ("Variant", "p|SUB|V|600|E;Gene:673;RS#:113488022", "dbSNP:rs113488022"),
        ("Variant", "c|DEL||32;Gene:1234", "c|DEL||32"),
        ("Gene", "LAB:17", "LAB:17"),
    ],
)
def test_identifiers_are_read_as_corpora_write_them(type_, given, standard):
    assert standard_identifiers(type_, given) == standard


def test_a_modern_text_has_its_types_and_identifiers():
    found = linked(MODERN.read_text())
    assert {
        "COVID-19": ("Disease", "MESH:D000086382"),
        "SARS-CoV-2": ("Species", "NCBITaxon:2697049"),
        "remdesivir": ("Chemical", "MESH:C000606551"),
        "BRAF": ("Gene", "NCBIGene:673"),
        "V600E": ("Variant", "dbSNP:rs113488022"),
        "rs12345": ("Variant", "dbSNP:rs12345"),
        "Mus musculus": ("Species", "NCBITaxon:10090"),
        "Streptococcus mutans": ("Species", "NCBITaxon:1309"),
        "type 2 diabetes": ("Disease", "MESH:D003924"),
    }.items() <= found.items()


def test_no_model_tags_a_span_without_a_letter():
    [result] = annotator.annotate(MODERN, models=["biomed", "jnlpba", "bc2gm"], jobs=1)
    assert all(any(map(str.isalpha, one.text)) for one in result.features)


@pytest.mark.parametrize("name", ["TNF-\u03b1", "TNF-alpha", "TNF\u03b1", "TNF", "tumour necrosis factor alpha"])
@pytest.mark.parametrize(("animals", "gene"), [("patients", 7124), ("mice", 21926), ("rats", 24835), ("them", 7124)])
def test_a_genes_spellings_join_in_the_species_of_the_text(name, animals, gene):
    assert linked(f"The expression of {name} was raised in {animals}.")[name] == ("Gene", f"NCBIGene:{gene}")


@pytest.mark.parametrize(("disease", "id_"), [("Alzheimer's disease", "D000544"), ("atopic dermatitis", "D003876")])
def test_an_abbreviation_is_what_the_text_says(disease, id_):
    assert linked(f"Patients with {disease} (AD) were studied. AD was severe.")["AD"] == ("Disease", f"MESH:{id_}")


def test_own_terms_are_found_and_linked_without_training(tmp_path):
    rows = "Name,Term,Type,ID\nOur drug,Zq-17,Chemical,LAB:17\n,WAS,gene,\n,cancer,Disease,LAB:1\n,tnf,GENE,LAB:2\n"
    (path := tmp_path / "terms.csv").write_text(rows)
    found = linked("ZQ-17 was given for breast cancer. WAS and TNF expression fell.", terms=path)
    assert found["ZQ-17"] == ("Chemical", "LAB:17") and found["TNF"] == ("Gene", "LAB:2")
    assert "WAS" in found and "was" not in found and found["breast cancer"] == ("Disease", "MESH:D001943")
    path.write_text("term,type,id\nabc,Gene,1\nABC,Gene,2\n")
    with pytest.raises(annotator.DataError, match=r"terms\.csv:3"):
        linked("abc", terms=path)


def test_a_term_reaches_its_spellings_and_every_model_and_can_forbid(tmp_path):
    (path := tmp_path / "terms.tsv").write_text("IL6\tGene\tLAB:6\npatients\tO\n")
    [found] = annotator.annotate({"x": "IL-6 was raised in patients."}, models=["biomed", "bc2gm"], terms=path)
    assert [(one.model, one.attributes["identifier"]) for one in found.features] == [
        ("biomed", "LAB:6"),
        ("bc2gm", "LAB:6"),
    ]


@pytest.mark.parametrize("header", ["identifier,name,type", "term,identifier", "name,type,identifier"])
def test_a_header_that_lacks_a_column_is_no_term(tmp_path, header):
    (path := tmp_path / "terms.csv").write_text(f"{header}\na,b\n")
    with pytest.raises(annotator.DataError, match="a header needs the columns term and type"):
        linked("a", terms=path)


def test_a_variant_takes_the_number_in_its_brackets_and_not_its_neighbours():
    found = linked("The variants A66G (rs1801394), G1958A, rs1801131 and T833C were genotyped.")
    assert (found["A66G"][1], found["G1958A"][1]) == ("dbSNP:rs1801394", None)


def test_a_negation_is_no_mere_qualifier():
    assert "hodgkindisease" not in near_keys("Disease", "relapsed non-Hodgkin's disease")
    assert "hodgkindisease" in near_keys("Disease", "relapsed Hodgkin's disease")


def test_every_format_has_the_identifier_and_the_model(cli, validate_gff3, tmp_path):
    formats = ("jsonl", "tsv", "csv", "gff3", "pubtator", "bioc", "conll")
    assert cli("annotate", MODERN, "-m", "biomed", "-m", "bc5cdr", *(f"-oa.{one}" for one in formats)).status == 0
    texts = {one: (tmp_path / f"a.{one}").read_text() for one in formats}
    for text in texts.values():
        assert any("NCBIGene:673" in line and "biomed" in line for line in text.splitlines())
    validate_gff3(tmp_path / "a.gff3")
    count = len(json.loads(texts["jsonl"])["features"])
    assert len(bioc.pubtator.loads(texts["pubtator"])[0].annotations) == count
    assert len(list(csv.DictReader(io.StringIO(texts["csv"])))) == count
    assert cli("annotate", "a.conll").status == cli("annotate", "a.pubtator").status == 0


def test_identifiers_are_scored_as_a_set(tmp_path):
    lines = ["1|t|BRAF and KRAS in melanoma", "1|a|BRAF was mutated.", "1\t0\t4\tBRAF\tGene\t673"]
    lines += ["1\t9\t13\tKRAS\tGene\t1", "1\t26\t30\tBRAF\tGene\t673"]
    (path := tmp_path / "known.pubtator").write_text("\n".join(lines))
    for pooled, precision in ((False, 3 / 4), (True, 1)):
        measures = annotator.evaluate(path, "biomed", pooled=pooled).scores[0].measures
        assert measures["identifier recall"].value == measures["identifier precision"].value == 0.5
        assert measures["entity precision"].value == precision


def test_only_a_run_that_names_no_model_hears_of_biomed(cli):
    assert cli("annotate", MODERN).err.count("-m biomed") == 1
    assert "biomed" not in cli("annotate", MODERN, "-m", "jnlpba").err
