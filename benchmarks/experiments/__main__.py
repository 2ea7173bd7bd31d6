"""Rebuild docs/observers.md. Networks and trials are kept in --work as they come, so an interrupted run carries on."""

import argparse
from pathlib import Path

from benchmarks.experiments import figures
from benchmarks.experiments.page import page
from benchmarks.experiments.plan import CHECKPOINT, QUICK, Budget, measure
from gensearch import GenSearchError, Solver


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--quick", action="store_true", help="try every step in a few minutes, writing under --work")
    add("--work", type=Path, default=Path("build/experiments"), help="delete it after changing an observer's code")
    add("--checkpoint", default=CHECKPOINT, help=f"of the zero-shot model (default: {CHECKPOINT})")
    args = parser.parse_args()
    work = args.work / "quick" if args.quick else args.work
    out = work if args.quick else Path("docs")
    results = measure(QUICK if args.quick else Budget(), work, Solver(), args.checkpoint)
    figures.draw_all(results, out / "images")
    warning = "**Quick mode: nothing was really trained, and these figures mean nothing.**\n\n" * args.quick
    (out / "observers.md").write_text(page("page.md", results, warning=warning))
    ((out if args.quick else Path(__file__).parent) / "measured.md").write_text(
        page("tables.md", results, warning=warning)
    )
    print(f"Wrote {out / 'observers.md'}")


if __name__ == "__main__":
    try:
        main()
    except GenSearchError as error:
        raise SystemExit(str(error)) from None
