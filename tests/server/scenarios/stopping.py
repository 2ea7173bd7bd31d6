"""How soon long searches end: after Ctrl-C in the command, and after a cancel on a worker."""

import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import psutil

from gensearch_client import Client
from gensearch_core.errors import GenSearchError
from tests.server.process import RunningServer, eventually
from tests.server.scenarios.searches import Finding, ring

LONG = {
    "gradient": {"method": "gradient", "gradient_steps": 50_000},
    "pygad": {"method": "pygad", "population": 5_000},
    "a population of 20,000": {"population": 20_000, "generator": "plain", "classes": "3,8"},
}
LIMIT = 3  # seconds


def run(server: RunningServer) -> Iterator[Finding]:
    for name, settings in LONG.items():
        flags = " ".join(f"--set={key}={value}" for key, value in settings.items())
        ends = [interrupted(items, flags) for items in (1, 2)]
        seconds = max(end[0] for end in ends)
        yield Finding(seconds < LIMIT and {end[1] for end in ends} == {130}, f"Ctrl-C, {name}: {seconds:.1f} s")
        seconds = _cancelled(server, settings)
        yield Finding(seconds < LIMIT, f"cancel, {name}: the worker was idle after {seconds:.1f} s")


def interrupted(items: int, flags: str, presses: int = 1) -> tuple[float, int, str]:
    """The seconds from Ctrl-C to the end, the exit status, and the last line of errors."""
    with tempfile.TemporaryDirectory() as folder:
        for number in range(items):
            np.savetxt(Path(folder, f"{number}.csv"), ring(number).dots, "%d", ",", header="x,y", comments="")
        command = [sys.executable, "-m", "gensearch_cli", "solve", folder, "--model=mnist", "--generations=1"]
        command += ["--set=warm_start=0", *flags.split()]
        with psutil.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True) as process:
            try:
                process.stderr.readline()  # it names the device once all is loaded
                time.sleep(3)
                began = time.monotonic()
                for _ in range(presses):
                    process.send_signal(signal.SIGINT)
                    time.sleep(0.2)
                errors = process.communicate(timeout=20)[1]
            finally:
                if process.poll() is None:
                    process.kill()
    return time.monotonic() - began, process.returncode, errors.splitlines()[-1]


def _cancelled(server: RunningServer, settings: dict) -> float:
    """The seconds from deleting a job until no worker is busy."""
    with Client(server.address) as client:
        job = client.jobs.submit([ring()], "mnist", generations=1, warm_start=0, **settings)
        time.sleep(3)
        if client.jobs.get(job.id).has_ended:
            raise GenSearchError("the search ended before it could be cancelled")
        began = time.monotonic()
        client.jobs.delete(job.id)
    eventually(lambda: server.cores_searching(seconds=0.2) < 0.04, pause=0)
    return time.monotonic() - began
