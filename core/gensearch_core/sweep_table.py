"""A sweep's table, which has one row for each stimulus with each combination of settings and each seed."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from gensearch_core.extras import optional
from gensearch_core.showing.describing import describe
from gensearch_core.solution import Failure, Solution
from gensearch_core.sweeps import Sweep

if TYPE_CHECKING:
    import pandas as pd

Row = dict[str, Any]

# Each has its type in pandas, which allows for empty cells. None has the name of a setting, as `fitness`, `level` and
# `noise` have in summary.csv, because a varied setting is a column too.
RESULT_COLUMNS = {
    "name": "string",
    "stimulus_level": "string",
    "true_name": "string",
    "model": "string",
    "label": "Int64",
    "label_name": "string",
    "verdict": "string",
    "confidence": "float64",
    "correct": "boolean",
    "decision_time": "float64",
    "race_won": "boolean",
    "converged_at": "Int64",
    "evaluations": "Int64",
    "comparisons": "Int64",
    "evidence": "float64",
    "iou_dots": "float64",
    "iou_mistakes": "float64",
    "seconds": "float64",
    "error": "string",
}


def sweep_columns(sweep: Sweep) -> list[str]:
    """The names of the table's columns, in order."""
    return ["run", *sweep.varied, "seed", "index", *RESULT_COLUMNS]


def sweep_row(sweep: Sweep, run_number: int, index: int, result: Solution | Failure) -> Row:
    """The row of the stimulus that has the place `index` in the input, in one of the sweep's runs."""
    run = sweep.runs[run_number]
    description = describe(result)
    if isinstance(result, Solution):
        description["stimulus_level"] = result.constellation.level
    results = {name: description.get(name) for name in RESULT_COLUMNS}
    return {"run": run_number, **run.varied, "seed": run.seed, "index": index, **results}


def sweep_frame(sweep: Sweep, rows: Iterable[Row]) -> "pd.DataFrame":
    """The rows as a data frame. If pandas is missing, this raises GenSearchError before it takes any row."""
    pandas = optional("pandas")
    return pandas.DataFrame(list(rows), columns=sweep_columns(sweep)).astype(RESULT_COLUMNS)
