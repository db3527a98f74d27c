"""How items go to workers, with threads in place of a cluster."""

import time
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import count
from types import SimpleNamespace

import pytest
from distributed import KilledWorker

from annotator.cluster import feeder
from annotator.cluster.finished import Killed, outcomes_of
from annotator.cluster.local import local_cluster


class Done(Future):
    """What Dask adds to a future."""

    def __init__(self, client, key):
        super().__init__()
        self.client, self.key = client, key

    @property
    def status(self):
        return "error" if self.exception() else "finished"


class Cluster:
    """It is the roster and the client too. `tasks` has each one's worker and its number of items."""

    def __init__(self, workers, pool=None):
        self.workers, self.pool, self.tasks = dict.fromkeys(map(str, range(workers)), 1), pool, []

    def threads(self):
        return self.workers

    def size(self):
        return len(self.workers)

    def start_waiting(self):
        pass

    def submit(self, task, function, workers, **_):
        self.tasks.append((workers[0], len(task.args[0])))
        future = Done(self, len(self.tasks))
        if self.pool:
            self.pool.submit(lambda: future.set_result(task(function)))
            return future
        try:
            future.set_result(task(function))
        except KilledWorker as error:
            future.set_exception(error)
        return future

    def gather(self, futures, errors):
        return {key: future.result() for key, future in futures.items()}

    def outcomes(self, function, items):
        return dict(feeder.Feeder(self, self.submit, function).outcomes(enumerate(items)))


@pytest.fixture(autouse=True)
def driver(monkeypatch):
    """In each round, which takes a second, it uses `load` seconds of CPU."""
    driver = SimpleNamespace(load=1.0, used=0.0, perf_counter=count().__next__)

    def process_time():
        driver.used += driver.load
        return driver.used

    driver.process_time = process_time
    monkeypatch.setattr(feeder, "time", driver)
    return driver


@pytest.mark.parametrize(("workers", "load", "most"), [(2, 1.0, 1), (20, 0.1, 1), (20, 1.0, feeder.MOST_ITEMS)])
def test_items_share_a_task_only_if_many_workers_keep_the_driver_busy(driver, workers, load, most):
    driver.load, cluster = load, Cluster(workers)
    assert cluster.outcomes(str, range(1003)) == dict(enumerate(map(str, range(1003))))
    assert max(items for _, items in cluster.tasks) == most


def test_busy_workers_get_one_item_at_a_time_and_each_gets_some(driver):
    driver.load = 0.01
    with ThreadPoolExecutor(1) as pool:
        cluster = Cluster(20, pool)
        cluster.outcomes(time.sleep, [0.01] * 100)
    assert {items for _, items in cluster.tasks} == {1}
    assert [worker for worker, _ in cluster.tasks[:20]] == list(cluster.workers)


def test_tasks_shrink_again_when_the_driver_falls_idle(driver):
    def items():
        yield from range(1000)
        driver.load = 0.01
        yield from range(1000)

    cluster = Cluster(20)
    cluster.outcomes(str, items())
    sizes = [size for _, size in cluster.tasks]
    assert max(sizes) == feeder.MOST_ITEMS and set(sizes[-100:]) == {1}


def test_large_items_do_not_share_a_task(monkeypatch):
    monkeypatch.setattr(feeder, "BYTES_IN_FLIGHT", 20 * 40)
    cluster = Cluster(20)
    cluster.outcomes(str, range(200))
    assert {items for _, items in cluster.tasks} == {1}


def test_items_with_large_outcomes_do_not_share_a_task(monkeypatch):
    monkeypatch.setattr(feeder, "BYTES_FETCHED", 1500)
    cluster = Cluster(20)
    cluster.outcomes(bytes, [1000] * 200)
    assert {items for _, items in cluster.tasks} == {1}


def test_a_small_outcome_does_not_let_many_large_ones_be_fetched_at_once(monkeypatch):
    fetches = []
    monkeypatch.setattr(feeder, "BYTES_FETCHED", 100_000)
    monkeypatch.setattr(feeder, "outcomes_of", lambda futures: fetches.append(len(futures)) or outcomes_of(futures))
    # No task counts as finished until all have been sent, as when the driver is behind.
    cluster, held = Cluster(100), []
    cluster.pool = SimpleNamespace(submit=held.append)

    def sizes():
        yield 1
        held.pop()()
        yield from [100_000, 1] * 50
        for finish in held:
            finish()

    assert len(cluster.outcomes(bytes, sizes())) == 101
    assert fetches == [1, feeder.MOST_FETCHED] + [1] * (100 - feeder.MOST_FETCHED)


def test_only_the_item_that_kills_is_blamed():
    def deadly(item):
        if item == "500":
            raise KilledWorker("task", None, 3)
        return item

    outcomes = Cluster(20).outcomes(deadly, map(str, range(600)))
    assert isinstance(killed := outcomes.pop(500), Killed) and killed.item == "500"
    assert outcomes == {number: str(number) for number in range(600) if number != 500}


@pytest.mark.slow
def test_outcomes_fetched_together_keep_their_order_and_an_error_keeps_its_place():
    with local_cluster(1) as client:
        futures = [client.submit(int, text) for text in ("3", "1", "two", "4")]
        assert [bool(future.exception()) for future in futures] == [False, False, True, False]
        outcomes = outcomes_of(futures)
        assert [next(outcomes), next(outcomes)] == [3, 1]
        with pytest.raises(ValueError, match="two"):
            next(outcomes)
