"""`client.jobs`: sets that the server keeps and solves by itself. Every call waits for a server that restarts."""

from collections.abc import Generator, Iterable, Sequence
from contextlib import closing
from typing import Any

from gensearch_client import messages
from gensearch_client.calls import call, stream
from gensearch_client.connection import Connection
from gensearch_core.solution import Failure, Solution
from gensearch_proto.jobs import Job, as_utf8, decode_job
from gensearch_proto.v1 import jobs_pb2 as pb
from gensearch_proto.v1.jobs_pb2_grpc import JobsStub


class Jobs:
    def __init__(self, connection: Connection, channel: Any) -> None:
        self._connection, self._stub = connection, JobsStub(channel)

    def submit(
        self,
        sources: messages.Sources,
        model: str = "mnist",
        *,
        presets: Sequence[messages.Preset] = ("default",),
        seeds: Iterable[int] = (0,),
        name: str = "",
        key: str | None = None,
        **settings: Any,
    ) -> Job:
        """Every item with every preset and seed. The same job under the same key gives the first one again."""
        plan = messages.job_plan(model, presets, seeds, name, key, settings)
        return decode_job(self._call(self._stub.SubmitJob, messages.upload(plan, sources)))

    def get(self, job_id: str) -> Job:
        return decode_job(self._call(self._stub.GetJob, pb.JobRequest(id=as_utf8(job_id))))

    def list(self) -> Generator[Job, None, None]:
        """Newest first."""
        request = pb.ListJobsRequest()
        while True:
            page = self._call(self._stub.ListJobs, request)
            yield from map(decode_job, page.jobs)
            if not page.next_page_token:
                return
            request.page_token = page.next_page_token

    def watch(self, job_id: str) -> Generator[Job, None, None]:
        """The job now, and whenever it changes, until it has ended."""
        request = pb.JobRequest(id=as_utf8(job_id))
        with closing(stream(self._connection, self._stub.WatchJob, request, reconnects=True)) as updates:
            yield from map(decode_job, updates)

    def fetch(self, job_id: str, start: int = 0, *, wait: bool = False) -> Generator[Solution | Failure, None, None]:
        """The results so far, in order, from number `start`. With `wait`, also those to come."""
        with closing(self.watch(job_id)) as updates:
            for job in updates if wait else [self.get(job_id)]:
                while start < job.done:
                    page = self._call(self._stub.FetchJob, pb.FetchJobRequest(id=job.id, start=start, packed=True))
                    yield from messages.results_of(page)
                    start = page.next_start

    def cancel(self, job_id: str) -> Job:
        """The results so far are kept."""
        return decode_job(self._call(self._stub.CancelJob, pb.JobRequest(id=as_utf8(job_id))))

    def delete(self, job_id: str) -> None:
        self._call(self._stub.DeleteJob, pb.JobRequest(id=as_utf8(job_id)))

    def _call(self, method: Any, request: Any) -> Any:
        return call(self._connection, method, request, reconnects=True)
