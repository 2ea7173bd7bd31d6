"""The schema, and rows that are verified whenever they are read.

Every table maps a place to a message of gensearch.v1. A place is one integer that holds a job's number and a number
within that job. So no table needs an index, which would be one more thing to damage. A row's checksum covers its
table, its place and its message.
"""

import math
import sqlite3
import zlib
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from gensearch_core.errors import InputError
from gensearch_proto.v1.jobs_pb2 import Job

SCHEMA_VERSION = 2
PAGE_SIZE = 32_768  # at SQLite's usual 4,096, a result takes over twice the time to write
PLACES_PER_JOB = 2**32

# A job whose message is empty is hidden: it is being uploaded or removed, and no call sees it.
JOBS = "jobs"
# A job's record cannot be worked out from anything else, so it has a copy, as it was when the job began or ended.
COPIES = "job_copies"
ITEMS = "items"
RESULTS = "results"
TABLES = (JOBS, COPIES, ITEMS, RESULTS)

_DEFINITIONS = [f"CREATE TABLE {name} (place INTEGER PRIMARY KEY, checksum INTEGER, message BLOB)" for name in TABLES]

_PRIMARY_CODE_BITS = 0xFF  # the higher bits of an SQLite error's code only add detail
_CODES_THAT_ARE_NOT_DAMAGE = {
    sqlite3.SQLITE_BUSY,
    sqlite3.SQLITE_CANTOPEN,
    sqlite3.SQLITE_FULL,
    sqlite3.SQLITE_IOERR,
    sqlite3.SQLITE_PERM,
}


class DamageError(Exception):
    """The file does not hold what was written to it."""


class StoredRow(NamedTuple):
    """A row on its way from an old file to a new one."""

    table: str
    job_number: int
    number: int
    message: bytes


@contextmanager
def noticing_damage() -> Iterator[None]:
    """Turn the many errors by which damage shows into DamageError.

    A wrong length shows as a lack of memory, and a wrong schema as text that is not UTF-8.
    """
    try:
        yield
    except (sqlite3.DatabaseError, MemoryError, UnicodeDecodeError) as error:
        code = getattr(error, "sqlite_errorcode", 0) & _PRIMARY_CODE_BITS
        if code in _CODES_THAT_ARE_NOT_DAMAGE:
            raise
        raise DamageError("SQLite cannot read a part of it") from error


def connect(path: Path) -> sqlite3.Connection:
    """Open a database. Its text comes as bytes, because damage can turn any value into text that is not UTF-8."""
    db = sqlite3.connect(path, check_same_thread=False)
    db.text_factory = bytes
    return db


def create(db: sqlite3.Connection) -> None:
    """Make the tables in a new file."""
    db.execute(f"PRAGMA page_size = {PAGE_SIZE}")
    db.execute("PRAGMA auto_vacuum = FULL")  # a deleted job's room goes back to the disk
    db.executescript(";".join(["BEGIN", *_DEFINITIONS, f"PRAGMA user_version = {SCHEMA_VERSION}", "COMMIT"]))


def version_of(db: sqlite3.Connection, path: Path) -> int:
    """The version of the file's schema.

    Raises:
        DamageError: If the header or the schema is damaged.
        InputError: If a newer GenSearch wrote the file.
    """
    with noticing_damage():
        version: int = db.execute("PRAGMA user_version").fetchone()[0]
        if version > SCHEMA_VERSION:
            raise InputError(f"state: {path} has schema version {version}, which needs a newer GenSearch")
        definitions = {sql for (sql,) in db.execute("SELECT sql FROM sqlite_master")}
    has_current_tables = definitions.issuperset(map(str.encode, _DEFINITIONS))
    claims_current_tables = version == SCHEMA_VERSION
    if version < 1 or has_current_tables != claims_current_tables:
        raise DamageError("its tables are not those of a job database")
    return version


def place_of(job_number: int, number: int = 0) -> int:
    """The key of a job's row that has this number."""
    return job_number * PLACES_PER_JOB + number


