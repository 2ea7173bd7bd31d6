"""Rebuild docs/reproduction.md. Results are kept in --work as they come, so an interrupted run carries on."""

import argparse
from pathlib import Path

from benchmarks.accuracy.stimuli import DATASETS, LEVELS
from benchmarks.accuracy.trials import Trial, TrialStore
from benchmarks.reproduce import figures
from benchmarks.reproduce.page import Results, page
from benchmarks.reproduce.plan import POPULATIONS, all_trials
from gensearch import GenSearchError, Solution, Solver
from gensearch_models.model import load_model

MATING_POOL = 200
QUICK_WARNING = "**Quick mode: these searches were cut short, and their figures mean nothing.**\n\n"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="try every step in a minute or so, writing under --work")
    parser.add_argument(
        "--work", type=Path, default=Path("build/reproduce"), help="delete it after changing the solver"
    )
    parser.add_argument("--cores", type=int)
    args = parser.parse_args()
    trials = all_trials(args.quick)
    store = TrialStore(args.work, Solver(cores=args.cores))
    results = {key: store.outcomes(trial) for key, trial in trials.items()}
    out = args.work / "quick" if args.quick else Path("docs")
    _draw_summaries(results, out / "images")
    _draw_examples(results, trials["paper38",], store.solver, out / "images")
    warning = QUICK_WARNING if args.quick else ""
    changed = (results["paper38",]["converged_at"] > 0).sum()
    (out / "reproduction.md").write_text(page(results, warning=warning, changed=changed))
    print(f"Wrote {out / 'reproduction.md'}")


def _draw_summaries(results: Results, folder: Path) -> None:
    digits, clothes = (load_model(name).class_names for name in DATASETS)
    matrices = {
        "The paper's digits": (results["paper38",], digits),
        "MNIST": (results["paper", "mnist"], digits),
        "Fashion-MNIST": (results["paper", "fashion"], clothes),
    }
    figures.save(figures.confusion_matrices(matrices), folder / "confusions.png")
    levels = {"paper, MNIST": {level: results["paper level", level] for level in LEVELS}}
    sizes = {"paper, MNIST, level 11": {size: results["population", size] for size in POPULATIONS}}
    figures.save(
        figures.accuracy_curves({"Level": levels, "Population": sizes}, ("Population",)), folder / "curves.png"
    )


def _draw_examples(results: Results, trial: Trial, solver: Solver, folder: Path) -> None:
    """Solves again, with the whole mating pool classified, the three right answers that were settled last."""
    outcomes = results["paper38",]
    items = trial.stimuli.first(trial.count)
    lateness = (outcomes["converged_at"] + 1) * outcomes.correct  # A wrong answer gets 0, and so comes last.
    chosen = [items[row] for row in (-lateness).argsort(kind="stable")[:3]]
    solved = solver.solve_set(chosen, trial.stimuli.dataset, preset=trial.spec, pool=MATING_POOL, alternatives=9)
    solutions = [solution for solution in solved if isinstance(solution, Solution)]
    figures.save(figures.changing_minds(solutions), folder / "changing-minds.png")
    figures.save(figures.waiting_hypothesis(max(solutions, key=figures.waiting)), folder / "waiting.png")


if __name__ == "__main__":
    try:
        main()
    except GenSearchError as error:
        raise SystemExit(str(error)) from None
