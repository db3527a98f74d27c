"""Options that tasks, encoders, kinds and formats declare. The command line shows them as flags."""

import math
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from annotator.errors import UsageError, suggestion
from annotator.files import suffix_of

Options = Mapping[str, Any]


@dataclass(frozen=True)
class Option:
    """A keyword of the Python API, and the flag of the same name with hyphens.

    Attributes:
        type: `bool` (a flag), `int`, `float`, `str` or `pathlib.Path`.
        training: Only training reads it; the model keeps what it needs.
        labelled: It concerns known labels, so evaluation reads it too, and annotation does not.
        affects_results: If not, it only says where or how fast work is done, and a resumed run may change it.
        identify: Gives what stands for a value when a run is resumed. By default that is the value itself, or the
            digest of a path's file or of the files in its folder.
        suffixes: Where the value is a folder, those of the files that are read. Outputs may lie among them.
    """

    name: str
    help: str
    type: Any = bool
    default: Any = None
    choices: tuple[str, ...] = ()
    least: float | None = None
    most: float = math.inf
    training: bool = False
    labelled: bool = False
    affects_results: bool = True
    identify: Callable[[Any], Any] | None = None
    suffixes: tuple[str, ...] = ()

    @property
    def flag(self) -> str:
        return "--" + self.name.replace("_", "-")

    def files_in(self, folder: Path) -> list[Path]:
        """With no `suffixes`, all count."""
        return [path for path in folder.iterdir() if not self.suffixes or suffix_of(path) in self.suffixes]

    def takes_same_values(self, other: "Option") -> bool:
        """Whether one flag can stand for both."""
        return all(getattr(self, one) == getattr(other, one) for one in ("type", "default", "choices", "least", "most"))

    def checked(self, value: Any) -> Any:
        if self.choices and value not in self.choices:
            raise UsageError(f"{self.flag} cannot be '{value}'; {suggestion(str(value), self.choices)}")
        try:
            checked = self.type(value)
        except (TypeError, ValueError, OverflowError):
            raise UsageError(f"{self.flag} takes a value of the type {self.type.__name__}, not {value!r}") from None
        if self.least is not None and not (self.least <= checked <= self.most and checked != math.inf):
            limit = f" and at most {self.most:g}" if self.most < math.inf else ""
            raise UsageError(f"{self.flag} must be at least {self.least:g}{limit}")
        return checked


def files_named(declared: Iterable[Option], values: Options) -> list[Path]:
    """The files that these values of options make a run read."""
    files = []
    for option in {option.name: option for option in declared}.values():
        if option.type is Path and option.affects_results and values.get(option.name):
            path = Path(values[option.name])
            files += option.files_in(path) if option.suffixes and path.is_dir() else [path]
    return files


def resolve(given: Options, declared: Iterable[Option], defaults: Options) -> dict[str, Any]:
    """A value for every declared option. One that nothing in this run reads is a mistake, so it is refused."""
    options = {option.name: option for option in declared}
    values = {name: defaults.get(name, option.default) for name, option in options.items()}
    for name, value in given.items():
        if value is None:
            continue
        if name not in options:
            flag, flags = Option(name, "").flag, [option.flag for option in options.values()]
            if name in ("task", "model"):
                raise UsageError(f"the keyword is '{name}s', and it takes one or several")
            raise UsageError(f"{flag} does not apply to this task and model; {suggestion(flag, flags)}")
        values[name] = options[name].checked(value)
    return values


RELABEL = Option("relabel", "Map the data's label letters or feature types to labels: H=M,h=M,U=?", str, labelled=True)


def relabelling(text: str | Mapping[str, str] | None) -> dict[str, str]:
    if isinstance(text, Mapping):
        return dict(text)
    mapping = {}
    for pair in text.split(",") if text else ():
        old, _, new = (side.strip() for side in pair.rpartition("="))
        if not (old and new):
            raise UsageError(f"--relabel takes pairs such as H=M,U=?, and '{pair}' is not one")
        mapping[old] = new
    return mapping
