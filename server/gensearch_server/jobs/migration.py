"""Reads a job database of version 1, so that `rebuilding` can write its rows in today's schema.

Version 1 holds the same messages, in the tables jobs(number, id, message, ...), items(job, number, message) and
results(job, number, message). It has no checksums, so a row counts as sound if it parses and agrees with its columns.
"""

import sqlite3
from collections.abc import Iterator
from typing import Any, TypeVar

from google.protobuf.message import DecodeError, Message

from gensearch_proto.v1.jobs_pb2 import Job, JobItem, JobResult
from gensearch_server.jobs.tables import ITEMS, JOBS, RESULTS, DamageError, StoredRow, noticing_damage

_Message = TypeVar("_Message", bound=Message)

_NUMBERS = range(2**31)  # a larger one comes from damage, and would not fit in a place
_MOST_ROWS_SKIPPED = 100_000  # in a row, before the rest of a damaged table is given up


def rows_of_version_1(db: sqlite3.Connection) -> Iterator[StoredRow]:
    """Every sound row. An upload that never ended gives a hidden job."""
    for job_number, job_id, message in _readable_rows(db, "jobs", "number, id, message"):
        if not _is_number(job_number):
            continue
        if job_id is None and message is None:
            yield StoredRow(JOBS, job_number, 0, b"")
        elif _is_sound_job(message, job_id):
            yield StoredRow(JOBS, job_number, 0, message)

    for job_number, number, message in _readable_rows(db, "items", "job, number, message"):
        if _is_number(job_number) and _is_number(number) and _is_sound_item(message):
            yield StoredRow(ITEMS, job_number, number, message)

    for job_number, number, message in _readable_rows(db, "results", "job, number, message"):
        if _is_number(job_number) and _is_number(number) and _is_sound_result(message, number):
            yield StoredRow(RESULTS, job_number, number, message)


def _readable_rows(db: sqlite3.Connection, table: str, columns: str) -> Iterator[list[Any]]:
    """Ask for one row at a time, since a single query would end at the first bad page."""
    query = f"SELECT rowid, {columns} FROM {table} WHERE rowid >= ? ORDER BY rowid LIMIT 1"
    next_row_id = 0
    skipped = 0
    while skipped < _MOST_ROWS_SKIPPED:
        try:
            with noticing_damage():
                found = db.execute(query, (next_row_id,)).fetchall()
        except DamageError:
            next_row_id += 1
            skipped += 1
            continue
        if not found:
            return
        row_id, *values = found[0]
        yield values
        # A damaged row id must neither send the search back nor past the sound rows that follow.
        is_plausible = next_row_id <= row_id and _is_number(row_id)
        next_row_id = row_id + 1 if is_plausible else next_row_id + 1
        skipped = 0 if is_plausible else skipped + 1


def _is_number(value: object) -> bool:
    return isinstance(value, int) and value in _NUMBERS


def _is_sound_job(message: object, job_id: object) -> bool:
    job = _parsed(Job, message)
    if job is None or job.id.encode() != job_id:
        return False
    searches = job.items * len(job.plan.specs) * len(job.plan.seeds)
    return searches > 0 and job.total == searches and job.done <= job.total


def _is_sound_item(message: object) -> bool:
    item = _parsed(JobItem, message)
    return item is not None and bool(item.error or item.stimulus.dots)


def _is_sound_result(message: object, number: int) -> bool:
    result = _parsed(JobResult, message)
    return result is not None and result.number == number and result.WhichOneof("result") is not None


def _parsed(kind: type[_Message], message: object) -> _Message | None:
    if not isinstance(message, bytes):
        return None
    try:
        return kind.FromString(message)
    except DecodeError:
        return None
