"""What `gensearch check` does with a server's state folder: finding the damage in it, and repairing it."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

from gensearch_core.errors import InputError
from gensearch_core.results import Finding
from gensearch_server.jobs import tables
from gensearch_server.jobs.damage import find_missing, in_words
from gensearch_server.jobs.database import DATABASE_FILE, describe_absence, verify_structure, verify_writing, was_used
from gensearch_server.jobs.rebuilding import rebuild
from gensearch_server.jobs.reserve import Reserve
from gensearch_server.jobs.tables import COPIES, JOBS, DamageError
from gensearch_server.state import claimed_state


def check_state(state: Path, repair: bool = False) -> list[Finding]:
    """Verify every job, item and result in a state folder.

    Args:
        state: The folder, which no server may be using.
        repair: Whether to write a damaged database anew from its sound rows.

    Returns:
        What was wrong. The list is empty if the folder is sound.

    Raises:
        InputError: If a server holds the folder, or the database cannot be opened or replaced.
    """
    path = state / DATABASE_FILE
    with claimed_state(state), Reserve(state).lent():
        if not was_used(state):
            return []

        absence = describe_absence(path)
        if absence:
            findings = [Finding(path, f"{path}: {absence}, so its jobs are lost, unless you have a backup")]
            if repair:
                findings += rebuild(path, is_damaged=True)
            return findings

        try:
            findings = [Finding(path, f"{path}: {fault}") for fault in _faults_of_file(path)]
        except sqlite3.OperationalError as error:
            raise InputError(f"state: cannot use {path}: {error}") from None
        if not (findings and repair):
            return findings
        rebuilt = Finding(path, f"{path}: was damaged, and has been written anew from its sound rows", repaired=True)
        return [rebuilt, *rebuild(path, is_damaged=True)]


def _faults_of_file(path: Path) -> Iterator[str]:
    with closing(tables.connect(path)) as db:
        has_checksums = False
        try:
            has_checksums = tables.version_of(db, path) == tables.SCHEMA_VERSION
            verify_structure(db)
            if has_checksums:
                verify_writing(db)
        except DamageError as error:
            yield f"is damaged: {error}"
        if has_checksums:
            for job_number in tables.job_numbers(db):
                yield from _faults_of_job(db, job_number)


def _faults_of_job(db: sqlite3.Connection, job_number: int) -> Iterator[str]:
    job = tables.read_job(db, job_number)
    if job is None:
        yield "the record of a job cannot be read"
        return
    if not job.id:  # it is hidden, and the next server removes it
        return
    if any(tables.read_one(db, table, job_number) is None for table in (JOBS, COPIES)):
        yield f"job {job.id}: one of its two records cannot be read"
    missing = find_missing(db, job_number, job)
    if missing.items:
        yield f"job {job.id}: {in_words('item', missing.items)} cannot be read"
    if missing.results:
        yield f"job {job.id}: {in_words('result', missing.results)} cannot be read"
