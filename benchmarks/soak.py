"""Put a real server through faults and load, on loopback: `python -m benchmarks.soak [PART ...]`. Linux only."""

import argparse
import os
import platform
import signal
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from benchmarks import latency
from tests.server.process import COMMAND, RunningServer
from tests.server.scenarios import crowd, endurance, footprint, kills, memory, refusals, stopping
from tests.server.scenarios.searches import Finding

# The two parts that measure memory come first, while no other has raised it.
PARTS: dict[str, Callable[[RunningServer], Iterator[Finding]]] = {
    "memory": memory.run,
    "footprint": footprint.run,
    "refusals": refusals.run,
    "crowd": crowd.run,
    "latency": latency.run,
    "stopping": stopping.run,
    "kills": kills.run,
    "endurance": endurance.run,
}
_LOG_LINES_SHOWN = 30


def _parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"of {', '.join(PARTS)} (default: all)")
    parser.add_argument("--workers", type=int, default=1)
    parser.add_argument("--searches", type=int, default=100_000, help="of endurance (default: %(default)s)")
    parser.add_argument("--worker-kills", type=int, default=6, help="of endurance (default: %(default)s)")
    parser.add_argument("--server-kills", type=int, default=3, help="of endurance (default: %(default)s)")
    parser.add_argument("--seed", type=int, default=0, help="of endurance's kills (default: %(default)s)")
    parser.add_argument("--minutes", type=int, default=90, help="fail after this long (default: %(default)s)")
    args = parser.parse_args()
    if unknown := set(args.parts) - PARTS.keys():
        parser.error(f"no such part: {', '.join(unknown)}")
    if args.searches < 1:
        parser.error("--searches must be at least 1")
    return args


def main() -> int:
    """Run the parts on one server, print what each finds, and give 1 if any finding is a miss."""
    args = _parse_arguments()
    sizes = {name: getattr(args, name) for name in ("searches", "worker_kills", "server_kills", "seed")}
    parts = PARTS | {"endurance": partial(endurance.run, **sizes, say=partial(print, "    ", flush=True))}
    print(f"{platform.machine()}, {os.cpu_count()} cores, load {os.getloadavg()[0]:.1f}; CPU workers: {args.workers}")
    began = time.monotonic()
    passed = True
    with tempfile.TemporaryDirectory() as folder:
        options = ["--port=0", "--metrics-port=0", "--device=cpu", f"--workers={args.workers}", f"--state={folder}"]
        server = RunningServer([*COMMAND, *options], Path(folder, "log"))

        def give_up(*_: object) -> None:
            server.process.kill()  # or a part's threads would go on waiting for it
            sys.exit(f"Not finished after {args.minutes} minutes")

        signal.signal(signal.SIGALRM, give_up)
        signal.alarm(60 * args.minutes)
        try:
            server.wait_until_ready()
            for name in args.parts or PARTS:
                for finding in parts[name](server):
                    print(f"{'ok  ' if finding.passed else 'MISS'} {name}: {finding.text}", flush=True)
                    passed &= finding.passed
        except (Exception, SystemExit):
            last_lines = server.log.read_text().splitlines()[-_LOG_LINES_SHOWN:]
            print("The server's log ends:", *last_lines, sep="\n", file=sys.stderr)
            raise
        finally:
            server.stop()
    print(f"{'Passed' if passed else 'Failed'} in {(time.monotonic() - began) / 60:.1f} minutes")
    return 0 if passed else 1


if __name__ == "__main__":
    sys.exit(main())
