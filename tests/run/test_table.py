import pytest

from annotator import DataError
from annotator.formats.table import read_table


def rows(tmp_path, content):
    (tmp_path / "table").write_text(content)
    return [cells for _, cells in read_table(tmp_path / "table", ("id", "text|query"), blanks=False)]


@pytest.mark.parametrize(
    "content", ['Query,ID\n"a b, c",#1\n', "# a note, in passing\n#1\ta b, c\n", "My table\n\nid;text\n#1;a b, c\n"]
)
def test_layouts_give_the_same_rows(tmp_path, content):
    assert rows(tmp_path, content) == [["#1", "a b, c"]]


def test_the_first_separator_counts(tmp_path):
    assert rows(tmp_path, "1;a b, c\n") == [["1", "a b, c"]]


@pytest.mark.parametrize("content", ["ovarian cancer\n", "a,x\n1,25-dihydroxyvitamin D,x\n", "id,query\n2,a, b\n"])
def test_cells_are_never_split_or_dropped_silently(tmp_path, content):
    with pytest.raises(DataError, match=r"table:\d"):
        rows(tmp_path, content)
