import asyncio

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gensearch_core.errors import GenSearchError, InputError
from gensearch_core.solution import Answer, Generation
from gensearch_core.spec import SearchSpec
from gensearch_server.dispatcher import MAX_TRIES, Dispatcher
from gensearch_server.messages import Fault, Order

ANSWER = Answer(*[None] * len(Answer.__match_args__))
RUN = [Generation(number, *[None] * 6, 16 * number, None) for number in range(3)] + [ANSWER]


def order(urgent=False, **settings):
    return Order("mnist", None, SearchSpec(**settings), 0, urgent)


def events_of(ticket):
    async def collect():
        async with asyncio.timeout(5):
            return [event async for event in ticket.events()]

    return asyncio.run(collect())


def finish(dispatcher, ticket):
    dispatcher.deliver(ticket.seat, [(ticket.key, event) for event in RUN])


def test_work_goes_to_the_worker_with_room_and_the_rest_waits():
    dispatcher = Dispatcher()
    seats = [dispatcher.join(1), dispatcher.join(1)]
    tickets = [dispatcher.submit(order()) for _ in range(5)]
    assert [ticket.seat for ticket in tickets] == [*seats, *seats, None]
    finish(dispatcher, tickets[1])
    assert tickets[4].seat is seats[1]


def test_an_urgent_search_does_not_wait_behind_a_set():
    dispatcher = Dispatcher()
    seat = dispatcher.join(1)
    for _ in range(10):
        dispatcher.submit(order())
    assert dispatcher.submit(order(urgent=True)).seat is seat


@pytest.mark.parametrize(
    "huge", [{"population": 20_000}, {"method": "pygad"}, {"method": "gradient", "generations": 1}]
)
@pytest.mark.parametrize("urgent", [False, True])
def test_slow_searches_take_no_room_from_ordinary_ones(huge, urgent):
    dispatcher = Dispatcher()
    seat = dispatcher.join(1)
    for _ in range(10):
        dispatcher.submit(order(urgent, **huge))
    assert dispatcher.submit(order(urgent)).seat is seat


def test_a_suspect_clears_a_worker_at_no_cost_to_the_others():
    dispatcher = Dispatcher()
    seat = dispatcher.join(1)
    slow, suspect = dispatcher.submit(order(population=20_000)), dispatcher.submit(order())
    for _ in range(2):
        dispatcher.deliver(seat, [(suspect.key, Fault("out of memory"))])
    assert list(seat.held.values()) == [suspect]
    finish(dispatcher, suspect)
    assert (slow.seat, slow.failures) == (seat, 0)


def test_an_urgent_search_waits_for_one_of_a_sets_suspects_and_not_for_all():
    dispatcher = Dispatcher()
    first, second = dispatcher.submit(order()), dispatcher.submit(order())
    for _ in range(2):
        dispatcher.leave(dispatcher.join(1), "killed")
    seat, urgent = dispatcher.join(1), dispatcher.submit(order(urgent=True))
    for ticket in (first, urgent, second):
        assert list(seat.held.values()) == [ticket]
        finish(dispatcher, ticket)


def test_cancelling_tells_the_worker_and_frees_its_room():
    dispatcher = Dispatcher()
    seat = dispatcher.join(1)
    first, second, third = (dispatcher.submit(order()) for _ in range(3))
    dispatcher.cancel(first)
    assert asyncio.run(seat.changes()) == {first.key: None, second.key: second.order, third.key: third.order}
    dispatcher.deliver(seat, [(first.key, RUN[0])])
    assert first.inbox.empty()


@given(st.lists(st.tuples(st.integers(0, 3), st.booleans()), max_size=MAX_TRIES - 1))
def test_a_stream_has_no_gap_and_no_repeat_wherever_its_tries_end(tries):
    dispatcher = Dispatcher()
    dispatcher.join(1)
    ticket = dispatcher.submit(order(urgent=True))
    for reached, worker_dies in tries:
        seat, key = ticket.seat, ticket.key
        dispatcher.deliver(seat, [(key, event) for event in RUN[:reached]])
        if worker_dies:
            dispatcher.leave(seat, "killed")
            dispatcher.join(1)
        else:
            dispatcher.deliver(seat, [(key, Fault("out of memory"))])
    finish(dispatcher, ticket)
    assert events_of(ticket) == RUN


def test_a_search_that_kills_every_worker_fails_alone():
    dispatcher = Dispatcher()
    before, poison, after = (dispatcher.submit(order()) for _ in range(3))
    seat = dispatcher.join(4)
    while seat.held:
        if poison.seat:
            dispatcher.leave(seat, "killed")
            seat = dispatcher.join(4)
        else:
            finish(dispatcher, next(iter(seat.held.values())))
    assert events_of(before) == events_of(after) == RUN
    with pytest.raises(GenSearchError, match=f"failed {MAX_TRIES} times: killed"):
        events_of(poison)


def test_bad_input_is_not_tried_again():
    dispatcher = Dispatcher()
    seat = dispatcher.join(1)
    ticket = dispatcher.submit(order())
    dispatcher.deliver(seat, [(ticket.key, Fault("generator: none", is_bad_input=True))])
    assert not seat.held
    with pytest.raises(InputError, match="generator"):
        events_of(ticket)
