"""Numba's options, all in one place. Only kernel modules import this, and they are imported late."""

import logging
from collections.abc import Callable
from typing import Any, TypeVar

import numba
from numba.core import event

Function = TypeVar("Function", bound=Callable[..., Any])

# A Dask worker must answer its scheduler while a kernel runs, so the GIL is released.
OPTIONS = {"nogil": True, "error_model": "numpy"}


def _cached(function: Function, **options: Any) -> Function:
    try:
        return numba.njit(cache=True, **OPTIONS, **options)(function)
    except RuntimeError:  # Neither the installation nor the home folder is writable.
        return numba.njit(**OPTIONS, **options)(function)


def kernel(function: Function) -> Function:
    """Compile a function that Python calls. It may not allocate, which spares it all reference counting."""
    return _cached(function, _nrt=False)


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
        if not self.said and started.data["dispatcher"].py_func.__module__.startswith("annotator"):
            self.said = True
            logging.getLogger("annotator").info("compiling kernels for this CPU; later runs skip this")

    def on_end(self, ended: Any) -> None:
        pass


event.register("numba:compile", _CompileNotice())
