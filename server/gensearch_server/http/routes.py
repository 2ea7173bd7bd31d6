"""Which RPC answers each address. The OpenAPI description is made from this table too."""

from collections.abc import AsyncIterator, Awaitable, Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

from google.protobuf.message import Message

from gensearch_core.solution import TRACER
from gensearch_core.trace import Trace
from gensearch_proto.packed import decode_answer
from gensearch_proto.requests import encode_stimulus
from gensearch_proto.v1 import gensearch_pb2 as pb
from gensearch_proto.v1 import jobs_pb2
from gensearch_server.http.calls import ServerSentEvent
from gensearch_server.jobs.service import JobService
from gensearch_server.limits import MAX_STIMULI_A_MESSAGE
from gensearch_server.rpc.service import Service


@dataclass(frozen=True, kw_only=True)
class Route:
    """One address of the HTTP port.

    Attributes:
        verb: Such as "GET".
        path: It may hold "{id}", which fills that field of the request.
        name: What logs and metrics call it, which is the RPC's name where there is one.
        summary: For the OpenAPI description.
        answer: Takes the request's message and an HttpCall, and gives the reply.
        request: The type of the request's message.
        reply: The type of the reply.
        as_event: For a stream, it turns each message that `answer` writes into an event.
    """

    verb: str
    path: str
    name: str
    summary: str
    answer: Callable[[Any, Any], Awaitable[Any]]
    request: type[Message]
    reply: type[Message] | type[Trace]
    as_event: Callable[[Any], ServerSentEvent] | None = None


def routes(search: Service, jobs: JobService) -> list[Route]:
    """Every address under /v1 that one of these two services answers."""
    return _search_routes(search) + _job_routes(jobs)


def _search_routes(search: Service) -> list[Route]:
    return [
        Route(
            verb="GET",
            path="/v1/models",
            name="ListModels",
            summary="List the models and presets",
            answer=search.ListModels,
            request=pb.ListModelsRequest,
            reply=pb.ListModelsResponse,
        ),
        Route(
            verb="POST",
            path="/v1/solve",
            name="Solve",
            summary="Solve one stimulus",
            answer=partial(_solve, search),
            request=pb.SolveRequest,
            reply=pb.Solution,
        ),
        Route(
            verb="POST",
            path="/v1/solve/events",
            name="Solve",
            summary="Stream each `generation`, and then the `solution`",
            answer=search.Solve,
            request=pb.SolveRequest,
            reply=pb.SolveResponse,
            as_event=_solve_event,
        ),
        Route(
            verb="POST",
            path="/v1/trace",
            name="Trace",
            summary="Tell the object's dots from the noise",
            answer=partial(_trace, search),
            request=pb.SolveRequest,
            reply=Trace,
        ),
        Route(
            verb="POST",
            path="/v1/read",
            name="Read",
            summary="Find the dots in a picture",
            answer=partial(_read, search),
            request=pb.SolveRequest,
            reply=pb.Stimulus,
        ),
        Route(
            verb="POST",
            path="/v1/compare",
            name="Compare",
            summary="Give the IOU of two drawings",
            answer=search.Compare,
            request=pb.CompareRequest,
            reply=pb.CompareResponse,
        ),
    ]


def _job_routes(jobs: JobService) -> list[Route]:
    return [
        Route(
            verb="POST",
            path="/v1/jobs",
            name="SubmitJob",
            summary="Submit a job",
            answer=partial(_submit, jobs),
            request=jobs_pb2.SubmitJobRequest,
            reply=jobs_pb2.Job,
        ),
        Route(
            verb="GET",
            path="/v1/jobs",
            name="ListJobs",
            summary="List the jobs, newest first",
            answer=jobs.ListJobs,
            request=jobs_pb2.ListJobsRequest,
            reply=jobs_pb2.ListJobsResponse,
        ),
        Route(
            verb="GET",
            path="/v1/jobs/{id}",
            name="GetJob",
            summary="Give a job's progress",
            answer=jobs.GetJob,
            request=jobs_pb2.JobRequest,
            reply=jobs_pb2.Job,
        ),
        Route(
            verb="GET",
            path="/v1/jobs/{id}/events",
            name="WatchJob",
            summary="Stream the `job` as it changes, until it ends",
            answer=jobs.WatchJob,
            request=jobs_pb2.JobRequest,
            reply=jobs_pb2.Job,
            as_event=lambda job: ("job", job),
        ),
        Route(
            verb="GET",
            path="/v1/jobs/{id}/results",
            name="FetchJob",
            summary="Give a page of results",
            answer=partial(_fetch, jobs),
            request=jobs_pb2.FetchJobRequest,
            reply=jobs_pb2.FetchJobResponse,
        ),
        Route(
            verb="POST",
            path="/v1/jobs/{id}/cancel",
            name="CancelJob",
            summary="Stop a job, and keep its results so far",
            answer=jobs.CancelJob,
            request=jobs_pb2.JobRequest,
            reply=jobs_pb2.Job,
        ),
        Route(
            verb="DELETE",
            path="/v1/jobs/{id}",
            name="DeleteJob",
            summary="Remove a job and its results",
            answer=jobs.DeleteJob,
            request=jobs_pb2.JobRequest,
            reply=jobs_pb2.DeleteJobResponse,
        ),
    ]


def _solve_event(sent: bytes) -> ServerSentEvent:
    """The event is named after the one field that the response has: `generation` or `solution`."""
    ((field, content),) = pb.SolveResponse.FromString(sent).ListFields()
    return field.name, content


async def _solve(search: Service, request: pb.SolveRequest, call: Any) -> pb.Solution:
    await search.Solve(request, call)
    return pb.SolveResponse.FromString(call.last).solution


async def _read(search: Service, request: pb.SolveRequest, call: Any) -> pb.Stimulus:
    stimulus = encode_stimulus(await search.read_stimulus(request.stimulus))
    stimulus.name = request.stimulus.name
    return stimulus


async def _trace(search: Service, request: pb.SolveRequest, call: Any) -> dict[str, Any]:
    item = await search.read_stimulus(request.stimulus)
    request.stimulus.CopyFrom(encode_stimulus(item))
    request.search.model = TRACER
    return Trace.from_answer(item, decode_answer(await _solve(search, request, call))).described()


async def _submit(jobs: JobService, request: jobs_pb2.SubmitJobRequest, call: Any) -> jobs_pb2.Job:
    """HTTP brings a job in one body, and the RPC takes it as a stream."""

    async def upload() -> AsyncIterator[jobs_pb2.SubmitJobRequest]:
        yield jobs_pb2.SubmitJobRequest(plan=request.plan)
        for start in range(0, len(request.items), MAX_STIMULI_A_MESSAGE):
            yield jobs_pb2.SubmitJobRequest(items=request.items[start : start + MAX_STIMULI_A_MESSAGE])
        yield jobs_pb2.SubmitJobRequest(last=True)

    return await jobs.SubmitJob(upload(), call)


async def _fetch(jobs: JobService, request: jobs_pb2.FetchJobRequest, call: Any) -> jobs_pb2.FetchJobResponse:
    return jobs_pb2.FetchJobResponse.FromString(await jobs.FetchJob(request, call))
