"""Decides which worker runs which search, and what happens when one fails. It knows neither Ray nor gRPC."""

import itertools
from collections import OrderedDict
from collections.abc import Iterable

from gensearch_core.errors import GenSearchError, InputError
from gensearch_core.solution import Answer, Generation
from gensearch_server import metrics
from gensearch_server.messages import KINDS, Event, Fault, Order
from gensearch_server.seat import Seat, Ticket

MAX_TRIES = 5

Line = OrderedDict[Ticket, None]


class Dispatcher:
    """All of it runs on the event loop, so it needs no locks. Its callers bound how much they submit."""

    def __init__(self) -> None:
        self.seats: list[Seat] = []
        self._waiting = {kind: Line() for kind in KINDS}
        self._suspects = {urgent: Line() for urgent in (True, False)}  # searches that must run alone
        self._keys = itertools.count()

    @property
    def window(self) -> int:
        """How many of a set's searches to keep unanswered. Results leave in order, so it exceeds the workers' room."""
        return max(2 * sum(seat.room for seat in self.seats), 16)

    @property
    def waiting(self) -> int:
        return sum(map(len, (*self._suspects.values(), *self._waiting.values())))

    def submit(self, order: Order) -> Ticket:
        """Whoever submits a search must cancel it when they stop listening."""
        ticket = Ticket(order, next(self._keys))
        self._line(ticket)[ticket] = None
        self._assign()
        return ticket

    def cancel(self, *tickets: Ticket) -> None:
        """Does nothing to a search that has ended."""
        for ticket in tickets:
            self._line(ticket).pop(ticket, None)
            if ticket.seat is not None:
                ticket.seat.recall(ticket)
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
        candidates = 0
        for key, event in events:
            if (ticket := seat.held.get(key)) is None:
                continue
            if isinstance(event, Generation):
                # A search that is run again repeats its generations exactly, so those already seen can be dropped.
                if event.number == ticket.generations_seen:
                    candidates += event.evaluations - ticket.evaluations_seen
                    ticket.generations_seen, ticket.evaluations_seen = event.number + 1, event.evaluations
                    ticket.inbox.put_nowait(event)
                continue
            seat.release(ticket)
            if isinstance(event, Answer):
                metrics.SOLVED.inc()
                ticket.inbox.put_nowait(event)
            else:
                self._retry(ticket, event)
        metrics.CANDIDATES.inc(candidates)
        self._assign()

    def _line(self, ticket: Ticket) -> Line:
        return self._suspects[ticket.order.urgent] if ticket.runs_alone else self._waiting[ticket.order.kind]

    def _retry(self, ticket: Ticket, fault: Fault) -> None:
        ticket.failures += 1
        if fault.is_bad_input or ticket.failures == MAX_TRIES:
            metrics.FAILED.inc()
            given_up = GenSearchError(f"the search failed {MAX_TRIES} times: {fault.message}")
            ticket.inbox.put_nowait(InputError(fault.message) if fault.is_bad_input else given_up)
        else:
            metrics.RETRIED.inc()
            self._put_back(ticket)

    def _put_back(self, ticket: Ticket) -> None:
        ticket.key, line = next(self._keys), self._line(ticket)
        line[ticket] = None
        line.move_to_end(ticket, last=False)

    def _assign(self) -> None:
        for urgent in (True, False):
            self._isolate_suspects(urgent)
            for kind, line in self._waiting.items():
                while kind.urgent == urgent and line and (seats := [seat for seat in self.seats if seat.accepts(kind)]):
                    min(seats, key=lambda seat: seat.burden(kind)).give(line.popitem(last=False)[0])

    def _isolate_suspects(self, urgent: bool) -> None:
        """A suspect clears a worker: waiting for one to empty could take as long as the slowest search."""
        suspects = self._suspects[urgent]
        while suspects and (seats := [seat for seat in self.seats if seat.can_be_cleared(urgent)]):
            seat = min(seats, key=lambda seat: sum(load for kind, load in seat.loads.items() if kind.slow))
            for other in reversed(list(seat.held.values())):
                seat.recall(other)
                self._put_back(other)
            seat.give(suspects.popitem(last=False)[0])
