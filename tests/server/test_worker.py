"""A real worker with real child processes, without Ray. Last come the faults that need an engine in this process."""

import asyncio
import itertools
import os
import pickle
import socket
import sys
import time
from dataclasses import replace

import psutil
import pytest

from gensearch.engine import Engine
from gensearch_core.errors import GenSearchError, InputError
from gensearch_server.scheduling.messages import NumberedCommands, ProcessKind, Progress, Result, TaskError
from gensearch_server.workers import engine_process
from gensearch_server.workers.channel import Channel, EngineSetup
from gensearch_server.workers.engine_process import Searcher
from gensearch_server.workers.worker import Worker, WorkerSetup
from tests.server import examples
from tests.server.process import eventually, is_gone

if sys.platform == "win32":
    pytest.skip("the server does not run on Windows", allow_module_level=True)

SETUP = EngineSetup("cpu", 1, pickle.dumps({}))


def task(single=False, **settings):
    return examples.task(single, **examples.TINY | settings)


def as_kind(kind, given):
    return given._replace(options=replace(given.options, process_kind=kind))


class Driver:
    """Stands in for the pool. The worker's event loop runs only during this object's calls."""

    def __init__(self, runner):
        self.run = runner.run
        self.worker = Worker(WorkerSetup(SETUP, stuck_seconds=600, may_be_alone=False))
        self.ended = {}
        self.keys = itertools.count()
        self.numbers = itertools.count()

    def send(self, commands):
        self.run(self.worker.send(NumberedCommands(next(self.numbers), commands)))

    def add(self, given):
        key = next(self.keys)
        self.send({key: given})
        return key

    def poll_until(self, condition):
        def poll():
            for key, event in self.run(self.worker.poll(0.02)):
                if not isinstance(event, Progress):
                    self.ended[key] = event
            return condition()

        eventually(poll, pause=0)

    def outcome(self, key):
        self.poll_until(lambda: key in self.ended)
        return self.ended[key]

    def process_of(self, key):
        (child,) = (child for child in self.worker._children if key in child.tasks)
        self.poll_until(lambda: child.ready)
        return psutil.Process(child.ready.pid)

    def add_and_wait_until_busy(self, given):
        key = next(self.keys)
        earlier = {child.ready.pid: psutil.Process(child.ready.pid).cpu_times().user for child in self.ready()}
        self.send({key: given})
        process = self.process_of(key)
        self.poll_until(lambda: process.cpu_times().user > earlier.get(process.pid, 0) + 0.2)
        return key, process

    def ready(self):
        return [child for child in self.worker._children if child.ready]

    def clear(self):
        self.send({key: None for child in self.worker._children for key in child.tasks})
        self.poll_until(lambda: all(child.is_idle and child.ready for child in self.worker._children))


@pytest.fixture(scope="module")
def started(plugin_folder):
    with pytest.MonkeyPatch.context() as patch, asyncio.Runner() as runner:
        patch.setenv("PYTHONPATH", str(plugin_folder), prepend=os.pathsep)
        driver = Driver(runner)
        try:
            driver.run(driver.worker.start())
            yield driver
        finally:
            driver.worker._launcher.close()


@pytest.fixture
def driver(started, installed_plugins, monkeypatch):
    monkeypatch.setattr("gensearch_server.workers.children.CANCEL_SECONDS", 0.3)
    yield started
    started.clear()


LONG = {
    "descent": {"method": "gradient", "gradient_steps": 50_000, "generations": 1},
    "population": {"population": 20_000, "generator": "plain", "classes": "3,8", "generations": 1_000},
    "pygad": {"method": "pygad", "population": 5_000},
    "bank": {"canny_low": 41, "warm_start": 200_000},
    "a plug-in in native code": {"method": "stuck"},
}


@pytest.mark.parametrize("settings", LONG.values(), ids=LONG)
def test_a_long_step_holds_up_no_default_request_and_is_killed_when_it_is_cancelled(driver, settings):
    key, process = driver.add_and_wait_until_busy(task(single=True, **settings))
    assert isinstance(driver.outcome(driver.add(examples.task(single=True))), Result)
    assert key not in driver.ended

    driver.send({key: None})
    driver.clear()
    if not is_gone(process):  # its step happened to end in time
        before = process.cpu_times().user
        time.sleep(0.2)
        assert is_gone(process) or process.cpu_times().user == before
    assert isinstance(driver.outcome(driver.add(task(single=True))), Result)


def test_a_default_request_that_overruns_holds_up_no_new_one(driver):
    """As `auto` does while it downloads a model."""
    slow, process = driver.add_and_wait_until_busy(as_kind(ProcessKind.DEFAULT_REQUEST, task(True, method="stuck")))
    new = driver.add(examples.task(single=True))
    assert driver.process_of(new) != process
    assert isinstance(driver.outcome(new), Result)
    assert slow not in driver.ended


def test_only_default_requests_run_at_the_workers_own_priority(driver):
    endless = task(single=True, generations=1_000)
    added = {kind: driver.process_of(driver.add(as_kind(kind, endless))).nice() - os.nice(0) for kind in ProcessKind}
    assert [kind for kind, niceness in added.items() if not niceness] == [ProcessKind.DEFAULT_REQUEST]


def test_a_quick_step_is_cancelled_without_a_kill(driver, monkeypatch):
    monkeypatch.setattr("gensearch_server.workers.children.CANCEL_SECONDS", 60)
    _, process = driver.add_and_wait_until_busy(task(single=True, generations=1_000))
    driver.clear()
    assert not is_gone(process)


