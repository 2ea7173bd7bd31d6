"""How quickly a set's searches go, and so how many of them a worker should hold.

A message from a worker costs the front end as much as ten results do. So a worker gathers its results for
a while, and needs enough searches at hand to stay busy until it is given more.
"""

from dataclasses import dataclass

SET_REPORT_SECONDS = 2.0
JOB_REPORT_SECONDS = 4.0  # each of its reports also costs a commit, and a message and a fetch for every watcher
REPORT_RESULTS = 64  # the most in one report
_REPORTS_AT_HAND = 2  # one being worked on, and one to go on with
_NEWEST_WEIGHT = 0.1  # of a search in the running mean


@dataclass(eq=False)
class Pace:
    """The running mean of the time that searches with the same settings have taken on a worker.

    Attributes:
        report_seconds: The longest that a result waits on its worker for others.
        seconds: The mean, or None until a search has been timed.
    """

    report_seconds: float = SET_REPORT_SECONDS
    seconds: float | None = None

    def record(self, seconds: float) -> None:
        """Add the time of one finished search to the mean."""
        if self.seconds is None:
            self.seconds = seconds
        else:
            self.seconds += _NEWEST_WEIGHT * (seconds - self.seconds)

    @property
    def searches_at_hand(self) -> int:
        """How many searches keep a worker busy between its reports. It is 0 until a search has been timed."""
        if not self.seconds:
            return 0
        in_one_report = min(self.report_seconds / self.seconds, REPORT_RESULTS)
        return int(_REPORTS_AT_HAND * in_one_report)
