"""Makes a new job database from the sound rows of the old one. This is how one is created, upgraded and repaired.

The new file takes the old one's name in one step, when it is complete, so an interruption changes nothing.
"""

import itertools
import os
import shutil
import sqlite3
from collections.abc import Iterator
from contextlib import closing, suppress
from pathlib import Path

from gensearch_core.errors import InputError
from gensearch_core.results import Finding
from gensearch_proto.v1.jobs_pb2 import Job
from gensearch_server.jobs import tables
from gensearch_server.jobs.damage import LOST_ITEM, failed_item, failed_result, find_missing, in_words, usable_result
from gensearch_server.jobs.salvage import Salvage
from gensearch_server.jobs.tables import ITEMS, RESULTS, TABLES, DamageError

_MEGABYTE = 10**6


def rebuild(path: Path, *, is_damaged: bool) -> list[Finding]:
    """Replace the database with a sound one of today's version.

    Args:
        path: The database, which need not exist.
        is_damaged: Whether it is known to be damaged. A damaged file is kept under another name.

    Returns:
        What was lost, what will be solved again, and where the damaged file is.

    Raises:
        InputError: If another program is using the file, or the disk has no room for the new one.
    """
    new_path = path.with_name(f"{path.name}.new")
    try:
        new_path.unlink(missing_ok=True)
        _apply_log(path)
        findings = _write_new_file(new_path, path)
        if is_damaged or findings:
            findings += _keep_damaged_file(path)
        for suffix in ("-wal", "-shm"):
            Path(f"{path}{suffix}").unlink(missing_ok=True)
        new_path.replace(path)
        _sync_folder(path.parent)
    except (OSError, sqlite3.OperationalError) as error:
        size = path.stat().st_size if path.exists() else 0
        room = f"it needs room for up to two copies, of about {size // _MEGABYTE + 1:,} MB each"
        raise InputError(f"state: cannot write {path} anew ({error}); {room}") from None
    finally:
        new_path.unlink(missing_ok=True)
    return findings


def _apply_log(path: Path) -> None:
    """Move what a killed server left in the write-ahead log into the file itself."""
    if not (path.exists() and path.stat().st_size):
        return  # SQLite would delete the log of an empty file
    with suppress(DamageError), tables.noticing_damage(), closing(tables.connect(path)) as db:
        is_busy = db.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]
        if is_busy:
            raise InputError(f"state: another program is using {path}; close it")


def _write_new_file(new_path: Path, old_path: Path) -> list[Finding]:
    with closing(tables.connect(new_path)) as db:
        db.execute("PRAGMA journal_mode = OFF")  # an unfinished file is thrown away, so it needs no journal
        tables.create(db)

        salvage = Salvage(old_path)
        job_numbers = set()
        for row in salvage.rows():
            tables.write(db, row.table, row.job_number, [(row.number, row.message)])
            job_numbers.add(row.job_number)

        findings: list[Finding] = []
        for job_number in sorted(job_numbers | salvage.unreadable_jobs):
            findings += _mend_or_remove(db, job_number, old_path)
        if salvage.may_have_lost_jobs:
            message = "whole jobs may be lost; submit again any that is not listed"
            findings.append(Finding(old_path, f"{old_path}: {message}"))

        db.commit()  # this waits for the disk
        db.execute("PRAGMA journal_mode = WAL").fetchall()
    return findings


def _mend_or_remove(db: sqlite3.Connection, job_number: int, path: Path) -> Iterator[Finding]:
    """A job that is hidden, or has lost its record, cannot be served, so its rows go."""
    job = tables.read_job(db, job_number)
    if job is not None and job.id:
        yield from _mend(db, job_number, job, path)
        return
    for table in TABLES:
        tables.remove(db, table, job_number)
    if job is None:
        message = "the record of a job is lost, with its id and settings; submit the job that is missing again"
        yield Finding(path, f"{path}: {message}")


def _mend(db: sqlite3.Connection, job_number: int, job: Job, path: Path) -> Iterator[Finding]:
    """Turn each lost item into a failure, and have the job run again from its first missing result."""
    job.done = max(job.done, tables.last_number(db, RESULTS, job_number) + 1)  # a record from the copy is behind
    missing = find_missing(db, job_number, job)

    for item_number in missing.items:
        item = failed_item(item_number, LOST_ITEM)
        tables.write(db, ITEMS, job_number, [(item_number, item)])
        result_numbers = range(item_number, job.done, job.items)  # one in each run
        failures = ((number, failed_result(number, item, LOST_ITEM)) for number in result_numbers)
        tables.write(db, RESULTS, job_number, failures)

    if missing.results:
        if job.state == Job.CANCELLED:
            job.stop_at = job.done
        job.state = Job.RUNNING
        job.done = missing.results[0]
        job.ClearField("ended_at")

    results = (usable_result(db, job_number, number) for number in range(job.done))
    job.failed = sum(result.HasField("failure") for result in results if result is not None)
    tables.write_job(db, job_number, job, with_copy=True)

    if missing.items:
        lost = in_words("item", missing.items)
        yield Finding(path, f"{path}: job {job.id} has lost {lost}; submit what is lost again")
    if missing.results:
        lost = in_words("result", missing.results)
        yield Finding(path, f"{path}: job {job.id} lacks {lost}, for the server to solve", repaired=True)


def _keep_damaged_file(path: Path) -> Iterator[Finding]:
    """Give the file and its log a second name, which no earlier repair has used."""
    names = (path.with_name(f"{path.stem}-damaged-{count}{path.suffix}") for count in itertools.count(1))
    kept_path = next(name for name in names if not any(path.parent.glob(f"{name.name}*")))
    for suffix in ("", "-wal"):
        original = Path(f"{path}{suffix}")
        kept = Path(f"{kept_path}{suffix}")
        if not (original.exists() and original.stat().st_size):
            continue
        try:
            os.link(original, kept)
        except OSError:  # not every file system has links
            shutil.copyfile(original, kept)
        yield Finding(kept, f"{kept}: is the damaged file; delete it to free its room", repaired=True)


def _sync_folder(folder: Path) -> None:
    """Make the new name survive a power cut."""
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
