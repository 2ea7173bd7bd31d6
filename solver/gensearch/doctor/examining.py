"""Runs the checks and the timings within a time limit, and keeps the report on the disk as it grows."""

import json
import time
from collections.abc import Callable, Iterator
from contextlib import closing
from datetime import UTC, datetime
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import torch

from gensearch.devices import hardware_name, use_one_thread, visible_gpus
from gensearch.doctor.checks import CHECKS, Check
from gensearch.doctor.machine import described_machine
from gensearch.doctor.privacy import anonymous
from gensearch.doctor.table import HEADING, Cell, markdown_table
from gensearch.doctor.timing import WORKLOADS, Timing, Workload, time_searches
from gensearch.trial_process import Outcome, TrialProcess
from gensearch_core.api import SolverApi
from gensearch_core.errors import InputError
from gensearch_core.storage import read_manifest, write_atomically

FORMAT = "gensearch-doctor"
VERSION = 1

TIME_LIMIT = 285.0  # seconds, which leaves enough of five minutes to stop a server and write the report
OUT_OF_TIME = "the five minutes were up"
PLACES = 2  # every workload is timed in this process and through a server
LONGEST_BUDGET = 20.0  # seconds for one workload in one place
BUDGET_SHARE = 0.75  # of a workload's share of the time that is left. The rest is for warm-ups and the server's start.

OpenSolver = Callable[[str], SolverApi]  # Solver, which takes a device, or Client, which takes an address


class Finding(NamedTuple):
    """The outcome of one check on one device."""

    device: str
    check: str
    passed: bool
    summary: str  # what it found, or its error
    traceback: str | None
    output: str
    seconds: float


