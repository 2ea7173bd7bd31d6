import asyncio

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gensearch_core.errors import GenSearchError, InputError
from gensearch_proto.errors import BusyError
from gensearch_server.scheduling.dispatcher import MAX_TRIES, MAX_WINDOW, Dispatcher
from gensearch_server.scheduling.messages import ProcessKind, Progress, Result, TaskError
from tests.server.examples import capacity, task

RUN = [Progress(b"", number, 16 * number, []) for number in range(3)] + [Result(b"", 32)]


def submit(dispatcher, caller="someone", **settings):
    (search,) = dispatcher.submit([task(**settings)], asyncio.Event(), caller)
    return search


def events_of(search):
    async def collect():
        async with asyncio.timeout(5):
            return [event async for event in search.events()]

    return asyncio.run(collect())


def finish(dispatcher, search):
    dispatcher.deliver(search.worker, [(search.key, event) for event in RUN])


@pytest.mark.parametrize(
    ("settings", "kind"),
    [
        ({"single": True}, ProcessKind.DEFAULT_REQUEST),
        ({"single": True, "model": "auto"}, ProcessKind.DEFAULT_REQUEST),
        ({"single": True, "generations": 3}, ProcessKind.SINGLE_REQUESTS),
        ({}, ProcessKind.SETS),
        ({"model": "auto"}, ProcessKind.SETS),
        ({"method": "pygad"}, ProcessKind.ISOLATED),
        ({"single": True, "population": 20_000}, ProcessKind.ISOLATED),
    ],
)
def test_the_settings_choose_the_kind_of_process(settings, kind):
    assert task(**settings).options.process_kind is kind


def test_work_goes_to_the_worker_with_room_and_the_rest_waits():
    dispatcher = Dispatcher()
    workers = [dispatcher.join(capacity(1)), dispatcher.join(capacity(1))]
    searches = [submit(dispatcher) for _ in range(5)]
    assert [search.worker for search in searches] == [*workers, *workers, None]
    finish(dispatcher, searches[1])
    assert searches[4].worker is workers[1]


@pytest.mark.parametrize(("settings", "shares"), [({}, [32, 8, 0, 0]), ({"population": 20_000}, [10] * 4)])
def test_gpus_get_quick_searches_in_lots_and_others_evenly(settings, shares):
    dispatcher = Dispatcher()
    workers = [dispatcher.join(capacity(256)) for _ in range(4)]
    dispatcher.submit([task(**settings)] * 40, asyncio.Event())
    assert [len(worker.held) for worker in workers] == shares


def test_a_window_fills_a_gpu_twice_over_and_has_a_limit():
    dispatcher = Dispatcher()
    worker = dispatcher.join(capacity(256))
    dispatcher.submit([task()] * dispatcher.window(task().options), asyncio.Event())
    assert len(worker.held) == dispatcher.waiting == 512
    for _ in range(63):
        dispatcher.join(capacity(256))
    assert dispatcher.window(task().options) == MAX_WINDOW


def test_a_set_that_fills_a_worker_leaves_room_for_another_and_for_a_single_request():
    dispatcher = Dispatcher()
    worker = dispatcher.join(capacity(1))
    for _ in range(10):
        submit(dispatcher)
    assert submit(dispatcher, call_id=-2).worker is worker
    assert submit(dispatcher, single=True, generations=3).worker is worker


def test_a_default_request_goes_to_a_worker_at_once_whatever_others_have_asked_for():
    dispatcher = Dispatcher()
    worker = dispatcher.join(capacity(4))
    for number in range(170):
        submit(dispatcher, single=True, generations=1_000)
        submit(dispatcher, single=True, method="pygad")
        submit(dispatcher, call_id=-1 - number)
    assert submit(dispatcher, single=True).worker is worker
    assert dispatcher.waiting == (170 - 64) + (170 - 2) + (170 - 160)


def test_a_callers_further_default_requests_go_behind_a_new_callers():
    dispatcher = Dispatcher()
    worker = dispatcher.join(capacity(4))
    greedy = [submit(dispatcher, "greedy", single=True) for _ in range(5)]
    assert [search.worker for search in greedy] == [worker, worker, None, None, None]
    second = submit(dispatcher, "second", single=True)
    third = submit(dispatcher, "third", single=True)
    assert (second.worker, third.worker) == (worker, None)
    finish(dispatcher, greedy[0])
    assert (third.worker, greedy[2].worker) == (worker, None)


