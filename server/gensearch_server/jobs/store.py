"""Jobs, their items and their results on the disk. A job's count of results changes in the same commit as they do."""

import logging
import secrets
import time
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from pathlib import Path
from sqlite3 import Connection
from typing import NamedTuple

from gensearch_core import __version__
from gensearch_proto.errors import KeyTakenError, NoSuchJobError, StorageError
from gensearch_proto.v1.jobs_pb2 import Job, JobItem
from gensearch_server.jobs import damage, tables
from gensearch_server.jobs.database import Database
from gensearch_server.jobs.tables import COPIES, ITEMS, JOBS, RESULTS, DamageError

log = logging.getLogger(__name__)

PAGE_BYTES = 3 * 2**20  # of results in one reply, which gRPC's usual limit of 4 MiB allows
# A job is removed in commits of this size, so that the reserve has room for each and other jobs' commits get a turn.
_BYTES_REMOVED_AT_ONCE = 4 * 2**20
_ID_BYTES = 6


class NewResult(NamedTuple):
    """A result on its way to the disk."""

    number: int
    message: bytes  # a JobResult without its item
    has_failed: bool


class Row(NamedTuple):
    """A result on its way to a client."""

    result: bytes  # a JobResult without its item
    item: bytes  # a JobItem


class Store(Database):
    """Every job of a server. Clients name a job by its `id`, and the tables by its `job_number`.

    A job is hidden from `begin_upload` until `publish`, and again from `delete` until `purge` has removed its rows.
    Every call can raise StorageError, and one that takes an id can raise NoSuchJobError.
    """

    def __init__(self, state: Path) -> None:
        super().__init__(state)
        # These say where to look for a job, and its row has the last word. Only the database's thread uses them.
        self._number_by_id: dict[str, int] = {}
        self._number_by_key: dict[str, int] = {}
        self._last_job_number = 0
        for job_number in tables.job_numbers(self._connection):
            job = tables.read_job(self._connection, job_number)
            if job is None:
                log.warning("The record of a job is damaged; %s", damage.HOW_TO_REPAIR)
            else:
                self._last_job_number = job_number
                self._remember(job_number, job)

    async def begin_upload(self) -> int:
        """Add a hidden job, and return its number."""

        def work(db: Connection) -> int:
            self._last_job_number += 1
            while _has_rows(db, self._last_job_number):  # those of a job whose record is damaged
                self._last_job_number += 1
            tables.write_job(db, self._last_job_number, Job(), with_copy=False)
            return self._last_job_number

        return await self.transaction(work, grows=True)

    async def add_items(self, job_number: int, first: int, items: Sequence[bytes]) -> None:
        """Add encoded items to an upload, numbered from `first`."""
        await self.transaction(lambda db: tables.write(db, ITEMS, job_number, enumerate(items, first)), grows=True)

    async def publish(self, job_number: int, job: Job) -> Job:
        """End an upload, and return its job. If the same job has the key already, return that one instead.

        Raises:
            KeyTakenError: If a different job has the key.
        """

        def work(db: Connection) -> Job:
            earlier = self._with_key(db, job.plan.key)
            if earlier is not None:
                if earlier.items_hash != job.items_hash or earlier.plan != job.plan:
                    raise KeyTakenError(
                        f"key: belongs to job {earlier.id}, which has other items, settings or weights; "
                        "fetch that job by its id, or give another key"
                    )
                return earlier
            job.id = secrets.token_hex(_ID_BYTES)
            job.state = Job.RUNNING
            job.submitted_at = time.time()
            job.release = __version__
            tables.write_job(db, job_number, job, with_copy=True)
            self._remember(job_number, job)
            return job

        return await self.transaction(work, irreplaceable=True)

    async def get(self, job_id: str) -> Job:
        """The job that has this id."""

        def work(db: Connection) -> Job:
            _, job = self._find(db, job_id)
            return job

        return await self.transaction(work)

    async def with_key(self, key: str) -> Job | None:
        """The job that has this key, if any."""
        return await self.transaction(lambda db: self._with_key(db, key))

    async def newest(self, before: int, count: int) -> list[tuple[int, Job]]:
        """Up to `count` jobs with their numbers, which are below `before`, newest first."""

        def work(db: Connection) -> list[tuple[int, Job]]:
            job_numbers = sorted((each for each in self._number_by_id.values() if each < before), reverse=True)
            return list(islice(_published(db, job_numbers), count))

        return await self.transaction(work)

    async def running(self) -> list[Job]:
        """The jobs that have not ended, oldest first."""
        return await self.transaction(lambda db: [job for job in self._all(db) if job.state == Job.RUNNING])

    async def ended_before(self, moment: float) -> list[str]:
        """The ids of the jobs that ended before this time, in seconds since 1970."""
        return await self.transaction(
            lambda db: [job.id for job in self._all(db) if job.HasField("ended_at") and job.ended_at < moment]
        )

    async def hidden(self) -> list[int]:
        """The numbers of the jobs that are being uploaded or removed."""
        return await self.transaction(lambda db: [each for each in tables.job_numbers(db) if _is_hidden(db, each)])

    async def unsolved(self, job_id: str, numbers: range) -> list[tuple[int, JobItem]]:
        """Those of these searches that have no result, each with its item. Only after a repair do some have one."""

        def work(db: Connection) -> list[tuple[int, JobItem]]:
            job_number, job = self._find(db, job_id)
            last_stored = tables.last_number(db, RESULTS, job_number)
            searches = []
            for number in numbers:
                if number <= last_stored and damage.usable_result(db, job_number, number) is not None:
                    continue
                item_number = number % job.items
                item = tables.read_one(db, ITEMS, job_number, item_number)
                if item is None:
                    item = damage.failed_item(item_number, damage.UNREADABLE_ITEM)
                searches.append((number, JobItem.FromString(item)))
            return searches

        return await self.transaction(work)

    async def add_results(self, job_id: str, results: Sequence[NewResult]) -> Job:
        """Store results, end the job if they are its last, and return the job.

        They must follow on from those that it has. Any that do not, or that come after it has ended, are dropped.
        """

        def work(db: Connection) -> Job:
            job_number, job = self._find(db, job_id)
            if job.state != Job.RUNNING:
                return job
            end = job.stop_at or job.total
            accepted = []
            for result in results:
                _skip_stored_results(db, job_number, job, min(result.number, end))
                if result.number == job.done and job.done < end:
                    accepted.append((result.number, result.message))
                    job.done += 1
                    job.failed += result.has_failed
            tables.write(db, RESULTS, job_number, accepted)
            _skip_stored_results(db, job_number, job, end)
            if job.done == end:
                _mark_ended(job, Job.DONE if end == job.total else Job.CANCELLED)
            tables.write_job(db, job_number, job, with_copy=job.state != Job.RUNNING)
            return job

        return await self.transaction(work, grows=True)

    async def page(self, job_id: str, start: int, count: int) -> tuple[Job, list[Row]]:
        """The job, and up to `count` of its results from number `start`. What is damaged comes as a failure."""

        def work(db: Connection) -> tuple[Job, list[Row]]:
            job_number, job = self._find(db, job_id)
            rows: list[Row] = []
            size = 0
            damaged = []
            for number in range(start, min(start + count, job.done)):
                row, is_sound = _read_row(db, job_number, number, number % job.items)
                if not is_sound:
                    damaged.append(number)
                size += len(row.result) + len(row.item)
                if rows and size > PAGE_BYTES:
                    break
                rows.append(row)
            if damaged:
                unreadable = damage.in_words("result", damaged)
                log.warning("job=%s cannot read %s; %s", job.id, unreadable, damage.HOW_TO_REPAIR)
            return job, rows

        return await self.transaction(work)

    async def cancel(self, job_id: str) -> Job:
        """End a running job, with the results that it has. A job that has ended stays as it is."""

        def work(db: Connection) -> Job:
            job_number, job = self._find(db, job_id)
            if job.state == Job.RUNNING:
                # After a repair, there are results beyond the first missing one.
                stored = min(tables.last_number(db, RESULTS, job_number) + 1, job.total)
                job.done = max(job.done, stored)
                _mark_ended(job, Job.CANCELLED)
                tables.write_job(db, job_number, job, with_copy=True)
            return job

        return await self.transaction(work, irreplaceable=True)

    async def delete(self, job_id: str) -> None:
        """Hide a job at once, and then remove its rows."""

        def hide(db: Connection) -> int:
            job_number, job = self._find(db, job_id)
            tables.write_job(db, job_number, Job(), with_copy=True)
            db.commit()  # the job is forgotten only once the disk agrees
            del self._number_by_id[job.id]
            self._number_by_key.pop(job.plan.key, None)
            return job_number

        job_number = await self.transaction(hide, irreplaceable=True)
        try:
            await self.purge(job_number)
        except StorageError as error:
            raise StorageError(f"job {job_id} is deleted, but still takes room: {error}") from error

    async def purge(self, job_number: int) -> None:
        """Remove what is left of a deleted job or an abandoned upload. This does nothing to any other job."""

        def remove_some(db: Connection) -> bool:
            # The record goes last, so that a restart finds the job hidden and carries on.
            in_order = (RESULTS, ITEMS, COPIES, JOBS)
            return any(tables.remove(db, table, job_number, _BYTES_REMOVED_AT_ONCE) for table in in_order)

        has_rows = await self.transaction(lambda db: _is_hidden(db, job_number))
        while has_rows:
            has_rows = await self.transaction(remove_some, irreplaceable=True)

    def _remember(self, job_number: int, job: Job) -> None:
        if job.id:
            self._number_by_id[job.id] = job_number
        if job.plan.key:
            self._number_by_key[job.plan.key] = job_number

    def _find(self, db: Connection, job_id: str) -> tuple[int, Job]:
        """A job's number and its record."""
        job_number = self._number_by_id.get(job_id)
        if job_number is not None:
            job = tables.read_job(db, job_number)
            if job is None:
                raise DamageError("a job cannot be read")
            if job.id == job_id:
                return job_number, job
        raise NoSuchJobError(f"id: there is no job {job_id!r:.40}; it may have been deleted, or have expired")

    def _with_key(self, db: Connection, key: str) -> Job | None:
        if key not in self._number_by_key:
            return None
        job = tables.read_job(db, self._number_by_key[key])
        return job if job is not None and job.id else None

    def _all(self, db: Connection) -> Iterator[Job]:
        return (job for _, job in _published(db, sorted(self._number_by_id.values())))


