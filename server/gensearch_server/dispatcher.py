"""Decides which worker runs which search, and what happens when one fails. It knows neither Ray nor gRPC."""

import asyncio
import itertools
from collections import OrderedDict
from collections.abc import AsyncIterator, Iterable
from dataclasses import dataclass, field

from gensearch_core.errors import GenSearchError, InputError
from gensearch_core.solution import Answer, Generation
from gensearch_server.messages import Event, Fault, Order

MAX_WAITING = 1_000  # urgent searches; a set waits at its sender instead
MAX_TRIES = 5
TRIES_IN_COMPANY = 2  # after these a search runs alone, so that one that kills workers takes no other with it


class BusyError(GenSearchError):
    """A queue is full. The same request may succeed later."""


@dataclass(eq=False)
class Ticket:
    """A search that the dispatcher has accepted. Its events pile up here, so a slow reader holds up no worker."""

    order: Order
    key: int  # new at every try, so that late news of an earlier one is ignored
    seat: "Seat | None" = None
    failures: int = 0
    generations_seen: int = 0
    inbox: asyncio.Queue[Generation | Answer | GenSearchError] = field(default_factory=asyncio.Queue)

    @property
    def runs_alone(self) -> bool:
        return self.failures >= TRIES_IN_COMPANY

    async def events(self) -> AsyncIterator[Generation | Answer]:
        """Every generation once and in order, then the answer, however many tries it takes."""
        while True:
            event = await self.inbox.get()
            if isinstance(event, GenSearchError):
                raise event
            yield event
            if isinstance(event, Answer):
                return


class Seat:
    """The dispatcher's view of one worker."""

    def __init__(self, capacity: int) -> None:
        self.room = 2 * capacity  # for each priority: one load running and one at hand, so the worker never idles
        self.held: dict[int, Ticket] = {}
        self.loads = {True: 0, False: 0}  # by urgency
        self._alone: Ticket | None = None
        self._unsent: dict[int, Order | None] = {}
        self._changed = asyncio.Event()

    def accepts(self, ticket: Ticket) -> bool:
        if ticket.runs_alone or self._alone is not None:
            return not self.held
        return self.loads[ticket.order.urgent] < self.room

    def give(self, ticket: Ticket) -> None:
        ticket.seat, self.held[ticket.key] = self, ticket
        self._alone = ticket if ticket.runs_alone else None
        self.loads[ticket.order.urgent] += 1
        self.tell(ticket.key, ticket.order)

    def release(self, ticket: Ticket) -> None:
        del self.held[ticket.key]
        ticket.seat = self._alone = None
        self.loads[ticket.order.urgent] -= 1

    def tell(self, key: int, order: Order | None) -> None:
        self._unsent[key] = order
        self._changed.set()

    async def changes(self) -> dict[int, Order | None]:
        """All that the worker has not been told yet."""
        await self._changed.wait()
        self._changed.clear()
        unsent, self._unsent = self._unsent, {}
        return unsent


class Dispatcher:
    """All of it runs on the event loop, so it needs no locks."""

    def __init__(self) -> None:
        self.seats: list[Seat] = []
        self._waiting: dict[bool, OrderedDict[Ticket, None]] = {True: OrderedDict(), False: OrderedDict()}
        self._keys = itertools.count()

    @property
    def window(self) -> int:
        """How many of a set's searches to keep unanswered. Results leave in order, so it exceeds the workers' room."""
        return max(2 * sum(seat.room for seat in self.seats), 16)

    def submit(self, order: Order) -> Ticket:
        """Whoever submits a search must cancel it when they stop listening."""
        if order.urgent and len(self._waiting[True]) >= MAX_WAITING:
            raise BusyError(f"the server is busy: {MAX_WAITING:,} requests are waiting; try again later")
        ticket = Ticket(order, next(self._keys))
        self._waiting[order.urgent][ticket] = None
        self._assign()
        return ticket

    def cancel(self, *tickets: Ticket) -> None:
        """Does nothing to a search that has ended."""
        for ticket in tickets:
            self._waiting[ticket.order.urgent].pop(ticket, None)
            if (seat := ticket.seat) is not None:
                seat.release(ticket)
                seat.tell(ticket.key, None)
        self._assign()

    def join(self, capacity: int) -> Seat:
        seat = Seat(capacity)
        self.seats.append(seat)
        self._assign()
        return seat

    def leave(self, seat: Seat, reason: str) -> None:
        self.seats.remove(seat)
        for ticket in reversed(list(seat.held.values())):
            seat.release(ticket)
            self._retry(ticket, Fault(reason))
        self._assign()

    def deliver(self, seat: Seat, events: Iterable[tuple[int, Event]]) -> None:
        for key, event in events:
            if (ticket := seat.held.get(key)) is None:
                continue
            if isinstance(event, Generation):
                # A search that is run again repeats its generations exactly, so those already seen can be dropped.
                if event.number == ticket.generations_seen:
                    ticket.generations_seen += 1
                    ticket.inbox.put_nowait(event)
                continue
            seat.release(ticket)
            if isinstance(event, Answer):
                ticket.inbox.put_nowait(event)
            else:
                self._retry(ticket, event)
        self._assign()

    def _retry(self, ticket: Ticket, fault: Fault) -> None:
        ticket.failures += 1
        if fault.is_bad_input:
            ticket.inbox.put_nowait(InputError(fault.message))
        elif ticket.failures == MAX_TRIES:
            ticket.inbox.put_nowait(GenSearchError(f"the search failed {MAX_TRIES} times: {fault.message}"))
        else:
            ticket.key = next(self._keys)
            waiting = self._waiting[ticket.order.urgent]
            waiting[ticket] = None
            waiting.move_to_end(ticket, last=False)

    def _assign(self) -> None:
        for waiting in self._waiting.values():
            while waiting:
                ticket = next(iter(waiting))
                seats = [seat for seat in self.seats if seat.accepts(ticket)]
                if not seats:
                    return  # nothing overtakes, or a search that must run alone would never find an empty worker
                del waiting[ticket]
                # Urgent searches pause the others on their worker, so they weigh most.
                min(seats, key=lambda seat: (seat.loads[True], seat.loads[False])).give(ticket)
