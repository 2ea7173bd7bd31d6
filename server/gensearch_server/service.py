"""The RPCs of gensearch.v1."""

import asyncio
from collections.abc import AsyncIterator, Mapping
from contextlib import aclosing

from gensearch_core.iou import overlap
from gensearch_core.solution import Failure, Generation, Solution
from gensearch_core.spec import PRESETS
from gensearch_core.transcript import Transcript
from gensearch_models.model import Model
from gensearch_proto import packed, readable
from gensearch_proto.requests import encode_points, encode_spec
from gensearch_proto.transport import WINDOW_HEADER
from gensearch_proto.v1 import gensearch_pb2 as pb
from gensearch_proto.v1.gensearch_pb2_grpc import GenSearchServicer
from gensearch_server import intake
from gensearch_server.dispatcher import BusyError, Dispatcher
from gensearch_server.sets import solve_in_order
from gensearch_server.status import Context, errors_as_status

MAX_OPEN_SETS = 64


class Service(GenSearchServicer):
    """A call that ends early can raise any of several exceptions, so searches are cancelled in `finally`."""

    def __init__(self, models: Mapping[str, Model], dispatcher: Dispatcher) -> None:
        self._models, self._dispatcher = models, dispatcher
        self._open_sets = asyncio.Semaphore(MAX_OPEN_SETS)

    async def Solve(self, request: pb.SolveRequest, context: Context) -> None:
        async with errors_as_status(context):
            search = intake.search(request.search, self._models)
            constellation, reference = await asyncio.to_thread(intake.stimulus_and_reference, request)
            transcript = Transcript(constellation, search.spec, search.seed, reference)
            ticket = self._dispatcher.submit(search.order(constellation, urgent=True))
            try:
                async for event in ticket.events():
                    await context.write(_response(transcript.record(event), transcript, search, request.stimulus))
            finally:
                self._dispatcher.cancel(ticket)

    async def SolveSet(self, requests: AsyncIterator[pb.SolveSetRequest], context: Context) -> None:
        async with errors_as_status(context):
            if self._open_sets.locked():
                raise BusyError(f"the server is busy: {MAX_OPEN_SETS} sets are open; try again later")
            async with self._open_sets:
                first = await anext(requests, pb.SolveSetRequest())
                search = intake.search(first.search, self._models)
                await context.send_initial_metadata([(WINDOW_HEADER, str(self._dispatcher.window))])
                results = solve_in_order(intake.stimuli(first, requests), search, self._dispatcher)
                async with aclosing(results):
                    async for result, has_picture in results:
                        await context.write(_set_response(result, search, has_picture))

    async def Compare(self, request: pb.CompareRequest, context: Context) -> pb.CompareResponse:
        async with errors_as_status(context):
            a, b, truth = await asyncio.to_thread(intake.compared, request)
        return pb.CompareResponse(
            overlap=packed.encode_overlap(overlap(a, b, truth)), covered_a=a.tolist(), covered_b=b.tolist()
        )

    async def ListModels(self, request: pb.ListModelsRequest, context: Context) -> pb.ListModelsResponse:
        return pb.ListModelsResponse(
            models=[
                pb.Model(name=name, class_names=model.class_names, weights_hash=model.weights_hash)
                for name, model in self._models.items()
            ],
            presets={name: encode_spec(spec) for name, spec in PRESETS.items()},
        )


def _response(
    event: Generation | Solution, transcript: Transcript, search: intake.Search, stimulus: pb.Stimulus
) -> pb.SolveResponse:
    if isinstance(event, Solution):
        solution = _solution(event, search, bool(stimulus.picture))
        if transcript.reference is not None:
            best = overlap(event.best.covered, transcript.reference, event.constellation.true_dots)
            solution.MergeFrom(pb.Solution(overlap=packed.encode_overlap(best)))
        return pb.SolveResponse(solution=solution)
    if search.packed:
        return pb.SolveResponse(generation=packed.encode_generation(event))
    return pb.SolveResponse(generation=readable.encode_generation(event, search.class_names))


def _set_response(result: Solution | Failure, search: intake.Search, has_picture: bool) -> pb.SolveSetResponse:
    if isinstance(result, Failure):
        return pb.SolveSetResponse(failure=pb.Failure(name=result.name, error=result.error))
    solution = _solution(result, search, has_picture)
    if search.packed:
        solution.history.extend(map(packed.encode_generation, result.history))
    return pb.SolveSetResponse(solution=solution)


def _solution(solution: Solution, search: intake.Search, has_picture: bool) -> pb.Solution:
    message = packed.encode_answer(solution.answer) if search.packed else readable.encode_solution(solution)
    message.name = solution.name
    if has_picture:
        message.dots.extend(encode_points(solution.constellation.dots))
    return message
