"""What the server accepts, on top of the limits of every search. docs/operations.md lists the main ones."""

from collections.abc import Iterator
from contextlib import contextmanager

from gensearch_proto.errors import BusyError

MAX_NAME = 1_000  # characters
MAX_PIXELS = 4_096**2  # of one picture
MAX_STROKE_POINTS = 100_000  # of one drawing
MAX_STIMULI_A_MESSAGE = 1_000
MAX_JOB_SEARCHES = 1_000_000

MAX_OPEN_SOLVES = 1_000
MAX_OPEN_SETS = 64
MAX_OPEN_UPLOADS = 16  # of jobs
MAX_OPEN_WATCHES = 1_000
MAX_DECODING = 32  # single requests whose pictures or strokes wait to be read
MAX_RUNNING_JOBS = 64

# Of HTTP bodies. The largest one, if filled with real dots, stays within the limits on JSON.
MAX_JSON_CONTAINERS = 500_000  # objects and lists in one body
MAX_JSON_VALUES = 1_000_000  # in one body
MAX_HELD_BODY_BYTES = 64 * 2**20  # of all the large bodies that are arriving or being parsed
BODY_SECONDS = 120  # for one body to arrive

STALL_SECONDS = 600  # for a client to send the next message of a stream, or to read one


class Quota:
    """A limit on how much of something is in use at once.

    gRPC has a limit on open calls, but it would also lock out health checks and cancellations.

    Args:
        most: The limit.
        what: Names the things in a refusal, in the plural.
    """

    def __init__(self, most: int, what: str) -> None:
        self._most = most
        self._what = what
        self._taken = 0

    @contextmanager
    def reserve(self, amount: int = 1) -> Iterator[None]:
        """Take so much for the length of the `with`. If that is not free, it raises BusyError at once."""
        if self._taken + amount > self._most:
            raise BusyError(f"the server is busy with {self._most:,} {self._what}; try again later")
        self._taken += amount
        try:
            yield
        finally:
            self._taken -= amount
