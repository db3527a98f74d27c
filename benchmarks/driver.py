"""What a driver costs with very many workers. It holds Dask's scheduler too, as it does under `--cluster`."""

import logging
import re
import resource
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from measuring import ANNOTATOR, PUBMED, YEAST, Row, cost, rounded, seconds
from xopen import xopen

WORKERS = 1000


def _drive(workers: int, output: str, source: str) -> None:
    """Prints the CPU seconds of the run, and the peak memory."""
    import dask
    from distributed import Client, LocalCluster

    import annotator
    from annotator.cluster.local import DASK_SETTINGS, LOOPBACK
    from annotator.cluster.process import tune_memory

    tune_memory()
    resource.setrlimit(resource.RLIMIT_NOFILE, [resource.getrlimit(resource.RLIMIT_NOFILE)[1]] * 2)
    dask.config.set(DASK_SETTINGS | {"temporary-directory": str(Path(output).parent)})
    local = {"host": LOOPBACK, "protocol": "tcp://", "dashboard_address": None, "silence_logs": logging.CRITICAL}
    with (
        LocalCluster(n_workers=0, scheduler_kwargs={"dashboard_address": f"{LOOPBACK}:0"}, **local) as cluster,
        Client(cluster) as client,
        subprocess.Popen(
            [sys.executable, Path(__file__).with_name("stubs.py"), cluster.scheduler_address, str(workers)],
            stderr=subprocess.DEVNULL,
        ) as stubs,
    ):
        try:
            client.wait_for_workers(workers, timeout=600)
            spent = seconds(partial(annotator.annotate_to, source, output, client=client), 1)
            print(spent, re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1], flush=True)
        finally:
            stubs.kill()


def _row(work: str, write: Callable[[Path, int], Path], copies: tuple[int, int], labelling: float, workers: int) -> Row:
    """`write(folder, n)` makes an input of n copies, and labelling one takes a worker so many seconds."""

    def run(count: int) -> Iterator[float]:
        with tempfile.TemporaryDirectory() as folder:
            source, output = write(Path(tempfile.mkdtemp(dir=folder)), count), Path(folder, "out.gff3.gz")
            command = [sys.executable, Path(__file__).resolve(), str(workers), output, source]
            return map(float, subprocess.check_output(command, text=True).split())

    (few, _), (many, peak) = map(run, copies)
    each = (many - few) / (copies[1] - copies[0])
    ours, result = f"{each:.3f} s a copy; {peak / 1000:.0f} MB", f"feeds {rounded(labelling / each)}"
    return Row(f"{work}, {workers:,} workers", ours, f"a worker {labelling:.0f} s", result, "1,000; 500 MB")


def _one_file(name: str, content: bytes) -> Callable[[Path, int], Path]:
    def write(folder: Path, copies: int) -> Path:
        with (folder / name).open("wb") as file:
            file.writelines([content] * copies)
        return folder / name

    return write


def _pubmed_files(folder: Path, copies: int) -> Path:
    for number in range(copies):
        (folder / f"{number}.xml.gz").symlink_to(PUBMED[0].resolve())
    return folder


def _labelling(path: Path, tiny: Path) -> float:
    """A worker's seconds, without its start-up."""
    start_up, whole = (cost([*ANNOTATOR, "annotate", one, "-j", 1, "-o", "out.gff3.gz"]).cpu for one in (tiny, path))
    return whole - start_up


def rows() -> Iterator[Row]:
    examples = Path(__file__).resolve().parent.parent / "examples"
    proteome, abstracts = (
        _labelling(YEAST, examples / "proteins.faa"),
        _labelling(PUBMED[0], examples / "abstracts.jsonl"),
    )
    with xopen(YEAST, "rb") as file:
        plain, packed = _one_file("all.faa", file.read()), _one_file("all.faa.gz", YEAST.read_bytes())
    yield _row("Copies of yeast in one uncompressed file", plain, (300, 1200), proteome, WORKERS)
    for workers in (WORKERS, 300):
        yield _row("Copies of yeast in one gzip", packed, (100, 250), proteome, workers)
    yield _row("Copies of a PubMed file", _pubmed_files, (20, 100), abstracts, WORKERS)


if __name__ == "__main__":
    _drive(int(sys.argv[1]), sys.argv[2], sys.argv[3])
