"""The worker's side of every task.

A worker that cannot unpickle a task shuts down and leaves it pending for ever. So a task holds only built-in
types and `entry`, which travels by value, and all else is unpickled here, where a failure is a plain error.
"""

import pickle
import socket
from collections.abc import Callable
from functools import cache
from threading import Lock
from typing import Any

from annotator import registry
from annotator.errors import AnnotatorError

KEPT = 4  # So many shared values stay unpickled.
_values: dict[str, Any] = {}
_lock = Lock()


def entry() -> Callable[..., Any]:
    def run(*arguments: Any) -> Any:
        try:
            from annotator.run.remote import call
        except ImportError as error:
            import socket

            raise ImportError(f"the worker on {socket.gethostname()} lacks Annotator ({error})") from None
        return call(*arguments)

    return run


def call(versions: dict[str, str], function: bytes, *arguments: Any) -> Any:
    """An argument is a pickle, a shared value as its name and pickle, or what an earlier task made."""
    _prepare()
    own = registry.plugins().loaded
    for plugin, version in versions.items():
        if own.get(plugin, version) != version:
            raise AnnotatorError(f"the worker on {socket.gethostname()} has {own[plugin]}, and this machine {version}")
    try:
        function_, *values = map(_unpickled, (function, *arguments))
    except (ImportError, AttributeError) as error:
        raise AnnotatorError(f"the worker on {socket.gethostname()} lacks a plugin of this run: {error}") from None
    return function_(*values)


@cache
def _prepare() -> None:
    """With more BLAS threads, sums would be taken in another order here than elsewhere."""
    from threadpoolctl import threadpool_limits

    threadpool_limits(1)


def _unpickled(argument: Any) -> Any:
    if not isinstance(argument, tuple):
        return pickle.loads(argument) if isinstance(argument, bytes) else argument
    name, content = argument
    with _lock:
        _values[name] = _values.pop(name) if name in _values else pickle.loads(content)
        if len(_values) > KEPT:
            del _values[next(iter(_values))]
        return _values[name]
