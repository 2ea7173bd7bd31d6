"""Whether `study fit` finds the settings of simulated participants: python -m benchmarks.study_recovery SET.npz"""

import argparse
import tempfile
import time
from functools import cache
from pathlib import Path
from unittest.mock import patch

from gensearch import Solver
from gensearch_core.spec import PRESETS
from gensearch_study import load_study
from gensearch_study.fitting.fit import fit
from gensearch_study.fitting.simulating import simulate
from gensearch_study.stimuli import read_stimuli

BASE = PRESETS["untrained"].with_settings(warm_start=0, islands=0, population=32, generations=3)
GRID = {"population": (8, 64), "generations": (1, 6), "drift_start": (0.05, 0.8), "fitness": ("likelihood", "count")}
HIDDEN = [(8, 1, 0.05, "likelihood"), (64, 6, 0.8, "likelihood"), (8, 6, 0.8, "count"), (64, 6, 0.05, "count")]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("stimuli", type=Path)
    parser.add_argument("--model", default="mnist-gan")
    parser.add_argument("--participants", type=int, default=6)
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--held-out", type=float, default=0.5)
    args = parser.parse_args()
    stimuli = read_stimuli(args.stimuli)
    solver = Solver(cores=1)
    print(f"{solver.device}; {len(stimuli.constellations)} stimuli; {args.participants} simulated participants")
    print("Settings are", ", ".join(GRID))
    solve_set = solver.solve_set
    solved = cache(lambda items, model, **options: list(solve_set(items, model, **options)))
    for hidden in HIDDEN:
        with tempfile.TemporaryDirectory() as folder:
            spec = BASE.with_settings(**dict(zip(GRID, hidden, strict=True)))
            for number in range(args.participants):
                simulate(solver, stimuli, args.model, spec, number, 0, Path(folder))
            study = load_study(folder, stimuli=stimuli)
        # Every fit runs the same grid on the same stimuli, so it is solved once.
        with patch.object(solver, "solve_set", lambda items, model, **options: solved(tuple(items), model, **options)):
            found = fit(study, solver, args.model, GRID, BASE, runs=args.runs, held_out=args.held_out)
        rank = list(found.grid[list(GRID)].itertuples(index=False, name=None)).index(hidden) + 1
        print(f"\nhidden {hidden}, found {tuple(found.settings.values())}")
        print(f"the hidden settings rank {rank} of {len(found.grid)}; rivals of the best: {found.grid.rival.sum() - 1}")
        print("the hidden settings are the best or a rival:", found.grid.rival[rank - 1])
        print(found.held_out.round(3).to_string(index=False), flush=True)
    print(f"\n{time.process_time():.0f} s of processor time")


if __name__ == "__main__":
    main()
