from pathlib import Path

import annotator
from annotator.testing import check_task

DATA = Path(__file__).parent.parent / "data" / "labelled.3line"


def test_the_task_conforms():
    check_task("islands", DATA)


def test_an_island_is_found():
    model = annotator.train(DATA, "islands", "grhcrf")
    [result] = annotator.annotate({"new": "ATTA" * 5 + "GCCG" * 5 + "TAAT" * 5}, models=model)
    [island] = result.features
    assert abs(island.start - 20) <= 2 and abs(island.end - 40) <= 2
