"""The calls of `Client`, for asyncio. Files are read on threads."""

import asyncio
from collections.abc import AsyncGenerator
from contextlib import aclosing, suppress
from typing import Any, Self, overload

import grpc

from gensearch_client import messages
from gensearch_client.async_jobs import AsyncJobs
from gensearch_client.calls import async_call, async_stream
from gensearch_client.connection import DEFAULT_ADDRESS, DEFAULT_PATIENCE, Connection, Tls
from gensearch_client.messages import Preset, Sources
from gensearch_core.api import ManySources, ModelName, OneSource, Source, refuse_for_a_batch
from gensearch_core.constellation import Constellation
from gensearch_core.iou import Drawing, covered_by
from gensearch_core.reading import is_batch, read, read_all
from gensearch_core.solution import DEFAULT_MODEL, TRACER, Failure, Generation, Overlap, Solution, Solutions
from gensearch_core.spec import checked_seed, resolve_spec
from gensearch_core.trace import Trace
from gensearch_core.transcript import Transcript
from gensearch_proto import packed
from gensearch_proto.transport import WINDOW_HEADER
from gensearch_proto.v1 import gensearch_pb2 as pb
from gensearch_proto.v1.gensearch_pb2_grpc import GenSearchStub


class AsyncClient:
    """Solves on a server, with the calls of `Client` for asyncio, except for its sweeps.

    Make it inside the event loop that uses it. Use it in an `async with` block, or await `close`. Cancelling a task, or
    closing an iterator, cancels its searches. Any call can raise UnavailableError, TokenError or BusyError, as with
    `Client`.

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
        self._channel = self._connection.open(grpc.aio)
        self._stub = GenSearchStub(self._channel)
        self.jobs = AsyncJobs(self._connection, self._channel)

    @overload
    async def solve(
        self,
        source: OneSource,
        model: ModelName = ...,
        *,
        preset: Preset = ...,
        seed: int = ...,
        reference: Drawing | None = ...,
        **settings: Any,
    ) -> Solution: ...

    @overload
    async def solve(
        self,
        source: ManySources,
        model: ModelName = ...,
        *,
        preset: Preset = ...,
        seed: int = ...,
        reference: None = ...,
        **settings: Any,
    ) -> Solutions: ...

    @overload
    async def solve(
        self,
        source: Source,
        model: ModelName = ...,
        *,
        preset: Preset = ...,
        seed: int = ...,
        reference: Drawing | None = ...,
        **settings: Any,
    ) -> Solution | Solutions: ...

    async def solve(
        self,
        source: Source,
        model: ModelName = DEFAULT_MODEL,
        *,
        preset: Preset = "default",
        seed: int = 0,
        reference: Drawing | None = None,
        **settings: Any,
    ) -> Solution | Solutions:
        """Find the object in one stimulus, or in each of a batch.

        Args:
            source: A path, an array, a tensor, an image, a picture's bytes or a Constellation, or a batch of them.
            model: The name of a model that the server has, which says what kind of object to look for.
            preset: The name of a preset, or a SearchSpec.
            seed: The same seed gives the same answer.
            reference: A drawing of one stimulus. Every generation then has its overlap with it.
            **settings: Search settings, such as `generations=20`, which override the preset's.

        Returns:
            The Solution of one stimulus, or the Solutions of a batch. In a batch, a stimulus that could not be read
            or solved keeps its place as a Failure.

        Raises:
            InputError: If the model, the preset, the seed or a setting is not valid, or one stimulus cannot be read.
        """
        if is_batch(source):
            refuse_for_a_batch(reference)
            results = self.solve_set(source, model, preset=preset, seed=seed, **settings)
            return Solutions([result async for result in results])
        events = self.stream(source, model, preset=preset, seed=seed, reference=reference, **settings)
        solution = [event async for event in events][-1]
        assert isinstance(solution, Solution)
        return solution

    async def stream(
        self,
        source: Source,
        model: ModelName = DEFAULT_MODEL,
        *,
        preset: Preset = "default",
        seed: int = 0,
        reference: Drawing | None = None,
        **settings: Any,
    ) -> AsyncGenerator[Generation | Solution, None]:
        """Follow the search of one stimulus as it happens. The arguments and the errors are those of `solve`.

        Yields:
            Each Generation, and then the Solution. Closing the iterator cancels the search.
        """
        spec = resolve_spec(preset, **settings)
        seed = checked_seed(seed)
        constellation = source if isinstance(source, Constellation) else await asyncio.to_thread(read, source)
        covered = None if reference is None else await asyncio.to_thread(covered_by, reference, constellation)
        transcript = Transcript(constellation, spec, seed, covered)
        request = messages.solve_request(constellation, model, spec, seed)
        async with aclosing(async_stream(self._connection, self._stub.Solve, request)) as responses:
            async for response in responses:
                event = messages.event_of(response)
                if event is not None:
                    yield transcript.record(event)

    async def solve_set(
        self,
        sources: Sources,
        model: ModelName = DEFAULT_MODEL,
        *,
        preset: Preset = "default",
        seed: int = 0,
        **settings: Any,
    ) -> AsyncGenerator[Solution | Failure, None]:
        """Solve a set of any size, which is read only a little ahead of its answers.

        Args:
            sources: Files, folders, sets or stimuli in memory, or an iterator of them.
            model: The name of a model that the server has.
            preset: The name of a preset, or a SearchSpec.
            seed: The seed of every search.
            **settings: Search settings, which override the preset's.

        Yields:
            One result for each stimulus, in input order: a Solution, or a Failure if it could not be read or solved.

        Raises:
            InputError: If the model, the preset, the seed or a setting is not valid.
        """
        spec = resolve_spec(preset, **settings)
        exchange = messages.SetExchange(read_all(sources), model, spec, checked_seed(seed))
        call, window = await async_call(self._connection, self._open_set, exchange.first_request)
        # Writing can block until the server's replies are read, so it has a task of its own.
        outgoing = asyncio.Queue[pb.SolveSetRequest | None]()
        writer = asyncio.create_task(_write_all(call, outgoing))
        try:
            with self._connection.errors():
                while True:
                    if exchange.can_send(window):
                        for request in await asyncio.to_thread(exchange.requests, window):
                            outgoing.put_nowait(request)
                    if not exchange.unanswered:
                        return
                    item = exchange.unanswered.popleft()
                    result = item if isinstance(item, Failure) else exchange.result(item, await call.read() or None)
                    if not exchange.unanswered:
                        # End the call before the last result is given, or the server would log it as cancelled.
                        outgoing.put_nowait(None)
                        await call.code()
                    yield result
        finally:
            call.cancel()
            writer.cancel()

    async def trace(self, source: Source) -> Trace:
        """Tell the object's dots from the noise, without naming the object.

        Args:
            source: One stimulus.

        Returns:
            Each dot's chance of being the object's, and the lines through them.

        Raises:
            InputError: If the stimulus cannot be read.
        """
        constellation = await asyncio.to_thread(read, source)
        return Trace.of(await self.solve(constellation, TRACER))

    async def list_models(self) -> list[messages.ModelInfo]:
        """Return the name, the classes and the weights' hash of each model that the server has."""
        response = await async_call(self._connection, self._stub.ListModels, pb.ListModelsRequest())
        return messages.models_of(response)

    async def compare(self, source: Source, a: Drawing, b: Drawing, truth: Drawing | None = None) -> Overlap:
        """Measure how far two drawings cover the same dots, as `Client.compare` does."""
        request = await asyncio.to_thread(messages.compare_request, source, a, b, truth)
        response = await async_call(self._connection, self._stub.Compare, request)
        return packed.decode_overlap(response.overlap)

    async def close(self) -> None:
        """Close the connection, which cancels any searches that are still running. Jobs go on."""
        await self._channel.close()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *exception: object) -> None:
        await self.close()

    async def _open_set(self, first_request: pb.SolveSetRequest, metadata: Any) -> tuple[Any, int]:
        """Begin a call of SolveSet. Returns the call, and how many unanswered stimuli keep the workers busy."""
        call = self._stub.SolveSet(metadata=metadata)
        try:
            await _write(call, first_request)
            headers = await call.initial_metadata()
            window = headers.get(WINDOW_HEADER)
            if window is None:
                await call.read()  # the call was refused, and this raises the reason
            return call, int(window)
        except BaseException:
            call.cancel()
            raise


async def _write_all(call: Any, outgoing: asyncio.Queue[pb.SolveSetRequest | None]) -> None:
    while (request := await outgoing.get()) is not None:
        await _write(call, request)
    await call.done_writing()


async def _write(call: Any, request: pb.SolveSetRequest) -> None:
    with suppress(asyncio.InvalidStateError, grpc.RpcError):  # the call has ended, and the next read says why
        await call.write(request)
