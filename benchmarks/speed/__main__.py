"""Print the figures of docs/performance.md and more. Each is a median, with the least and the most of the rounds.

The parts `kernels`, `cores`, `gpu` and `service` are timed by the clock, so run them on a quiet machine.
"""

import argparse
from collections.abc import Iterable
from itertools import chain

import torch

from benchmarks.speed.cores import core_rows
from benchmarks.speed.host import host_rows
from benchmarks.speed.searches import cpu_rows, gpu_rows, stage_rows
from benchmarks.speed.timing import Row
from gensearch import Solver
from gensearch.devices import gpu_count, hardware_name, usable_cores, use_one_thread

PARTS = ("kernels", "libraries", "searches", "host", "cores", "gpu", "service", "real-worker", "front-end", "results")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument("--rounds", type=int, default=3)
    args = parser.parse_args()
    use_one_thread()
    gpu = torch.device("cuda:0") if gpu_count() else None
    hardware = f"{hardware_name(torch.device('cpu'))}, {usable_cores()} cores"
    if gpu:
        hardware += f", {hardware_name(gpu)}"
    print(f"| Measure | {hardware}, {args.rounds} rounds |\n|---|---|")
    for part in args.only:
        for measure, result in _rows(part, args.rounds, gpu):
            print(f"| {measure} | {result} |", flush=True)


def _rows(part: str, rounds: int, gpu: torch.device | None) -> Iterable[Row]:
    """Each part imports its own rivals, so `--only gpu` runs wherever the solver does."""
    if part == "kernels":
        from benchmarks.speed.kernels import kernel_rows

        return kernel_rows(rounds, gpu)
    if part == "libraries":
        from benchmarks.speed.libraries import library_rows

        return library_rows(rounds)
    if part == "service":
        from benchmarks.speed.service import gpu_service_rows, service_rows

        return chain(service_rows(rounds), gpu_service_rows(rounds) if gpu else [])
    if part == "real-worker":
        from benchmarks.speed.front_end import real_worker_rows

        return real_worker_rows(rounds)
    if part == "front-end":
        from benchmarks.speed.front_end import front_end_rows

        return front_end_rows(rounds)
    if part == "results":
        from benchmarks.speed.results import result_rows

        return result_rows(rounds)
    if part == "searches":
        return chain(cpu_rows(rounds), stage_rows(Solver("cpu", cores=1), "CPU", 2))
    if part == "host":
        return host_rows(rounds)
    if part == "cores":
        return core_rows(3 * rounds) if usable_cores() > 1 else []
    return gpu_rows(rounds) if gpu else [("GPU rows", "not measured: no GPU")]


if __name__ == "__main__":
    main()
