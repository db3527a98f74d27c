"""What a plugin adds to results without a lattice, such as genome coordinates or identifiers."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from typing import ClassVar

from annotator.options import Option, Options
from annotator.records import Record, Result
from annotator.tasks.task import Model, Task


class Step(ABC):
    """A run that wants the step makes one instance and sends it to the workers, where it follows all the models.

    A feature that it adds has the step's name as its task. In GFF3 that is a `region`, with its type as `Name`.

    Attributes:
        content: What its records hold: "sequence", "text", or None for either.
        fills: The keys of a result that it fills. A format that has no place for one is refused.
        runs_last: It reads the features that other steps add. Otherwise steps run in the order of their names.
        for_one_input: It reads a file that belongs to one input, so it cannot serve `-o FOLDER/` with several.
    """

    name: ClassVar[str]
    content: ClassVar[str | None] = "sequence"
    options: ClassVar[tuple[Option, ...]] = ()
    fills: ClassVar[tuple[str, ...]] = ()
    runs_last: ClassVar[bool] = False
    for_one_input: ClassVar[bool] = False

    def __init__(self, options: Options, tasks: Mapping[str, Task]) -> None:
        """Read what the options name, or raise DataError. `tasks` are those in the results that it will get."""
        self.tasks = tasks

    def set_models(self, models: Sequence[Model]) -> None:  # noqa: B027
        """See the models whose results it will get, before any record."""

    @classmethod
    def wanted(cls, options: Options, tasks: Mapping[str, Task]) -> bool:
        """Whether it runs. By default it does if its first option is given."""
        return bool(cls.options and options.get(cls.options[0].name))

    @classmethod
    def title(cls) -> str:
        """What messages call it."""
        return cls.options[0].flag if cls.options else f"the step '{cls.name}'"

    @abstractmethod
    def apply(self, records: Sequence[Record], results: Sequence[Result]) -> None:
        """Change each result in place. What it cannot do for a record goes into that record's `warnings`."""


def optional_keys(settings: Options, steps: Iterable[type[Step]]) -> dict[str, str]:
    """The keys that a run's results have and some formats lack, each with what asked for it."""
    keys = {key: step.title() for step in steps for key in step.fills}
    # The formats that have a place for posteriors have one for paths.
    asked = [name for name in ("posteriors", "best_paths", "sampled_paths") if settings.get(name)]
    return keys | {"posteriors": asked[0].replace("_", " ")} if asked else keys
