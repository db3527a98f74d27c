"""A new plugin, from the files in `template`."""

import re
from importlib.util import find_spec
from pathlib import Path
from string import Template

from annotator.errors import UsageError
from annotator.registry import plugins

TEMPLATE = Path(__file__).with_name("template")


def write_plugin(folder: Path) -> None:
    """The folder annotator-NAME gets the package annotator_NAME, with the task and the grammar NAME."""
    task = folder.resolve().name.lower().replace("_", "-").removeprefix("annotator-")
    if not re.fullmatch("[a-z][a-z0-9]*(-[a-z0-9]+)*", task):
        raise UsageError(f"name the folder annotator-NAME, of letters, digits and hyphens, not '{folder.name}'")
    if folder.exists() and (not folder.is_dir() or any(one.name != ".git" for one in folder.iterdir())):
        raise UsageError(f"{folder} exists, and is not an empty folder")
    found = plugins()
    package = f"annotator_{task.replace('-', '_')}"
    if find_spec(package) or any(task in taken for taken in (found.loaded, found.tasks, found.grammars, found.models)):
        raise UsageError(f"an installed plugin already uses the name '{task}'")
    names = {"task": task, "package": package, "distribution": f"annotator-{task}"}
    for source in TEMPLATE.rglob("*.in"):
        name = source.relative_to(TEMPLATE).with_suffix("").as_posix()
        target = folder / name.replace("package/", f"{package}/").replace("task.toml", f"{task}.toml")
        target.parent.mkdir(parents=True, exist_ok=True)
        target.write_text(Template(source.read_text()).substitute(names, cls=task.title().replace("-", "") + "Task"))
