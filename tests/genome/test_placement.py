"""The oracle is the genetic code: the bases of a feature must translate to its residues."""

import json
from pathlib import Path

import pytest
from Bio import SeqIO
from Bio.Seq import Seq

import annotator

EMBL = Path("/usr/share/EMBOSS/test/embl")


def translated(placed, genome):
    parts = [genome[placed.reference][start:end] for start, end in placed.parts]
    return "".join(str(one if placed.strand == "+" else one.reverse_complement()) for one in parts)


@pytest.fixture(scope="module")
def real(tmp_path_factory):
    """Human and worm entries: their proteins, their genes as GFF3 and their bases."""
    if not EMBL.is_dir():
        pytest.skip("Debian's emboss-test is not installed")
    proteins, lines, genome = {}, [], {}
    for entry in (one for name in ("hum1.dat", "inv.dat") for one in SeqIO.parse(EMBL / name, "embl")):
        for cds in entry.features:
            given = cds.qualifiers
            if "translation" in given and not any(part.ref for part in cds.location.parts):
                id_, phase = given["protein_id"][0], int(given.get("codon_start", [1])[0]) - 1
                proteins[id_], genome[entry.id] = given["translation"][0], entry.seq
                partial = ";partial=true" if {"<", ">"} & set(str(cds.location)) else ""
                for part in cds.location.parts:
                    where = f"{int(part.start) + 1}\t{int(part.end)}\t.\t{'+' if part.strand == 1 else '-'}\t{phase}"
                    lines.append(f"{entry.id}\tEMBL\tCDS\t{where}\tID=cds-{id_};protein_id={id_}{partial}\n")
                    phase = (phase - len(part)) % 3
    path = tmp_path_factory.mktemp("genes") / "genes.gff3"
    path.write_text("".join(sorted(lines)))
    return proteins, path, genome


