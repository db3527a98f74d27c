"""How much time a run spends on language models."""

from annotator.plugin import Option, Options, Record, Slot, Task

EFFORT = Option(
    "effort",
    "Small networks see every protein. With standard the bundled language model helps them, and with best ESM-2 35M.",
    str,
    "standard",
    ("fast", "standard", "best"),
)
LONGEST_HANDED_OVER = 100_000  # Twice the longest known protein. A second look would not fit a worker's memory.
_IS_FAST = Slot[bool]("fast effort")


def model_for_effort(task: Task, model: str, options: Options) -> str:
    """For `Task.replacement`: under `--effort best`, a default model gives way to its twin on ESM-2."""
    return f"{model}-esm" if model == task.default_model and options.get("effort") == "best" else model


def note_effort(record: Record, options: Options) -> None:
    _IS_FAST[record] = options.get("effort") == "fast"


def stays_small(record: Record) -> bool:
    """Whether the small networks must do without a language model."""
    return _IS_FAST.get(record, False) or len(record.sequence) > LONGEST_HANDED_OVER
