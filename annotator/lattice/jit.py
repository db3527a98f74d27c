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
    return _cached(function, _nrt=False)


def allocating_kernel(function: Function) -> Function:
    return _cached(function)


def helper(function: Function) -> Function:
    """Compile a function that only kernels call. It may not allocate either."""
    inner = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True, "forceinline": True, "_nrt": False}
    return numba.njit(**inner, **OPTIONS)(function)


class _Compiling(event.Listener):
    """Says once why a first run waits, and shortens the wait. Loading from the cache raises no event.

    Kernels that may not allocate spell their vectors out, so LLVM need not look for any in their loops.
    """

    def __init__(self) -> None:
        self._said, self._earlier = False, list[Any]()

    def on_start(self, started: Any) -> None:
        self._earlier.append(config.LOOP_VECTORIZE)
        if (dispatcher := started.data["dispatcher"]).py_func.__module__.startswith("annotator"):
            if not self._said:
                logging.getLogger("annotator").info("compiling kernels for this CPU; later runs skip this")
            self._said, config.LOOP_VECTORIZE = True, dispatcher.targetoptions.get("_nrt", True)

    def on_end(self, ended: Any) -> None:
        config.LOOP_VECTORIZE = self._earlier.pop()


event.register("numba:compile", _Compiling())