def test_mapped_bases_translate_back(real, validate_gff3, tmp_path):
    proteins, genes, genome = real
    results, spliced = annotator.annotate(proteins, genome_gff=genes), set()
    assert not [one for one in results.summary.warnings if "genome" in one.reason]
    for result in results:
        for feature in result.features:
            [placed] = feature.genome
            bases = translated(placed, genome)
            expected = "CC" if feature.type == "disulfide_bond" else result.sequence[feature.start : feature.end]
            found = str(Seq(bases[: len(bases) // 3 * 3]).translate())
            first = feature.start == 0  # Other codons than ATG may start a protein.
            assert found[first:] == expected[first : len(found)] and len(expected) - len(found) <= 1
            spliced |= {(placed.strand, feature.type)} if len(placed.parts) > 1 else set()
    assert {strand for strand, _ in spliced} == {"+", "-"} and len({type_ for _, type_ in spliced}) > 2
    results.write(tmp_path / "out.gff3")
    validate_gff3(tmp_path / "out.gff3")
    rows = [line.split("\t") for line in (tmp_path / "out.gff3").read_text().splitlines() if "annotator_genome" in line]
    assert sorted((row[0], int(row[3]) - 1, int(row[4])) for row in rows) == sorted(
        (placed.reference, *part)
        for one in results
        for f in one.features
        for placed in f.genome
        for part in placed.parts
    )


@pytest.fixture
def place(cli, tmp_path):
    def run(id_, *lines, source="x", sequence="MKEEPL"):
        (tmp_path / "p.faa").write_text(f">{id_}\n{sequence}\n")
        (tmp_path / "g.gff3").write_text(
            "".join(f"c1\t{source}\tCDS\t" + "\t".join(one.split()) + "\n" for one in lines)
        )
        return cli("annotate", "p.faa", "-t", "membrane", "--genome-gff", "g.gff3", "--format", "jsonl")

    return run


@pytest.mark.parametrize(
    ("id_", "attributes"),
    [
        ("XP_1.1", "ID=cds-XP_1.1;Parent=rna-XM_1.1;protein_id=XP_1.1"),
        ("ENSP01.2", "ID=CDS:ENSP01;Parent=transcript:ENST01;protein_id=ENSP01;version=2"),
        ("ENSP01.3", "ID=CDS:ENSP01;Parent=transcript:ENST01;protein_id=ENSP01"),
        ("lcl|NC_1.1_prot_XP_1.1_7", "ID=c;protein_id=XP_1.1"),
        ("ENST01", "ID=CDS:ENSP01;Parent=transcript:ENST01;protein_id=ENSP01"),
        ("g1.t1", "ID=g1.t1.cds{};Parent=g1.t1"),
        ("g1.t2", "Parent=g1.t1,g1.t2"),
        ("sp|P0A7B8|HSLV_ECOLI", "ID=c;Dbxref=GeneID:1,UniProtKB/Swiss-Prot:P0A7B8"),
        ("ABC_00010", "ID=c;locus_tag=ABC_00010"),
    ],
)
def test_proteins_are_found_as_gene_finders_name_them(place, id_, attributes):
    [found] = place(id_, f"11 20 . - 1 {attributes.format(1)}", f"101 112 . - 1 {attributes.format(2)}").records
    assert found["genome"] == [{"reference": "c1", "strand": "-", "parts": [[100, 111], [13, 20]]}]


def test_prodigal_numbers_genes_by_sequence(place):
    assert place("c1_7", "1 21 . + 0 ID=2_7;partial=00", source="Prodigal_v2.6.3").records[0]["genome"]


def test_an_x_stands_for_the_rest_of_a_first_codon(place):
    [found] = place("p", "1 23 . + 2 ID=p", sequence="XMKEEPL").records
    assert found["genome"][0]["parts"] == [[0, 20]]


def test_a_cds_that_ends_within_a_codon_is_placed_and_named(place):
    outcome = place("p", "1 19 . + 0 ID=p")
    assert "ends within a codon" in outcome.err and outcome.records[0]["genome"][0]["parts"] == [[0, 18]]


def test_each_copy_of_a_gene_is_placed(place):
    lines = (f"{at} {at + 20} . + 0 ID=c{at};Parent=g{at};protein_id=WP_1.1" for at in (1, 501))
    [found] = place("WP_1.1", *lines).records
    assert [one["parts"] for one in found["features"][0]["genome"]] == [[[0, 18]], [[500, 518]]]


@pytest.mark.parametrize(
    ("lines", "reason"),
    [
        (["1 21 . + 0 ID=q"], "no CDS in g.gff3 has this id"),
        (["1 24 . + 0 ID=p"], "its CDS has 24 bases, and its 6 residues need 18"),
        (["1 17 . + 0 ID=p;partial=00"], "its CDS has 17 bases"),
        (["1 9 . + 0 ID=p", "31 39 . - 0 ID=p"], "its CDS is trans-spliced"),
        (["1 21 . + 0 ID=a;Name=p", "31 51 . + 0 ID=b;Name=p"], "2 CDS of its length"),
    ],
)
def test_a_protein_that_cannot_be_placed_is_named_and_kept(place, lines, reason):
    outcome = place("p", *lines)
    assert f"p.faa:1: p: not placed on the genome: {reason}" in outcome.err
    assert outcome.status == 0 and "genome" not in json.dumps(outcome.records[0])


def test_a_bad_annotation_or_format_stops_the_run(place, cli, tmp_path):
    assert "g.gff3:1: a CDS has the strand" in place("p", "1 21 . . 0 ID=p").err
    place("p", "1 21 . + 0 ID=p")
    assert "no place for --genome-gff" in cli("annotate", "p.faa", "--genome-gff", "g.gff3", "-o", "a.tsv").err


CASES = Path(__file__).with_name("cases")
SPLICED = [(1000, 1090), (1200, 1674)]


@pytest.mark.parametrize(
    ("genes", "header", "length", "parts"),
    [
        ("origin.gff3", "ABCDEF_00005", 269, [(4850, 5000), (0, 657)]),
        ("two_parents.gff3", "CAA00001.1", 188, SPLICED),
        ("two_parents.gff3", "ZZ1.1", 188, SPLICED),
        ("two_starts.gff3", "long", 188, SPLICED),
        ("two_starts.gff3", "short", 178, [(1030, 1090), (1200, 1674)]),
        ("ensembl.gtf", "ENSP00000000001.3", 188, SPLICED),
        ("ensembl.gtf", "ENST00000000001.2", 188, SPLICED),
        ("ensembl.gtf", "other pep transcript:ENST00000000001.2", 188, SPLICED),
        ("sgd.gff3", "YZL001W", 188, SPLICED),
        ("sgd.gff3", "sp|P01563|IFNA2_HUMAN", 188, SPLICED),
        ("bad_rna_line.gff3", "ABCDEF_00005", 188, [(1000, 1564)]),
        ("mito.gff3", "YP_1.1", 348, [(100, 1144)]),
    ],
)
def test_the_awkward_annotations_are_placed_once(genes, header, length, parts, tmp_path):
    (tmp_path / "p.faa").write_text(f">{header}\n{('MKEEPL' * 60)[:length]}\n")
    [found] = results = annotator.annotate(
        tmp_path / "p.faa", tasks="membrane", effort="fast", genome_gff=CASES / genes
    )
    assert [one.parts for one in found.genome] == [parts] and not results.summary.warnings


# Each has two isoforms of one length. The protein is always that of the second.
MAKERS = {
    "FlyBase": (
        "FBpp02",
        "mRNA ID=FBtr0{n};Parent=FBgn01 | protein ID=FBpp0{n};Derives_from=FBtr0{n} | CDS Parent=FBtr0{n}",
    ),
    "FlyBase's GTF": (
        "FBpp02 type=polypeptide; parent=FBgn01,FBtr02;",
        'CDS gene_id "FBgn01"; transcript_id "FBtr0{n}";',
    ),
    "Phytozome": (
        "Glyma.01G1.2.p",
        "mRNA ID=Glyma.01G1.{n}.Wm82.a2.v1;Name=Glyma.01G1.{n} | CDS ID=x{n}.CDS.1;Parent=Glyma.01G1.{n}.Wm82.a2.v1",
    ),
    "TAIR": ("AT1G1.2", "mRNA ID=AT1G1.{n};Parent=AT1G1 | CDS Parent=AT1G1.{n},AT1G1.{n}-Protein"),
    "VEuPathDB": ("PF3D7_01.2-p1", "mRNA ID=PF3D7_01.{n} | CDS ID=PF3D7_01.{n}-p1-CDS1;Parent=PF3D7_01.{n}"),
    "BRAKER": ("g1.t2", 'transcript g1.t{n} | CDS transcript_id "g1.t{n}"; gene_id "g1";'),
    "Prokka": ("ABC_02", "CDS ID=c{n};protein_id=gnl|Prokka|ABC_0{n}"),
    "funannotate": ("FUN_1-T2", "mRNA ID=FUN_1-T{n};Parent=FUN_1 | CDS ID=FUN_1-T{n}.cds;Parent=FUN_1-T{n}"),
}


@pytest.mark.parametrize("maker", MAKERS)
def test_one_rule_tells_the_isoforms_of_every_maker_apart(maker, tmp_path):
    header, layout = MAKERS[maker]
    rows = [(n, *line.format(n=n).split(" ", 1)) for n in (1, 2) for line in layout.split(" | ")]
    lines = (f"c\tx\t{type_}\t{n}01\t{n}21\t.\t+\t0\t{attributes}\n" for n, type_, attributes in rows)
    (tmp_path / "genes").write_text("".join(lines))
    (tmp_path / "p.faa").write_text(f">{header}\nMKEEPL\n")
    [found] = annotator.annotate(tmp_path / "p.faa", tasks="membrane", effort="fast", genome_gff=tmp_path / "genes")
    assert [one.parts for one in found.genome] == [[(200, 218)]]


@pytest.mark.parametrize(
    ("id_", "attributes"),
    [("AT1G1.2", "Parent=AT1G1.1;gene_id=AT1G1"), ("g1.p2", "Parent=g1.p1"), ("gene_12", "Parent=mRNA_12")],
)
def test_another_isoform_or_gene_does_not_stand_in(place, id_, attributes):
    assert "no CDS in g.gff3 has this id" in place(id_, f"1 21 . + 0 {attributes}").err
