"""`gensearch serve` with simulated workers: `python -m benchmarks.speed.simulated_server RECORDING GPUS FLAG...`.

The front end, gRPC, Ray and the workers' outboxes are real. No search runs: recorded results come back as fast as that
many GPUs are assumed to solve. The product has no such mode, so this program swaps the worker's class from outside.
"""

import asyncio
import pickle
import sys
import time
from collections import deque
from pathlib import Path
from typing import Any, NamedTuple, NoReturn
from unittest.mock import patch

from gensearch_server.cluster import Cluster, WorkerSize
from gensearch_server.scheduling.messages import Capacity, NumberedCommands, Report, Result, StoredResult, Task
from gensearch_server.workers.outbox import Outbox
from gensearch_server.workers.worker import UNFORKED_PROCESSES

GPU_RATE = 1_000  # default searches a second; an assumption
GPU_BATCH = 256
MOST_PROCESSES = 8  # past this, one process stands for several GPUs
_STEP_SECONDS = 0.02  # a full engine's generation at that rate; some searches end at each


class Recorded(NamedTuple):
    """One search's result, in both forms."""

    packed: Result
    readable: Result


Recording = dict[bytes, Recorded]  # by the dots


class SimulatedWorker:
    """Has the methods of a Worker, and stands for so many GPUs."""

    def __init__(self, recording: Recording, gpus: float) -> None:
        self._recording = recording
        self._gpus = gpus
        self._tasks = deque[tuple[int, Task]]()
        self._outbox = Outbox()

    async def start(self) -> Capacity:
        self._solving = asyncio.create_task(self._solve())
        return Capacity(round(GPU_BATCH * self._gpus), UNFORKED_PROCESSES)

    async def send(self, numbered: NumberedCommands) -> None:
        self._tasks.extend((key, task) for key, task in numbered.commands.items() if task is not None)

    async def poll(self, heartbeat_seconds: float, numbered: NumberedCommands | None) -> Report:
        if numbered is not None:
            await self.send(numbered)
        return await self._outbox.take(heartbeat_seconds)

    async def make_readable(self, results: list[StoredResult]) -> list[bytes]:
        message = next(iter(self._recording.values())).readable.message
        return [_copy(message) for _ in results]

    async def _solve(self) -> NoReturn:
        stepped_at = time.monotonic()
        while True:
            await asyncio.sleep(_STEP_SECONDS)
            seconds = time.monotonic() - stepped_at
            stepped_at += seconds
            for _ in range(min(round(GPU_RATE * self._gpus * seconds), len(self._tasks))):
                key, task = self._tasks.popleft()
                self._outbox.put_later(key, self._result(task), len(self._tasks), task.options.pace.report_seconds)

    def _result(self, task: Task) -> Result:
        recorded = self._recording[task.dot_bytes]
        result = recorded.packed if task.options.is_packed else recorded.readable
        return result._replace(message=_copy(result.message))


def _copy(message: bytes) -> bytes:
    """Without a copy, a pickled report would carry a repeated result only once."""
    return bytes(memoryview(message))


def main() -> None:
    from benchmarks.speed.simulated_server import SimulatedWorker  # by the name under which Ray's processes find it
    from gensearch.devices import usable_cores
    from gensearch_cli.main import main as gensearch

    file, gpus, *flags = sys.argv[1:]
    recording = pickle.loads(Path(file).read_bytes())  # the benchmark's own temporary file
    processes = min(int(gpus), MOST_PROCESSES, 4 * usable_cores())
    start = Cluster.start

    def start_simulated(cluster: Cluster, size: WorkerSize, *_: Any) -> Any:
        return start(cluster, size, SimulatedWorker, recording, int(gpus) / processes)

    with patch.object(Cluster, "start", start_simulated):
        sys.exit(gensearch(["serve", "--device=cpu", f"--workers={processes}", *flags]))


if __name__ == "__main__":
    main()
