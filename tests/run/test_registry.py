import dataclasses
import sys
import types
from importlib.metadata import EntryPoint

import pytest

from annotator import AnnotatorError
from annotator.models.symbols import WINDOW
from annotator.plugin import hookimpl
from annotator.registry import Plugins
from annotator.tasks.custom import Custom

CORE = EntryPoint("core", "annotator.builtin", "annotator")


def test_a_broken_plugin_is_reported_and_the_rest_load():
    found = Plugins([EntryPoint("broken", "no_such_module", "annotator"), CORE])
    assert "no_such_module" in found.broken["broken"] and "custom" in found.tasks


def test_a_clash_names_both_plugins(monkeypatch):
    rival = types.ModuleType("rival")
    rival.annotator_tasks = hookimpl(lambda: [Custom()])
    monkeypatch.setitem(sys.modules, "rival", rival)
    with pytest.raises(AnnotatorError, match="core and rival both have the task 'custom'"):
        Plugins([CORE, EntryPoint("rival", "rival", "annotator")])


@pytest.mark.parametrize(
    ("change", "clashes"), [({"help": "Its own."}, False), ({"type": str}, True), ({"default": 9}, True)]
)
def test_two_plugins_must_mean_the_same_by_one_option(monkeypatch, change, clashes):
    class Rival(Custom):
        name = "rival"
        options = (dataclasses.replace(WINDOW, **change),)

    rival = types.ModuleType("rival")
    rival.annotator_tasks = hookimpl(lambda: [Rival()])
    monkeypatch.setitem(sys.modules, "rival", rival)
    points = [CORE, EntryPoint("rival", "rival", "annotator")]
    if clashes:
        with pytest.raises(AnnotatorError, match="core and rival declare --window with different"):
            Plugins(points)
    else:
        assert "rival" in Plugins(points).tasks
