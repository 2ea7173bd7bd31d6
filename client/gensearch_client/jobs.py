"""`Client.jobs`: sets that the server keeps and solves by itself."""

import logging
from collections.abc import Generator, Iterable, Sequence
from contextlib import closing
from typing import Any

from gensearch_client import messages
from gensearch_client.calls import call, stream
from gensearch_client.connection import Connection
from gensearch_core.solution import DEFAULT_MODEL, Failure, Solution
from gensearch_proto.jobs import Job, decode_job
from gensearch_proto.v1 import jobs_pb2 as pb
from gensearch_proto.v1.jobs_pb2_grpc import JobsStub

log = logging.getLogger(__name__)


class Jobs:
    """The jobs of one server, as `client.jobs`. A job is a set that the server solves after its client has left.

    If the server restarts, every call waits for it, for up to the client's `patience`. Besides the errors that a call
    lists, it can raise those of `Client`, and StorageError if the server's disk is full or damaged.
    """

    def __init__(self, connection: Connection, channel: Any) -> None:
        self._connection = connection
        self._stub = JobsStub(channel)

    def submit(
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
        """Leave a set with the server, which solves every stimulus with every preset and every seed.

        Submitting the same thing again starts nothing new. It returns the first job, even if that was cancelled.

        Args:
            sources: Files, folders, sets or stimuli in memory. One that cannot be read keeps its place as a Failure.
            model: The name of a model that the server has.
            presets: The names of presets, or SearchSpec objects.
            seeds: The seeds. The job has one run for each preset with each seed.
            name: A name for people to read in the list of jobs.
            key: What makes two submissions the same job. By default the server makes it from all that is submitted,
                so give a new key to run the same job again.
            **settings: Search settings, such as `generations=20`, which override those of every preset.

        Returns:
            The job, which is on the server's disk by now.

        Raises:
            InputError: If there are no stimuli or too many, or the model, a preset, a seed or a setting is not valid.
            KeyTakenError: If a different job has this key.
        """
        plan = messages.job_plan(model, presets, seeds, name, key, settings)
        requests = messages.upload(plan, sources)
        return decode_job(self._call(self._stub.SubmitJob, requests))

    def get(self, job_id: str) -> Job:
        """Look at one job.

        Args:
            job_id: The job's `id`.

        Returns:
            The job as it is now.

        Raises:
            NoSuchJobError: If the job never existed, was deleted or has expired.
        """
        return decode_job(self._call(self._stub.GetJob, messages.job_request(job_id)))

    def list(self) -> Generator[Job, None, None]:
        """Go through the server's jobs, whoever submitted them.

        Yields:
            Each job, newest first.
        """
        request = pb.ListJobsRequest()
        while True:
            page = self._call(self._stub.ListJobs, request)
            yield from map(decode_job, page.jobs)
            if not page.next_page_token:
                return
            request.page_token = page.next_page_token

    def watch(self, job_id: str) -> Generator[Job, None, None]:
        """Follow a job's progress. Closing the iterator does not stop the job.

        Args:
            job_id: The job's `id`.

        Yields:
            The job as it is now, and again whenever it changes, until it has ended.

        Raises:
            NoSuchJobError: If the job never existed, was deleted or has expired.
        """
        responses = stream(self._connection, self._stub.WatchJob, messages.job_request(job_id), reconnects=True)
        with closing(responses):
            yield from map(decode_job, responses)

    def fetch(self, job_id: str, start: int = 0, *, wait: bool = False) -> Generator[Solution | Failure, None, None]:
        """Get a job's results, which stay on the server. They are numbered run by run: `run * job.items + item`.

        Args:
            job_id: The job's `id`.
            start: The number of the first result that is wanted.
            wait: Whether to go on until the job has ended. If the job is blocked, the reason is logged as a warning.

        Yields:
            Each result in order: a Solution, or a Failure for a stimulus that could not be read or solved.

        Raises:
            NoSuchJobError: If the job never existed, was deleted or has expired.
        """
        problem = ""
        with closing(self.watch(job_id)) as updates:
            for job in updates:
                while start < job.done:
                    page = self._call(self._stub.FetchJob, pb.FetchJobRequest(id=job.id, start=start, packed=True))
                    yield from messages.results_of(page)
                    start = page.next_start
                if not wait:
                    return
                warn_of_new_problem(job, problem)
                problem = job.problem

    def cancel(self, job_id: str) -> Job:
        """Stop a job, and keep its results so far. This does nothing to a job that has ended.

        Args:
            job_id: The job's `id`.

        Returns:
            The job as it ended.

        Raises:
            NoSuchJobError: If the job never existed, was deleted or has expired.
        """
        return decode_job(self._call(self._stub.CancelJob, messages.job_request(job_id)))

    def delete(self, job_id: str) -> None:
        """Stop a job, and remove it with its results. Its key can then be used again.

        Args:
            job_id: The job's `id`.

        Raises:
            NoSuchJobError: If the job never existed, was deleted or has expired.
        """
        self._call(self._stub.DeleteJob, messages.job_request(job_id))

    def _call(self, method: Any, request: Any) -> Any:
        return call(self._connection, method, request, reconnects=True)


def warn_of_new_problem(job: Job, last_problem: str) -> None:
    """Someone who waits for a blocked job could otherwise wait for ever without a word."""
    if job.problem and job.problem != last_problem:
        log.warning("Job %s is blocked: %s", job.id, job.problem)
