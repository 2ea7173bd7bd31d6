"""Solves the running jobs side by side, each from its first missing result, and clears away old ones."""

import asyncio
import logging
import time
from collections.abc import AsyncIterator, Iterator, Mapping
from contextlib import aclosing, contextmanager, suppress
from typing import NoReturn

from gensearch.models import AnyModel
from gensearch_core import __version__, gives_same_answers
from gensearch_core.errors import GenSearchError
from gensearch_proto.errors import NoSuchJobError, StorageError
from gensearch_proto.jobs import decode_job, item_constellation
from gensearch_proto.v1 import gensearch_pb2 as pb
from gensearch_proto.v1.jobs_pb2 import Job, JobItem, JobResult
from gensearch_proto.wire import nested
from gensearch_server import metrics
from gensearch_server.jobs.store import NewResult, Store
from gensearch_server.scheduling.dispatcher import Dispatcher
from gensearch_server.scheduling.messages import Result, Task, TaskOptions
from gensearch_server.scheduling.options import options_for_job
from gensearch_server.scheduling.sets import TaggedTask, solve_in_order
from gensearch_server.waiting import cancel_all

log = logging.getLogger(__name__)

RETRY_SECONDS = 10  # before a blocked job is tried again
_SWEEP_SECONDS = 600  # at most, between two looks for jobs that have expired
_ITEMS_READ_AT_ONCE = 256


