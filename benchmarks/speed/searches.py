"""Whole searches in this process, and where their time goes."""

import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from functools import partial
from unittest.mock import patch

import numpy as np
import torch

from benchmarks.speed.timing import Row, side_by_side, with_spread
from benchmarks.speed.workload import UNIT, constellations, solve_all, unit_task
from gensearch import Solver
from gensearch.doctor.table import described
from gensearch.doctor.timing import WORKLOADS, Workload, time_searches
from gensearch.fitness import Chain, Likelihood
from gensearch.kernels.outlines import cpu
from gensearch.priors.images import ImagePrior
from gensearch.priors.networks import NetworkPrior
from gensearch_cli.temporary_server import temporary_server, why_no_server_can_run
from gensearch_core.api import SolverApi
from gensearch_core.spec import PRESETS
from gensearch_models.model import load_model

ROW_BUDGET = 60.0  # seconds
SERVER_PATIENCE = 600.0  # seconds
GRADIENT = PRESETS["paper"].with_settings(method="gradient")
GRADIENT_WORKLOADS = [
    Workload("A `paper` search with `--method gradient` alone", GRADIENT, set_size=1, runs=1),
    Workload("A `paper` search with `--method gradient` in a set", GRADIENT, set_size=64, runs=1),
]


def cpu_rows(rounds: int) -> Iterator[Row]:
    """In CPU time, so that other work on the machine matters little."""
    from benchmarks.speed.baselines import paper_search

    one_core = Solver("cpu", cores=1)
    all_cores = Solver("cpu")
    generator = load_model("mnist").generator("plain")
    baseline = "The baseline: PyGAD, eager torch, OpenCV"
    paper = "`paper` preset"
    searches = {
        "`default`, a set of 32 on all cores": partial(_searches, all_cores, 32),
        "`default` with the model `auto`, a set of 32 on all cores": partial(_searches, all_cores, 32, model="auto"),
        "`default` without stopping early, a set of 8 on all cores": partial(_searches, all_cores, 8, settle="off"),
        "`default` with `--pose fixed`, a set of 32 on all cores": partial(_searches, all_cores, 32, pose="fixed"),
        "`fast`, one search on one core": partial(_searches, one_core, 1, preset="fast"),
    }
    tasks = {
        UNIT: unit_task,
        baseline: partial(paper_search, generator, constellations(1)[0].dots, 100, 5),
        paper: partial(solve_all, one_core, 1, preset="paper"),
    }
    timings = side_by_side(tasks | searches, rounds, time.process_time)
    yield "The unit", f"{with_spread(1e6 * timings[UNIT], '.0f')} µs"
    yield from (timings.rate_row(name, UNIT, f"Whole candidates, one core: {name}") for name in (baseline, paper))
    yield "`paper` preset against the baseline", timings.speed_up(paper, baseline)
    for name in searches:
        units = with_spread(timings[name] / timings[UNIT], ",.0f")
        yield f"A whole search: {name}", f"{units} units; {np.median(timings[name]):.2f} core-seconds"


def gpu_rows(rounds: int) -> Iterator[Row]:
    """The doctor's rows with more time for each, then the gradient ablation, then the stages."""
    yield from timed_rows("cuda", [*WORKLOADS["cuda"], *GRADIENT_WORKLOADS], rounds)
    with patch("gensearch.engine.engine.Replayer", lambda _: None):  # a replay would not pass the stages' timers
        yield from stage_rows(Solver("cuda"), "GPU, plain launches", 256)


def timed_rows(device: str, workloads: list[Workload], rounds: int) -> Iterator[Row]:
    """Each workload by the clock, through a server and in this process, for at least `rounds` runs if time allows."""
    workloads = [workload._replace(runs=max(workload.runs, rounds)) for workload in workloads]
    # The server goes first, because this process keeps the GPU's memory once it has used it.
    yield from _served_rows(device, workloads)
    with Solver(device) as solver:
        yield from _timed_with(solver, workloads, "in process")


def _served_rows(device: str, workloads: list[Workload]) -> Iterator[Row]:
    if obstacle := why_no_server_can_run():
        yield "Through a server", f"not measured: {obstacle}"
        return

    from gensearch_client import Client

    with temporary_server(device, SERVER_PATIENCE) as server, Client(server.address) as client:
        yield from _timed_with(client, workloads, f"through a server with {server.workers}")


def _timed_with(solver: SolverApi, workloads: list[Workload], place: str) -> Iterator[Row]:
    for workload in workloads:
        yield f"{workload.title}, {place}", described(time_searches(solver, workload, ROW_BUDGET))


def _searches(solver: Solver, count: int, **options: object) -> int:
    solve_all(solver, count, **options)
    return count


def stage_rows(solver: Solver, where: str, count: int) -> Iterator[Row]:
    """Each stage's share of the time of `count` searches. `where` is "CPU", or else describes the GPU."""
    twin = cpu
    if where != "CPU":
        from gensearch.kernels.outlines import cuda as twin
    stages = [
        ("generator", NetworkPrior, "draw"),
        ("outline", twin, "trace"),
        ("dots and contours", twin, "measure"),
        ("fitness", Likelihood, "score"),
        ("fitness", Chain, "score"),
        ("classifier", NetworkPrior, "classify"),
        ("pose", twin, "move"),
        ("bank", ImagePrior, "warm_start"),
    ]
    for preset in ("paper", "default", "fast"):
        solve_all(solver, 1, preset=preset, generations=0)
        spent: Counter[str] = Counter()
        with ExitStack() as patches:
            for stage, owner, name in stages:
                patches.enter_context(patch.object(owner, name, _timed(getattr(owner, name), spent, stage)))
            started = _now()
            solve_all(solver, count, preset=preset)
            total = _now() - started
        shares = [*spent.most_common(), ("breeding and bookkeeping", total - spent.total())]
        yield f"Stages of `{preset}`, {where}", ", ".join(f"{stage} {seconds / total:.0%}" for stage, seconds in shares)


def _timed(function: Callable, spent: Counter, stage: str) -> Callable:
    def timed(*arguments: object) -> object:
        started = _now()
        result = function(*arguments)
        spent[stage] += _now() - started
        return result

    return timed


def _now() -> float:
    if not torch.cuda.is_initialized():
        return time.process_time()
    torch.cuda.synchronize()
    return time.perf_counter()
