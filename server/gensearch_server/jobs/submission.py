"""Checks a job as it is uploaded, and writes its items down a message at a time."""

import asyncio
import hashlib
from collections.abc import AsyncIterator, Iterable, Mapping

from gensearch.models import AnyModel
from gensearch_core import __version__
from gensearch_core.errors import InputError
from gensearch_core.limits import MAX_DOTS, MAX_RUNS, MAX_SET_SIZE, MAX_SPECS
from gensearch_core.solution import Failure
from gensearch_core.spec import checked_seed
from gensearch_proto.jobs import encode_item
from gensearch_proto.requests import encode_spec
from gensearch_proto.v1 import gensearch_pb2 as pb
from gensearch_proto.v1.jobs_pb2 import Job, JobItem, JobPlan, JobSpec, SubmitJobRequest
from gensearch_server import limits
from gensearch_server.jobs.store import Store
from gensearch_server.rpc import intake
from gensearch_server.rpc.calls import receive

_ITEMS_BETWEEN_PAUSES = 16
_LENGTH_BYTES = 4


def checked_plan(plan: JobPlan, models: Mapping[str, AnyModel]) -> JobPlan:
    """The plan with every default filled in, so that it says in full what the job does.

    Raises:
        InputError: If a field is not valid, or names a model or weights that the server does not have.
    """
    intake.check_length("key", plan.key)
    intake.check_length("name", plan.name)
    intake.check_length("specs", plan.specs, MAX_SPECS, "specs")
    runs = max(len(plan.specs), 1) * max(len(plan.seeds), 1)
    if runs > MAX_RUNS:
        raise InputError(f"seeds: with the specs they make {runs:,} runs; the limit is {MAX_RUNS:,}")
    searches = [
        intake.checked_options(pb.Search(model=plan.model, preset=spec.preset, settings=spec.settings), models)
        for spec in plan.specs or [JobSpec()]
    ]
    model = searches[0].model
    weights = models[model].weights_hash
    if plan.weights_hash not in ("", weights):
        raise InputError(f"weights_hash: this server's {model} has other weights, {weights[:12]}")
    specs = [JobSpec(settings=encode_spec(search.spec)) for search in searches]
    seeds = [checked_seed(seed) for seed in plan.seeds or [0]]
    return JobPlan(key=plan.key, name=plan.name, model=model, weights_hash=weights, specs=specs, seeds=seeds)


async def upload(
    plan: JobPlan, first: SubmitJobRequest, rest: AsyncIterator[SubmitJobRequest], store: Store, job_number: int
) -> Job:
    """Receive a job's items, and write them to the store.

    Args:
        plan: What `checked_plan` gave.
        first: The upload's first message.
        rest: Its other messages.
        store: Where the items go.
        job_number: What `store.begin_upload` gave.

    Returns:
        The job, ready for `store.publish`. It always has a key.

    Raises:
        InputError: If there are no items or too many, or the upload is cut short.
    """
    runs = len(plan.specs) * len(plan.seeds)
    most_items = min(MAX_SET_SIZE, limits.MAX_JOB_SEARCHES // runs)
    items_hash = hashlib.sha256()
    count = 0
    request = first
    while True:
        intake.check_length("items", request.items, limits.MAX_STIMULI_A_MESSAGE, "in one message")
        if count + len(request.items) > most_items:
            plural = "" if runs == 1 else "s"
            raise InputError(f"items: the limit is {most_items:,} for a job of {runs:,} run{plural}")
        items = await _checked_items(request.items, count)
        for sent, item in zip(request.items, items, strict=True):
            # A client's reason for a failure holds a path, which changes with its working directory.
            content = sent.stimulus.name.encode() if sent.error else item
            items_hash.update(len(content).to_bytes(_LENGTH_BYTES) + content)
        await store.add_items(job_number, count, items)
        count += len(items)
        if request.last:
            break
        request = await _next_request(rest)
    if not count:
        raise InputError("items: there are none")

    job = Job(plan=plan, items=count, items_hash=items_hash.hexdigest(), total=count * runs)
    if not job.plan.key:
        job.plan.key = _default_key(job)
    return job


def _default_key(job: Job) -> str:
    """A hash of all that decides a job's results, and of its name. So the same submission gives the same job."""
    content = __version__.encode() + job.SerializeToString(deterministic=True)
    return hashlib.sha256(content).hexdigest()


async def _next_request(requests: AsyncIterator[SubmitJobRequest]) -> SubmitJobRequest:
    request = await receive(requests, None)
    if request is None:
        raise InputError("last: the upload ended without a message that has it")
    if request.HasField("plan"):
        raise InputError("plan: only the first message of a job may have it")
    return request


async def _checked_items(messages: Iterable[JobItem], first_number: int) -> list[bytes]:
    """The items as they are stored. Other calls go on meanwhile."""
    items = []
    for number, message in enumerate(messages, first_number):
        field = f"items[{number}]"
        if message.stimulus.picture:
            item = await intake.decoded(_item_or_failure, message, field)
        else:
            item = _item_or_failure(message, field)
        items.append(item.SerializeToString())
        if number % _ITEMS_BETWEEN_PAUSES == 0:
            await asyncio.sleep(0)
    return items


def _item_or_failure(message: JobItem, field: str) -> JobItem:
    """An item that cannot be read keeps its place as a failure, as in any set."""
    name = message.stimulus.name[: limits.MAX_NAME]
    if message.error:
        return encode_item(Failure(name, message.error[: limits.MAX_NAME]))
    try:
        return _checked_item(message, field)
    except InputError as error:
        return encode_item(Failure(name, str(error)))


def _checked_item(message: JobItem, field: str) -> JobItem:
    """The item with its stimulus as dots, and with only the fields that have been checked."""
    constellation = intake.constellation(message.stimulus, f"{field}.stimulus")
    intake.check_length(f"{field}.true_dots", message.true_dots.indices, MAX_DOTS, "indices")
    item = encode_item(constellation)
    if not message.stimulus.picture:
        item.width = message.width
        item.height = message.height
    if message.HasField("true_label"):
        item.true_label = message.true_label
    if message.HasField("true_name"):
        item.true_name = message.true_name[: limits.MAX_NAME]
    if message.HasField("true_dots"):
        last_dot = len(constellation.dots) - 1
        if max(message.true_dots.indices, default=0) > last_dot:
            raise InputError(f"{field}: true_dots must be indices of dots, from 0 to {last_dot}")
        item.true_dots.CopyFrom(message.true_dots)
    return item
