"""How items go to workers, with threads in place of a cluster."""

import time
from concurrent.futures import Future, ThreadPoolExecutor

import pytest
from distributed import KilledWorker

from annotator.cluster import feeder
from annotator.cluster.finished import Killed


class Cluster:
    """It is the roster too. `tasks` has each one's worker and its number of items."""

    def __init__(self, workers, pool=None):
        self.workers, self.pool, self.tasks = dict.fromkeys(map(str, range(workers)), 1), pool, []

    def threads(self):
        return self.workers

    def start_waiting(self):
        pass

    def submit(self, task, function, workers, **_):
        self.tasks.append((workers[0], len(task.args[0])))
        if self.pool:
            return self.pool.submit(task, function)
        future = Future()
        try:
            future.set_result(task(function))
        except KilledWorker as error:
            future.set_exception(error)
        return future

    def outcomes(self, function, items):
        return dict(feeder.Feeder(self, self.submit, function).outcomes(enumerate(items)))


@pytest.mark.parametrize(("workers", "most"), [(2, 1), (20, feeder.MOST_ITEMS)])
def test_many_workers_that_never_keep_the_driver_waiting_get_several_items(workers, most):
    cluster = Cluster(workers)
    assert cluster.outcomes(str, range(1003)) == dict(enumerate(map(str, range(1003))))
    assert max(items for _, items in cluster.tasks) == most


def test_busy_workers_get_one_item_at_a_time_and_each_gets_some():
    with ThreadPoolExecutor(1) as pool:
        cluster = Cluster(20, pool)
        cluster.outcomes(time.sleep, [0.01] * 100)
    assert {items for _, items in cluster.tasks} == {1}
    assert [worker for worker, _ in cluster.tasks[:20]] == list(cluster.workers)


def test_large_items_do_not_share_a_task(monkeypatch):
    monkeypatch.setattr(feeder, "BYTES_IN_FLIGHT", 20 * 40)
    cluster = Cluster(20)
    cluster.outcomes(str, range(200))
    assert {items for _, items in cluster.tasks} == {1}


def test_only_the_item_that_kills_is_blamed():
    def deadly(item):
        if item == "500":
            raise KilledWorker("task", None, 3)
        return item

    outcomes = Cluster(20).outcomes(deadly, map(str, range(600)))
    assert isinstance(killed := outcomes.pop(500), Killed) and killed.item == "500"
    assert outcomes == {number: str(number) for number in range(600) if number != 500}
