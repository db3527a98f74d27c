"""Numba's disk cache, and before it what `annotator compile` has left in an installation that is now read-only.

Numba by itself ignores a folder that it cannot write to.
"""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

from numba.core import caching


class _InstalledLocator(caching.InTreeCacheLocator):
    def ensure_cache_path(self) -> None:
        pass


class _InstalledFiles(caching.CompileResultCacheImpl):
    _locator_classes = (_InstalledLocator,)


class _InstalledCache(caching.FunctionCache):
    _impl_class = _InstalledFiles


class KernelCache(caching.NullCache):
    """What is compiled goes to Numba's own cache, if any folder is writable."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self._writable = self._installed = caching.NullCache()
        with suppress(RuntimeError):  # No folder is writable.
            self._writable = caching.FunctionCache(function)
        with suppress(RuntimeError):  # The function has no file.
            self._installed = _InstalledCache(function)

    @property
    def cache_path(self) -> str | None:
        return self._writable.cache_path

    def load_overload(self, signature: Any, context: Any) -> Any:
        return self._writable.load_overload(signature, context) or self._installed.load_overload(signature, context)

    def save_overload(self, signature: Any, compiled: Any) -> None:
        self._writable.save_overload(signature, compiled)
