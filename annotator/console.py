"""Standard error: messages and progress."""

import logging
import re
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

PLAIN_SECONDS = 15
_CONTROLS = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]")


def say(text: str) -> None:
    """An id from the input must not be able to steer the terminal."""
    print(_CONTROLS.sub(lambda match: repr(match[0])[1:-1], text), file=sys.stderr, flush=True)


class _Handler(logging.Handler):
    def __init__(self) -> None:
        super().__init__()
        self.notices: set[str] = set()

    def emit(self, record: logging.LogRecord) -> None:
        text = record.getMessage()
        if record.levelno >= logging.WARNING:
            say(f"warning: {text}")
        elif text not in self.notices:  # Every worker gives the same notice.
            self.notices.add(text)
            say(text)


@contextmanager
def log_to_console() -> Iterator[None]:
    logger, handler = logging.getLogger("annotator"), _Handler()
    logger.addHandler(handler)
    logger.setLevel(logging.INFO)
    try:
        yield
    finally:
        logger.removeHandler(handler)


@contextmanager
def shown_progress() -> Iterator[Callable[[str, float | None], None]]:
    """A bar on a terminal, and a plain line now and then in a log."""
    if not sys.stderr.isatty():
        last = time.monotonic()

        def write_line(text: str, fraction: float | None) -> None:
            nonlocal last
            if time.monotonic() - last > PLAIN_SECONDS:
                say(text if fraction is None else f"{fraction:.0%}: {text}")
                last = time.monotonic()

        yield write_line
        return
    from rich import progress
    from rich.console import Console

    columns = (
        progress.BarColumn(),
        progress.TaskProgressColumn(),
        progress.TimeElapsedColumn(),
        "{task.description}",
    )
    with progress.Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
        task = bar.add_task("starting", total=None)

        def draw(text: str, fraction: float | None) -> None:
            bar.update(task, description=text, completed=fraction, total=1 if fraction else None)
            if fraction == 1:  # What is printed next must not land in the bar.
                bar.stop()

        yield draw
