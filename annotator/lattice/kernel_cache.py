"""Numba's disk cache, and after it what `annotator compile` has left in an installation that is now read-only.

Numba by itself ignores a folder that it cannot write to.
"""

import zlib
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from numba.core import caching
from numba.core.runtime import rtsys

# Numba knows a kernel by its own file alone, and would keep it when the helpers that it was built from have changed.
_HELPERS = [
    zlib.crc32(Path(__file__).with_name(f"{name}.py").read_bytes()) for name in ("jit", "lanes", "tiles", "vectors")
]


class _CheckedFiles(caching.IndexDataCacheFile):
    """A file of code says what it was compiled from and for, and counts as missing for anything else.

    Numba numbers these files without a lock. After a race, its index can name one that holds another CPU's code.
    """

    def save(self, key: Any, code: Any) -> None:
        super().save(key, (self._origin(key), code))

    def load(self, key: Any) -> Any:
        stored = super().load(key)
        return stored[1] if stored and stored[0] == self._origin(key) else None

    def _origin(self, key: Any) -> Any:
        return self._version, self._source_stamp, key


class _Cache(caching.FunctionCache):
    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        self._cache_file: Any = _CheckedFiles(self.cache_path, self._impl.filename_base, self._cache_file._source_stamp)

    def _index_key(self, signature: Any, generator: Any) -> Any:
        return (*super()._index_key(signature, generator), *_HELPERS)

    def load_overload(self, signature: Any, context: Any) -> Any:
        """Numba would first import all that it can compile, with SciPy's BLAS. Machine code needs only its runtime."""
        rtsys.initialize(context)
        with self._guard_against_spurious_io_errors():
            return self._load_overload(signature, context)


class _InstalledLocator(caching.InTreeCacheLocator):
    def ensure_cache_path(self) -> None:
        pass


class _InstalledFiles(caching.CompileResultCacheImpl):
    _locator_classes = (_InstalledLocator,)


class _InstalledCache(_Cache):
    _impl_class = _InstalledFiles


class KernelCache(caching.NullCache):
    """What is compiled goes to Numba's own cache, if any folder is writable."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self._writable = self._installed = caching.NullCache()
        with suppress(RuntimeError):  # No folder is writable.
            self._writable = _Cache(function)
        with suppress(RuntimeError):  # The function has no file.
            self._installed = _InstalledCache(function)

    @property
    def cache_path(self) -> str | None:
        return self._writable.cache_path

    def load_overload(self, signature: Any, context: Any) -> Any:
        found = self._writable.load_overload(signature, context)
        with suppress(Exception):  # A user cannot mend the installation's files, and damage raises errors of any kind.
            found = found or self._installed.load_overload(signature, context)
        return found

    def save_overload(self, signature: Any, compiled: Any) -> None:
        self._writable.save_overload(signature, compiled)


def writable_place() -> str | None:
    """Where newly compiled kernels go, in words for the user."""
    if (path := KernelCache(writable_place).cache_path) is None:
        return None
    return "the installation" if Path(path).name == "__pycache__" else f"{Path(path).parent}, for this user"
