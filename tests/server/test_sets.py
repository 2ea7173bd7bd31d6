import asyncio

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gensearch_core.errors import InputError
from gensearch_proto.errors import StalledError
from gensearch_server import limits
from gensearch_server.scheduling.dispatcher import Dispatcher
from gensearch_server.scheduling.messages import Result, TaskError
from gensearch_server.scheduling.sets import solve_in_order
from gensearch_server.waiting import race
from tests.server.examples import capacity, task


def test_a_silent_client_is_dropped_only_once_it_has_nothing_to_wait_for(monkeypatch):
    monkeypatch.setattr(limits, "STALL_SECONDS", 0.5)

    async def one_and_then_silence():
        yield [("only", task())]
        await asyncio.Event().wait()

    async def scenario():
        dispatcher = Dispatcher()
        worker = dispatcher.join(capacity(1))
        results = solve_in_order(one_and_then_silence(), dispatcher)
        first = asyncio.ensure_future(anext(results))
        await asyncio.sleep(1)
        dispatcher.deliver(worker, [(key, TaskError("at last", is_bad_input=True)) for key in worker.held])
        assert [(tag, str(error)) for tag, error in await first] == [("only", "at last")]
        with pytest.raises(StalledError):
            await anext(results)

    asyncio.run(scenario())


@given(st.lists(st.lists(st.booleans(), max_size=40), max_size=4), st.randoms(use_true_random=True))
def test_outcomes_keep_their_order_and_the_window_however_workers_answer(batches, random):
    sound = task()
    bad = InputError("blank")
    dispatcher = Dispatcher()
    worker = dispatcher.join(capacity(2))
    tasks = [
        [((number, at), sound._replace(dot_bytes=bytes([number, at])) if ok else bad) for at, ok in enumerate(batch)]
        for number, batch in enumerate(batches)
    ]

    async def upload():
        for batch in tasks:
            yield batch

    async def work():
        while True:
            await asyncio.sleep(0)
            assert len(worker.held) + dispatcher.waiting <= dispatcher.window(sound.options)
            some = [(key, search) for key, search in worker.held.items() if random.random() < 0.5]
            dispatcher.deliver(worker, [(key, Result(search.task.dot_bytes, 0)) for key, search in some])

    async def read():
        outcomes.extend([outcome async for ready in solve_in_order(upload(), dispatcher) for outcome in ready])

    outcomes = []
    asyncio.run(race(read(), work(), asyncio.sleep(10)))
    expected = [(tag, bad if given is bad else Result(bytes(tag), 0)) for batch in tasks for tag, given in batch]
    assert outcomes == expected
