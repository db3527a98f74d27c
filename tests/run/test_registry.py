import sys
import types
from importlib.metadata import EntryPoint

import pytest

from annotator import AnnotatorError
from annotator.custom import Custom
from annotator.plugin import hookimpl
from annotator.registry import Plugins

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
