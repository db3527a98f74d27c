"""Each page's `sh` and `python` blocks run in order, in an empty folder. A block with a title is a file to write."""

import os
import re
import subprocess
import sys
from pathlib import Path

import click
import pytest

import annotator
import annotator.plugin
import annotator.testing
import annotator_proteins
from annotator.cli.main import annotator as root

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
BLOCK = re.compile(r'^```(\w+)(?: title="(.*?)")?\n(.*?)^```', re.MULTILINE | re.DOTALL)


@pytest.mark.slow
@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_examples_run(page, tmp_path, request):
    if 'environ["ANNOTATOR_DATA"]' in page.read_text():
        os.environ["ANNOTATOR_DATA"] = str(request.getfixturevalue("data").absolute())
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    site = str(tmp_path / "site")  # What a page installs stays out of this environment.
    pip = {"PIP_TARGET": site, "PIP_UPGRADE": "1", "PIP_NO_DEPS": "1", "PIP_NO_BUILD_ISOLATION": "0"}
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    environment = {**os.environ, **pip, "PYTHONPATH": site, "PATH": path}
    for language, title, code in BLOCK.findall(page.read_text()):
        if title:
            (tmp_path / title).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / title).write_text(code)
        elif language in ("sh", "python"):
            command = ["bash", "-eo", "pipefail"] if language == "sh" else [sys.executable]
            ran = subprocess.run([*command, "-c", code], cwd=tmp_path, env=environment, capture_output=True, text=True)
            assert ran.returncode == 0, f"{code}\n{ran.stdout}\n{ran.stderr}"
            print(ran.stdout, ran.stderr)


def test_the_tutorial_is_short():
    files = [code for _, title, code in BLOCK.findall((ROOT / "docs/plugins.md").read_text()) if title]
    assert 0 < "".join(files).count("\n") < 100


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for name, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", BLOCK.sub("", page.read_text())):
        target = page.parent / name if name else page
        assert target.exists(), name
        if anchor:
            headings = re.findall("^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", one.lower()).replace(" ", "-") for one in headings]


def test_every_help_has_an_example():
    commands, context = [root], click.Context(root)
    for command in commands:
        assert re.search(r"Examples?:\n +annotator ", command.help), command.name
        if isinstance(command, click.Group):
            commands += [command.get_command(context, name) for name in command.list_commands(context)]


@pytest.mark.parametrize("module", [annotator, annotator.plugin, annotator.testing, annotator_proteins])
def test_each_public_name_is_in_the_manual(module):
    text = (ROOT / "docs/api.md").read_text()
    assert [name for name in module.__all__ if not re.search(rf"`{name}\b", text)] == []
