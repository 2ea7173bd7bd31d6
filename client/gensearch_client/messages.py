"""The requests that both clients build, and the replies that both read."""

from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any

from gensearch_core.api import ModelName, Source
from gensearch_core.constellation import Constellation
from gensearch_core.errors import GenSearchError, InputError
from gensearch_core.iou import Drawing, covered_by
from gensearch_core.limits import MAX_SET_SIZE
from gensearch_core.reading import read, read_all
from gensearch_core.solution import Answer, Failure, Generation, Solution
from gensearch_core.spec import SearchSpec, checked_seed, resolve_spec
from gensearch_proto import packed
from gensearch_proto.jobs import as_utf8, decode_job, decode_result, encode_item
from gensearch_proto.requests import encode_covered, encode_search, encode_spec, encode_stimulus
from gensearch_proto.v1 import gensearch_pb2 as pb
from gensearch_proto.v1 import jobs_pb2

Sources = Source | Iterable[Source | Failure]
Preset = str | SearchSpec

_STIMULI_PER_MESSAGE = 128
_BYTES_PER_MESSAGE = 3_000_000  # which leaves room below the server's limit of 4 MiB
_BATCHES_PER_WINDOW = 4  # so that the workers have most of a window left while the next batch is read


@dataclass(frozen=True)
class ModelInfo:
    """A model that a server has.

    Attributes:
        name: What to give as `model`.
        class_names: The name of each class, in the order of their labels.
        weights_hash: A hash that changes whenever the model's weights do. Each result records it.
    """

    name: str
    class_names: tuple[str, ...]
    weights_hash: str


def models_of(response: pb.ListModelsResponse) -> list[ModelInfo]:
    return [ModelInfo(model.name, tuple(model.class_names), model.weights_hash) for model in response.models]


def compare_request(source: Source, a: Drawing, b: Drawing, truth: Drawing | None) -> pb.CompareRequest:
    """Each drawing is read here, and is sent as the dots that it covers."""
    constellation = read(source)
    true_dots = constellation.true_dots if truth is None else covered_by(truth, constellation)
    return pb.CompareRequest(
        stimulus=encode_stimulus(constellation),
        a=encode_covered(covered_by(a, constellation)),
        b=encode_covered(covered_by(b, constellation)),
        truth=None if true_dots is None else encode_covered(true_dots),
    )


def solve_request(constellation: Constellation, model: ModelName, spec: SearchSpec, seed: int) -> pb.SolveRequest:
    return pb.SolveRequest(stimulus=encode_stimulus(constellation), search=encode_search(model, spec, seed))


def event_of(response: pb.SolveResponse) -> Generation | Answer | None:
    """What a reply of Solve holds, or None for a kind of event that only a newer client knows."""
    if response.HasField("generation"):
        return packed.decode_generation(response.generation)
    if response.HasField("solution"):
        return packed.decode_answer(response.solution)
    return None


class SetExchange:
    """The client's side of a call of SolveSet. It reads the items only a window ahead of their answers.

    The window is the number of unanswered stimuli that the server asks for.

    Attributes:
        first_request: The message that opens the call.
        unanswered: The items that were read and have not been given back, in order. A Failure is not sent, but it
            waits here for its turn. The caller takes each from the left.
    """

    def __init__(self, items: Iterable[Constellation | Failure], model: ModelName, spec: SearchSpec, seed: int) -> None:
        self.first_request = pb.SolveSetRequest(search=encode_search(model, spec, seed))
        self.unanswered = deque[Constellation | Failure]()
        self._unread = iter(items)
        self._has_read_all = False
        self._spec = spec
        self._seed = seed

    def can_send(self, window: int) -> bool:
        """Whether there may be more items, and the window has room for a batch of them."""
        return not self._has_read_all and len(self.unanswered) + _batch_size(window) <= window

    def requests(self, window: int) -> list[pb.SolveSetRequest]:
        """Read as many items as the window has room for, and return the messages that send them."""
        requests = []
        while self.can_send(window):
            batch = list(islice(self._unread, _batch_size(window)))
            if not batch:
                self._has_read_all = True
                break
            self.unanswered += batch
            stimuli = [encode_stimulus(item) for item in batch if isinstance(item, Constellation)]
            requests += [pb.SolveSetRequest(stimuli=part) for part in _split_to_fit(stimuli)]
        return requests

    def result(self, item: Constellation, response: pb.SolveSetResponse | None) -> Solution | Failure:
        """Join an item to the server's reply, which is None if the call has ended."""
        if response is None:
            raise GenSearchError("the server ended the set early")
        if response.HasField("failure"):
            return Failure(item.name, response.failure.error)
        return packed.decode_solution(response.solution, item, self._spec, self._seed)


def job_request(job_id: str) -> jobs_pb2.JobRequest:
    return jobs_pb2.JobRequest(id=as_utf8(job_id))


def job_plan(
    model: str, presets: Sequence[Preset], seeds: Iterable[int], name: str, key: str | None, settings: dict[str, Any]
) -> jobs_pb2.JobPlan:
    """Check the arguments of `Jobs.submit`, and spell out every setting of every preset."""
    if isinstance(presets, str | SearchSpec):
        presets = [presets]
    seeds = [checked_seed(seed) for seed in seeds]
    if not presets:
        raise InputError("presets: there are none")
    if not seeds:
        raise InputError("seeds: there are none")
    specs = [jobs_pb2.JobSpec(settings=encode_spec(resolve_spec(preset, **settings))) for preset in presets]
    return jobs_pb2.JobPlan(key=as_utf8(key or ""), name=as_utf8(name), model=as_utf8(model), specs=specs, seeds=seeds)


def upload(plan: jobs_pb2.JobPlan, sources: Sources) -> list[jobs_pb2.SubmitJobRequest]:
    """Every message of a submission. All files are read before the call starts, so it is short and can be repeated."""
    items = map(encode_item, read_all(sources))
    requests = [jobs_pb2.SubmitJobRequest(plan=plan)]
    count = 0
    while batch := list(islice(items, _STIMULI_PER_MESSAGE)):
        count += len(batch)
        if count > MAX_SET_SIZE:
            raise InputError(f"items: the limit is {MAX_SET_SIZE:,} for a job")
        requests += [jobs_pb2.SubmitJobRequest(items=part) for part in _split_to_fit(batch)]
    requests[-1].last = True
    return requests


def results_of(page: jobs_pb2.FetchJobResponse) -> Iterator[Solution | Failure]:
    job = decode_job(page.job)
    return (decode_result(result, job) for result in page.results)


def _batch_size(window: int) -> int:
    return min(max(window // _BATCHES_PER_WINDOW, 1), _STIMULI_PER_MESSAGE)


def _split_to_fit(entries: list[Any]) -> list[list[Any]]:
    """Halve a list of messages until each part fits in one request."""
    if len(entries) < 2 or sum(entry.ByteSize() for entry in entries) <= _BYTES_PER_MESSAGE:
        return [entries]
    middle = len(entries) // 2
    return _split_to_fit(entries[:middle]) + _split_to_fit(entries[middle:])
