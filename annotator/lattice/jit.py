"""Numba's options, all in one place. Only kernel modules import this, and they are imported late."""

import logging
from collections.abc import Callable
from typing import Any, TypeVar

import numba
from numba.core import config, event

from annotator.lattice.kernel_cache import KernelCache

Function = TypeVar("Function", bound=Callable[..., Any])

# A Dask worker must answer its scheduler while a kernel runs, so the GIL is released.
OPTIONS = {"nogil": True, "error_model": "numpy"}


def _cached(function: Function, **options: Any) -> Function:
    dispatcher = numba.njit(**OPTIONS, **options)(function)
    dispatcher._cache = KernelCache(function)
    return dispatcher


def kernel(function: Function) -> Function:
    """Compile a function that Python calls. It may not allocate, which spares it all reference counting."""
    return _cached(function, _nrt=False, no_cfunc_wrapper=True)


def allocating_kernel(function: Function) -> Function:
    return _cached(function)


def helper(function: Function) -> Function:
    """Compile a function that only kernels call. It may not allocate either."""
    inner = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True, "forceinline": True, "_nrt": False}
    return numba.njit(**inner, **OPTIONS)(function)


class _CompileNotice(event.Listener):
    """Says once why a first run waits. Loading from the cache raises no event."""

    said = False

    def on_start(self, started: Any) -> None:
        if not self.said and _is_ours(started):
            self.said = True
            logging.getLogger("annotator").info("compiling kernels for this CPU; later runs skip this")

    def on_end(self, ended: Any) -> None:
        pass


class _NoLoopVectoriser(event.Listener):
    """Kernels that may not allocate spell their vectors out. LLVM's search for more is a fifth of their compiling."""

    def __init__(self) -> None:
        self._earlier: list[Any] = []

    def on_start(self, started: Any) -> None:
        self._earlier.append(config.LOOP_VECTORIZE)
        if _is_ours(started):
            config.LOOP_VECTORIZE = started.data["dispatcher"].targetoptions.get("_nrt", True)

    def on_end(self, ended: Any) -> None:
        config.LOOP_VECTORIZE = self._earlier.pop()


def _is_ours(compiling: Any) -> bool:
    """The listeners also hear of a user's own functions, and a generated one may have no module."""
    return (compiling.data["dispatcher"].py_func.__module__ or "").startswith("annotator")


event.register("numba:compile", _CompileNotice())
event.register("numba:compile", _NoLoopVectoriser())
