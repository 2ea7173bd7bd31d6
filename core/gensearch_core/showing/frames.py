"""Results as pandas data frames."""

from collections.abc import Iterable
from typing import TYPE_CHECKING

import numpy as np

from gensearch_core.extras import optional
from gensearch_core.iou import overlap
from gensearch_core.outcome import Failure, Outcome, Overlap
from gensearch_core.showing.describing import COLUMNS, describe, summary_row

if TYPE_CHECKING:
    import pandas as pd

MOST_SHARE_COLUMNS = 30  # enough for every digit or letter, where the everyday objects would give 1,823


def to_frame(results: Outcome | Iterable[Outcome | Failure]) -> "pd.DataFrame":
    """Make a table of results.

    Args:
        results: One solution or many, such as what `solve_set` gives. They are taken one at a time, and not kept.

    Returns:
        A pandas data frame with a row for each result, and the columns of summary.csv.

    Raises:
        GenSearchError: pandas is not installed.

    Example:
        >>> to_frame([Failure("blank.png", "has no dots")])[["name", "error"]].values.tolist()
        [['blank.png', 'has no dots']]
    """
    pandas = optional("pandas")
    listed = [results] if isinstance(results, Outcome) else results
    rows = [{"index": index, **summary_row(describe(result))} for index, result in enumerate(listed)]
    return pandas.DataFrame(rows, columns=[name for name in COLUMNS if name != "picture"])


def generations_frame(solution: Outcome) -> "pd.DataFrame":
    """A row for each generation. IOU is with the search's reference drawing, or else with the true dots."""
    names = solution.answer.provenance.class_names
    truth = solution.constellation.true_dots
    shown_labels = _labels_with_columns(solution)
    rows = []
    for generation in solution.history:
        best = generation.best
        ious = generation.overlap or (Overlap(None, None) if truth is None else overlap(best.covered, truth, truth))
        rows.append(
            {
                "generation": generation.number,
                "label": best.label,
                "label_name": names[best.label],
                "fitness": best.fitness,
                "covered": len(best.covered),
                **vars(ious),
                "evaluations": generation.evaluations,
                **{f"pose_{name}": value for name, value in best.pose._asdict().items()},
                **{f"share_{names[label]}": float(generation.class_shares[label]) for label in shown_labels},
            }
        )
    return optional("pandas").DataFrame(rows)


def _labels_with_columns(solution: Outcome) -> list[int]:
    """Every class, or of many classes those that ever had the largest shares."""
    peaks = np.max([generation.class_shares for generation in solution.history], axis=0)
    if len(peaks) <= MOST_SHARE_COLUMNS:
        return list(range(len(peaks)))
    largest = np.argsort(-peaks, kind="stable")[:MOST_SHARE_COLUMNS]
    return largest[peaks[largest] > 0].tolist()
