"""The public surface, as data. At a release, `python tests/release/surface.py` writes it into `released.json`."""

import dataclasses
import inspect
import json
from importlib import import_module
from pathlib import Path

import click

from annotator.cli.main import annotator as root

MODULES = ("annotator", "annotator.plugin", "annotator.testing", "annotator_proteins", "annotator_bioner.search")
RELEASED = Path(__file__).with_name("released.json")


def parameters(function):
    """Each parameter as `name`, `name=default`, `*name` or `**name`, with `*` before those that are keywords only."""
    found = []
    for one in inspect.signature(function).parameters.values():
        if one.kind is one.KEYWORD_ONLY and not any(text.startswith("*") for text in found):
            found.append("*")
        stars = {one.VAR_POSITIONAL: "*", one.VAR_KEYWORD: "**"}.get(one.kind, "")
        is_plain = isinstance(one.default, str | int | float | tuple | None)
        default = "" if one.default is one.empty else f"={one.default!r}" if is_plain else "=..."
        found.append(f"{stars}{one.name}{default}")
    return found


def members(cls):
    """The public attributes that the project's own classes declare, and for methods their parameters."""
    found = {}
    for base in (base for base in reversed(cls.__mro__) if base.__module__.startswith("annotator")):
        for name in (*vars(base).get("__annotations__", ()), *vars(base)):
            if not name.startswith("_") or name in ("__init__", "__call__"):
                member = getattr(cls, name, None)
                found[name] = parameters(member) if inspect.isfunction(member) or inspect.ismethod(member) else None
    if dataclasses.is_dataclass(cls) or hasattr(cls, "__struct_fields__") or hasattr(cls, "_fields"):
        found["__init__"] = parameters(cls)
    if getattr(cls, "_is_protocol", False):
        found.pop("__init__", None)
    return found


def names():
    found = {}
    for module in map(import_module, MODULES):
        for name in module.__all__:
            thing, full_name = getattr(module, name), f"{module.__name__}.{name}"
            is_function = inspect.isfunction(inspect.unwrap(thing)) if callable(thing) else False
            found[full_name] = parameters(thing) if is_function else None
            if inspect.isclass(thing):
                found |= {f"{full_name}.{member}": one for member, one in members(thing).items()}
    return found


def abstract_methods():
    classes = ((name, getattr(module, name)) for module in map(import_module, MODULES) for name in module.__all__)
    return {name: sorted(cls.__abstractmethods__) for name, cls in classes if hasattr(cls, "__abstractmethods__")}


def flags():
    """By command and flag: whether it takes a value, several, or is required, and its choices."""
    found, commands, context = {}, [("annotator", root)], click.Context(root)
    for path, command in commands:
        for one in command.params:
            traits = [trait for trait in ("is_flag", "multiple", "required") if getattr(one, trait, False)]
            spellings = [*one.opts, *one.secondary_opts] if isinstance(one, click.Option) else [f"<{one.name}>"]
            found |= {f"{path} {flag}": [*traits, *getattr(one.type, "choices", ())] for flag in spellings}
        if isinstance(command, click.Group):
            commands += [(f"{path} {sub}", command.get_command(context, sub)) for sub in command.list_commands(context)]
    return found


def offers():
    """The hooks, and the name of everything that the bundled plugins register."""
    from annotator import hookspecs
    from annotator.registry import plugins

    found = {catalogue.sort: sorted(catalogue) for catalogue in plugins().catalogues}
    return found | {"hook": [name for name in vars(hookspecs) if name.startswith("annotator_")]}


if __name__ == "__main__":
    sections = {"names": names(), "abstract": abstract_methods(), "flags": flags(), "offers": offers()}
    lines = {
        title: ",\n".join(f"  {json.dumps(key)}: {json.dumps(value)}" for key, value in section.items())
        for title, section in sections.items()
    }
    RELEASED.write_text("{\n" + ",\n".join(f'"{title}": {{\n{text}\n}}' for title, text in lines.items()) + "\n}\n")
