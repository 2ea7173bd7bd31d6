"""Check this machine's CPU and GPUs, time searches in process and through a server, and write a report."""

import argparse
import time
from collections.abc import Iterable
from contextlib import ExitStack, closing
from pathlib import Path
from typing import TYPE_CHECKING, Any

from gensearch_cli.output import printable, say

if TYPE_CHECKING:
    from gensearch.doctor.examining import Examination, Finding
    from gensearch.doctor.table import Cell

IN_PROCESS = "In process"
THROUGH_A_SERVER = "Through a server"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the command's flags."""
    words = "where to write the report; the table of timings goes beside it, as .md (default: %(default)s)"
    parser.add_argument("--out", type=Path, default=Path("gensearch-doctor.json"), metavar="FILE", help=words)


def run(args: argparse.Namespace) -> int:
    """Run the checks and the timings. The status is 0 only if every check passed."""
    started_at = time.monotonic()

    from gensearch import Solver
    from gensearch.doctor.examining import Examination

    with closing(Examination(args.out, started_at)) as examination:
        _show(*_machine_lines(examination.machine), "")
        say("This takes at most five minutes. A first run is the slowest, since it compiles the kernels.")
        for finding in examination.run_checks():
            _show_finding(finding)
        _show_timings(IN_PROCESS, examination.run_timings(IN_PROCESS, Solver, examination.timed_device))
        _time_a_server(examination)
        table_path = examination.finish()

    _show("", _verdict(examination, args.out))
    if table_path:
        _show(f"The table of timings is in {table_path}.")
    else:
        _show(f"The table of timings was not written, since {args.out.with_suffix('.md')} is another file.")
    return 0 if examination.passed else 1


def _time_a_server(examination: "Examination") -> None:
    from gensearch.doctor.examining import OUT_OF_TIME
    from gensearch_cli.temporary_server import ServerStartError, temporary_server, why_no_server_can_run

    obstacle = why_no_server_can_run() if examination.seconds_left else OUT_OF_TIME
    if obstacle:
        _skip_the_server(examination, obstacle)
        return

    from gensearch_client import Client

    say("Starting a server on this machine, with gRPC and Ray.")
    started_at = time.monotonic()
    device = "cpu" if examination.timed_device == "cpu" else "cuda"
    with ExitStack() as stack:
        try:
            server = stack.enter_context(temporary_server(device, examination.seconds_left))
        except TimeoutError:
            _skip_the_server(examination, OUT_OF_TIME)
        except ServerStartError as error:
            _show_finding(examination.record_failure("server", str(error), error.log, time.monotonic() - started_at))
            _skip_the_server(examination, "the server did not start")
        else:
            place = f"{THROUGH_A_SERVER} with {server.workers}"
            _show_timings(place, examination.run_timings(place, Client, server.address))


def _skip_the_server(examination: "Examination", reason: str) -> None:
    examination.skip_timings(THROUGH_A_SERVER, reason)
    _show("", f"{THROUGH_A_SERVER}: not measured, since {reason}.")


def _verdict(examination: "Examination", report: Path) -> str:
    count = len(examination.findings)
    if examination.failures:
        return f"{examination.failures} of {count} checks failed. Please send us {report}, which has the details."
    if examination.stopped_at:
        return (
            f"The time ran out during the check {examination.stopped_at}, after {count} had passed. "
            f"Run it again, as compiled kernels are kept. If it stops at the same check, please send us {report}."
        )
    return f"All {count} checks passed. The report is in {report}."


def _show_finding(finding: "Finding") -> None:
    _show(f"{'ok' if finding.passed else 'FAILED':7}{finding.device:8}{finding.check:11}{finding.summary}")


def _show_timings(place: str, cells: Iterable["Cell"]) -> None:
    _show("", f"{place}:")
    for cell in cells:
        _show(f"  {cell.workload.replace('`', ''):28}{cell}")


def _machine_lines(machine: dict[str, Any]) -> list[str]:
    versions = ", ".join(f"{name} {machine['versions'][name]}" for name in ("gensearch", "python", "torch", "numba"))
    lines = [versions, f"CPU: {machine['processor']}, {machine['cores']} core{'s' * (machine['cores'] > 1)}"]
    for gpu in machine["gpus"]:
        if "driver_version" in gpu:
            lines.append(f"GPU: {gpu['name']}, driver {gpu['driver_version']}")
    if machine["why_no_gpu"]:
        lines.append(f"No GPU is used: {machine['why_no_gpu']}")
    return lines


def _show(*lines: str) -> None:
    print("\n".join(map(printable, lines)), flush=True)
