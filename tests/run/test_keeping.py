"""Neither finished work nor the user's files are lost."""

import pytest

from annotator.errors import RecordError
from annotator.runner import inputs
from annotator_membrane.task import Membrane

LINEAR = ("-m", "membrane-linear", "-j", 1)


@pytest.fixture
def fasta(tmp_path, monkeypatch):
    """Forty records in ten shards."""
    monkeypatch.setattr(inputs, "SHARD", 400)
    text = "".join(f">p{number:02}\n{'MKLLAVDEST' * 10}\n" for number in range(40))
    (tmp_path / "in.faa").write_text(text)
    return tmp_path / "in.faa"


def test_a_mended_input_resumes(cli, fasta, tmp_path):
    good = fasta.read_text()
    fasta.write_text(good + ">p01\nMKT\n")
    assert "mend the input" in cli("annotate", "in.faa", *LINEAR, "-o", "out.gff3").err
    fasta.write_text(good.replace(">p05", ">q05") + ">last\nMKT\n")
    assert "resumed with 9 of 11" in cli("annotate", "./in.faa", *LINEAR, "-o", "out.gff3", "--resume").err
    assert (tmp_path / "out.gff3").read_text() == cli("annotate", "in.faa", *LINEAR).out


def test_a_failed_download_stops_the_run_at_once(cli, fasta, tmp_path, monkeypatch):
    monkeypatch.setattr(Membrane, "annotate", None)
    (tmp_path / "last.faa").write_text("<html>404</html>")
    assert "last.faa:1: not in a format" in cli("annotate", "in.faa", "last.faa", *LINEAR).err


def test_a_finished_part_is_checked_and_kept(cli, fasta, tmp_path):
    command = ("annotate", "in.faa", *LINEAR, "--shard", "1/2", "-o", "1.part", "--resume")
    cli(*command)
    first = (tmp_path / "1.part").read_bytes()
    assert "resumed with 5 of 10" in cli(*command).err and (tmp_path / "1.part").read_bytes() == first
    assert "differs in: --decoder" in cli(*command, "--decoder", "posterior").err
    assert sorted(path.name for path in tmp_path.iterdir()) == ["1.part", "in.faa"]
    fasta.write_text(">other\nMKT\n")
    assert "differs in: input" in cli(*command).err and (tmp_path / "1.part").read_bytes() == first


@pytest.mark.parametrize(
    "flags",
    [
        ("--genome-gff", "in.gff3", "-o", "./"),
        ("--genome-gff", "in.gff3", "--summary", "in.gff3"),
        ("-o", "same.json", "--summary", "same.json"),
    ],
)
def test_no_output_replaces_another_file_of_the_run(cli, fasta, tmp_path, flags):
    (tmp_path / "in.gff3").write_text(genes := "c\tx\tCDS\t1\t300\t.\t+\t0\tID=p01\n")
    assert cli("annotate", "in.faa", *LINEAR, *flags).status == 2
    assert (tmp_path / "in.gff3").read_text() == genes


@pytest.mark.parametrize("error", [RecordError, ValueError])
def test_many_records_in_a_row_may_fail(cli, fasta, monkeypatch, error):
    def annotate(self, batch, *arguments, right=Membrane.annotate):
        if any(record.id < "p25" for record in batch.records):
            raise error("not this one")
        return right(self, batch, *arguments)

    monkeypatch.setattr(inputs, "SHARD", 10_000)
    monkeypatch.setattr(Membrane, "annotate", annotate)
    assert "40 read = 15 annotated + 25 rejected" in cli("annotate", "in.faa", *LINEAR).err
