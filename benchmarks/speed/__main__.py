"""Print the table of docs/performance.md. Each figure is a median, with the least and the most of the rounds."""

import argparse

import torch

from benchmarks.speed.kernels import kernel_rows
from benchmarks.speed.searches import cpu_rows, gpu_rows, limit_rows, stage_rows
from benchmarks.speed.service import service_rows
from gensearch import Solver
from gensearch.devices import gpu_count, hardware_name, usable_cores, use_one_thread

PARTS = ("kernels", "searches", "gpu", "service")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument("--rounds", type=int, default=3)
    args = parser.parse_args()
    use_one_thread()
    gpu = torch.device("cuda:0") if gpu_count() else None
    parts = {
        "kernels": [kernel_rows(args.rounds, gpu)],
        "searches": [cpu_rows(args.rounds), stage_rows(Solver("cpu", cores=1), "CPU", 2), limit_rows(args.rounds)],
        "gpu": [gpu_rows(args.rounds) if gpu else [("GPU rows", "not measured: no GPU")]],
        "service": [service_rows(args.rounds)],
    }
    hardware = f"{hardware_name(torch.device('cpu'))}, {usable_cores()} cores" + (
        f", {hardware_name(gpu)}" if gpu else ""
    )
    print(f"| Measure | {hardware}, {args.rounds} rounds |\n|---|---|")
    for part in args.only:
        for rows in parts[part]:
            for measure, result in rows:
                print(f"| {measure} | {result} |", flush=True)


if __name__ == "__main__":
    main()
