"""Fills in page.md."""

from collections.abc import Mapping
from pathlib import Path
from string import Template

import numpy as np

from benchmarks.accuracy.plan import MANIPULATIONS, SETS, VARIANTS
from benchmarks.accuracy.stimuli import DATASETS, LEVELS
from benchmarks.accuracy.tables import accuracy, area_under_roc, calibration_error, mean, sized, table
from benchmarks.accuracy.trials import Outcomes

Results = Mapping[tuple, Outcomes]
TEMPLATE = Path(__file__).with_name("page.md")


def filled(results: Results) -> str:
    """The whole page."""
    return Template(TEMPLATE.read_text(encoding="utf-8")).substitute(
        default=_default(results),
        on_38=accuracy(results["paper38",]),
        jittered=" and ".join(f"{name} {sized(results['jittered', key])}" for key, name in DATASETS.items()),
        levels=_levels(results),
        evidence=_evidence(results),
        manipulations="\n\n".join(_manipulation(results, experiment) for experiment in MANIPULATIONS),
        variants=_variants(results),
        hardware=results["paper38",]["hardware"][0],
    )


def _default(results: Results) -> str:
    rows = []
    for key, name in DATASETS.items():
        for kind in SETS:
            outcomes = results["default", key, kind]
            figures = [
                accuracy(outcomes),
                f"{calibration_error(outcomes):.3f}",
                f"{outcomes['iou_dots'].mean():.2f}",
                f"{outcomes['evaluations'].mean():,.0f}",
            ]
            rows.append([f"{name}, {kind}", len(outcomes), *figures])
    return table(["Set", "n", "Accuracy", "Calibration error", "IOU(dots)", "Candidates"], rows)


def _variants(results: Results) -> str:
    rows = []
    for title in VARIANTS:
        row: list[object] = [title]
        for kind in SETS:
            gains = np.concatenate(
                [_gains(results[title, key, kind], results["default", key, kind]) for key in DATASETS]
            )
            row.append(mean(100 * gains, digits=0))
        everything = [results[title, key, kind] for key in DATASETS for kind in SETS]
        ious = np.concatenate([each["iou_dots"] for each in everything])
        candidates = np.concatenate([each["evaluations"] for each in everything])
        rows.append([*row, f"{ious.mean():.2f}", f"{candidates.mean():,.0f}", len(gains)])
    return table(["Change", *map(str.capitalize, SETS), "IOU(dots)", "Candidates", "n of each set"], rows)


def _gains(variant: Outcomes, default: Outcomes) -> np.ndarray:
    """1 where only the variant is right, and -1 where only the default is."""
    return variant.correct.astype(int) - default.correct[: len(variant)]


def _levels(results: Results) -> str:
    rows = []
    for key, name in DATASETS.items():
        sets = [results["level", key, level] for level in LEVELS]
        rows.append([f"Accuracy, {name}", *map(accuracy, sets)])
        rows.append([f"Time to decide, {name}", *(mean(each["decision_time"]) for each in sets)])
    return table([f"Level (n = {len(sets[0])})", *map(str, LEVELS)], rows)


def _evidence(results: Results) -> str:
    rows = []
    for key, name in DATASETS.items():
        for level in (11, 17):
            real = results["default", key, f"level {level}"]["evidence"]
            random = results["random", key, level]["evidence"]
            figures = f"{real.mean():.1f}", f"{random.mean():.1f}", f"{area_under_roc(real, random):.3f}"
            rows.append([f"{name}, level {level}", f"{len(real)} and {len(random)}", *figures])
    return table(["Set", "n", "Mean for an object", "Mean for random dots", "Area under the ROC curve"], rows)


def _manipulation(results: Results, experiment) -> str:
    conditions = experiment.conditions
    right = [f"{results[each.name,].correct.mean():.0%}" for each in conditions]
    header = [f"`{experiment.name}`: {experiment.quantity}", *(each.level for each in conditions)]
    return table(header, [["Accuracy", *right]])
