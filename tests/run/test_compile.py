import importlib
import re
import subprocess
import sys
from pathlib import Path

import numba
import pytest

ROOT = Path(__file__).parents[2]
NOT_COMPILED = """
import importlib, sys
from annotator.compiling import compile_kernels
from annotator.lattice.kernel_cache import KernelCache
KernelCache.load_overload = lambda *arguments: None
compile_kernels()
for module, name in (one.split(":") for one in sys.argv[1:]):
    if not getattr(importlib.import_module(module), name).signatures:
        print(f"{module}:{name}")
"""


@pytest.mark.slow
def test_compile_reaches_every_kernel(tmp_path, monkeypatch):
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path))
    kernels = [
        f"{'.'.join(path.relative_to(ROOT).with_suffix('').parts).removeprefix('plugins.')}:{name}"
        for path in (*ROOT.glob("annotator/**/*.py"), *ROOT.glob("plugins/**/*.py"))
        for name in re.findall(r"@(?:compiled|\w*kernel)\ndef (\w+)", path.read_text())
    ]
    left = subprocess.check_output([sys.executable, "-c", NOT_COMPILED, *kernels], text=True).split()
    assert len(kernels) > 30 and left == ["annotator.lattice.plain:viterbi"]  # Only the tests call that.


def test_a_users_generated_function_still_compiles():
    importlib.import_module("annotator.lattice.jit")
    generated = {}
    exec("def double(x): return 2 * x", generated)
    assert numba.njit(generated["double"])(3) == 6
