"""A real server with Ray workers, against the same work in this process."""

import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from functools import partial

import psutil

from benchmarks.speed.timing import Row, side_by_side, with_spread
from benchmarks.speed.workload import constellations, solve_all
from gensearch import Solver
from gensearch_client import Client
from gensearch_core.api import SolverApi

GENSEARCH = [sys.executable, "-m", "gensearch_cli"]
SETS = {"default": 32, "fast": 200}
GPU_SET = 4_096


@contextmanager
def running_server(*command: str) -> Iterator[tuple[psutil.Process, Client]]:
    """Run a server with a state folder and a port of its own, and give its process and a client."""
    with tempfile.TemporaryDirectory() as state:
        command = *command, "--port=0", f"--state={state}"
        with psutil.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as server:
            try:
                announcement = server.stdout.readline().split()  # "Serving on ADDRESS"
                if not announcement:
                    sys.exit(f"{' '.join(command)}: did not start")
                with Client(announcement[-1]) as client:
                    yield server, client
            finally:
                server.terminate()


def service_rows(rounds: int) -> Iterator[Row]:
    """Start-up, a worker's memory, and sets through a server against the same sets in this process."""
    helping = side_by_side({"help": _print_help}, rounds)
    yield "`gensearch --help`", f"{with_spread(helping['help'])} s"
    local = Solver()
    with running_server(*GENSEARCH, "serve") as (server, client):
        first = side_by_side({"first": partial(_first_generation, client)}, 2 * rounds)["first"]
        yield "First generation from a warm server", f"{with_spread(first, '.3f')} s"
        memory = []
        for count in (200, 2_000):
            solve_all(client, count, preset="fast", population=50, generations=1)
            memory.append(max(worker.memory_info().rss for worker in _workers(server)))
        growth = f"{memory[0] / 1e9:.2f} GB, then {memory[1] / 1e9:.2f} GB ({memory[1] / memory[0] - 1:+.1%})"
        yield "A worker's resident memory after 200 small searches, then 2,000 more", growth
        for preset, count in SETS.items():
            tasks = {"local": partial(solve_all, local, count, preset=preset)}
            tasks["remote"] = partial(solve_all, client, count, preset=preset)
            before = sum(server.cpu_times()[:2])
            timings = side_by_side(tasks, rounds)
            front_end = (sum(server.cpu_times()[:2]) - before) / (count * (rounds + 1))
            share = with_spread(timings["local"] / timings["remote"], ".0%")
            yield f"Through gRPC and Ray against in process, `{preset}`, a set of {count}", share
            yield f"Front end's CPU time for one `{preset}` search", f"{1e3 * front_end:.1f} ms"


def gpu_service_rows(rounds: int) -> Iterator[Row]:
    """One GPU on each side. They take turns on it."""
    with running_server(*GENSEARCH, "serve", "--device=cuda", "--workers=1") as (_, client):
        solvers = {"local": Solver("cuda"), "remote": client}
        timings = side_by_side({name: partial(_solve_set, solver) for name, solver in solvers.items()}, rounds)
    title = f"One GPU, `default` searches through gRPC, a set of {GPU_SET:,}"
    yield f"{title}: searches a second", with_spread(1 / timings["remote"], ",.0f")
    yield f"{title}: share of the in-process rate", with_spread(timings["local"] / timings["remote"], ".0%")


def _print_help() -> int:
    subprocess.check_output([*GENSEARCH, "--help"])
    return 1


def _solve_set(solver: SolverApi) -> int:
    solve_all(solver, GPU_SET)
    return GPU_SET


def _first_generation(client: Client) -> int:
    with closing(client.stream(constellations(1)[0], "mnist")) as events:
        next(events)
    return 1


def _workers(server: psutil.Process) -> list[psutil.Process]:
    """The processes that search, which are the children of Ray's actors."""
    actors = [child for child in server.children(recursive=True) if child.name().startswith("ray::Worker")]
    return [child for actor in actors for child in actor.children(recursive=True)]
