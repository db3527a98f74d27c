"""The oracles are the genetic code, and the translations that the databases publish."""

import gzip
import random
from itertools import pairwise
from pathlib import Path

import pytest
from Bio import SeqIO
from Bio.Seq import Seq

import annotator
from annotator import Record
from annotator.runner.inputs import Inputs
from annotator_genome.cds import GENE
from annotator_proteins import MISSING

EMBOSS = Path("/usr/share/EMBOSS/test")
QUICK = ("-t", "membrane", "--effort", "fast")
GENE_BASES = "ATGAAAGAAGAACCGCTGTAA"  # MKEEPL


def read(path, **options):
    return list(Inputs(path, None, ["polypeptide"], options).contents())


def proteins_of(path, **options):
    return {one.id: one for one in read(path, **options) if isinstance(one, Record)}


@pytest.fixture
def genes(tmp_path):
    """A GFF3 file with its own sequence. A line is the start, end, strand, phase and attributes of a CDS."""

    def made(bases, *lines, above=""):
        rows = ["c\tx\tCDS\t{}\t{}\t.\t{}\t{}\t{}\n".format(*line.split(" ", 4)) for line in lines]
        (path := tmp_path / "genes.gff3").write_text(f"##gff-version 3\n{above}{''.join(rows)}##FASTA\n>c\n{bases}\n")
        return path

    return made


@pytest.mark.parametrize("seed", range(30))
def test_a_gene_translates_back_however_it_lies(seed, genes):
    """With introns, on either strand, and anywhere on a circle."""
    draw = random.Random(seed)
    codons = ["".join(draw.choices("ACG", k=1) + draw.choices("ACGT", k=2)) for _ in range(30)]
    coding = "ATG" + "".join(codons) + "TGA"
    cuts = [0, *sorted(draw.sample(range(1, len(coding)), draw.randrange(4))), len(coding)]
    contig, places = "", []
    for start, end in pairwise(cuts):
        contig += "n" * draw.randrange(5, 9)
        places.append((len(contig), len(contig) + end - start, -start % 3))
        contig += coding[start:end]
    contig, strand = contig + "n" * 300, draw.choice("+-")
    if strand == "-":
        places = [(len(contig) - end, len(contig) - start, phase) for start, end, phase in places]
        contig = str(Seq(contig).reverse_complement())
    start, end, _ = draw.choice(places)
    origin = draw.choice([0, draw.randrange(start, end)])
    turn = len(contig) - origin if origin else 0
    lines = [f"{start + turn + 1} {end + turn} {strand} {phase} ID=p" for start, end, phase in places]
    circle = f"c\tx\tregion\t1\t{len(contig)}\t.\t+\t.\tIs_circular=true\n"
    [found] = read(genes(contig[origin:] + contig[:origin], *draw.sample(lines, len(lines)), above=circle))
    assert found.sequence == str(Seq(coding).translate(cds=True)) and not any(MISSING[found])


@pytest.mark.parametrize(
    ("bases", "line", "protein", "missing"),
    [
        ("GTGAAATGATAA", "1 12 + 0 ID=p;transl_table=4", "MKW", None),
        ("GTGAAATGATAA", "1 12 + 0 ID=p;transl_except=(pos:7..9%2Caa:Sec)", "MKU", None),
        ("TTATCATTTCAC", "1 12 - 0 ID=p;transl_except=(pos:complement(4..6)%2Caa:Sec)", "MKU", None),
        ("ATGAAAT", "1 7 + 0 ID=p;transl_except=(pos:7%2Caa:TERM)", "MK", None),
        ("ATGAAATAA", "1 6 + 0 ID=p", "MK", None),
        ("ATGAAAGAA", "1 9 + 0 ID=p", "MKE", "end"),
        ("CGTGAAATAA", "1 10 + 1 ID=p", "VK", "start"),
        ("GTGAAATAA", "1 9 + 0 ID=p;partial=true;start_range=.,1", "VK", "start"),
        ("TTATTTCAC", "1 9 - 0 ID=p;partial=01", "VK", "start"),
        ("atgcgnnnnuaa", "1 12 + 0 ID=p", "MRX", None),
    ],
)
def test_a_gene_has_its_own_code_and_ends(genes, bases, line, protein, missing):
    [found] = read(genes(bases, line))
    assert (found.sequence, MISSING[found].name) == (protein, missing)


@pytest.mark.slow
def test_every_cds_is_accounted_for(genes, cli, tmp_path):
    lines = ("1 21 + 0 ID=a;protein_id=WP_1.1", "1 21 + 0 ID=b;pseudo=true", "1 300 + 0 ID=c")
    path = genes(GENE_BASES * 2, *lines, "22 42 + 0 ID=d;protein_id=WP_1.1;locus_tag=T_4")
    outcome = cli("annotate", path, *QUICK, "--format", "jsonl")
    assert [one["id"] for one in outcome.records] == ["WP_1.1", "T_4"]
    assert "4 read = 2 annotated + 1 rejected + 1 skipped as pseudogene" in outcome.err
    assert "genes.gff3:4: c: its CDS reaches base 300, and c has 42" in outcome.err


