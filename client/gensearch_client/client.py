"""The remote twin of `gensearch.Solver`."""

import queue
import time
from collections.abc import Generator, Iterable
from typing import Any

import grpc

from gensearch_client import messages
from gensearch_client.calls import call, stream
from gensearch_client.connection import DEFAULT_ADDRESS, DEFAULT_PATIENCE, Backoff, Connection, Tls
from gensearch_client.jobs import Jobs
from gensearch_core.api import ModelName, SolverApi, Source
from gensearch_core.constellation import Constellation
from gensearch_core.errors import GenSearchError
from gensearch_core.iou import Drawing
from gensearch_core.solution import Answer, Failure, Generation, Overlap, Solution
from gensearch_core.spec import SearchSpec
from gensearch_proto import packed
from gensearch_proto.transport import WINDOW_HEADER
from gensearch_proto.v1 import gensearch_pb2 as pb
from gensearch_proto.v1.gensearch_pb2_grpc import GenSearchStub

Outgoing = queue.SimpleQueue[pb.SolveSetRequest | None]


class Client(SolverApi):
    """Solves on the server at HOST:PORT. Files are read here, and only dots are sent. Threads may share a client.

    `tls` is True, or a PEM file of the certificates to trust. `patience` is how many seconds to keep trying a server
    that is busy or, in the calls of `jobs`, one that has gone away.
    """

    def __init__(
        self,
        address: str = DEFAULT_ADDRESS,
        *,
        tls: Tls = False,
        token: str | None = None,
        patience: float = DEFAULT_PATIENCE,
    ) -> None:
        self.address, self._connection = address, Connection(address, tls, token, patience)
        self._channel = self._connection.open(grpc)
        self._stub = GenSearchStub(self._channel)
        self.jobs = Jobs(self._connection, self._channel)

    def list_models(self) -> list[messages.ModelInfo]:
        return messages.models_of(call(self._connection, self._stub.ListModels, pb.ListModelsRequest()))

    def compare(self, source: Source, a: Drawing, b: Drawing, truth: Drawing | None = None) -> Overlap:
        """How far two drawings cover the same dots. The truth is the constellation's own true dots by default."""
        request = messages.compare_request(source, a, b, truth)
        return packed.decode_overlap(call(self._connection, self._stub.Compare, request).overlap)

    def close(self) -> None:
        self._connection.patience = 0  # other threads' calls must not wait for this channel to come back
        self._channel.close()

    def _search(
        self, constellation: Constellation, model: ModelName, spec: SearchSpec, seed: int
    ) -> Generator[Generation | Answer, None, None]:
        responses = stream(self._connection, self._stub.Solve, messages.solve_request(constellation, model, spec, seed))
        try:
            yield from filter(None, map(messages.event_of, responses))
        finally:
            responses.close()

    def _search_set(
        self, items: Iterable[Constellation | Failure], model: ModelName, spec: SearchSpec, seed: int
    ) -> Generator[Solution | Failure, None, None]:
        exchange = messages.SetExchange(items, model, spec, seed)
        responses, outgoing, window = self._open_set(exchange.opening)
        try:
            with self._connection.errors():
                while True:
                    for request in exchange.requests(window):
                        outgoing.put(request)
                    if not exchange.unanswered:
                        return
                    item = exchange.unanswered.popleft()
                    result = item if isinstance(item, Failure) else exchange.result(item, next(responses, None))
                    if not exchange.unanswered:  # the last: end the call now, or the server would log it as cancelled
                        outgoing.put(None)
                        responses.code()
                    yield result
        finally:
            responses.cancel()
            outgoing.put(None)

    def _open_set(self, opening: pb.SolveSetRequest) -> tuple[Any, Outgoing, int]:
        backoff = Backoff(self._connection, reconnects=False)
        while True:
            # gRPC drains its requests on a thread of its own. Feeding it through a queue keeps the caller's iterator,
            # and whatever that raises, on the caller's thread.
            outgoing = Outgoing()
            outgoing.put(opening)
            responses = self._stub.SolveSet(iter(outgoing.get, None), metadata=self._connection.metadata)
            try:
                with self._connection.errors():
                    if WINDOW_HEADER not in (headers := dict(responses.initial_metadata() or ())):
                        next(responses, None)  # the call was refused, and this raises the reason
                    return responses, outgoing, int(headers[WINDOW_HEADER])
            except GenSearchError as error:
                outgoing.put(None)
                time.sleep(backoff.seconds_after(error))
