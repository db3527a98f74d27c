"""Sorting signals, fragments, the effort, and how the results agree with each other."""

import random
import re
from pathlib import Path

import pytest

import annotator
from annotator import Record
from annotator.registry import plugins
from annotator.testing import check_task
from annotator.training.data import read_data
from annotator_proteins import missing_ends, note_missing_ends

# Made up, each after the textbook's description of its signal.
BODY = "DSKEQNTAEYIDKLNESGDAVKQFEPTNDGSYRVEWKNSDGTQLEAHFDENGKLIEATNRDPSEYTKDGN"
MADE_UP = {
    "lipoprotein": "MKKTLLALSLVSALLLAGCSS" + BODY,
    "tat": "MSEQNPSRRDFLKTAGLAGAAAALGGLAPRAAQA" + BODY,
    "mitochondrial": "MLRSALRTSLRAARPALSRSVRAFSTTRAL" + BODY,
    "gpi": "MKFSTLLALAAVASVSA" + BODY + "SSTSSSSTSTAPSVSTFEGAANKLTVGAGALAGVAALLL",
}


def known(task, *sources):
    task = plugins().tasks[task]
    return read_data(list(sources), task, {one.name: one.default for one in task.options}, False, None).records


def runs(labels):
    return " ".join(f"{run[1]}{len(run[0])}" for run in re.finditer(r"(.)\1*", labels))


def test_each_signal_is_found_and_written(tmp_path, validate_gff3):
    results = annotator.annotate(MADE_UP)
    found = [[(one.type, one.attributes) for one in result.features if one.task == "sorting"] for result in results]
    assert [one.attributes["signal_type"] for one in results] == ["lipoprotein", "tat", "none", "sec"]
    transit = ("transit_peptide", {"target": "mitochondrion"})
    assert found == [[("lipid_cysteine", None)], [], [transit], [("gpi_anchor", None)]]
    assert results[0].labels["sorting"].startswith("L" * 18 + "CR")
    results.write(tmp_path / "out.gff3")
    validate_gff3(tmp_path / "out.gff3")
    (tmp_path / "in.faa").write_text("".join(f">{name}\n{sequence}\n" for name, sequence in MADE_UP.items()))
    for record, result in zip(known("sorting", tmp_path / "in.faa", tmp_path / "out.gff3"), results, strict=True):
        assert record.labels == re.sub("[ST]", "s", result.labels["sorting"]).replace("M", "t")


@pytest.mark.parametrize("model", ["membrane", "membrane-linear"])
def test_signals_and_bonds_agree_with_any_topology(proteins, model):
    draw, pool = random.Random(0), [*proteins.values(), *MADE_UP.values()]
    pieces = [
        draw.choice(pool)[: draw.randrange(1, 60)] + "C" + draw.choice(pool)[-draw.randrange(1, 150) :]
        for _ in range(150)
    ]
    results = annotator.annotate(enumerate(pieces), models=model, tasks=["sorting", "disulfide"], effort="fast")
    assert len(results) == len(pieces)
    for result in results:
        bonded = {end for one in result.features if one.task == "disulfide" for end in (one.start, one.end - 1)}
        for place, (side, label) in enumerate(zip(result.labels["membrane"], result.labels["sorting"], strict=True)):
            assert side in {"S": "S", "L": "S", "T": "S", "W": "O", "G": "O", "M": "IOP", "P": "IOP"}.get(
                label, "IOPMB"
            )
            assert (label != "C" or result.sequence[place] == "C") and (place not in bonded or label in "RW")


def test_a_result_depends_on_its_protein_alone_and_names_its_scorer(proteins):
    together = annotator.annotate(proteins | MADE_UP, tasks=["membrane", "sorting"])
    for result in together[::3]:
        assert annotator.annotate({result.id: result.sequence}, tasks=["membrane", "sorting"]) == [result]
    assert {one.attributes["membrane_scored_by"] for one in together} == {"small_network", "language_model"}
    fast = annotator.annotate(proteins | MADE_UP, tasks=["membrane", "sorting"], effort="fast")
    for quick, usual in zip(fast, together, strict=True):
        assert quick.attributes["membrane_scored_by"] == quick.attributes["sorting_scored_by"] == "small_network"
        if "language_model" not in usual.attributes.values():
            assert quick == usual


