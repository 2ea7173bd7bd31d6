"""The RPCs of gensearch.v1.Jobs."""

import asyncio
import logging
from collections.abc import AsyncIterator, Coroutine, Mapping
from contextlib import suppress
from typing import Any, TypeVar

from gensearch.models import AnyModel
from gensearch_core.errors import InputError
from gensearch_proto.errors import BusyError, StorageError, UnavailableError
from gensearch_proto.v1 import jobs_pb2 as pb
from gensearch_proto.v1.jobs_pb2_grpc import JobsServicer
from gensearch_server import limits
from gensearch_server.jobs import pages, submission
from gensearch_server.jobs.runner import Runner
from gensearch_server.jobs.store import Store
from gensearch_server.rpc.calls import Context, receive, write

log = logging.getLogger(__name__)
T = TypeVar("T")

MAX_PAGE = 100
_SECONDS_BETWEEN_UPDATES = 0.1  # at least, for one watcher
_PAGE_TOKEN_DIGITS = 18  # a page token is the number of the last job on the page before
_FIRST_PAGE_TOKEN = "9" * _PAGE_TOKEN_DIGITS


class JobService(JobsServicer):
    """Answers the calls that jobs.proto describes, whether they come by gRPC or by HTTP."""

    def __init__(
        self, models: Mapping[str, AnyModel], store: Store, runner: Runner, make_readable: pages.MakeReadable
    ) -> None:
        self._models = models
        self._store = store
        self._runner = runner
        self._make_readable = make_readable
        self._uploads = limits.Quota(limits.MAX_OPEN_UPLOADS, "uploads")
        self._watches = limits.Quota(limits.MAX_OPEN_WATCHES, "watchers")
        self._shielded_tasks: set[asyncio.Task[Any]] = set()

    async def SubmitJob(self, requests: AsyncIterator[pb.SubmitJobRequest], context: Context) -> pb.Job:
        with self._uploads.reserve():
            first = await receive(requests, pb.SubmitJobRequest())
            plan = submission.checked_plan(first.plan, self._models)
            if len(self._runner) >= limits.MAX_RUNNING_JOBS and await self._store.with_key(plan.key) is None:
                raise BusyError(f"the server is busy with {limits.MAX_RUNNING_JOBS} jobs; try again later")
            number = await self._store.begin_upload()
            try:
                job = await submission.upload(plan, first, requests, self._store, number)
                job = await self._shielded(self._publish(number, job))
                return self._with_problem(job)
            finally:
                # This removes an upload that failed or repeated an earlier job, and leaves a published one alone.
                with suppress(StorageError):  # the next start tries again
                    await self._shielded(self._store.purge(number))

    async def GetJob(self, request: pb.JobRequest, context: Context) -> pb.Job:
        return self._with_problem(await self._store.get(request.id))

    async def ListJobs(self, request: pb.ListJobsRequest, context: Context) -> pb.ListJobsResponse:
        token = request.page_token or _FIRST_PAGE_TOKEN
        size = min(request.page_size or MAX_PAGE, MAX_PAGE)
        if not (token.isdecimal() and len(token) <= _PAGE_TOKEN_DIGITS):
            raise InputError("page_token: must be the next_page_token of an earlier reply")
        found = await self._store.newest(int(token), size + 1)  # one more shows whether another page follows
        response = pb.ListJobsResponse(jobs=[self._with_problem(job) for _, job in found[:size]])
        if len(found) > size:
            last_number, _ = found[size - 1]
            response.next_page_token = str(last_number)
        return response

    async def WatchJob(self, request: pb.JobRequest, context: Context) -> None:
        with self._watches.reserve():
            sent = None
            while not self._runner.is_closed:
                changed = self._runner.changed  # taken first, so that no change after the read is missed
                job = await self.GetJob(request, context)
                if job != sent:
                    await write(context, job)
                    sent = job
                if job.state != pb.Job.RUNNING:
                    return
                await changed.wait()
                await asyncio.sleep(_SECONDS_BETWEEN_UPDATES)
            raise UnavailableError("the server is stopping")

    async def CancelJob(self, request: pb.JobRequest, context: Context) -> pb.Job:
        return await self._shielded(self._cancel(request.id))

    async def FetchJob(self, request: pb.FetchJobRequest, context: Context) -> bytes:
        size = min(request.page_size or MAX_PAGE, MAX_PAGE)
        job, rows = await self._store.page(request.id, request.start, size)
        if not request.packed:
            rows = await pages.readable_rows(job, rows, self._make_readable)
        return pages.response(self._with_problem(job), request.start, rows)

    async def DeleteJob(self, request: pb.JobRequest, context: Context) -> pb.DeleteJobResponse:
        await self._shielded(self._delete(request.id))
        return pb.DeleteJobResponse()

    async def _publish(self, number: int, job: pb.Job) -> pb.Job:
        job = await self._store.publish(number, job)
        log.info("job=%s was submitted: %d searches", job.id, job.total)
        self._runner.start(job)
        return job

    async def _cancel(self, job_id: str) -> pb.Job:
        job = await self._store.cancel(job_id)
        self._runner.stop(job_id)
        return job

    async def _delete(self, job_id: str) -> None:
        await self._cancel(job_id)
        await self._store.delete(job_id)

    async def _shielded(self, work: Coroutine[Any, Any, T]) -> T:
        """Finish the work even if its client leaves, or the disk and the runner would disagree."""
        task = asyncio.create_task(work)
        self._shielded_tasks.add(task)
        task.add_done_callback(self._shielded_tasks.discard)
        return await asyncio.shield(task)

    def _with_problem(self, job: pb.Job) -> pb.Job:
        """Add the reason why the job is blocked, which only the runner knows."""
        job.problem = self._runner.problems.get(job.id, "") if job.state == pb.Job.RUNNING else ""
        return job
