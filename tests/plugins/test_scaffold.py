import pytest


def test_the_names_follow_the_folder(cli, tmp_path):
    assert cli("plugins", "new", "deep/Annotator_Zinc-Fingers").status == 0
    folder = tmp_path / "deep/Annotator_Zinc-Fingers"
    assert 'zinc-fingers = "annotator_zinc_fingers"' in (folder / "pyproject.toml").read_text()
    assert cli("grammar", "check", folder / "annotator_zinc_fingers/zinc-fingers.toml").status == 0


@pytest.mark.parametrize(
    ("name", "reason"),
    [("annotator-membrane", "already uses"), ("annotator-2 b", "letters, digits"), ("full", "not an empty folder")],
)
def test_nothing_is_overwritten_or_shadowed(cli, tmp_path, name, reason):
    (tmp_path / "full").mkdir()
    (tmp_path / "full/README.md").write_text("mine")
    outcome = cli("plugins", "new", name)
    assert outcome.status == 2 and reason in outcome.err
    assert [path.read_text() for path in tmp_path.glob("*/*")] == ["mine"]
