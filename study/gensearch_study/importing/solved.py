"""GenSearch's own results as trials."""

import itertools
from collections.abc import Iterable
from pathlib import Path

from gensearch_core.errors import InputError
from gensearch_core.results import load_results
from gensearch_core.results.folder import Results
from gensearch_core.solution import Failure, Solution
from gensearch_core.spec import stored_spec
from gensearch_study.importing.intake import Intake
from gensearch_study.trials import Trial


def read_runs(folders: list[Path], intake: Intake) -> dict[str, list[Solution]]:
    """Return the solutions in results folders, by seed. Their constellations join the intake's stimuli.

    Raises:
        InputError: If the folders differ in more than their seeds.
    """
    runs: dict[str, list[Solution]] = {}
    searches = []
    for folder in folders:
        results = load_results(folder)
        searches.append((stored_spec(results.run["spec"]), results.run["weights"]))
        if searches[-1] != searches[0]:
            raise InputError(f"{folder}: has other settings or weights than {folders[0]}; only the seeds may differ")
        if not results.complete:
            intake.note("warning", folder, unfinished(results))
        for result in results:
            if isinstance(result, Failure):
                intake.note("stimulus", folder, f"was not solved: {result.error}")
            else:
                runs.setdefault(f"seed {result.seed}", []).append(result)
    intake.stimuli.add_all_solved([solution for solutions in runs.values() for solution in solutions])
    return runs


def unfinished(results: Results) -> str:
    """Return the warning about a run that was stopped."""
    return f"its run is not finished, and holds {len(results):,} of {results.run['items']:,} stimuli"


def solved_trials(observer: str, solutions: Iterable[Solution]) -> list[Trial]:
    """Return a trial for each solution of one run, which is called `observer`."""
    return [
        Trial(
            observer,
            solution.name,
            typed=solution.label_name,
            answer=solution.label_name,
            confidence=solution.confidence,
            converged_at=solution.answer.converged_at,
            switches=_changes_of_leading_class(solution),
            drawing=solution.best,
            covered=solution.best.covered,
            history=tuple(solution.history),
            source=observer,
            decision_time=solution.answer.decision_time,
        )
        for solution in solutions
    ]


def _changes_of_leading_class(solution: Solution) -> int:
    leaders = [int(generation.labels[0]) for generation in solution.history]
    return sum(earlier != later for earlier, later in itertools.pairwise(leaders))