def _published(db: Connection, job_numbers: Iterable[int]) -> Iterator[tuple[int, Job]]:
    """Those of these jobs that can be read and are not hidden, each after its number."""
    for job_number in job_numbers:
        job = tables.read_job(db, job_number)
        if job is not None and job.id:
            yield job_number, job


def _is_hidden(db: Connection, job_number: int) -> bool:
    return tables.read_job(db, job_number) == Job()


def _has_rows(db: Connection, job_number: int) -> bool:
    return any(tables.last_number(db, table, job_number) >= 0 for table in tables.TABLES)


def _read_row(db: Connection, job_number: int, number: int, item_number: int) -> tuple[Row, bool]:
    """A result with its item, and whether both are sound. If they are not, the result is a failure that says so."""
    item = tables.read_one(db, ITEMS, job_number, item_number)
    if item is None:
        item = damage.failed_item(item_number, damage.UNREADABLE_ITEM)
        return Row(damage.failed_result(number, item, damage.UNREADABLE_ITEM), item), False
    result = tables.read_one(db, RESULTS, job_number, number)
    if result is None:
        return Row(damage.failed_result(number, item, damage.UNREADABLE_RESULT), item), False
    return Row(result, item), True


def _skip_stored_results(db: Connection, job_number: int, job: Job, end: int) -> None:
    """Count as done the results that a repair has left ahead of the job, up to the first missing one or `end`."""
    while job.done < end:
        result = damage.usable_result(db, job_number, job.done)
        if result is None:
            return
        job.done += 1
        job.failed += result.HasField("failure")


def _mark_ended(job: Job, state: "Job.State.ValueType") -> None:
    job.state = state
    job.ended_at = time.time()
    job.stop_at = 0
