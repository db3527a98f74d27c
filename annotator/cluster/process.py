"""Settings for a process that does nothing but our work: the command, or a worker."""

import ctypes
import gc
import platform

M_TRIM_THRESHOLD, M_MMAP_THRESHOLD = -1, -3  # From glibc's malloc.h.


def tune_memory() -> None:
    """Each batch makes and frees the same large arrays and many small objects, and hardly any cycles.

    glibc would hand the arrays' pages back to the system and fetch them again, and under Dask's nanny those of every
    array. Python would search for cycles after each 700 objects.
    """
    gc.set_threshold(50_000)
    if platform.libc_ver()[0] == "glibc":
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(M_MMAP_THRESHOLD, 32 << 20)
        mallopt(M_TRIM_THRESHOLD, 256 << 20)
