"""`AsyncClient.jobs`: the calls of `Jobs`, for asyncio."""

import asyncio
from collections.abc import AsyncGenerator, Iterable, Sequence
from contextlib import aclosing
from typing import Any

import grpc

from gensearch_client import messages
from gensearch_client.calls import async_call, async_stream, call
from gensearch_client.connection import Connection
from gensearch_client.jobs import warn_of_new_problem
from gensearch_core.solution import DEFAULT_MODEL, Failure, Solution
from gensearch_proto.jobs import Job, decode_job
from gensearch_proto.v1 import jobs_pb2 as pb
from gensearch_proto.v1.jobs_pb2_grpc import JobsStub


class AsyncJobs:
    """The jobs of one server, as `client.jobs` of an AsyncClient.

    Each call has the arguments, the result and the errors of the call of `Jobs` that has its name.
    """

    def __init__(self, connection: Connection, channel: Any) -> None:
        self._connection = connection
        self._stub = JobsStub(channel)

    async def submit(
        self,
        sources: messages.Sources,
        model: str = DEFAULT_MODEL,
        *,
        presets: Sequence[messages.Preset] = ("default",),
        seeds: Iterable[int] = (0,),
        name: str = "",
        key: str | None = None,
        **settings: Any,
    ) -> Job:
        """Leave a set with the server, and return its job. The same submission again returns the first job."""
        plan = messages.job_plan(model, presets, seeds, name, key, settings)
        requests = await asyncio.to_thread(messages.upload, plan, sources)
        # In grpc.aio a write that meets a refusal can hide its status, so the upload goes by a blocking channel.
        with self._connection.open(grpc) as channel:
            submit = JobsStub(channel).SubmitJob
            job = await asyncio.to_thread(call, self._connection, submit, requests, reconnects=True)
        return decode_job(job)

    async def get(self, job_id: str) -> Job:
        """Return the job as it is now."""
        return decode_job(await self._call(self._stub.GetJob, messages.job_request(job_id)))

    async def list(self) -> AsyncGenerator[Job, None]:
        """Yield each of the server's jobs, newest first."""
        request = pb.ListJobsRequest()
        while True:
            page = await self._call(self._stub.ListJobs, request)
            for job in page.jobs:
                yield decode_job(job)
            if not page.next_page_token:
                return
            request.page_token = page.next_page_token

    async def watch(self, job_id: str) -> AsyncGenerator[Job, None]:
        """Yield the job as it is now, and again whenever it changes, until it has ended."""
        request = messages.job_request(job_id)
        async with aclosing(async_stream(self._connection, self._stub.WatchJob, request, reconnects=True)) as updates:
            async for job in updates:
                yield decode_job(job)

    async def fetch(
        self, job_id: str, start: int = 0, *, wait: bool = False
    ) -> AsyncGenerator[Solution | Failure, None]:
        """Yield a job's results in order from number `start`: those so far or, with `wait`, all that are to come."""
        problem = ""
        async with aclosing(self.watch(job_id)) as updates:
            async for job in updates:
                while start < job.done:
                    request = pb.FetchJobRequest(id=job.id, start=start, packed=True)
                    page = await self._call(self._stub.FetchJob, request)
                    for result in messages.results_of(page):
                        yield result
                    start = page.next_start
                if not wait:
                    return
                warn_of_new_problem(job, problem)
                problem = job.problem

    async def cancel(self, job_id: str) -> Job:
        """Stop a job, keep its results so far, and return it as it ended."""
        return decode_job(await self._call(self._stub.CancelJob, messages.job_request(job_id)))

    async def delete(self, job_id: str) -> None:
        """Stop a job, and remove it with its results."""
        await self._call(self._stub.DeleteJob, messages.job_request(job_id))

    async def _call(self, method: Any, request: Any) -> Any:
        return await async_call(self._connection, method, request, reconnects=True)