class Examination:
    """One run of the doctor. All work is done in another process, which is killed when the time is up.

    Args:
        path: Where to write the report. Only an earlier report is replaced.
        started_at: The `time.monotonic` from which the time limit counts.

    Raises:
        InputError: Something else is at `path`.
    """

    def __init__(self, path: Path, started_at: float) -> None:
        if path.exists() and not (path.is_file() and _is_empty_or_a_report(path)):
            raise InputError(f"{path}: exists and is not a report of the doctor; name another file with --out")
        self._path = path
        self._deadline = started_at + TIME_LIMIT
        self._started = datetime.now(UTC)
        self._gpus = visible_gpus()
        self._process = TrialProcess()
        self.machine = described_machine()
        self.findings: list[Finding] = []
        self.cells: list[Cell] = []
        self.stopped_at: str | None = None  # the check during which the time ran out
        self._write(is_finished=False)

    @property
    def seconds_left(self) -> float:
        """What remains of the time limit."""
        return max(0.0, self._deadline - time.monotonic())

    @property
    def failures(self) -> int:
        """How many checks have failed so far."""
        return sum(not finding.passed for finding in self.findings)

    @property
    def passed(self) -> bool:
        """Whether no check has failed or run out of time."""
        return not self.failures and self.stopped_at is None

    @property
    def timed_device(self) -> str:
        """The first GPU that passed its trial, which is the one that `--device auto` takes, or else the CPU."""
        return next(iter(self._working_gpus), "cpu")

    def run_checks(self) -> Iterator[Finding]:
        """Run every check on the CPU and then on each GPU, until the time is up."""
        for device in ["cpu", *self._gpus]:
            for check in CHECKS:
                started_at = time.perf_counter()
                outcome = self._run_in_time(_checked, check, device)
                if outcome is None:
                    self.stopped_at = f"{check.__name__} on {device}"
                    return
                if outcome.error or outcome.value:
                    yield self._record(device, check.__name__, outcome, time.perf_counter() - started_at)

    def run_timings(self, place: str, open_solver: OpenSolver, argument: str) -> Iterator[Cell]:
        """Time every workload in one place. A search that fails there counts as a failed check.

        Args:
            place: The title of the table's column.
            open_solver: Makes the solver to time, in the other process.
            argument: What `open_solver` is called with.
        """
        with closing(self._process):  # Closing it leaves the GPU's memory to the next place.
            for workload in self._workloads:
                cells_left = PLACES * len(self._workloads) - len(self.cells)
                budget = min(LONGEST_BUDGET, BUDGET_SHARE * self.seconds_left / cells_left)
                started_at = time.perf_counter()
                outcome = self._run_in_time(_timed, open_solver, argument, workload, budget)
                if outcome is None:
                    cell = Cell(place, workload.title, None, f"not measured: {OUT_OF_TIME}")
                elif outcome.error:
                    finding = self._record(self.timed_device, "timing", outcome, time.perf_counter() - started_at)
                    cell = Cell(place, workload.title, None, f"failed: {finding.summary}")
                else:
                    cell = Cell(place, workload.title, outcome.value)
                self.cells.append(cell)
                self._write(is_finished=False)
                yield cell

    def skip_timings(self, place: str, reason: str) -> None:
        """Fill a column with the reason why nothing can be timed there."""
        for workload in self._workloads:
            self.cells.append(Cell(place, workload.title, None, f"not measured: {anonymous(reason)}"))

    def record_failure(self, check: str, error: str, output: str, seconds: float) -> Finding:
        """Add a failure that the caller met, with what was printed meanwhile."""
        return self._record(self.timed_device, check, Outcome(error=error, output=output), seconds)

    def finish(self) -> Path | None:
        """Complete the report, and write the table beside it.

        Returns:
            The table's file, or None if its name is taken by anything but an earlier table.
        """
        self._write(is_finished=self.stopped_at is None)
        gpu_names = [hardware_name(torch.device(gpu)) for gpu in self._working_gpus]
        table = markdown_table(self.cells, self.machine, gpu_names, self._started.date().isoformat())
        if not self.passed:
            table += "\n**Not every check passed, so do not rely on these figures.**\n"
        path = self._path.with_suffix(".md")
        if path.exists() and not _is_a_table(path):
            return None
        write_atomically(path, table.encode())
        return path

    def close(self) -> None:
        """End the other process."""
        self._process.close()

    @property
    def _working_gpus(self) -> list[str]:
        return [finding.device for finding in self.findings if finding.check == "start" and finding.passed]

    @property
    def _workloads(self) -> list[Workload]:
        return WORKLOADS[torch.device(self.timed_device).type]

    def _run_in_time(self, function: Callable[..., Any], *arguments: Any) -> Outcome | None:
        """None if the time ran out first."""
        if not self.seconds_left:
            return None
        outcome = self._process.run(function, *arguments, patience=self.seconds_left)
        return None if outcome.error and not self.seconds_left else outcome

    def _record(self, device: str, check: str, outcome: Outcome, seconds: float) -> Finding:
        finding = Finding(
            device=device,
            check=check,
            passed=not outcome.error,
            summary=anonymous(outcome.error) if outcome.error else outcome.value,
            traceback=outcome.traceback and anonymous(outcome.traceback),
            output=anonymous(outcome.output),
            seconds=round(seconds, 2),
        )
        self.findings.append(finding)
        self._write(is_finished=False)
        return finding

    def _write(self, is_finished: bool) -> None:
        report = {
            "format": FORMAT,
            "version": VERSION,
            "started": self._started.isoformat(timespec="seconds"),
            "finished": is_finished,
            "passed": is_finished and self.passed,
            "stopped_at": self.stopped_at,
            "machine": self.machine,
            "checks": [finding._asdict() for finding in self.findings],
            "timings": [cell._asdict() | {"timing": cell.timing and cell.timing._asdict()} for cell in self.cells],
        }
        write_atomically(self._path, (json.dumps(report, indent=2) + "\n").encode())


def _checked(check: Check, device: str) -> str | None:
    use_one_thread()
    return check(torch.device(device))


def _timed(open_solver: OpenSolver, argument: str, workload: Workload, budget: float) -> Timing:
    use_one_thread()
    return time_searches(_opened(open_solver, argument), workload, budget)


@cache
def _opened(open_solver: OpenSolver, argument: str) -> SolverApi:
    return open_solver(argument)


def _is_empty_or_a_report(path: Path) -> bool:
    try:
        return not path.stat().st_size or bool(read_manifest(path, FORMAT, VERSION))
    except InputError:
        return False


def _is_a_table(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return file.read(len(HEADING)) == HEADING.encode()
