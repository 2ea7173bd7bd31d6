"""The RPCs of gensearch.v1.GenSearch. gensearch.proto describes their messages."""

import time
from collections.abc import AsyncIterator, Callable, Mapping
from contextlib import aclosing
from typing import Any, TypeVar

from gensearch.fitness import FITNESSES
from gensearch.methods import METHODS
from gensearch.models import AnyModel
from gensearch.plugins import installed
from gensearch_core.constellation import Constellation
from gensearch_core.errors import InputError
from gensearch_core.iou import overlap
from gensearch_core.spec import PRESETS
from gensearch_proto import packed
from gensearch_proto.requests import encode_spec
from gensearch_proto.transport import WINDOW_HEADER
from gensearch_proto.v1 import gensearch_pb2 as pb
from gensearch_proto.v1.gensearch_pb2_grpc import GenSearchServicer
from gensearch_server import limits, metrics
from gensearch_server.rpc import intake, replies
from gensearch_server.rpc.calls import Context, receive, write
from gensearch_server.rpc.replies import StimulusInfo
from gensearch_server.scheduling.dispatcher import Dispatcher
from gensearch_server.scheduling.messages import Progress, Task, TaskOptions
from gensearch_server.scheduling.sets import TaggedTask, solve_in_order

T = TypeVar("T")

# A client is told its window once, before the searches have been timed, so it leaves room for quick ones.
_MIN_CLIENT_WINDOW = 512


class Service(GenSearchServicer):
    """Checks each request, gives its searches to the dispatcher, and writes what comes back.

    A call that ends early can raise any of several exceptions, so its searches are cancelled by `aclosing`.

    Args:
        models: Those that are served, by their names.
        dispatcher: The server's queue.
    """

    def __init__(self, models: Mapping[str, AnyModel], dispatcher: Dispatcher) -> None:
        self._models = models
        self._dispatcher = dispatcher
        self._open_solves = limits.Quota(limits.MAX_OPEN_SOLVES, "single requests")
        self._open_sets = limits.Quota(limits.MAX_OPEN_SETS, "sets")
        self._decoding = limits.Quota(limits.MAX_DECODING, "requests with pictures or strokes")

    async def Solve(self, request: pb.SolveRequest, context: Context) -> None:
        """Solve one stimulus, and write each generation and then the solution."""
        started_at = time.monotonic()
        with self._open_solves.reserve():
            options = intake.checked_options(request.search, self._models, is_single=True)
            constellation, reference = await self._read(
                intake.stimulus_and_reference, request, request.reference, request.truth
            )
            info = StimulusInfo(constellation.name, constellation if request.stimulus.picture else None)

            task = Task.of(options, constellation)
            async with aclosing(self._dispatcher.solve_single(task, context.peer())) as events:
                async for event in events:
                    if isinstance(event, Progress) and event.number == 0:
                        metrics.FIRST_GENERATION.observe(time.monotonic() - started_at)
                    await write(context, replies.solve_response(event, info, reference, constellation.true_dots))

    async def SolveSet(self, requests: AsyncIterator[pb.SolveSetRequest], context: Context) -> None:
        """Solve a stream of stimuli, and write a solution or a failure for each, in order."""
        with self._open_sets.reserve():
            first = await receive(requests, pb.SolveSetRequest())
            options = intake.checked_options(first.search, self._models)
            window = max(self._dispatcher.window(options), _MIN_CLIENT_WINDOW)
            await context.send_initial_metadata([(WINDOW_HEADER, str(window))])

            tasks = _tasks(intake.stimuli(first, requests), options)
            async with aclosing(solve_in_order(tasks, self._dispatcher)) as batches:
                async for outcomes in batches:
                    for info, outcome in outcomes:
                        await write(context, replies.set_response(info, outcome))

    async def Compare(self, request: pb.CompareRequest, context: Context) -> pb.CompareResponse:
        """Give the overlap of two drawings on one stimulus."""
        a, b, truth = await self._read(intake.compared, request, request.a, request.b, request.truth)
        return pb.CompareResponse(
            overlap=packed.encode_overlap(overlap(a, b, truth)), covered_a=a.tolist(), covered_b=b.tolist()
        )

    async def ListModels(self, request: pb.ListModelsRequest, context: Context) -> pb.ListModelsResponse:
        """Give the models, presets, fitnesses and methods that a request may name."""
        return pb.ListModelsResponse(
            models=[
                pb.Model(name=name, class_names=model.class_names, weights_hash=model.weights_hash)
                for name, model in self._models.items()
            ],
            presets={name: encode_spec(spec) for name, spec in PRESETS.items()},
            fitnesses=[*FITNESSES, *installed("fitness")],
            methods=[*METHODS, *installed("method")],
        )

    async def read_stimulus(self, stimulus: pb.Stimulus) -> Constellation:
        """Find a stimulus's dots. Only HTTP offers this, since a browser lacks the reader that our clients have."""
        constellation, _ = await self._read(intake.stimulus_and_reference, pb.SolveRequest(stimulus=stimulus))
        return constellation

    async def _read(self, read: Callable[[Any], T], request: Any, *drawings: pb.Drawing) -> T:
        """Call `read` on a request: on a decoding thread if it has pictures or strokes, and otherwise at once."""
        if not intake.needs_decoding(request.stimulus, *drawings):
            return read(request)
        with self._decoding.reserve():
            return await intake.decoded(read, request, is_small=intake.is_small(request.stimulus, *drawings))


async def _tasks(
    batches: AsyncIterator[list[pb.Stimulus]], options: TaskOptions
) -> AsyncIterator[list[TaggedTask[StimulusInfo]]]:
    count = 0
    async for stimuli in batches:
        yield [await _task(stimulus, f"stimuli[{index}]", options) for index, stimulus in enumerate(stimuli, count)]
        count += len(stimuli)


async def _task(stimulus: pb.Stimulus, field: str, options: TaskOptions) -> TaggedTask[StimulusInfo]:
    try:
        if stimulus.picture:
            constellation = await intake.decoded(intake.constellation, stimulus, field)
            return StimulusInfo(stimulus.name, constellation), Task.of(options, constellation)
        return StimulusInfo(stimulus.name), Task.of(options, intake.constellation(stimulus, field))
    except InputError as error:
        # It is copied, because its traceback would keep the whole request in memory.
        return StimulusInfo(stimulus.name[: limits.MAX_NAME]), InputError(str(error))
