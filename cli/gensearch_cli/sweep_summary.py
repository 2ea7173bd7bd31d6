"""A sweep for people to read: one line for each combination of settings, over all its stimuli and seeds."""

import itertools
from collections.abc import Iterable
from statistics import fmean

from gensearch_cli.output import printable
from gensearch_core.solution import FOUND
from gensearch_core.sweep_table import Row
from gensearch_core.sweeps import Sweep

MOST_CELL_WIDTH = 40

# The columns whose means are shown, with their formats.
MEANS = {
    "correct": ".1%",
    "found": ".1%",
    "decision_time": ".2f",
    "race_won": ".0%",
    "evaluations": ",.0f",
    "comparisons": ",.0f",
}


def print_summary(sweep: Sweep, rows: Iterable[Row]) -> None:
    """Print the means of a sweep's rows, which must be in order."""
    table = [[*sweep.varied, "solved", *MEANS]]
    for _, rows_of_combination in itertools.groupby(rows, key=lambda row: row["run"] // len(sweep.seeds)):
        table.append(_cells(sweep, rows_of_combination))
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    for cells in table:
        print("  ".join(cell.rjust(width) for cell, width in zip(cells, widths, strict=True)))


def _cells(sweep: Sweep, rows: Iterable[Row]) -> list[str]:
    known: dict[str, list[float]] = {name: [] for name in MEANS}
    solved = 0
    for row in rows:
        solved += not row["error"]
        found = None if row["verdict"] is None else row["verdict"] == FOUND
        for name, value in (row | {"found": found}).items():
            if name in known and value is not None:
                known[name].append(value)

    settings = [printable(str(row[name]))[:MOST_CELL_WIDTH] for name in sweep.varied]
    means = [format(fmean(known[name]), style) if known[name] else "-" for name, style in MEANS.items()]
    return [*settings, f"{solved:,}", *means]
