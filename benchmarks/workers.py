"""Two Dask workers against two independent processes on the same cores. Start-up is taken out by subtraction."""

from collections.abc import Iterator

from measuring import ANNOTATOR, DATA, Row, cost


def training(jobs: int, copies: int) -> float:
    """Seconds an iteration."""
    command = [
        *ANNOTATOR,
        "train",
        DATA / "membrane/deeptmhmm/DeepTMHMM.3line.gz",
        "-t",
        "membrane",
        "--kind",
        "grhcrf",
    ]
    short, long = (
        cost(*([*command, "-j", jobs, "--iterations", count, "-o", f"{copy}.npz"] for copy in range(copies))).wall
        for count in (1, 16)
    )
    return (long - short) / 15


def rows() -> Iterator[Row]:
    alone, shared, apart = training(1, 1), training(2, 1), training(1, 2) / 2
    ours, peer = f"{shared:.2f} s an iteration", f"one process {alone:.2f}; two {apart:.2f}"
    yield Row("Training on two workers", ours, peer, f"{alone / shared:.2f}x; {apart / shared:.0%}", "1.6x; 90%")
