"""Print the tables of docs/tracing.md and docs/objects.md."""

import argparse
from pathlib import Path

from benchmarks.objects import parts
from gensearch import Solver

PARTS = ("tracing", "speed", "choosing", "naming", "people", "drawings")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="holds published/ and quickdraw/*.ndjson.gz")
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument("--cores", type=int)
    args = parser.parse_args()
    solver = Solver("cpu", args.cores)
    print(solver.device)
    for part in args.only:
        print(f"\n{getattr(parts, part)(solver, args.data)}", flush=True)


if __name__ == "__main__":
    main()