def test_more_calls_than_processes_share_them_and_a_short_one_ends_first(driver):
    endless = [driver.add(task(single=True, generations=1_000)) for _ in range(6)]
    assert len(set(map(driver.process_of, endless))) <= 2
    assert isinstance(driver.outcome(driver.add(task(single=True))), Result)
    assert not driver.ended.keys() & endless


def test_a_process_that_dies_fails_only_its_own_searches_and_is_replaced(driver):
    doomed, process = driver.add_and_wait_until_busy(task(generations=1_000))
    other = driver.add(task(single=True, generations=20))
    process.kill()
    assert driver.outcome(doomed) == TaskError("its process died")
    assert isinstance(driver.outcome(other), Result)
    assert driver.outcome(driver.add(task())).seconds > 0


def test_a_cancellation_that_overtakes_its_task_still_cancels_it(driver):
    first = next(driver.numbers)
    second = next(driver.numbers)
    cancelled = next(driver.keys)
    kept = next(driver.keys)
    driver.run(driver.worker.send(NumberedCommands(second, {cancelled: None, kept: task(generations=20)})))
    driver.run(driver.worker.send(NumberedCommands(first, {cancelled: task(generations=1)})))
    assert isinstance(driver.outcome(kept), Result)
    assert cancelled not in driver.ended


@pytest.mark.parametrize("excuse", ["a download", "long steps"])
def test_a_silent_process_is_killed_unless_it_has_an_excuse(driver, monkeypatch, tmp_path, excuse):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path))
    stuck = task(single=True, method="stuck")
    if excuse == "long steps":
        stuck = stuck._replace(options=replace(stuck.options, step_seconds=100))
    key, process = driver.add_and_wait_until_busy(stuck)
    (child,) = (child for child in driver.worker._children if key in child.tasks)
    download = tmp_path / "models--our--tiny" / "blobs" / "weights.incomplete"
    if excuse == "a download":
        download.parent.mkdir(parents=True)
        download.touch()

    child.active_at -= 1_000
    assert driver.run(driver.worker.poll(0)) == []

    if excuse == "a download":
        os.utime(download, (0, time.time() - 1_000))
    else:
        child.active_at -= 2_000
    assert "stuck in one step" in driver.outcome(key).message
    eventually(lambda: is_gone(process))


def test_idle_processes_end_and_the_spare_ones_stay(driver, monkeypatch):
    driver.outcome(driver.add(task(single=True)))
    monkeypatch.setattr("gensearch_server.workers.worker.IDLE_SECONDS", 0)
    driver.run(driver.worker.poll(0))
    assert {child.kind for child in driver.worker._children} == {ProcessKind.DEFAULT_REQUEST, ProcessKind.SETS}


def test_a_worker_that_cannot_fork_gives_the_same_result(driver):
    """This is how it runs on a GPU and on macOS."""
    expected = driver.outcome(driver.add(task(single=True)))
    with asyncio.Runner() as runner:
        unforked = Driver(runner)
        unforked.worker._launcher.forks = False
        unforked.worker._fewest_children = {ProcessKind.SINGLE_REQUESTS: 1}
        try:
            unforked.run(unforked.worker.start())
            result = unforked.outcome(unforked.add(task(single=True)))
        finally:
            unforked.worker._launcher.close()
    assert (result.covered, result.evaluations) == (expected.covered, expected.evaluations)


@pytest.mark.parametrize(("forks", "cause"), [(True, "its process ended while it loaded"), (False, "its process died")])
def test_a_worker_whose_children_cannot_start_fails(monkeypatch, forks, cause):
    monkeypatch.setattr("gensearch_server.workers.children._PROGRAM", "no_such_module")
    with asyncio.Runner() as runner:
        broken = Driver(runner)
        broken.worker._launcher.forks = forks
        try:
            with pytest.raises(GenSearchError, match=cause):
                broken.run(broken.worker.start())
        finally:
            broken.worker._launcher.close()


def test_a_child_that_cannot_load_says_why(monkeypatch):
    monkeypatch.setattr(engine_process, "_end_with_parent", lambda: None)
    ours, theirs = socket.socketpair()
    with ours:
        Channel(ours).send(SETUP._replace(device="abacus"))
        with pytest.raises(InputError):
            engine_process.main("engine", str(theirs.detach()))
        assert "abacus" in Channel(ours).receive().message


def last_events(searcher, tasks):
    searcher.apply(tasks)
    events = {}
    while not searcher.is_idle:
        events.update(searcher.step())
    return events


def test_a_result_that_cannot_be_encoded_fails_its_search_alone(monkeypatch):
    monkeypatch.setattr("gensearch_proto.readable.encode_solution", lambda *_, **__: 1 / 0)
    events = last_events(Searcher(SETUP), {1: task(packed=False), 2: task()})
    assert events[1] == TaskError("ZeroDivisionError: division by zero")
    assert isinstance(events[2], Result)


def test_an_error_that_lasts_ends_the_process_and_one_that_passes_does_not(monkeypatch):
    error = RuntimeError("CUDA error: an illegal memory access")
    monkeypatch.setattr(Engine, "step", lambda _: [(1, error)])
    monkeypatch.setattr(Engine, "warm_up", lambda *_: None)
    assert last_events(Searcher(SETUP), {1: task()}) == {1: TaskError(f"RuntimeError: {error}")}

    def fail_again(*_):
        raise error

    monkeypatch.setattr(Engine, "warm_up", fail_again)
    with pytest.raises(RuntimeError, match="illegal memory access"):
        last_events(Searcher(SETUP), {1: task()})
