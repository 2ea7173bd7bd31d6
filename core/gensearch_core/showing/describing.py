"""A result in brief: as the JSON object that `solve --json` prints, and as a row of a table."""

from typing import Any

import numpy as np

from gensearch_core.iou import overlap
from gensearch_core.outcome import Failure, Outcome, Overlap

COLUMNS = (
    *("index", "name", "label", "label_name", "confidence", "true_label", "correct", "dots", "covered"),
    *("fitness", "evidence", "converged_at", "level", "noise", "iou_dots", "iou_mistakes"),
    *("evaluations", "seconds", "seed", "picture", "error"),
    *("decision_time", "pose_x", "pose_y", "pose_scale", "pose_turn"),
    *("verdict", "model", "true_name"),
    *("something_else", "nothing", "race_won", "comparisons"),
)


def describe(result: Outcome | Failure, reference: np.ndarray | None = None) -> dict[str, Any]:
    """Plain values only. IOU is with `reference`, the indices of the dots that a drawing covers, or else the truth."""
    if isinstance(result, Failure):
        return {"name": result.name, "error": result.error}
    constellation = result.constellation
    answer = result.answer
    best = result.best
    reference = constellation.true_dots if reference is None else reference
    ious = Overlap(None, None) if reference is None else overlap(best.covered, reference, constellation.true_dots)
    overlaps = [generation.overlap for generation in result.history if generation.overlap]
    return {
        "name": result.name,
        "label": result.label,
        "label_name": result.label_name,
        "confidence": result.confidence,
        "verdict": result.verdict,
        "something_else": answer.something_else,
        "nothing": answer.nothing,
        "model": answer.provenance.model,
        "top": [list(each) for each in result.top],
        "true_name": result.true_name,
        "true_label": constellation.true_label,
        "correct": result.correct,
        "dots": constellation.dots.tolist(),
        "file_dots": constellation.file_dots.round(2).tolist(),
        "covered": best.covered.tolist(),
        "fitness": best.fitness,
        "evidence": result.evidence,
        "converged_at": answer.converged_at,
        "decision_time": answer.decision_time,
        "race_won": answer.race_won,
        "pose": best.pose._asdict(),
        "level": answer.level,
        "noise": answer.noise,
        "iou_dots": ious.iou_dots,
        "iou_mistakes": ious.iou_mistakes,
        "iou_dots_by_generation": [each.iou_dots for each in overlaps] or None,
        "iou_mistakes_by_generation": [each.iou_mistakes for each in overlaps] or None,
        "evaluations": result.evaluations,
        "comparisons": answer.comparisons,
        "seconds": answer.seconds,
        "seed": result.seed,
    }


def summary_row(description: dict[str, Any]) -> dict[str, Any]:
    """The description's columns, with its lists of dots as counts."""
    flat = description | {f"pose_{name}": value for name, value in description.get("pose", {}).items()}
    return {name: len(value) if isinstance(value, list) else value for name, value in flat.items() if name in COLUMNS}
