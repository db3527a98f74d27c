"""A Dask cluster that is already running."""

import logging
import re
import time
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from annotator.cluster.local import MESSAGES_KEPT
from annotator.errors import AnnotatorError

if TYPE_CHECKING:
    from distributed import Client

_ADDRESS = re.compile(r"((tcp|tls|ucx|wss?)://)?[^/]+:\d+/?")


@contextmanager
def running_cluster(scheduler: str, wait: float) -> Iterator["Client"]:
    """By address, or by scheduler file, which a scheduler that was started a moment ago has yet to write."""
    import dask
    from distributed import Client

    where, deadline = (
        {"address" if _ADDRESS.fullmatch(scheduler) else "scheduler_file": scheduler},
        time.monotonic() + wait,
    )
    while "scheduler_file" in where and not Path(scheduler).is_file():
        if time.monotonic() > deadline:
            raise AnnotatorError(f"'{scheduler}' is no address, and no such scheduler file appeared in {wait:g} s")
        time.sleep(0.2)
    logging.getLogger("distributed").setLevel(logging.CRITICAL)
    try:
        with warnings.catch_warnings(action="ignore"), dask.config.set({MESSAGES_KEPT: 0}):
            client = Client(**where, timeout=wait, set_as_default=False)
    except (OSError, ValueError, KeyError, TypeError, RuntimeError) as error:
        raise AnnotatorError(f"cannot reach the scheduler {scheduler}: {error}") from None
    with client:
        yield client
