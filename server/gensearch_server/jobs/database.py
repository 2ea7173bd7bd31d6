"""The SQLite file: opening it, the one thread that uses it, and its errors in words."""

import asyncio
import logging
import shlex
import sqlite3
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from pathlib import Path
from typing import TypeVar

from gensearch_core.errors import InputError
from gensearch_proto.errors import StorageError
from gensearch_server.jobs import tables
from gensearch_server.jobs.damage import HOW_TO_REPAIR
from gensearch_server.jobs.rebuilding import rebuild
from gensearch_server.jobs.reserve import RESERVE_FILE, Reserve
from gensearch_server.jobs.tables import SCHEMA_VERSION, DamageError

log = logging.getLogger(__name__)
T = TypeVar("T")

DATABASE_FILE = "jobs.sqlite"
RESERVE_BYTES = 64 * 2**20  # nothing is added unless this much is free, or held in the reserve

# Any of these shows that a server has used the folder, so that a missing database is a loss and not a first start.
_SIGNS_OF_USE = (DATABASE_FILE, f"{DATABASE_FILE}-wal", RESERVE_FILE, "ray-logs.tar.gz")
_UNUSED_JOB_NUMBER = 2**31 - 1

_PRAGMAS = """
PRAGMA wal_autocheckpoint = 250;  -- pages
PRAGMA journal_mode = WAL;
PRAGMA synchronous = FULL;  -- a commit survives a power cut
PRAGMA secure_delete = OFF;
PRAGMA journal_size_limit = 16000000;
PRAGMA cell_size_check = ON;  -- or a write can spread a page's damage
"""


class Database:
    """The job database of a state folder. Opening it creates, upgrades or repairs the file as needed.

    Raises:
        InputError: If the file is lost, cannot be opened, or needs a newer GenSearch.
    """

    def __init__(self, state: Path) -> None:
        self._reserve = Reserve(state)
        path = state / DATABASE_FILE
        repair = f"`gensearch check {shlex.quote(str(state))} --repair`"

        if not was_used(state):
            rebuild(path, is_damaged=False)
        absence = describe_absence(path)
        if absence:
            raise InputError(
                f"state: {path} {absence}; restore it from a backup, or run {repair} to start with no jobs"
            )

        try:
            with self._reserve.lent():
                _upgrade_or_repair(path)
                self._connection = tables.connect(path)
                with tables.noticing_damage():
                    self._connection.executescript(_PRAGMAS)
        except DamageError as error:
            raise InputError(f"state: {path} is damaged, or is not a database: {error}; run {repair}") from None
        except sqlite3.DatabaseError as error:
            raise InputError(f"state: cannot use {path}: {error}") from None
        self._reserve.hold()
        self._thread = ThreadPoolExecutor(1, "database")

    async def transaction(
        self, work: Callable[[sqlite3.Connection], T], *, grows: bool = False, irreplaceable: bool = False
    ) -> T:
        """Run `work` on the database's thread, and commit all that it wrote or none of it.

        Args:
            work: Takes the connection. It must not return a cursor, because a cursor that is freed on another thread
                resets a statement that the database's thread may be running again.
            grows: Whether the work adds data. Such work is refused on a nearly full disk.
            irreplaceable: Whether it records a user's decision, such as to submit or to delete. Such work may use the
                reserve, and is moved into the main file at once. So losing the write-ahead log loses only results,
                which are solved again.

        Returns:
            What `work` returned.

        Raises:
            StorageError: If the disk is full or failing, or the file is damaged.
        """
        loop = asyncio.get_running_loop()
        return await loop.run_in_executor(self._thread, self._transact, work, grows, irreplaceable)

    def close(self) -> None:
        """Wait for the transactions that have begun, and close the file."""
        self._thread.shutdown()
        self._connection.close()

    def _transact(self, work: Callable[[sqlite3.Connection], T], grows: bool, irreplaceable: bool) -> T:
        disk_is_full = "the server's disk is full; free some room"
        if grows:
            disk_is_full += ", or delete a job"
        try:
            if grows and self._reserve.room() < RESERVE_BYTES:
                raise StorageError(disk_is_full)
            if irreplaceable:
                return self._commit_to_main_file(work)
            return self._commit(work)
        except DamageError as error:
            raise StorageError(f"the server's state is damaged; {HOW_TO_REPAIR}") from error
        except (OSError, sqlite3.DatabaseError) as error:
            if getattr(error, "sqlite_errorcode", None) == sqlite3.SQLITE_FULL:
                raise StorageError(disk_is_full) from error
            raise StorageError(f"the server cannot use its state: {error}") from error

    def _commit(self, work: Callable[[sqlite3.Connection], T]) -> T:
        with tables.noticing_damage(), self._connection:
            return work(self._connection)

    def _commit_to_main_file(self, work: Callable[[sqlite3.Connection], T]) -> T:
        with self._reserve.lent():
            outcome = self._commit(work)
            # The checkpoint is also what shrinks the file. If it fails, the work is still safe in the log.
            with suppress(sqlite3.DatabaseError):
                self._connection.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchall()
            return outcome


def was_used(state: Path) -> bool:
    """Whether a server has ever run on this state folder."""
    return any((state / name).exists() for name in _SIGNS_OF_USE)


def describe_absence(path: Path) -> str | None:
    """Words for a file that is missing or empty, and otherwise None. SQLite would take either for a new database."""
    if not path.exists():
        return "is missing"
    if not path.stat().st_size:
        return "is empty"
    return None


def verify_structure(db: sqlite3.Connection) -> None:
    """Raise DamageError unless SQLite's own check passes. This reads the whole file."""
    with tables.noticing_damage():
        if db.execute("PRAGMA integrity_check(1)").fetchall() != [(b"ok",)]:
            raise DamageError("its pages do not fit together")


def verify_writing(db: sqlite3.Connection) -> None:
    """Raise DamageError unless a new job could be written. The trial rows are taken back."""
    longer_than_a_page = bytes(2 * tables.PAGE_SIZE)
    with tables.noticing_damage():
        try:
            for table in tables.TABLES:
                tables.write(db, table, _UNUSED_JOB_NUMBER, [(0, longer_than_a_page)])
        finally:
            db.rollback()


def _upgrade_or_repair(path: Path) -> None:
    """Rebuild a file that is old, or that could take no new job. Any other damage is dealt with when it is read."""
    is_damaged = False
    with closing(tables.connect(path)) as db:
        is_old = tables.version_of(db, path) < SCHEMA_VERSION
        try:
            if is_old:
                verify_structure(db)
            else:
                verify_writing(db)
        except DamageError:
            is_damaged = True
    if not (is_old or is_damaged):
        return

    log.warning("%s %s", "Repairing" if is_damaged else "Upgrading", path)
    try:
        for finding in rebuild(path, is_damaged=is_damaged):
            log.warning("%s", finding.message)
    except InputError as error:
        if is_old:
            raise
        log.warning("Serving what can be read: %s", error)