@pytest.mark.parametrize(
    ("description", "sequence", "missing"),
    [
        ("# 1 # 99 # 1 # ID=1_1;partial=10;start_type=Edge", "MK", "start"),
        ("# 1 # 99 # -1 # ID=1_1;partial=10;start_type=ATG", "MK", "end"),
        ("# 1 # 99 # -1 # ID=1_1;partial=11;start_type=Edge", "MK", "both"),
        ("# 9 # 99 # 1 # ID=1_1;partial=00;start_type=ATG", "MK", None),
        ("GENE.1~~c1.p1 ORF type:5prime_partial len:100 (+),score=9", "MK", "start"),
        ("type:3prime_partial len:100", "MK", "end"),
        ("type:internal len:100", "MK", "both"),
        ("type:complete len:100", "MK", None),
        ("Porin (Fragment) OS=Escherichia coli", "LK", "both"),
        ("porin, partial [Escherichia coli]", "MK", "end"),
        ("Fragment-binding protein, partial agonist", "LK", None),
    ],
)
def test_a_header_says_which_end_is_missing(description, sequence, missing):
    note_missing_ends(record := Record("a", sequence, description), {})
    assert missing_ends(record).name == missing


def test_a_fragment_may_end_in_a_helix_and_has_no_signal_at_a_missing_end(proteins):
    permease = annotator.annotate({"a": proteins["LACY_ECOLI"][17:90]}, fragments=True)[0]
    assert re.fullmatch("(M+[IO]+){2}M+", permease.labels["membrane"]) and permease.attributes["partial"] == "both"
    for result in annotator.annotate(MADE_UP, fragments=True):
        assert "S" not in result.labels["membrane"] and set(result.labels["sorting"]) == {"R"}
    whole, cut = annotator.annotate(
        [Record(id_, MADE_UP["gpi"], type_) for id_, type_ in (("a", ""), ("b", "type:3prime_partial"))]
    )
    assert (whole.labels["sorting"][-1], cut.labels["sorting"][-1], cut.attributes["signal_type"]) == ("G", "R", "sec")
    assert "partial" not in whole.attributes


def test_sorting_is_trained_like_any_task(tmp_path):
    results = annotator.annotate(MADE_UP, tasks="sorting")
    (path := tmp_path / "set.3line").write_text(
        "".join(f">{one.id}\n{one.sequence}\n{one.labels['sorting']}\n" for one in results)
    )
    check_task("sorting", path)
    assert annotator.evaluate(path, "sorting").scores[0].measures["gpi_anchor F1"].value == 1


def test_our_table_of_regions_trains_as_the_labels_do(cli, examples):
    cli("annotate", examples / "proteins.faa", "--format", "deeptmhmm", "-o", "TMRs.gff3")
    results = annotator.annotate(examples / "proteins.faa", tasks="membrane")
    records = known("membrane", examples / "proteins.faa", Path("TMRs.gff3"))
    assert [one.labels for one in records] == [one.labels["membrane"] for one in results]


def test_the_table_of_deeptmhmm_trains(data):
    records = known(
        "membrane", *(data.parent / f"cases/proteins/deeptmhmm_labels.{suffix}" for suffix in ("faa", "gff3"))
    )
    assert [runs(one.labels) for one in records] == ["S23 O165"]


def test_uncertain_positions_train_as_unknown():
    path = Path(__file__).parent.parent / "cases/uniprot_positions.txt"
    labels = [runs(one.labels) for one in known("membrane", path)]
    assert labels[:3] == ["S20 O30 M21 I20", "S15 ?10 O25 M21 I20", "S1 ?49 M21 I20"]
    assert labels[5] == "-1 ?19 O30 M21 I20"


def test_a_constraint_on_the_topology_does_not_bind_the_signals(proteins, tmp_path):
    (path := tmp_path / "known.tsv").write_text("id\tstart\tend\tlabels\nrhodopsin\t42\t56\tM\nlipo\t1\t10\tS\n")
    given = {"rhodopsin": proteins["OPSD_HUMAN"], "lipo": MADE_UP["lipoprotein"]}
    assert [one.attributes["signal_type"] for one in annotator.annotate(given, constraints=path)] == [
        "none",
        "lipoprotein",
    ]


@pytest.mark.parametrize(
    ("type_", "relabel", "labels"), [("lipoprotein_signal_peptide", None, "L18 C1 R"), ("mTP", "mTP=M", "M18 R")]
)
def test_other_predictors_features_keep_their_type(type_, relabel, labels):
    record = Record("p", MADE_UP["lipoprotein"], features=[annotator.Feature("", type_, 0, 18)])
    plugins().tasks["sorting"].prepare_known(record, {"relabel": relabel})
    assert runs(record.labels).startswith(labels)
