"""Rebuild docs/accuracy.md. Results are kept in --work as they come, so an interrupted run carries on."""

import argparse
from pathlib import Path

from benchmarks.accuracy.page import filled
from benchmarks.accuracy.plan import all_trials
from benchmarks.accuracy.trials import LazyResults, TrialStore
from gensearch import GenSearchError, Solver

PAGE = Path("docs/accuracy.md")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="solve four of each set, and write under --work")
    parser.add_argument("--work", type=Path, default=Path("build/accuracy"), help="delete it after changing the solver")
    parser.add_argument("--cores", type=int)
    args = parser.parse_args()
    results = LazyResults(all_trials(), TrialStore(args.work, Solver(cores=args.cores)), 4 if args.quick else None)
    out = args.work / PAGE.name if args.quick else PAGE
    out.write_text(filled(results), encoding="utf-8")
    print(f"Wrote {out}")


if __name__ == "__main__":
    try:
        main()
    except GenSearchError as error:
        raise SystemExit(str(error)) from None