def test_mistakes_with_a_genome_name_their_cause(cli, tmp_path):
    (tmp_path / "g.gtf").write_text('chr1\tx\tCDS\t1\t18\t.\t+\t0\tgene_id "g"; transcript_id "t";\n')
    (tmp_path / "right.fna").write_text(f">chr1 x\r\n{GENE_BASES}\r\n")
    (tmp_path / "other.fna").write_text(f">1\n{GENE_BASES}\n")
    (tmp_path / "p.faa").write_text(">chr1\nMKEEPLLLIVEEFFQQ\n")
    assert cli("annotate", "g.gtf", "--genome", "right.fna", *QUICK, "--format", "fasta").out == ">t\nMKEEPL\n"
    for arguments, cause in {
        ("g.gtf",): "add --genome FASTA",
        ("g.gtf", "--genome", "other.fna"): "like 'chr1', and those of other.fna like '1'",
        ("g.gtf", "--genome", "p.faa"): "p.faa:1: 'chr1' is not a sequence of bases",
        ("p.faa", "--genome", "right.fna"): "--genome goes with genes",
        ("right.fna",): "--call-genes",
        ("p.faa", "-o", "track.bed"): "needs a genome as the input",
    }.items():
        outcome = cli("annotate", *arguments, *QUICK)
        assert outcome.status and cause in outcome.err and "--allow-dna" not in outcome.err


@pytest.mark.parametrize("name", ["embl/hum1.dat", "embl/pro.dat", "genbank/gbpri1.seq", "genbank/gbinv1.seq"])
def test_our_translations_are_those_of_the_flat_files(name, tmp_path):
    if not EMBOSS.is_dir():
        pytest.skip("Debian's emboss-test is not installed")
    entries = list(SeqIO.parse(EMBOSS / name, parser := name.split("/")[0]))
    published = proteins_of(EMBOSS / name)
    for feature in (one for entry in entries for one in entry.features):
        feature.qualifiers.pop("translation", None)
    SeqIO.write(entries, tmp_path / "bare", parser)
    ours = proteins_of(tmp_path / "bare")
    assert ours and ours.keys() == {id_ for id_, one in published.items() if GENE[one]}
    for id_, one in ours.items():  # The databases complete a last codon where its first two bases decide it.
        assert one.sequence in (published[id_].sequence, published[id_].sequence[:-1])


def test_a_flat_file_that_is_cut_short_stops_the_run(cli, tmp_path):
    (tmp_path / "a.gbk").write_text("LOCUS       c   21 bp    DNA\nFEATURES             Location/Qualifiers\n")
    assert "a.gbk:1: this entry has no closing '//'" in cli("annotate", "a.gbk", *QUICK).err


def test_genpept_gives_its_proteins():
    if not (path := EMBOSS / "data/protein.refseqp").exists():
        pytest.skip("Debian's emboss-test is not installed")
    assert {id_: one.sequence for id_, one in proteins_of(path).items()} == {
        one.id: str(one.seq) for one in SeqIO.parse(path, "genbank")
    }


@pytest.mark.slow
def test_e_coli_is_the_same_from_its_gff3_and_from_genbank(data):
    flat = proteins_of(data / "genomes/ecoli_k12.gbk.gz")
    ours = proteins_of(data / "genomes/ecoli_k12.gff3.gz", genome=data / "genomes/ecoli_k12.fna.gz")
    # The flat file is some years older, so they are compared wherever both have a gene on the same bases.
    published = {GENE[one].parts: one.sequence for one in flat.values()}
    pairs = [(one.sequence, published[GENE[one].parts]) for one in ours.values() if GENE[one].parts in published]
    assert (len(flat), len(ours)) == (4140, 4298) and len(pairs) > 3900
    assert [pair for pair in pairs if pair[0] != pair[1]] == []
    assert not any(any(MISSING[one]) for one in ours.values())


def test_the_bases_of_yeasts_features_translate_back(data, validate_gff3, tmp_path):
    with gzip.open(fasta := data / "genomes/yeast_chrII.fna.gz", "rt") as file:
        chromosome = SeqIO.read(file, "fasta").seq
    results = annotator.annotate(data / "genomes/yeast_chrII.gff3.gz", genome=fasta, effort="fast", jobs=1)
    assert len(results) == 416 and not results.summary.warnings
    results.write([tmp_path / "track.gff3", tmp_path / "track.bed"])
    validate_gff3(tmp_path / "track.gff3")
    assert "cytoplasmic" not in (tmp_path / "track.gff3").read_text()
    expected = [
        "CC" if one.type == "disulfide_bond" else result.sequence[one.start : one.end]
        for result in results
        for one in result.features
        if one.type not in ("inside", "outside", "periplasm")
    ]
    found = []
    for cells in (line.split("\t") for line in (tmp_path / "track.bed").read_text().splitlines()):
        blocks = zip(map(int, cells[11].split(",")), map(int, cells[10].split(",")), strict=True)
        bases = Seq("").join([chromosome[int(cells[1]) + start :][:size] for start, size in blocks])
        found.append(str((bases if cells[5] == "+" else bases.reverse_complement()).translate()))
    assert found == expected


