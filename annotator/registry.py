"""What the installed plugins offer, by name."""

import logging
from functools import cache
from importlib.metadata import EntryPoint, entry_points
from pathlib import Path
from typing import Any, TypeVar

import click
import pluggy

from annotator import hookspecs
from annotator.errors import AnnotatorError, UsageError, machine_error, suggestion
from annotator.formats.base import InputFormat, OutputFormat
from annotator.models.encoder import Encoder
from annotator.models.labeller import Labeller
from annotator.models.storage import BundledModel
from annotator.options import Option
from annotator.tasks.step import Step
from annotator.tasks.task import Task

Thing = TypeVar("Thing")


class Catalogue(dict[str, Thing]):
    """Things of one sort. An unknown name is the user's mistake, and the error suggests a known one."""

    def __init__(self, sort: str) -> None:
        super().__init__()
        self.sort = sort
        self.plugin: dict[str, str] = {}

    def __missing__(self, name: str) -> Thing:
        raise UsageError(f"no installed plugin has the {self.sort} '{name}'; {suggestion(name, self)}")

    def add(self, name: str, thing: Thing, plugin: str) -> None:
        if name in self and getattr(thing, "gives_way", False):
            return
        if name in self and not getattr(self[name], "gives_way", False):
            raise AnnotatorError(
                f"the plugins {self.plugin[name]} and {plugin} both have the {self.sort} '{name}'; remove one"
            )
        self[name], self.plugin[name] = thing, plugin


class Plugins:
    """Everything registered.

    Attributes:
        loaded: Each working plugin's distribution and version.
        broken: Why each other one failed to load.
    """

    def __init__(self, points: list[EntryPoint]) -> None:
        self.tasks: Catalogue[Task] = Catalogue("task")
        self.steps: Catalogue[type[Step]] = Catalogue("step")
        self.kinds: Catalogue[type[Labeller]] = Catalogue("kind")
        self.grammars: Catalogue[Path] = Catalogue("grammar")
        self.encoders: Catalogue[type[Encoder]] = Catalogue("encoder")
        self.models: Catalogue[BundledModel] = Catalogue("model")
        self.readers: Catalogue[InputFormat] = Catalogue("input format")
        self.writers: Catalogue[OutputFormat] = Catalogue("output format")
        self.commands: Catalogue[click.Command] = Catalogue("command")
        self.loaded: Catalogue[str] = Catalogue("name")
        self.broken: dict[str, str] = {}
        self._options: dict[str, tuple[Option, str]] = {}
        for point in points:
            origin = f"{point.dist.name} {point.dist.version}" if point.dist else point.value
            try:
                offers = self._offers(point)
            except Exception as error:  # A plugin's code may raise anything.
                if failure := machine_error(error):  # Going on would leave the plugin's tasks out of a default run.
                    raise failure from error
                self.broken[point.name] = f"{type(error).__name__}: {error}"
                logging.getLogger("annotator").warning(
                    "the plugin '%s' failed to load: %s", point.name, self.broken[point.name]
                )
                continue
            self.loaded.add(point.name, origin, origin)
            for catalogue, name, thing in offers:
                catalogue.add(name, thing, point.name)
                for option in getattr(thing, "options", ()):
                    self._declare(option, point.name)

    def _declare(self, option: Option, plugin: str) -> None:
        """All options of one name are one flag."""
        earlier, owner = self._options.setdefault(option.name, (option, plugin))
        if owner != plugin and not option.takes_same_values(earlier):
            raise AnnotatorError(
                f"the plugins {owner} and {plugin} declare {option.flag} with different types, defaults or limits; "
                "rename one, or give a task its own default in `defaults_for`"
            )

    @property
    def catalogues(self) -> list[Catalogue[Any]]:
        return [one for one in vars(self).values() if isinstance(one, Catalogue) and one is not self.loaded]

    def _offers(self, point: EntryPoint) -> list[tuple[Catalogue[Any], str, Any]]:
        """Each plugin has a manager of its own, so that it is known who offered what, and who failed."""
        manager = pluggy.PluginManager("annotator")
        manager.add_hookspecs(hookspecs)
        manager.register(point.load(), point.name)
        manager.check_pending()

        def offered(hook: str) -> list[Any]:
            return [thing for things in getattr(manager.hook, f"annotator_{hook}")() for thing in things]

        named: list[tuple[Catalogue[Any], Any]] = []
        for one in offered("tasks"):
            if not (isinstance(one, Task) or (isinstance(one, type) and issubclass(one, Step))):
                raise TypeError(f"annotator_tasks gives instances of Task and subclasses of Step, not {one!r}")
            named.append((self.tasks if isinstance(one, Task) else self.steps, one))
        named += [(self.encoders, one) for one in offered("encoders")]
        named += [(self.commands, one) for one in offered("commands")]
        named += [(self.kinds if isinstance(one, type) else self.models, one) for one in offered("models")]
        named += [(self.readers if isinstance(one, InputFormat) else self.writers, one) for one in offered("formats")]
        grammars = [(self.grammars, Path(path).stem, Path(path)) for path in offered("grammars")]
        return [*((catalogue, thing.name, thing) for catalogue, thing in named), *grammars]


@cache
def plugins() -> Plugins:
    return Plugins(sorted(entry_points(group="annotator"), key=lambda point: point.name))
