"""A task whose records do what their ids say, on shards of a thousand letters."""

import os
import time
from pathlib import Path

from annotator.plugin import hookimpl
from annotator.tasks.custom import Custom


class Trap(Custom):
    name = "trap"

    def prepare(self, record, options):
        with Path("tried").open("a") as log:
            log.write(f"{record.id} {os.getpid()}\n")
        if record.id == "raises":
            raise ZeroDivisionError("a fault in the plugin")
        if record.id == "kills":
            os._exit(9)
        while record.id == "waits" and not Path("go").exists():
            time.sleep(0.05)
        super().prepare(record, options)


@hookimpl
def annotator_tasks():
    from annotator.runner import inputs

    inputs.SHARD = 1000
    return [Trap()]
