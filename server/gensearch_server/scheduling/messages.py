"""What passes between the dispatcher and a worker. A stimulus's name, its truth and a reference drawing never do."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import NamedTuple

import numpy as np

from gensearch_core.constellation import Constellation, FineDots
from gensearch_core.spec import SearchSpec
from gensearch_server.scheduling.pace import Pace


class ProcessKind(Enum):
    """A worker runs searches in child processes of these kinds, so that one kind of work cannot hold up another."""

    DEFAULT_REQUEST = auto()  # one single request with the default settings
    SINGLE_REQUESTS = auto()  # other single requests
    SETS = auto()  # sets and jobs
    ISOLATED = auto()  # one call that runs a plug-in or PyGAD, takes long steps, or keeps failing

    @property
    def is_shared(self) -> bool:
        """Whether several calls may run in one such process."""
        return self in (ProcessKind.SINGLE_REQUESTS, ProcessKind.SETS)


@dataclass(frozen=True, eq=False)
class TaskOptions:
    """What the searches of one call have in common. They share the object, so a message carries it only once.

    Attributes:
        model: The name under which the server serves the model.
        spec: The search's settings.
        seed: The search's seed.
        is_packed: Whether the caller wants the protocol's packed form, and not its readable one.
        is_single: Whether it is a single request, which sends each generation at once. A search of a set sends only
            its result.
        process_kind: Where it runs on a worker.
        call_id: The same for all searches of one call. The queue has a line for each.
        step_seconds: A rough guess at one step, by which a worker tells a long step from a stuck one.
        pace: How long these searches have taken so far. The dispatcher keeps it up to date.
    """

    model: str
    spec: SearchSpec
    seed: int
    is_packed: bool
    is_single: bool
    process_kind: ProcessKind
    call_id: int
    step_seconds: float
    pace: Pace = field(default_factory=Pace)


class Task(NamedTuple):
    """One search, as a worker gets it."""

    options: TaskOptions
    dot_bytes: bytes  # Ray takes several times longer to send an array
    fine: FineDots | None

    @classmethod
    def of(cls, options: TaskOptions, constellation: Constellation) -> "Task":
        """Take the dots of a constellation, and leave its name and its truth behind."""
        return cls(options, constellation.dots.tobytes(), constellation.fine)

    @property
    def dots(self) -> np.ndarray:
        """(dots, 2): x and y on the canvas."""
        return np.frombuffer(self.dot_bytes, np.int32).reshape(-1, 2)


# Searches to start, by their keys. None in place of a task cancels the search with that key.
Commands = dict[int, Task | None]


def has_cancel(commands: Commands) -> bool:
    """Whether any of the commands cancels a search."""
    return None in commands.values()


class NumberedCommands(NamedTuple):
    """Ray's calls can overtake each other, so a worker applies commands in the order of their numbers, from 0."""

    number: int
    commands: Commands


class Capacity(NamedTuple):
    """What a worker can take on."""

    batch_size: int  # the searches in one batch of its engine
    processes: Mapping[ProcessKind, int]  # the most of each kind


class Progress(NamedTuple):
    """One generation of a single request."""

    message: bytes  # a Generation of the protocol
    number: int
    evaluations: int
    covered: list[int]  # the dots that its best candidate covers, for the overlap with a reference


class Result(NamedTuple):
    """The end of a search that succeeded."""

    message: bytes  # a Solution of the protocol, without a name
    evaluations: int
    covered: list[int] | None = None  # as in Progress; only a single request has it
    seconds: float = 0.0  # its share of the engine's time


class TaskError(NamedTuple):
    """The end of a try that failed. It travels as text, because not every exception survives pickling."""

    message: str
    is_bad_input: bool = False  # if so, trying again would not help


Event = Progress | Result | TaskError

# What a worker has to tell, each event with the key that its task was sent under.
Report = list[tuple[int, Event]]


class StoredResult(NamedTuple):
    """A job's result, to be made readable."""

    message: bytes  # a packed Solution, with only the generations that a readable one is made from
    spec: SearchSpec
    seed: int
