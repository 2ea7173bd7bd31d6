"""The faults that a real worker cannot be made to show on demand. test_faults.py has the others."""

import asyncio
from types import SimpleNamespace
from unittest.mock import AsyncMock, Mock

import pytest

from gensearch_core.errors import GenSearchError
from gensearch_server.cluster import Resources
from gensearch_server.config import Timeouts, WorkerPlan
from gensearch_server.scheduling.dispatcher import Dispatcher
from gensearch_server.waiting import race
from gensearch_server.workers.pool import Pool
from gensearch_server.workers.worker import Worker
from tests.server.examples import capacity, task


def worker(**methods):
    return SimpleNamespace(**{name: SimpleNamespace(remote=method) for name, method in methods.items()})


def pool_of(*workers, dispatcher, on_change):
    cluster = Mock(is_embedded=True, placed=AsyncMock(), start=Mock(side_effect=workers))
    return Pool(cluster, WorkerPlan("GPU", 1, 1), {}, dispatcher, Timeouts(start=0.1), on_change), cluster


def test_a_worker_that_is_never_placed_is_reported_with_the_missing_resource():
    pool, cluster = pool_of(worker(), dispatcher=Dispatcher(), on_change=AsyncMock())
    cluster.placed = lambda _: asyncio.Event().wait()
    with pytest.raises(GenSearchError, match=r"a GPU worker could not start: .*no free GPU"):
        asyncio.run(pool.run())


def test_a_page_is_made_readable_by_a_worker_and_without_one_if_need_be(monkeypatch):
    monkeypatch.setattr("gensearch_server.workers.pool.made_readable", lambda _: ["here"])
    drawing = AsyncMock(side_effect=[["there"], RuntimeError("killed"), ["there"]])
    sound = worker(
        start=AsyncMock(return_value=capacity(1)), poll=lambda *_: asyncio.Event().wait(), make_readable=drawing
    )
    joined = asyncio.Event()
    pages = []
    pool, _ = pool_of(sound, dispatcher=Dispatcher(), on_change=AsyncMock(side_effect=joined.set))

    async def fetch():
        await joined.wait()
        pages.extend([await pool.make_readable([]) for _ in range(3)])

    pages.append(asyncio.run(pool.make_readable([])))
    asyncio.run(race(pool.run(), fetch(), asyncio.sleep(10)))
    assert pages == [["here"], ["there"], ["here"], ["there"]]


def test_a_worker_that_can_start_no_more_children_is_replaced():
    broken = worker(start=AsyncMock(return_value=capacity(1)), poll=AsyncMock(side_effect=GenSearchError("no memory")))
    sound = worker(start=AsyncMock(return_value=capacity(1)), poll=lambda *_: asyncio.Event().wait())
    dispatcher = Dispatcher()
    counts = []
    replaced = asyncio.Event()

    async def on_change():
        counts.append(len(dispatcher.workers))
        if len(counts) == 3:
            replaced.set()

    pool, cluster = pool_of(broken, sound, dispatcher=dispatcher, on_change=on_change)
    asyncio.run(race(pool.run(), replaced.wait(), asyncio.sleep(10)))
    assert counts == [1, 0, 1]
    assert cluster.kill.call_args_list[0].args == (broken,)


class SharedCluster:
    """Places actors in order while its GPUs have room, as Ray does. Other programs hold `taken` of them."""

    is_embedded = False

    def __init__(self, gpus, taken):
        self.gpus = gpus
        self.taken = taken
        self.running = []
        self.pending = []

    def free(self):
        return self.gpus - self.taken - sum(actor.size.amount for actor in self.running)

    def resources(self):
        return Resources({"CPU": 64, "GPU": self.gpus}, {"CPU": 64, "GPU": self.free()}, cores_per_gpu=16)

    def start(self, size, kind, *_):
        if kind is Worker:
            actor = worker(
                start=AsyncMock(return_value=capacity(1)), poll=lambda *_: asyncio.Event().wait(), send=AsyncMock()
            )
        else:
            actor = worker(memory=AsyncMock(return_value=40 * 10**9))
        actor.size = size
        self.pending.append(actor)
        return actor

    async def placed(self, actor):
        while self.free() < actor.size.amount:
            await asyncio.sleep(0.005)
        self.pending.remove(actor)
        self.running.append(actor)

    def kill(self, actor):
        (self.running if actor in self.running else self.pending).remove(actor)


def test_a_joined_cluster_is_asked_for_more_while_work_is_queued_and_gets_idle_workers_back(monkeypatch):
    monkeypatch.setattr("gensearch_server.workers.pool.SCAN_SECONDS", 0.01)
    monkeypatch.setattr("gensearch_server.workers.pool.PENDING_SECONDS", 0.05)
    cluster = SharedCluster(gpus=3, taken=2)
    dispatcher = Dispatcher()
    pool = Pool(cluster, WorkerPlan(None, None, None), {}, dispatcher, Timeouts(), AsyncMock())

    async def until(serving, pending):
        async with asyncio.timeout(10):
            while (len(dispatcher.workers), len(cluster.pending)) != (serving, pending):
                await asyncio.sleep(0.005)

    async def scenario():
        await until(serving=2, pending=0)  # two share the one free GPU of 40 GB
        searches = dispatcher.submit([task()] * 100, asyncio.Event())
        await until(serving=2, pending=2)
        cluster.gpus += 1
        await until(serving=4, pending=4)
        dispatcher.cancel(*searches)
        await until(serving=4, pending=0)
        monkeypatch.setattr("gensearch_server.workers.pool.IDLE_SECONDS", 0)
        await until(serving=1, pending=0)
        await asyncio.sleep(0.1)
        assert (len(cluster.running), cluster.pending) == (1, [])

    asyncio.run(race(pool.run(), scenario()))
