"""Print the table of docs/verdicts.md. Results are kept in --work as they come, so an interrupted run carries on."""

import argparse
import json
from pathlib import Path

import numpy as np

from benchmarks.accuracy.tables import table
from benchmarks.belief.sets import Row, rows
from gensearch import Solver
from gensearch.models import find_model

SEED = 2026
SURE = 0.8
BINS = 10
HEADER = ("Stimuli", "Model", "Right", "Mean confidence", "Sure and wrong", "Calibration error", "`found`", "`noise`")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--count", type=int, default=200, help="stimuli in each row")
    parser.add_argument("--only", type=int, nargs="+", help="the numbers of some rows, from 0")
    parser.add_argument("--work", type=Path, default=Path("build/belief"))
    parser.add_argument("--cores", type=int)
    args = parser.parse_args()
    solver = Solver("cpu", args.cores)
    args.work.mkdir(parents=True, exist_ok=True)
    print(f"{solver.device}; {args.count} stimuli in each row\n\n{table(HEADER, [])}")
    for number, row in enumerate(rows()):
        if args.only is None or number in args.only:
            path = args.work / f"{number}-{find_model(row.model).weights_hash[:12]}.jsonl"
            print("| " + " | ".join(cells(row, records(solver, row, args.count, path))) + " |", flush=True)


def records(solver: Solver, row: Row, count: int, path: Path) -> list[dict]:
    """Solve those of a row's stimuli that its file lacks."""
    kept = list(map(json.loads, path.read_text().splitlines())) if path.exists() else []
    with path.open("a") as file:
        for place in range(len(kept), count):
            random = np.random.default_rng([SEED, place])
            example = row.make(random)
            solution = solver.solve(example.item, row.model, **row.settings(example, random))
            truths = [find_model("open" if row.model == "auto" else row.model).class_names[n] for n in example.labels]
            record = {
                "is_right": solution.label_name in truths,
                "confidence": solution.confidence,
                "verdict": solution.verdict,
            }
            print(json.dumps(record), file=file, flush=True)
            kept.append(record)
    return kept[:count]


def cells(row: Row, found: list[dict]) -> list[str]:
    is_right, confidence, verdict = (np.array([each[key] for each in found]) for key in found[0])
    bins = np.minimum(confidence * BINS, BINS - 1).astype(int)
    calibration_error = np.abs(np.bincount(bins, confidence - is_right)).sum() / len(found)
    return [
        row.title,
        f"`{row.model}`",
        f"{is_right.mean():.0%}",
        f"{confidence.mean():.0%}",
        f"{((confidence > SURE) & ~is_right).mean():.1%}",
        f"{calibration_error:.3f}",
        *(f"{(verdict == each).mean():.0%}" for each in ("found", "noise")),
    ]


if __name__ == "__main__":
    main()
