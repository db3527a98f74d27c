"""The errors that users see, each as one line."""

import difflib
from collections.abc import Iterable


class AnnotatorError(Exception):
    """A failure whose message says all that the user needs."""


class DataError(AnnotatorError):
    """An input, grammar or model file cannot be used. The command exits with 1."""


class UsageError(AnnotatorError):
    """The request itself is wrong. The command exits with 2."""


class RecordError(DataError):
    """One record cannot be used. It is reported and counted, and the run goes on."""

    def __init__(self, message: str, position: int | None = None) -> None:
        super().__init__(message)
        self.position = position  # In the record's sequence, from 0; the report gives that line.


def suggestion(name: str, known: Iterable[str]) -> str:
    """The end of a message about an unknown name: the likely one, or else all of them."""
    names = sorted(known)
    close = difflib.get_close_matches(name, names, n=1)
    return f"did you mean '{close[0]}'?" if close else f"known: {', '.join(names) or 'none'}"
