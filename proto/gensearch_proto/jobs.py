"""A job, its items and its results, to and from messages."""

from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any, NamedTuple

import numpy as np

from gensearch_core.constellation import CANVAS, Constellation, Frame
from gensearch_core.solution import Failure, Solution
from gensearch_core.spec import SearchSpec
from gensearch_proto import packed
from gensearch_proto.requests import decode_stimulus, decode_stored_spec, encode_stimulus
from gensearch_proto.v1 import gensearch_pb2 as pb
from gensearch_proto.v1 import jobs_pb2


class JobRun(NamedTuple):
    """One pass over a job's items, with one set of settings and one seed."""

    spec: SearchSpec
    seed: int


@dataclass(frozen=True)
class Job:
    """A job as it was at one moment. Its results are numbered run by run: `run * items + item`.

    Attributes:
        id: What every call of `client.jobs` takes to name the job.
        state: "running", "done" or "cancelled".
        name: The name that it was given, for people to read.
        key: Submitting again under this key gives this job, and starts no new one.
        model: The name of the model that solves it.
        weights_hash: The hash of that model's weights, to which the job keeps.
        runs: Each spec with each seed. The seed changes fastest.
        items: The number of stimuli.
        items_hash: The SHA-256 of the stimuli.
        total: The number of searches, which is `items` times the number of runs.
        done: How many results are on the server's disk.
        failed: How many of those are failures.
        submitted_at: When the server took the job.
        ended_at: When it was done or cancelled, or None while it runs.
        problem: Why a running job is not advancing, or "" if nothing is in its way.
        release: The version of GenSearch that took the job.
    """

    id: str
    state: str
    name: str
    key: str
    model: str
    weights_hash: str
    runs: tuple[JobRun, ...]
    items: int
    items_hash: str
    total: int
    done: int
    failed: int
    submitted_at: datetime
    ended_at: datetime | None
    problem: str
    release: str

    @property
    def has_ended(self) -> bool:
        """Whether the job is done or cancelled."""
        return self.state != "running"


def decode_job(message: jobs_pb2.Job) -> Job:
    """The job that a message describes."""
    plan = message.plan
    specs = [decode_stored_spec(spec.settings) for spec in plan.specs]
    return Job(
        id=message.id,
        state=jobs_pb2.Job.State.Name(message.state).lower(),
        name=plan.name,
        key=plan.key,
        model=plan.model,
        weights_hash=plan.weights_hash,
        runs=tuple(JobRun(spec, seed) for spec in specs for seed in plan.seeds),
        items=message.items,
        items_hash=message.items_hash,
        total=message.total,
        done=message.done,
        failed=message.failed,
        submitted_at=datetime.fromtimestamp(message.submitted_at, UTC),
        ended_at=datetime.fromtimestamp(message.ended_at, UTC) if message.HasField("ended_at") else None,
        problem=message.problem,
        release=message.release or "0.1.0",  # the one release that did not name itself
    )


def encode_item(item: Constellation | Failure) -> jobs_pb2.JobItem:
    """A stimulus with its name and truth, or the reason why it could not be read."""
    if isinstance(item, Failure):
        return jobs_pb2.JobItem(stimulus=pb.Stimulus(name=as_utf8(item.name)), error=as_utf8(item.error) or "failed")
    stimulus = encode_stimulus(item)
    stimulus.name = as_utf8(item.name)
    return jobs_pb2.JobItem(
        stimulus=stimulus,
        true_name=item.true_name and as_utf8(item.true_name),
        true_label=item.true_label,
        true_dots=None if item.true_dots is None else pb.DotIndices(indices=item.true_dots.tolist()),
        width=item.frame.width,
        height=item.frame.height,
    )


def item_constellation(message: jobs_pb2.JobItem, **truth: Any) -> Constellation:
    """The constellation of an item that could be read. The item's own truth is left out, unless it is passed in."""
    frame = Frame(message.width or CANVAS, message.height or CANVAS)
    return decode_stimulus(message.stimulus, message.stimulus.name, frame, **truth)


def decode_item(message: jobs_pb2.JobItem) -> Constellation | Failure:
    """What `encode_item` was given."""
    if message.error:
        return Failure(message.stimulus.name, message.error)
    return item_constellation(
        message,
        true_label=message.true_label if message.HasField("true_label") else None,
        true_dots=np.array(message.true_dots.indices[:], np.int64) if message.HasField("true_dots") else None,
        true_name=message.true_name if message.HasField("true_name") else None,
    )


def decode_result(message: jobs_pb2.JobResult, job: Job) -> Solution | Failure:
    """One packed result of a job, joined to its item's name and truth."""
    item = decode_item(message.item)
    if isinstance(item, Failure) or message.HasField("failure"):
        return Failure(item.name, message.failure.error)
    run = job.runs[message.number // job.items]
    return packed.decode_solution(message.solution, item, run.spec, run.seed)


def as_utf8(text: str) -> str:
    """Escape what is not text. A file's name can hold such bytes, and a message's string cannot."""
    return text.encode(errors="backslashreplace").decode()
