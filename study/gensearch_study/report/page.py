"""Puts together the report of a comparison, and the page of a results folder alone."""

from collections.abc import Mapping
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd

from gensearch_core.errors import InputError
from gensearch_core.results import load_results
from gensearch_core.solution import Failure, Solution
from gensearch_core.statistics import wilson_interval
from gensearch_study.importing.solved import solved_trials, unfinished
from gensearch_study.report.figures import draw_figures
from gensearch_study.report.methods import methods, search_methods, search_settings
from gensearch_study.report.scenes import scenes
from gensearch_study.report.wording import verdict_words
from gensearch_study.report.writing import check_destination, write_files, write_page
from gensearch_study.statistics.by_stimulus import UNSURE_BELOW, by_stimulus
from gensearch_study.statistics.compare import Comparison
from gensearch_study.stimuli import Stimuli
from gensearch_study.study import NOTE_KINDS
from gensearch_study.trials import flat, trial_table


def write_report(comparison: Comparison, path: str | PathLike[str]) -> Path:
    """Write a comparison as one HTML file, with its conclusions, figures, methods and a viewer of every stimulus.

    Args:
        comparison: What `compare` returned.
        path: The file to write. An earlier report there is replaced.

    Returns:
        The folder beside the report, which holds its figures as SVG, its tables as CSV and its methods as text.

    Raises:
        InputError: If the file or that folder holds something that is not an earlier report's.
    """
    path = Path(path)
    check_destination(path)
    study = comparison.study
    figures = list(draw_figures(comparison))
    methods_text = methods(comparison)

    files = {f"{figure.name}.svg": figure.svg for figure in figures}
    files["methods.txt"] = f"{methods_text}\n".encode()
    folder = write_files(path, files, _tables(comparison))
    write_page(
        path,
        "report.html",
        title=f"{study.people_name} and {study.model_name}",
        comparison=comparison,
        figures=figures,
        folder=folder.name,
        methods=methods_text,
        settings=search_settings(study.runs),
        kinds=NOTE_KINDS,
        unmatched=dict(list(study.unmatched.groupby("kind"))),
        **_list_and_viewer(comparison.tables["stimuli"], study.stimuli, study.runs, study.people),
    )
    return folder


def write_viewer(results: str | PathLike[str], path: str | PathLike[str]) -> list[str]:
    """Write the accuracy, the verdicts, the list and the viewer of a results folder, without any people.

    Args:
        results: The folder, as `gensearch solve --out` keeps it.
        path: The file to write. An earlier report there is replaced.

    Returns:
        The warnings that the page shows, about an unfinished run and items that were not solved.

    Raises:
        InputError: If nothing in the folder was solved, or `path` holds something that is not a report.
    """
    check_destination(Path(path))
    stimuli, solutions, warnings = _read_solutions(results)
    run = f"seed {solutions[0].seed}"
    runs = {run: solutions}

    trials = solved_trials(run, solutions)
    for trial in trials:
        trial.truth = stimuli.truth(trial.stimulus)
        trial.level = stimuli.levels.get(trial.stimulus)
    # Each solution knows whether its answer can be scored, so this page agrees with what `solve` printed.
    model = trial_table(trials).assign(correct=pd.Series([each.correct for each in solutions], dtype=float))
    nobody = trial_table([])
    write_page(
        Path(path),
        "report.html",
        title="GenSearch results",
        comparison=None,
        warnings=warnings,
        scores=_scores_by_verdict(solutions),
        methods=search_methods(runs),
        settings=search_settings(runs),
        **_list_and_viewer(by_stimulus(nobody, model, runs), stimuli, runs, nobody),
    )
    return warnings


def _tables(comparison: Comparison) -> dict[str, pd.DataFrame]:
    """Every table that depends on the model says which model, so that it can be passed on by itself."""
    study = comparison.study
    origin = comparison.origin
    with_model = {"summary": comparison.summary.reset_index(), **comparison.tables, "trials_model": flat(study.model)}
    tables = {name: table.assign(**origin) for name, table in with_model.items()}
    return tables | {"trials_people": flat(study.people), "unmatched": study.unmatched, "exclusions": study.exclusions}


def _read_solutions(results: str | PathLike[str]) -> tuple[Stimuli, list[Solution], list[str]]:
    """A folder's stimuli and solutions, each under a name of its own, and the warnings about the folder."""
    stored = load_results(results)
    stimuli = Stimuli()
    solutions = []
    warnings = [] if stored.complete else [f"{results}: {unfinished(stored)}"]
    for place, result in enumerate(stored):
        if isinstance(result, Failure):
            warnings.append(f"Not solved: {result.error}")
            continue
        name = f"{result.name} (item {place})" if result.name in stimuli.constellations else result.name
        solution = replace(result, constellation=replace(result.constellation, name=name))
        solutions.append(solution)
        stimuli.add(solution.constellation)
    if not solutions:
        raise InputError(f"{results}: holds no solved constellation")
    stimuli.add_all_solved(solutions)
    return stimuli, solutions, warnings


def _scores_by_verdict(solutions: list[Solution]) -> list[dict[str, Any]]:
    """The accuracy of all the solutions, and then of those with each verdict."""
    groups = {"All": solutions}
    for verdict in sorted({solution.verdict for solution in solutions if solution.verdict}):
        groups[verdict_words(verdict).capitalize()] = [each for each in solutions if each.verdict == verdict]
    rows = []
    for title, group in groups.items():
        scores = [solution.correct for solution in group if solution.correct is not None]
        right = sum(scores)
        low, high = wilson_interval(right, len(scores))
        counts = {"stimuli": len(group), "scored": len(scores), "right": right}
        rows.append({"title": title, **counts, "low": low, "high": high})
    return rows


def _list_and_viewer(
    listing: pd.DataFrame, stimuli: Stimuli, runs: Mapping[str, list[Solution]], people: pd.DataFrame
) -> dict[str, Any]:
    """The fields of the templates stimuli.html and viewer.html."""
    packed = list(scenes(listing, stimuli, runs, people))
    viewable = {scene["name"] for scene in packed}
    return {"listing": listing, "unsure_below": UNSURE_BELOW, "scenes": packed, "viewable": viewable}