def write(db: sqlite3.Connection, table: str, job_number: int, messages: Iterable[tuple[int, bytes]]) -> None:
    """Add or replace rows of one job. Each message comes after its number."""
    placed = ((place_of(job_number, number), message) for number, message in messages)
    rows = ((place, _checksum(table, place, message), message) for place, message in placed)
    db.executemany(f"INSERT OR REPLACE INTO {table} VALUES (?, ?, ?)", rows).close()


def read_one(db: sqlite3.Connection, table: str, job_number: int, number: int = 0) -> bytes | None:
    """A row's message, or None if the row is missing or damaged."""
    place = place_of(job_number, number)
    query = f"SELECT checksum, message FROM {table} WHERE place = ?"
    with suppress(DamageError), noticing_damage():
        for checksum, message in db.execute(query, (place,)).fetchall():
            if isinstance(message, bytes) and checksum == _checksum(table, place, message):
                return message
    return None


def read_job(db: sqlite3.Connection, job_number: int) -> Job | None:
    """A job's record, from its copy if need be, or None if neither can be read. A hidden job has no id."""
    for table in (JOBS, COPIES):
        message = read_one(db, table, job_number)
        if message is not None:
            return Job.FromString(message)
    return None


def write_job(db: sqlite3.Connection, job_number: int, job: Job, *, with_copy: bool) -> None:
    """Write a job's record. Raises DamageError if it cannot be read back."""
    message = job.SerializeToString()
    write(db, JOBS, job_number, [(0, message)])
    if with_copy:
        write(db, COPIES, job_number, [(0, message)])
    # In a damaged table a write can go astray, and the job would then fall back to its copy for ever.
    if read_one(db, JOBS, job_number) != message:
        raise DamageError("its jobs are out of order")


def job_numbers(db: sqlite3.Connection) -> list[int]:
    """Every job's number, in order, with any that damage has made up. Reading from both ends gets round a bad page."""
    numbers = set()
    for table in (JOBS, COPIES):
        for order in ("ASC", "DESC"):
            query = f"SELECT place FROM {table} ORDER BY place {order}"
            with suppress(DamageError), noticing_damage(), closing(db.execute(query)) as rows:
                for (place,) in rows:
                    numbers.add(place // PLACES_PER_JOB)
    return sorted(numbers)


def last_number(db: sqlite3.Connection, table: str, job_number: int) -> int:
    """The highest number among a job's rows, unverified. It is -1 if there are none, or if damage hides them."""
    query = f"SELECT place FROM {table} WHERE place <= ? ORDER BY place DESC LIMIT 1"
    last_place = place_of(job_number + 1) - 1
    with suppress(DamageError), noticing_damage():
        for (place,) in db.execute(query, (last_place,)).fetchall():
            if place // PLACES_PER_JOB == job_number:
                return int(place % PLACES_PER_JOB)
    return -1


def remove(db: sqlite3.Connection, table: str, job_number: int, most_bytes: float = math.inf) -> bool:
    """Remove a job's rows, from the last, and stop once they pass `most_bytes`. Returns whether there were any."""
    query = f"SELECT place, length(message) FROM {table} WHERE place BETWEEN ? AND ? ORDER BY place DESC"
    places = []
    size = 0
    with closing(db.execute(query, (place_of(job_number), place_of(job_number + 1) - 1))) as rows:
        for place, length in rows:
            places.append(place)
            size += length or 0
            if size > most_bytes:
                break

    # A damaged table can list another job's row, or one that it then cannot find.
    for place in places:
        is_this_jobs = place // PLACES_PER_JOB == job_number
        if not is_this_jobs or not db.execute(f"DELETE FROM {table} WHERE place = ?", (place,)).rowcount:
            raise DamageError(f"its {table} are out of order")
    return bool(places)


def _checksum(table: str, place: int, message: bytes) -> int:
    return zlib.crc32(message, zlib.crc32(f"{table} {place}".encode()))
