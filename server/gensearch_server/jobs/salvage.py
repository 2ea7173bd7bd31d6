"""Reads what is left in an old or damaged job database. Each row is asked for alone, so a bad page hides no others."""

import shutil
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from gensearch_server.jobs import tables
from gensearch_server.jobs.migration import rows_of_version_1
from gensearch_server.jobs.tables import COPIES, ITEMS, JOBS, PAGE_SIZE, RESULTS, DamageError, StoredRow

# Where SQLite's header counts the file's pages. If it says 0, SQLite goes by the size of the file.
# See https://www.sqlite.org/fileformat2.html#in_header_database_size.
_PAGE_COUNT_BYTES = slice(28, 32)


class Salvage:
    """The sound rows of one file.

    Attributes:
        may_have_lost_jobs: Whether damage may hide whole jobs. It is known once `rows` has ended.
        unreadable_jobs: The numbers of the jobs that are listed, but whose record cannot be read.
    """

    def __init__(self, path: Path) -> None:
        self._path = path
        self.may_have_lost_jobs = False
        self.unreadable_jobs: set[int] = set()

    def rows(self) -> Iterator[StoredRow]:
        """Every row that SQLite can reach and that is sound, in either version of the schema."""
        if not (self._path.exists() and self._path.stat().st_size):
            return
        with closing(tables.connect(self._path)) as db:
            version = _readable_version(db, self._path)
            has_wrong_size = _has_wrong_size(db, self._path)
            if version == 1:
                yield from rows_of_version_1(db)
                self.may_have_lost_jobs = has_wrong_size or not _can_list(db, JOBS)
                return
            if version is not None and not has_wrong_size:
                yield from self._rows_of_jobs(db)
                return
        with _copy_with_new_header(self._path) as db:
            yield from self._rows_of_jobs(db)

    def _rows_of_jobs(self, db: sqlite3.Connection) -> Iterator[StoredRow]:
        """A job's record says which items and results to ask for."""
        self.may_have_lost_jobs = not (_can_list(db, JOBS) or _can_list(db, COPIES))
        for job_number in tables.job_numbers(db):
            job = tables.read_job(db, job_number)
            if job is None:
                self.unreadable_jobs.add(job_number)
                continue
            yield StoredRow(JOBS, job_number, 0, job.SerializeToString())

            # There can be more results than the job counts, if its record came from the copy.
            last_result = tables.last_number(db, RESULTS, job_number)
            result_count = job.total if last_result < 0 else min(max(job.done, last_result + 1), job.total)
            for table, count in ((ITEMS, job.items), (RESULTS, result_count)):
                for number in range(count):
                    message = tables.read_one(db, table, job_number, number)
                    if message is not None:
                        yield StoredRow(table, job_number, number, message)


def _readable_version(db: sqlite3.Connection, path: Path) -> int | None:
    """The version of the schema, or None if the file's first page is damaged."""
    try:
        with tables.noticing_damage():
            db.execute("PRAGMA writable_schema = ON")  # this lets SQLite open a file that was cut short
        return tables.version_of(db, path)
    except DamageError:
        return None


def _has_wrong_size(db: sqlite3.Connection, path: Path) -> bool:
    """Whether the file ends before its last page does, or its header hides some of its pages."""
    try:
        with tables.noticing_damage():
            page_count = db.execute("PRAGMA page_count").fetchone()[0]
            page_size = db.execute("PRAGMA page_size").fetchone()[0]
    except DamageError:
        return True
    return bool(page_count * page_size != path.stat().st_size)


def _can_list(db: sqlite3.Connection, table: str) -> bool:
    try:
        with tables.noticing_damage():
            db.execute(f"SELECT rowid FROM {table}").fetchall()
    except DamageError:
        return False
    return True


@contextmanager
def _copy_with_new_header(path: Path) -> Iterator[sqlite3.Connection]:
    """Open a copy of the file that starts with an empty database's first page.

    That page holds only the header and the schema, which are the same in every job database of this version.
    """
    copy = path.with_name(f"{path.name}.copy")
    try:
        copy.unlink(missing_ok=True)
        with closing(tables.connect(copy)) as db:
            tables.create(db)
        first_page = bytearray(copy.read_bytes()[:PAGE_SIZE])
        first_page[_PAGE_COUNT_BYTES] = bytes(4)

        shutil.copyfile(path, copy)
        with copy.open("r+b") as file:
            file.write(first_page)
        with closing(tables.connect(copy)) as db:
            yield db
    finally:
        copy.unlink(missing_ok=True)