@pytest.mark.parametrize("mode", ["genome", "metagenome"])
def test_called_genes_translate_back(mode, data, tmp_path):
    pytest.importorskip("pyrodigal")
    with gzip.open(data / "genomes/ecoli_k12.fna.gz", "rt") as file:
        bases = SeqIO.read(file, "fasta").seq[1000:61000]
    (tmp_path / "contigs.fna").write_text(f">c\n{bases}\n")
    results = annotator.annotate(tmp_path / "contigs.fna", call_genes=mode, tasks="membrane", effort="fast")
    assert 45 < len(results) < 65 and results[0].attributes["partial"] == "start"
    for one in results:
        [(start, end)], is_forward = one.genome[0].parts, one.genome[0].strand == "+"
        coding = bases[start:end] if is_forward else bases[start:end].reverse_complement()
        assert coding.translate()[1:] == one.sequence[1:]


TWO_EXONS = "ATGAAAGAAnnnnnGAACCGCTGTAA"


@pytest.mark.parametrize(
    "attributes",
    ['"gene_id ""g""; transcript_id ""t"";"', '"Parent=t;Note=a,b"', "parent=t", "id=c;PARENT=t"],
)
def test_exons_stay_together_however_the_file_was_saved(genes, attributes):
    [found] = read(genes(TWO_EXONS, f"1 9 + 0 {attributes}", f"15 26 + 0 {attributes}"))
    assert (found.id, found.sequence) == ("t", "MKEEPL")


def test_exons_that_nothing_joins_get_a_warning(genes, caplog):
    assert len(read(genes(TWO_EXONS, "1 9 + 0 Name=a", "15 26 + 0 Name=a"))) == 2
    assert "genes.gff3:2: 2 CDS lines have no Parent" in caplog.text


@pytest.mark.parametrize("attributes", ['gene_id "{}"; transcript_id "unknown_transcript_1";', "ID=c;locus_tag={}"])
def test_two_genes_are_never_fused(genes, attributes):
    found = read(genes(GENE_BASES * 2, f"1 21 + 0 {attributes.format('a')}", f"22 42 + 0 {attributes.format('b')}"))
    assert [one.sequence for one in found] == ["MKEEPL"] * 2


@pytest.mark.parametrize(("name", "id_"), [("mRNA_1", "mRNA_1"), ("Protein_kinase", "Protein_kinase"), ("rna-X", "X")])
def test_a_users_own_id_stays(genes, name, id_):
    assert list(proteins_of(genes(GENE_BASES, f"1 21 + 0 Parent={name}"))) == [id_]


def test_genes_that_do_not_fit_the_bases_stop_the_run(genes):
    path = genes("ATGTAAAAATAA" * 10, *(f"{at + 1} {at + 12} + 0 ID=p{at}" for at in range(0, 120, 12)))
    with pytest.raises(annotator.DataError, match="10 of 10 genes have inner stops"):
        read(path)


def test_genes_after_the_sequences_are_not_lost(genes, tmp_path):
    (path := genes(GENE_BASES, "1 21 + 0 ID=p")).write_text(path.read_text() * 2)
    (tmp_path / "g.fna").write_text(f">c\n{GENE_BASES}\n")
    with pytest.raises(annotator.DataError, match=r"genes\.gff3:7: genes follow"):
        read(path, genome=tmp_path / "g.fna")


ENTRY = f"""LOCUS       contig                    21 bp    DNA     linear   UNK 01-JAN-2020
ACCESSION   unknown
FEATURES             Location/Qualifiers
     CDS             1..21
                     /product=""
                     /translation=""
ORIGIN
        1 {GENE_BASES}
//
"""


def test_what_a_flat_file_leaves_empty_is_not_read_as_text(tmp_path):
    (tmp_path / "a.gbk").write_text(ENTRY)
    [found] = read(tmp_path / "a.gbk")
    assert (found.id, found.description, found.sequence, GENE[found].reference) == ("contig_1", "", "MKEEPL", "contig")


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        (" 21 bp", " 81 bp", "Expected sequence length 81"),
        ("contig                    21", "NODE_1_length_21_cov_10.521", "runs into its length"),
        ("21 bp    DNA", "21 aa       ", "bases and of residues are mixed"),
        ("1..21", "1-21", "location cannot be read"),
    ],
)
def test_a_bad_entry_is_rejected_with_its_cause(tmp_path, old, new, cause):
    (tmp_path / "a.gbk").write_text(ENTRY + ENTRY.replace(old, new))
    good, bad = read(tmp_path / "a.gbk")
    assert good.sequence == "MKEEPL" and cause in bad.reason
