"""The remote twin of `gensearch.Solver`."""

import os
import queue
from collections import deque
from collections.abc import Generator, Iterable, Iterator
from dataclasses import dataclass
from itertools import islice

import grpc

from gensearch_client.errors import status_as_errors
from gensearch_core.api import ModelName, SolverApi, Source
from gensearch_core.constellation import Constellation
from gensearch_core.errors import GenSearchError, InputError
from gensearch_core.iou import Drawing, covered_by
from gensearch_core.reading import read
from gensearch_core.solution import Answer, Failure, Generation, Overlap, Solution
from gensearch_core.spec import SearchSpec
from gensearch_core.transcript import Transcript
from gensearch_proto import packed
from gensearch_proto.requests import encode_covered, encode_search, encode_stimulus
from gensearch_proto.transport import CLIENT_OPTIONS, DEFAULT_PORT, WINDOW_HEADER
from gensearch_proto.v1 import gensearch_pb2 as pb
from gensearch_proto.v1.gensearch_pb2_grpc import GenSearchStub

_STIMULI_A_MESSAGE = 256


@dataclass(frozen=True)
class ModelInfo:
    name: str
    class_names: tuple[str, ...]
    weights_hash: str


class Client(SolverApi):
    """Solves on the server at HOST:PORT. Files are read here, and only dots are sent. Threads may share a client."""

    def __init__(self, address: str = f"127.0.0.1:{DEFAULT_PORT}") -> None:
        host, _, port = address.rpartition(":")
        if not host or "/" in host or not (port.isdecimal() and 0 < int(port) < 65_536):
            raise InputError(f"server: must be HOST:PORT, such as 127.0.0.1:{DEFAULT_PORT}, got {address!r}")
        self.address = address
        self._channel = grpc.insecure_channel(address, CLIENT_OPTIONS)
        self._stub = GenSearchStub(self._channel)

    def list_models(self) -> list[ModelInfo]:
        with status_as_errors(self.address):
            models = self._stub.ListModels(pb.ListModelsRequest()).models
        return [ModelInfo(model.name, tuple(model.class_names), model.weights_hash) for model in models]

    def compare(self, source: Source, a: Drawing, b: Drawing, truth: Drawing | None = None) -> Overlap:
        """How far two drawings cover the same dots. The truth is the constellation's own true dots by default."""
        constellation = source if isinstance(source, Constellation) else read(source)
        true_dots = constellation.true_dots if truth is None else covered_by(truth, constellation)
        request = pb.CompareRequest(
            stimulus=encode_stimulus(constellation),
            a=encode_covered(covered_by(a, constellation)),
            b=encode_covered(covered_by(b, constellation)),
            truth=None if true_dots is None else encode_covered(true_dots),
        )
        with status_as_errors(self.address):
            return packed.decode_overlap(self._stub.Compare(request).overlap)

    def close(self) -> None:
        self._channel.close()

    def _search(
        self, constellation: Constellation, model: ModelName, spec: SearchSpec, seed: int
    ) -> Generator[Generation | Answer, None, None]:
        search = encode_search(os.fspath(model), spec, seed)
        call = self._stub.Solve(pb.SolveRequest(stimulus=encode_stimulus(constellation), search=search))
        try:
            with status_as_errors(self.address):
                for response in call:
                    if response.HasField("generation"):
                        yield packed.decode_generation(response.generation)
                    elif response.HasField("solution"):
                        yield packed.decode_answer(response.solution)
        finally:
            call.cancel()

    def _search_set(
        self, items: Iterable[Constellation | Failure], model: ModelName, spec: SearchSpec, seed: int
    ) -> Generator[Solution | Failure, None, None]:
        # gRPC drains its requests on a thread of its own. Feeding it from here keeps the caller's iterator, and
        # whatever that raises, on the caller's thread.
        outgoing: queue.SimpleQueue[pb.SolveSetRequest | None] = queue.SimpleQueue()
        outgoing.put(pb.SolveSetRequest(search=encode_search(os.fspath(model), spec, seed)))
        call = self._stub.SolveSet(iter(outgoing.get, None))
        unread, unanswered = iter(items), deque[Constellation | Failure]()
        try:
            with status_as_errors(self.address):
                headers = dict(call.initial_metadata() or ())
                if WINDOW_HEADER not in headers:
                    self._next(call)  # the call was refused, and this raises the reason
                window = int(headers[WINDOW_HEADER])
                size = min(max(window // 4, 1), _STIMULI_A_MESSAGE)
                while True:
                    while len(unanswered) + size <= window and (batch := list(islice(unread, size))):
                        unanswered += batch
                        stimuli = [encode_stimulus(item) for item in batch if isinstance(item, Constellation)]
                        outgoing.put(pb.SolveSetRequest(stimuli=stimuli))
                    if not unanswered:
                        return
                    item = unanswered.popleft()
                    yield item if isinstance(item, Failure) else _result(self._next(call), item, spec, seed)
        finally:
            call.cancel()
            outgoing.put(None)

    def _next(self, call: Iterator[pb.SolveSetResponse]) -> pb.SolveSetResponse:
        if (response := next(call, None)) is None:
            raise GenSearchError(f"{self.address}: the server ended the set early")
        return response


def _result(response: pb.SolveSetResponse, item: Constellation, spec: SearchSpec, seed: int) -> Solution | Failure:
    if response.HasField("failure"):
        return Failure(item.name, response.failure.error)
    transcript = Transcript(item, spec, seed)
    for generation in response.solution.history:
        transcript.record(packed.decode_generation(generation))
    solution = transcript.record(packed.decode_answer(response.solution))
    assert isinstance(solution, Solution)
    return solution
