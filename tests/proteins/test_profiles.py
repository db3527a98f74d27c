import gzip

import numpy as np
import pytest

import annotator
from annotator_proteins.alphabet import STANDARD
from annotator_proteins.profile_files import READERS


def test_alignments_weigh_rare_rows_more():
    """Henikoff's weights by hand: the first column gives 1/4, 1/4, 1/2, and the second 1/3 each."""
    a3m = ">query\nAC\n>twin\nAkkC\n>other\nDC\n"
    stockholm = "# STOCKHOLM 1.0\nquery A..C\ntwin  AkkC\nother D..C\n//\n"
    for suffix, text in {".a3m": a3m, ".sto": stockholm}.items():
        sequence, rows = READERS[suffix](text, "AC")
        assert sequence == "AC"
        assert rows[0, [STANDARD.index("A"), STANDARD.index("D")]] == pytest.approx([14 / 12, 10 / 12])


@pytest.mark.parametrize(
    ("name", "length"), [("P03886.pssm", 318), ("Q5VUD6.hhm", 431), ("Q5VUD6.a3m", 431), ("pfam2.sto", 58)]
)
def test_real_profiles_favour_their_own_residues(data, name, length):
    text = gzip.decompress((data / f"proteins/profiles/{name}.gz").read_bytes()).decode()
    sequence, rows = READERS[name[name.index(".") :]](text, "")
    assert len(sequence) == len(rows) == length
    assert np.mean([STANDARD[best] == own for best, own in zip(rows.argmax(axis=1), sequence, strict=True)]) > 0.5


def test_a_missing_or_foreign_profile_is_named(proteins, tmp_path):
    sequence = proteins["HBA_HUMAN"]
    (tmp_path / "own.a3m").write_text(f">own\n{sequence}\n")
    (tmp_path / "foreign.a3m").write_text(f">foreign\nA{sequence[1:]}\n")
    inputs = dict.fromkeys(["own", "foreign", "missing"], sequence)
    results = annotator.annotate(inputs, models="barrel-profile", profiles=tmp_path)
    foreign, missing = results.summary.rejected
    assert [result.id for result in results] == ["own"]
    assert "another sequence: A, not M, at 1" in foreign.reason and "no profile" in missing.reason
