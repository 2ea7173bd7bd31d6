"""A page of a job's results as the bytes of FetchJob's reply. Packed results leave as they were stored."""

from collections.abc import Awaitable, Callable

import numpy as np

from gensearch_core.iou import overlap
from gensearch_proto import packed
from gensearch_proto.jobs import decode_job
from gensearch_proto.v1 import gensearch_pb2 as pb
from gensearch_proto.v1.jobs_pb2 import FetchJobResponse, Job, JobItem, JobResult
from gensearch_proto.wire import header, nested
from gensearch_server.jobs.store import Row
from gensearch_server.scheduling.messages import StoredResult

MakeReadable = Callable[[list[StoredResult]], Awaitable[list[bytes]]]


def response(job: Job, start: int, rows: list[Row]) -> bytes:
    """An encoded FetchJobResponse, whose results are numbered from `start`."""
    parts = [FetchJobResponse(next_start=start + len(rows), job=job).SerializeToString()]
    for row in rows:
        item_field = nested(JobResult.ITEM_FIELD_NUMBER, row.item)
        result_header = header(FetchJobResponse.RESULTS_FIELD_NUMBER, len(row.result) + len(item_field))
        parts += [result_header, row.result, item_field]
    return b"".join(parts)


async def readable_rows(job: Job, rows: list[Row], make_readable: MakeReadable) -> list[Row]:
    """The same rows with readable solutions in place of the packed ones that are stored.

    `make_readable` may run on a worker, so it is given neither names nor the truth. They are added afterwards.
    """
    runs = decode_job(job).runs
    results = [JobResult.FromString(row.result) for row in rows]
    solved = [position for position, result in enumerate(results) if result.HasField("solution")]
    if not solved:
        return rows

    stored = []
    for position in solved:
        result = results[position]
        run = runs[result.number // job.items]
        stored.append(StoredResult(_without_unused_generations(result.solution), run.spec, run.seed))
    messages = await make_readable(stored)

    readable = list(rows)
    for position, message in zip(solved, messages, strict=True):
        result = results[position]
        item = rows[position].item
        result.solution.ParseFromString(message)
        _add_name_and_overlap(result.solution, JobItem.FromString(item))
        readable[position] = Row(result.SerializeToString(), item)
    return readable


def _without_unused_generations(solution: pb.Solution) -> bytes:
    """A readable solution needs only the last generation, and those that kept their population."""
    for number in reversed(range(len(solution.history) - 1)):
        if not solution.history[number].HasField("population"):
            del solution.history[number]
    return solution.SerializeToString()


def _add_name_and_overlap(solution: pb.Solution, item: JobItem) -> None:
    solution.name = item.stimulus.name
    if not item.HasField("true_dots"):
        return
    truth = np.array(item.true_dots.indices[:])
    for generation in solution.history:
        covered = np.array(generation.best.covered[:])
        generation.overlap.CopyFrom(packed.encode_overlap(overlap(covered, truth, truth)))
