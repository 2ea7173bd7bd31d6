"""A search's events as the bytes that its client gets. The front end adds only what a worker is never told."""

from collections.abc import Sequence

from gensearch_core.constellation import Constellation
from gensearch_core.errors import DamagedFileError, InputError
from gensearch_core.solution import Answer, Generation, Solution
from gensearch_proto import packed, readable
from gensearch_proto.v1 import gensearch_pb2 as pb
from gensearch_server.scheduling.messages import Progress, Result, StoredResult, TaskError, TaskOptions

# A Solution needs a constellation, but its message holds only that constellation's name, which the front end adds.
_UNNAMED = Constellation("", [(0, 0)])  # type: ignore[arg-type]


def progress(generation: Generation, options: TaskOptions, class_names: Sequence[str]) -> Progress:
    """Encode one generation of a single request, whose model has these class names."""
    if options.is_packed:
        message = packed.encode_generation(generation)
    else:
        message = readable.encode_generation(generation, class_names)
    covered = generation.best.covered.tolist()
    return Progress(message.SerializeToString(), generation.number, generation.evaluations, covered)


def result(history: Sequence[Generation], answer: Answer, options: TaskOptions, seconds: float) -> Result:
    """Encode a finished search.

    Args:
        history: Its generations. A single request has sent them already, and needs only the last one here.
        answer: What the engine concluded.
        options: Those of its call.
        seconds: Its share of the engine's time.
    """
    solution = Solution(_UNNAMED, options.spec, options.seed, history, answer)
    if not options.is_packed:
        message = readable.encode_solution(solution, with_populations=not options.is_single)
    elif options.is_single:
        message = packed.encode_answer(answer)
    else:
        message = packed.encode_solution(solution)
    covered = solution.best.covered.tolist() if options.is_single else None
    return Result(message.SerializeToString(), solution.evaluations, covered, seconds)


def task_error(error: BaseException) -> TaskError:
    """Put an exception in words, and say whether the request is to blame."""
    # A damaged file is worth another try, since another node may have a sound copy.
    if isinstance(error, InputError) and not isinstance(error, DamagedFileError):
        return TaskError(str(error), is_bad_input=True)
    return TaskError(f"{type(error).__name__}: {error}".splitlines()[0])


def made_readable(results: Sequence[StoredResult]) -> list[bytes]:
    """Turn a job's packed results into readable Solution messages, with their outlines drawn."""
    messages = []
    for stored in results:
        solution = packed.decode_solution(pb.Solution.FromString(stored.message), _UNNAMED, stored.spec, stored.seed)
        messages.append(readable.encode_solution(solution, with_populations=True).SerializeToString())
    return messages
