import importlib
import os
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


@pytest.mark.parametrize("other", [(1, 64, {"NUMBA_CPU_NAME": "generic"}), (2, 16, {})], ids=["cpu", "source"])
def test_code_that_another_process_left_in_a_kernels_file_is_not_run(tmp_path, other):
    """The index then names a file with the wrong code, as after a race between two nodes or a kill between writes."""
    script = tmp_path / "script.py"

    def run(constant, width, cpu):
        kernel = f"@compiled\ndef kernel(): return {constant} * WIDTH\nprint(kernel())"
        script.write_text(f"import sys\nfrom annotator.plugin import compiled\nWIDTH = int(sys.argv[1])\n{kernel}")
        os.utime(script, (constant, constant))  # Older Numba knows a source by its time.
        own = {"NUMBA_CACHE_DIR": str(tmp_path / "cache"), **cpu}
        return int(subprocess.check_output([sys.executable, script, str(width)], env=os.environ | own))

    assert run(*other) != 16
    [foreign] = [path.read_bytes() for path in tmp_path.rglob("*.nbc")]
    assert run(1, 16, {}) == 16
    for path in tmp_path.rglob("*.nbc"):
        path.write_bytes(foreign)
    assert run(1, 16, {}) == 16
    assert run(1, 0, {}) == 16  # It was stored anew, with the width that it was compiled for.
