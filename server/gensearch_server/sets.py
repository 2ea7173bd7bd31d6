"""Solves a stream of stimuli, many at a time, and gives the results in order. Memory does not grow with the stream."""

import asyncio
from collections.abc import AsyncGenerator, AsyncIterator
from dataclasses import dataclass

from gensearch_core.constellation import Constellation
from gensearch_core.errors import GenSearchError, InputError
from gensearch_core.solution import Failure, Solution
from gensearch_core.transcript import Transcript
from gensearch_proto.v1 import gensearch_pb2 as pb
from gensearch_server import intake
from gensearch_server.dispatcher import Dispatcher, Ticket


@dataclass(frozen=True)
class _Started:
    constellation: Constellation
    ticket: Ticket
    has_picture: bool


async def solve_in_order(
    stimuli: AsyncIterator[pb.Stimulus], search: intake.Search, dispatcher: Dispatcher
) -> AsyncGenerator[tuple[Solution | Failure, bool], None]:
    """Each result, and whether its stimulus was a picture. Closing the iterator cancels what is unfinished."""
    line: asyncio.Queue[_Started | Failure | None] = asyncio.Queue()
    window = asyncio.Semaphore(dispatcher.window)
    unfinished: set[Ticket] = set()

    async def start(stimulus: pb.Stimulus, field: str) -> _Started | Failure:
        try:
            if stimulus.picture:
                constellation = await asyncio.to_thread(intake.constellation, stimulus, field)
            else:  # staying on the loop lets neighbours reach a worker together, and form one cohort
                constellation = intake.constellation(stimulus, field)
        except InputError as error:
            return Failure(stimulus.name[: intake.MAX_NAME], str(error))
        ticket = dispatcher.submit(search.order(constellation, urgent=False))
        unfinished.add(ticket)
        return _Started(constellation, ticket, bool(stimulus.picture))

    async def start_all() -> None:
        try:
            number = 0
            async for stimulus in stimuli:
                await window.acquire()
                line.put_nowait(await start(stimulus, f"stimuli[{number}]"))
                number += 1
        finally:
            line.put_nowait(None)

    starter = asyncio.create_task(start_all())
    try:
        while (item := await line.get()) is not None:
            if isinstance(item, Failure):
                yield item, False
            else:
                yield await _result(item, search), item.has_picture
                unfinished.remove(item.ticket)
            window.release()
        await starter
    finally:
        starter.cancel()
        dispatcher.cancel(*unfinished)


async def _result(item: _Started, search: intake.Search) -> Solution | Failure:
    transcript = Transcript(item.constellation, search.spec, search.seed)
    try:
        *_, solution = [transcript.record(event) async for event in item.ticket.events()]
    except GenSearchError as error:
        return Failure(item.constellation.name, str(error))
    assert isinstance(solution, Solution)
    return solution
