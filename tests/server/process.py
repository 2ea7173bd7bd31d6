"""A real `gensearch serve` in a process of its own, to be watched, killed and started again."""

import os
import random
import re
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any
from urllib.request import ProxyHandler, build_opener

import psutil

COMMAND = [sys.executable, "-m", "gensearch_cli", "serve"]
WORKER = "ray::Worker"
RAYLET = "raylet"


class RunningServer:
    def __init__(self, command: Sequence[Any], log: Path, own_group: bool = False) -> None:
        self.command = list(command)
        self.log = log
        self._own_group = own_group
        self._orphans: list[psutil.Process] = []
        self._start()

    def wait_until_ready(self) -> None:
        line = self.process.stdout.readline()
        if not line.startswith("Serving on "):
            raise RuntimeError(f"the server did not start:\n{self.log.read_text()}")
        self.address: str = line.split()[-1]

    def family(self) -> list[psutil.Process]:
        return list(self.process.children(recursive=True))

    def workers(self) -> list[psutil.Process]:
        """Ray's actors."""
        return descendants(self.process, WORKER)

    def engines(self) -> list[psutil.Process]:
        """The workers' children, which search, and the templates that they are forked from."""
        return [child for worker in self.workers() for child in worker.children(recursive=True)]

    def cores_searching(self, seconds: float) -> float:
        """How many cores the workers' children keep busy over the next so many seconds."""
        before = _cpu_seconds(self.engines())
        time.sleep(seconds)
        after = _cpu_seconds(self.engines())
        return sum(used - before.get(pid, 0) for pid, used in after.items()) / seconds

    def metrics_address(self) -> str:
        return str(re.findall(r"Metrics on (\S+)", self.log.read_text())[-1])

    def http_address(self) -> str:
        return str(re.findall(r"HTTP are on (\S+)", self.log.read_text())[-1])

    def metric(self, name: str) -> float:
        """Of a server that was started with --metrics-port."""
        with build_opener(ProxyHandler({})).open(f"http://{self.metrics_address()}/metrics") as page:
            return float(re.findall(rf"^{re.escape(name)} (.+)$", page.read().decode(), re.MULTILINE)[0])

    def kill_a_worker(self, chance: random.Random | None = None) -> None:
        """Returns once its replacement can solve."""
        restarts = self.metric("gensearch_worker_restarts_total")
        workers = self.metric("gensearch_workers")
        (chance or random.Random(0)).choice(self.workers()).kill()
        eventually(lambda: self.metric("gensearch_worker_restarts_total") > restarts, pause=0.1)
        eventually(lambda: self.metric("gensearch_workers") == workers, seconds=300, pause=0.1)

    def kill_and_restart(self) -> None:
        """On the same port. Ray's processes must end by themselves, which `stop` checks."""
        self._orphans += self.family()
        self.process.kill()
        self.process.wait()
        self.process.stdout.close()
        self.command.append(f"--port={self.address.rpartition(':')[2]}")
        self._start()
        self.wait_until_ready()

    def send(self, number: int) -> None:
        """To its whole group, as a terminal does, if it has one of its own."""
        (os.killpg if self._own_group else os.kill)(self.process.pid, number)

    def stop(self, number: int = signal.SIGTERM) -> None:
        if self.process.poll() is None:
            self._orphans += self.family()
            self.send(number)
            try:
                self.process.wait(90)
            except psutil.TimeoutExpired:
                self.process.kill()
                raise
        self.process.stdout.close()
        eventually(lambda: all(map(is_gone, self._orphans)), seconds=10)

    def _start(self) -> None:
        with self.log.open("a") as stderr:
            self.process = psutil.Popen(
                self.command, stdout=subprocess.PIPE, stderr=stderr, text=True, start_new_session=self._own_group
            )


def _cpu_seconds(processes: list[psutil.Process]) -> dict[int, float]:
    seconds = {}
    for process in processes:
        with suppress(psutil.Error):  # it has just ended
            seconds[process.pid] = sum(process.cpu_times()[:2])
    return seconds


def descendants(parent: psutil.Process, name: str) -> list[psutil.Process]:
    found = []
    for process in parent.children(recursive=True):
        with suppress(psutil.Error):  # it has just ended
            if Path(*process.cmdline()[:1]).name.startswith(name):
                found.append(process)
    return found


def is_gone(process: psutil.Process) -> bool:
    with suppress(psutil.NoSuchProcess):
        return bool(process.status() == psutil.STATUS_ZOMBIE)
    return True


def eventually(condition: Callable[[], object], seconds: float = 120, pause: float = 0.05) -> None:
    deadline = time.monotonic() + seconds
    while not condition():
        if time.monotonic() > deadline:
            raise TimeoutError(f"it did not happen within {seconds:g} s")
        time.sleep(pause)
