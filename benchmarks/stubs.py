"""`python stubs.py ADDRESS COUNT` runs so many Dask workers on loopback, which answer each shard at once.

The first shard of a kind is really labelled. Each later one gets that answer, scaled to its size, under new ids.
"""

import asyncio
import resource
import sys
import threading
from itertools import count
from pathlib import Path

import dask
import msgspec
import numpy as np
from distributed import Worker

from annotator.cluster.local import DASK_SETTINGS, LOOPBACK
from annotator.runner.chunks import INDEX, Chunk
from annotator.runner.on_disk import Span, WholeFile
from annotator.runner.processor import Processor, ShardRequest

# Their own housekeeping would keep this one process from answering. Their heartbeats to the scheduler stay.
QUIET = {"distributed.admin.system-monitor.interval": "1h", "distributed.admin.tick.interval": "1h"}


def _size(request: ShardRequest) -> int:
    """In bytes of text, except for a whole file."""
    return sum(
        one.end - one.start if isinstance(one, Span) else one.size if isinstance(one, WholeFile) else len(one.text)
        for one in request.shard.items
    )


def answer_from_store() -> None:
    labelled, stored, lock, seeds = Processor.__call__, {}, threading.Lock(), count()

    def renamed(chunk: Chunk) -> Chunk:
        index = np.frombuffer(chunk.index, INDEX).copy()
        index["key"] = np.random.default_rng(next(seeds)).integers(1 << 63, size=len(index))
        return msgspec.structs.replace(chunk, index=index.tobytes())

    def answer(processor: Processor, request: ShardRequest) -> tuple[int, bytes]:
        with lock:
            if (kind := (type(item := request.shard.items[0]), Path(item.source).suffixes[0])) not in stored:
                records, content = labelled(processor, request)
                stored[kind] = _size(request), records, msgspec.msgpack.decode(content, type=list[Chunk])
        size, records, chunks = stored[kind]
        copies = max(round(_size(request) / size), 1)
        return copies * records, msgspec.msgpack.encode(list(map(renamed, copies * chunks)))

    Processor.__call__ = answer


async def serve(address: str, number: int) -> None:
    local = {"host": LOOPBACK, "protocol": "tcp://", "dashboard": False, "dashboard_address": f"{LOOPBACK}:0"}
    workers = [await Worker(address, nthreads=1, memory_limit=0, connection_limit=2, **local) for _ in range(number)]
    await workers[0].finished()


if __name__ == "__main__":
    resource.setrlimit(resource.RLIMIT_NOFILE, [resource.getrlimit(resource.RLIMIT_NOFILE)[1]] * 2)
    answer_from_store()
    with dask.config.set(DASK_SETTINGS | QUIET | {"logging.distributed": "error"}):
        asyncio.run(serve(sys.argv[1], int(sys.argv[2])))
