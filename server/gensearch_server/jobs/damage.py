"""Which of a job's items and results are damaged, and the failures that stand in for them to keep the order."""

from collections.abc import Sequence
from sqlite3 import Connection
from typing import NamedTuple

from gensearch_proto.v1 import gensearch_pb2 as pb
from gensearch_proto.v1.jobs_pb2 import Job, JobItem, JobResult
from gensearch_server.jobs.tables import ITEMS, RESULTS, read_one

# These go to clients, who are not told the server's paths.
HOW_TO_REPAIR = "stop the server and run `gensearch check --repair` on its state folder"
UNREADABLE_RESULT = f"this result is damaged on the server's disk; to have it solved again, {HOW_TO_REPAIR}"
UNREADABLE_ITEM = f"this item is damaged on the server's disk; {HOW_TO_REPAIR}, or submit the item again"
LOST_ITEM = "this item was lost to damage on the server's disk; submit it again, in a new job"

_MOST_RANGES_SHOWN = 8


class Missing(NamedTuple):
    """The numbers of a job's rows that cannot be read."""

    items: list[int]
    results: list[int]  # only those that the job counts as done, and whose item is sound


def find_missing(db: Connection, job_number: int, job: Job) -> Missing:
    """Read every item and every result of a job."""
    items = [number for number in range(job.items) if read_one(db, ITEMS, job_number, number) is None]
    lost_items = set(items)
    results = [
        number
        for number in range(job.done)
        if number % job.items not in lost_items and usable_result(db, job_number, number) is None
    ]
    return Missing(items, results)


def usable_result(db: Connection, job_number: int, number: int) -> JobResult | None:
    """A stored result, or None if the search must be run again.

    A failure to read the item is not usable, since a repair may find the item.
    """
    message = read_one(db, RESULTS, job_number, number)
    if message is None:
        return None
    result = JobResult.FromString(message)
    return None if result.failure.error == UNREADABLE_ITEM else result


def failed_item(number: int, error: str) -> bytes:
    """An encoded JobItem that stands in for a damaged one."""
    return JobItem(stimulus=pb.Stimulus(name=f"item {number}"), error=error).SerializeToString()


def failed_result(number: int, item: bytes, error: str) -> bytes:
    """An encoded JobResult that says why the item has no solution."""
    failure = pb.Failure(name=JobItem.FromString(item).stimulus.name, error=error)
    return JobResult(number=number, failure=failure).SerializeToString()


def in_words(noun: str, numbers: Sequence[int]) -> str:
    """Count and list some sorted numbers, as in "4 results (3, 7 to 9)"."""
    ranges: list[range] = []
    for number in numbers:
        if ranges and ranges[-1].stop == number:
            ranges[-1] = range(ranges[-1].start, number + 1)
        else:
            ranges.append(range(number, number + 1))
    shown = ranges[:_MOST_RANGES_SHOWN]
    listed = ", ".join(str(each[0]) if len(each) == 1 else f"{each[0]} to {each[-1]}" for each in shown)
    if len(ranges) > len(shown):
        listed += " and more"
    plural = "" if len(numbers) == 1 else "s"
    return f"{len(numbers):,} {noun}{plural} ({listed})"