def test_a_default_request_is_refused_if_it_cannot_start_soon_and_any_other_waits(monkeypatch):
    monkeypatch.setattr("gensearch_server.scheduling.dispatcher.MAX_WAIT_SECONDS", 0.05)

    async def scenario():
        dispatcher = Dispatcher()
        patient = asyncio.ensure_future(anext(dispatcher.solve_single(task(single=True, generations=3), "a")))
        with pytest.raises(BusyError):
            await anext(dispatcher.solve_single(task(single=True), "b"))
        assert dispatcher.waiting == 1

        in_time = asyncio.ensure_future(anext(dispatcher.solve_single(task(single=True), "b")))
        await asyncio.sleep(0)
        worker = dispatcher.join(capacity(1))
        await asyncio.sleep(0.1)
        dispatcher.deliver(worker, [(key, RUN[0]) for key in worker.held])
        assert await patient == await in_time == RUN[0]

    asyncio.run(scenario())


def test_sets_that_hold_the_isolated_processes_take_turns_with_one_that_waits():
    dispatcher = Dispatcher()
    worker = dispatcher.join(capacity(1))
    sets = [dispatcher.submit([task(method="pygad", call_id=-n)] * 20, asyncio.Event()) for n in (1, 2, 3)]
    for _ in range(12):
        assert len({search.options.call_id for search in worker.held.values()}) == 2
        finish(dispatcher, next(iter(worker.held.values())))
    assert [sum(search.outcome is not None for search in searches) for searches in sets] == [4, 4, 4]


def test_a_search_that_fails_twice_leaves_its_batch_and_disturbs_nobody():
    dispatcher = Dispatcher()
    worker = dispatcher.join(capacity(1))
    other = submit(dispatcher)
    failing = submit(dispatcher)
    key = other.key
    for _ in range(2):
        assert failing.options.process_kind is ProcessKind.SETS
        dispatcher.deliver(worker, [(failing.key, TaskError("no download"))])
    assert (failing.worker, failing.options.process_kind) == (worker, ProcessKind.ISOLATED)
    assert (other.worker, other.key) == (worker, key)


def test_cancelling_tells_the_worker_and_frees_its_room():
    dispatcher = Dispatcher()
    worker = dispatcher.join(capacity(1))
    first, second, third = (submit(dispatcher) for _ in range(3))
    dispatcher.cancel(first)
    assert worker.take_commands().commands == {first.key: None, second.key: second.task, third.key: third.task}
    dispatcher.deliver(worker, [(first.key, RUN[0])])
    assert not first.unread


@given(st.lists(st.tuples(st.integers(0, 3), st.booleans()), max_size=MAX_TRIES - 1))
def test_a_stream_has_no_gap_and_no_repeat_wherever_its_tries_end(tries):
    dispatcher = Dispatcher()
    dispatcher.join(capacity(1))
    search = submit(dispatcher, single=True, generations=2)
    for reached, worker_dies in tries:
        worker = search.worker
        dispatcher.deliver(worker, [(search.key, event) for event in RUN[:reached]])
        if worker_dies:
            dispatcher.leave(worker, "killed")
            dispatcher.join(capacity(1))
        else:
            dispatcher.deliver(worker, [(search.key, TaskError("out of memory"))])
    finish(dispatcher, search)
    assert events_of(search) == RUN


def test_a_search_that_kills_every_process_it_is_in_fails_alone():
    dispatcher = Dispatcher()
    before, poison, after = (submit(dispatcher) for _ in range(3))
    worker = dispatcher.join(capacity(4))
    while worker.held:
        if poison.worker:
            beside = [key for key, search in worker.held.items() if search.options.call_id == poison.options.call_id]
            dispatcher.deliver(worker, [(key, TaskError("its process died")) for key in beside])
        else:
            finish(dispatcher, next(iter(worker.held.values())))
    assert events_of(before) == events_of(after) == RUN
    with pytest.raises(GenSearchError, match=f"failed {MAX_TRIES} times: its process died"):
        events_of(poison)


def test_bad_input_is_not_tried_again():
    dispatcher = Dispatcher()
    worker = dispatcher.join(capacity(1))
    search = submit(dispatcher)
    dispatcher.deliver(worker, [(search.key, TaskError("generator: none", is_bad_input=True))])
    assert not worker.held
    with pytest.raises(InputError, match="generator"):
        events_of(search)
