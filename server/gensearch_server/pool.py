"""Keeps a live worker in every place of the cluster, and carries messages between each and the dispatcher."""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Mapping
from typing import Any, NoReturn, TypeVar

from gensearch_core.errors import GenSearchError
from gensearch_models.model import Model
from gensearch_server.cluster import Cluster
from gensearch_server.config import Patience
from gensearch_server.dispatcher import Dispatcher, Seat
from gensearch_server.messages import Report
from gensearch_server.worker import Worker

log = logging.getLogger(__name__)
T = TypeVar("T")


class Pool:
    def __init__(
        self,
        cluster: Cluster,
        models: Mapping[str, Model],
        dispatcher: Dispatcher,
        patience: Patience,
        on_change: Callable[[], Awaitable[None]],
    ) -> None:
        """`on_change` is called whenever a worker has joined the dispatcher or left it."""
        self._cluster, self._dispatcher, self._patience, self._on_change = cluster, dispatcher, patience, on_change
        self._names = list(models)
        self._weights = [cluster.share(model) for model in models.values()]

    async def run(self) -> None:
        """Until it is cancelled. Raises if a place's first worker cannot start, since a second would fare no better."""
        await race(*(self._keep(place) for place in range(self._cluster.places())))

    async def _keep(self, place: int) -> NoReturn:
        has_worked, pause = False, 0.0
        while True:
            worker = self._cluster.start(Worker, self._cluster.device, self._names, *self._weights)
            try:
                late = f"no free {self._cluster.resource}, or not ready"
                capacity = await _within(self._patience.start, worker.start.remote(), late)
                has_worked, pause = True, 0.0
                await self._serve(worker, capacity)
            except Exception as error:
                if not has_worked:
                    raise GenSearchError(f"worker {place} could not start: {_one_line(error)}") from error
                log.warning("Replacing worker %d: %s", place, _one_line(error))
            finally:
                self._cluster.kill(worker)
            await asyncio.sleep(pause)
            pause = min(2 * pause + 1, 30)

    async def _serve(self, worker: Any, capacity: int) -> None:
        seat = self._dispatcher.join(capacity)
        try:
            await self._on_change()
            await race(self._send(worker, seat), self._listen(worker, seat))
        except Exception as error:
            self._dispatcher.leave(seat, _one_line(error))
            await self._on_change()
            raise

    async def _send(self, worker: Any, seat: Seat) -> NoReturn:
        while True:
            changes = await seat.changes()
            await _within(self._patience.silence, worker.send.remote(changes), "silent")

    async def _listen(self, worker: Any, seat: Seat) -> NoReturn:
        while True:
            report: Report = await _within(self._patience.silence, worker.poll.remote(), "silent")
            self._dispatcher.deliver(seat, report.events)
            if report.step_seconds > self._patience.step:
                raise TimeoutError(f"stuck in one step for {self._patience.step:g} s")


async def race(*work: Awaitable[object]) -> None:
    """Ends, or raises, as the first of these does, once the others are cancelled."""
    tasks = [asyncio.ensure_future(each) for each in work]
    try:
        done, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
        for task in done:
            task.result()
    finally:
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)


async def _within(seconds: float, reply: Awaitable[T], complaint: str) -> T:
    try:
        async with asyncio.timeout(seconds):
            return await reply
    except TimeoutError:
        raise TimeoutError(f"{complaint} after {seconds:g} s") from None


def _one_line(error: BaseException) -> str:
    cause = getattr(error, "cause", None) or error  # Ray wraps what a worker raised in a page of traceback
    return f"{type(cause).__name__}: {cause}".splitlines()[0]
