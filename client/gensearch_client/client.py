"""The blocking client, which has the calls of `gensearch.Solver` and solves on a server."""

import os
import queue
import time
from collections.abc import Container, Generator, Iterable, Sequence
from typing import Any, NamedTuple

import grpc

from gensearch_client import messages
from gensearch_client.calls import Backoff, call, stream
from gensearch_client.connection import DEFAULT_ADDRESS, DEFAULT_PATIENCE, Connection, Tls
from gensearch_client.jobs import Jobs
from gensearch_client.sweeping import sweep_as_jobs
from gensearch_core.api import ModelName, SolverApi, Source, SweepResult
from gensearch_core.constellation import Constellation
from gensearch_core.errors import GenSearchError
from gensearch_core.iou import Drawing
from gensearch_core.solution import Answer, Failure, Generation, Overlap, Solution
from gensearch_core.spec import SearchSpec
from gensearch_core.sweeps import Sweep
from gensearch_proto import packed
from gensearch_proto.transport import WINDOW_HEADER
from gensearch_proto.v1 import gensearch_pb2 as pb
from gensearch_proto.v1.gensearch_pb2_grpc import GenSearchStub


class _SetCall(NamedTuple):
    """A call of SolveSet that the server has accepted."""

    responses: Any
    outgoing: queue.SimpleQueue[pb.SolveSetRequest | None]  # None ends the requests
    window: int  # how many unanswered stimuli keep the workers busy

    def end(self) -> None:
        """Say that no more stimuli will come, and wait for the server to end the call."""
        self.outgoing.put(None)
        self.responses.code()


# This is not made from AsyncClient by a library such as synchronicity, because a set's iterator would then be read on
# another thread than its caller's. One that is bound to its thread, such as a cursor of sqlite3, fails there.
class Client(SolverApi):
    """Solves on a server, with the calls of `gensearch.Solver`. Files are read here, and only dots are sent.

    Use it in a `with` block, or call `close`. Threads may share a client. It connects at its first call, and any call
    can raise UnavailableError if no server answers, TokenError if the server refuses the token, or BusyError if the
    server stays busy for longer than `patience`.

    Args:
        address: The server's HOST:PORT.
        tls: True for a server with a publicly trusted certificate, or the path of a PEM file of certificates to trust.
        token: The server's token, if it has one. It is never sent unencrypted to another machine.
        patience: For how many seconds to keep trying a server that is busy or, in the calls of `jobs`, has gone away.

    Attributes:
        address: The server's HOST:PORT.
        jobs: The calls that leave a set with the server, and fetch its results later.

    Raises:
        InputError: If the address, the certificates or the token cannot be used.

    Example:
        With `gensearch serve` running:

        >>> from gensearch_client import Client, samples
        >>> with Client("127.0.0.1:50051") as client:  # doctest: +SKIP
        ...     solution = client.solve(samples()[0])
        ...     print(solution.correct, solution.verdict)
        True found
    """

    def __init__(
        self,
        address: str = DEFAULT_ADDRESS,
        *,
        tls: Tls = False,
        token: str | None = None,
        patience: float = DEFAULT_PATIENCE,
    ) -> None:
        self.address = address
        self._connection = Connection(address, tls, token, patience)
        self._channel = self._connection.open(grpc)
        self._stub = GenSearchStub(self._channel)
        self.jobs = Jobs(self._connection, self._channel)

    def list_models(self) -> list[messages.ModelInfo]:
        """Ask the server what `model` can be.

        Returns:
            Each model's name, classes and weights' hash.
        """
        response = call(self._connection, self._stub.ListModels, pb.ListModelsRequest())
        return messages.models_of(response)

    def compare(self, source: Source, a: Drawing, b: Drawing, truth: Drawing | None = None) -> Overlap:
        """Measure how far two drawings cover the same dots.

        Args:
            source: The stimulus on which both were drawn.
            a: A drawing: a picture's path, a list of strokes, a boolean canvas, a Candidate or a Solution.
            b: The other drawing.
            truth: The object's true outline. By default it is the stimulus's own true dots, if it has any.

        Returns:
            The IOU among all dots and, if the truth is known, among the dots that are not the object's.

        Raises:
            InputError: If the stimulus or a drawing cannot be read.
        """
        request = messages.compare_request(source, a, b, truth)
        response = call(self._connection, self._stub.Compare, request)
        return packed.decode_overlap(response.overlap)

    def close(self) -> None:
        """Close the connection, which cancels any searches that are still running. Jobs go on."""
        self._connection.patience = 0  # other threads' calls must not wait for this channel to come back
        self._channel.close()

    def _search(
        self, constellation: Constellation, model: ModelName, spec: SearchSpec, seed: int
    ) -> Generator[Generation | Answer, None, None]:
        request = messages.solve_request(constellation, model, spec, seed)
        responses = stream(self._connection, self._stub.Solve, request)
        try:
            for response in responses:
                event = messages.event_of(response)
                if event is not None:
                    yield event
        finally:
            responses.close()

    def _search_set(
        self, items: Iterable[Constellation | Failure], model: ModelName, spec: SearchSpec, seed: int
    ) -> Generator[Solution | Failure, None, None]:
        exchange = messages.SetExchange(items, model, spec, seed)
        set_call = self._open_set(exchange.first_request)
        responses, outgoing, window = set_call
        try:
            with self._connection.errors():
                while True:
                    for request in exchange.requests(window):
                        outgoing.put(request)
                    if not exchange.unanswered:
                        set_call.end()
                        return
                    item = exchange.unanswered.popleft()
                    result = item if isinstance(item, Failure) else exchange.result(item, next(responses, None))
                    if not exchange.unanswered:
                        # End the call before the last result is given, or the server would log it as cancelled.
                        set_call.end()
                    yield result
        finally:
            responses.cancel()
            outgoing.put(None)

    def _search_sweep(
        self, items: Sequence[Constellation | Failure], model: ModelName, sweep: Sweep, skipped: Container[int]
    ) -> Generator[SweepResult, None, None]:
        return sweep_as_jobs(self.jobs, items, os.fspath(model), sweep, skipped)

    def _open_set(self, first_request: pb.SolveSetRequest) -> _SetCall:
        """Begin a call of SolveSet, and try again while the server is busy."""
        backoff = Backoff(self._connection, reconnects=False)
        while True:
            # gRPC reads its requests on a thread of its own. Feeding it through a queue keeps the caller's iterator,
            # and whatever that raises, on the caller's thread.
            outgoing = queue.SimpleQueue[pb.SolveSetRequest | None]()
            outgoing.put(first_request)
            responses = self._stub.SolveSet(iter(outgoing.get, None), metadata=self._connection.metadata)
            try:
                with self._connection.errors():
                    headers = dict(responses.initial_metadata() or ())
                    if WINDOW_HEADER not in headers:
                        next(responses, None)  # the call was refused, and this raises the reason
                    return _SetCall(responses, outgoing, int(headers[WINDOW_HEADER]))
            except GenSearchError as error:
                outgoing.put(None)
                time.sleep(backoff.seconds_after(error))