class Runner:
    """Has a task for each running job, which feeds its searches to the workers and stores their results.

    Attributes:
        problems: Why each blocked job is not advancing, by its id.
        changed: An event that is set, and replaced by a new one, whenever any job has changed.
        is_closed: Whether the server is stopping.
    """

    def __init__(self, store: Store, models: Mapping[str, AnyModel], dispatcher: Dispatcher) -> None:
        self._store = store
        self._models = models
        self._dispatcher = dispatcher
        self._tasks: dict[str, asyncio.Task[None]] = {}
        self._searches_left: dict[str, int] = {}
        self.problems: dict[str, str] = {}
        self.changed = asyncio.Event()
        self.is_closed = False
        metrics.JOBS.set_function(self.__len__)
        metrics.JOBS_BLOCKED.set_function(lambda: len(self.problems))
        metrics.JOB_BACKLOG.set_function(lambda: sum(list(self._searches_left.values())))

    def __len__(self) -> int:
        return len(self._tasks)

    async def resume(self) -> None:
        """Carry on with what the last server left. This must come before any call is taken."""
        for number in await self._store.hidden():
            with _warning_of("Cannot free the room of a deleted job"):
                await self._store.purge(number)
        for job in await self._store.running():
            log.info("job=%s resumes at %d of %d", job.id, job.done, job.total)
            self.start(job)

    def start(self, job: Job) -> None:
        """Begin to solve a job, unless it has ended or is being solved."""
        if job.state == Job.RUNNING and job.id not in self._tasks and not self.is_closed:
            self._searches_left[job.id] = job.total - job.done
            self._tasks[job.id] = asyncio.create_task(self._run(job.id))
            self._tasks[job.id].add_done_callback(lambda _: self._forget(job.id))

    def stop(self, job_id: str) -> None:
        """Cancel a job's searches. Its state on the disk is the caller's to change."""
        if job_id in self._tasks:
            self._tasks[job_id].cancel()

    async def close(self) -> None:
        """Stop solving. The jobs stay running on the disk, for the next start."""
        self.is_closed = True
        await cancel_all(self._tasks.values())
        self._announce()

    async def expire(self, keep_seconds: float) -> NoReturn:
        """Keep deleting the jobs that ended more than `keep_seconds` ago."""
        while True:
            with _warning_of("Cannot look for old jobs"):
                for job_id in await self._store.ended_before(time.time() - keep_seconds):
                    with _warning_of("Cannot remove an old job"), suppress(NoSuchJobError):
                        await self._store.delete(job_id)
                        log.info("job=%s has expired", job_id)
            await asyncio.sleep(min(max(keep_seconds, 1), _SWEEP_SECONDS))

    async def _run(self, job_id: str) -> None:
        """Solve a job until it ends. Whatever goes wrong becomes its problem, and is tried again later."""
        while True:
            try:
                job = await self._store.get(job_id)
                if job.state != Job.RUNNING:
                    log.info("job=%s has ended: %d of %d done, %d failed", job_id, job.done, job.total, job.failed)
                    return
                await self._solve(job)
            except NoSuchJobError:
                return
            except Exception as error:
                if self.problems.get(job_id) != str(error):
                    log.warning("job=%s is blocked: %s", job_id, error, exc_info=not isinstance(error, GenSearchError))
                    self.problems[job_id] = str(error)
                    self._announce()
                await asyncio.sleep(RETRY_SECONDS)

    async def _solve(self, job: Job) -> None:
        _refuse_other_release(job)
        async with aclosing(solve_in_order(self._searches(job), self._dispatcher)) as batches:
            async for outcomes in batches:
                results = [_new_result(number, name, outcome) for (number, name), outcome in outcomes]
                job = await self._store.add_results(job.id, results)
                self._searches_left[job.id] = job.total - job.done
                self.problems.pop(job.id, None)
                self._announce()
        # After a repair, a job may have had every result already, and it must still be marked as ended.
        await self._store.add_results(job.id, [])

    async def _searches(self, job: Job) -> AsyncIterator[list[TaggedTask[tuple[int, str]]]]:
        """The job's unsolved searches, in batches. Each is tagged with its number and its item's name."""
        model = self._model_of(job)
        runs = options_for_job(model, self._models[model], decode_job(job).runs)
        numbers = range(job.done, job.stop_at or job.total)
        for start in range(0, len(numbers), _ITEMS_READ_AT_ONCE):
            items = await self._store.unsolved(job.id, numbers[start : start + _ITEMS_READ_AT_ONCE])
            batch = []
            for number, item in items:
                tag = (number, item.stimulus.name)
                batch.append((tag, _task(item, runs[number // job.items])))
            yield batch

    def _model_of(self, job: Job) -> str:
        """The name under which the server has the job's weights. A job keeps to them, whatever they are called now."""
        plan = job.plan
        names = [name for name, model in self._models.items() if model.weights_hash == plan.weights_hash]
        if not names:
            raise GenSearchError(
                f"the job needs the weights {plan.weights_hash[:12]} that {plan.model} had; "
                "restart the server with them, under any name"
            )
        return plan.model if plan.model in names else names[0]

    def _forget(self, job_id: str) -> None:
        for table in (self._tasks, self._searches_left, self.problems):
            table.pop(job_id, None)
        self._announce()

    def _announce(self) -> None:
        self.changed.set()
        self.changed = asyncio.Event()


def _refuse_other_release(job: Job) -> None:
    """The same settings and weights can give other answers in another release, and one job must not mix the two."""
    release = decode_job(job).release
    if not gives_same_answers(release):
        raise GenSearchError(
            f"GenSearch {release} began this job, and {__version__} searches differently; "
            "cancel it, which keeps its results so far, and submit its items again"
        )


@contextmanager
def _warning_of(trouble: str) -> Iterator[None]:
    """Log a fault of the disk, and carry on."""
    try:
        yield
    except StorageError as error:
        log.warning("%s: %s", trouble, error)


def _task(item: JobItem, options: TaskOptions) -> Task | GenSearchError:
    return GenSearchError(item.error) if item.error else Task.of(options, item_constellation(item))


def _new_result(number: int, name: str, outcome: Result | GenSearchError) -> NewResult:
    if isinstance(outcome, GenSearchError):
        failed = JobResult(number=number, failure=pb.Failure(name=name, error=str(outcome)))
        return NewResult(number, failed.SerializeToString(), has_failed=True)
    # The worker has encoded the solution, so it is joined on without being parsed.
    message = JobResult(number=number).SerializeToString() + nested(JobResult.SOLUTION_FIELD_NUMBER, outcome.message)
    return NewResult(number, message, has_failed=False)
