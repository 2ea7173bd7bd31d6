"""The soak's longest part, in small: on a real server, and with real processes that do or do not leak."""

import subprocess
import sys
from types import SimpleNamespace

import psutil
import pytest

from tests.server.scenarios import endurance

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the soak reads Linux's figures for memory")

# For each line that it reads, it makes the results of 500 searches, and keeps so many bytes of each.
PROCESS = """
import sys

cache, kept = b"c" * 20_000_000, []
for _ in sys.stdin:
    kept.append((b"r" * 2_700 * 500)[: int(sys.argv[1]) * 500])
    print(flush=True)
"""


def test_jobs_outlive_a_kill_and_a_short_run_does_not_pass_for_proof_of_flat_memory(server):
    kills, results, *memory = endurance.run(server, searches=300, worker_kills=1, server_kills=0, seed=1)
    assert kills.passed and kills.text.startswith("1 of 1 kills"), kills.text
    assert results.passed and results.text.startswith("300 of 300 results"), results.text
    assert len(memory) == 3 and not any(finding.passed for finding in memory)


@pytest.mark.parametrize(("leak", "passes"), [(0, True), (1_000, False)])
def test_a_process_that_keeps_part_of_each_result_is_caught(leak, passes):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with psutil.Popen([sys.executable, "-c", PROCESS, str(leak)], **pipes) as process:
        memory = endurance.MemoryLog(SimpleNamespace(process=process, workers=lambda: [process], engines=list))
        for done in range(0, 30_000, 500):
            print(file=process.stdin, flush=True)
            process.stdout.readline()
            memory.sample(done)
    was_judged, is_flat, *_ = memory.findings(result_bytes=2_700)
    assert (was_judged.passed, is_flat.passed) == (True, passes), is_flat.text
