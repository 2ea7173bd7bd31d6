"""Each public function measures one table."""

import time
from collections import Counter
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple
from unittest.mock import patch

import numpy as np

from benchmarks.accuracy.stimuli import Stimuli
from benchmarks.accuracy.tables import table
from benchmarks.objects.people import comparison
from benchmarks.objects.stimuli import is_sketch, level_of, published, test_drawings
from gensearch import Constellation, Failure, Solution, Solver, Trace
from gensearch.cues.joining import joined
from gensearch.cues.naming import name_chances
from gensearch.cues.recognising import recognise
from gensearch.cues.tracing import CPU, trace_dots
from gensearch.models import find_model
from gensearch_cli.main import main as gensearch
from gensearch_core.iou import overlap
from gensearch_core.outcome import TOP

LEVELS = (4, 6, 8, 9, 11, 13, 15, 17)


class Named(NamedTuple):
    """One stimulus under `open`."""

    item: Constellation
    by_stage: list[list[str]]  # the five likeliest names: by SigLIP alone, at generation 0, and at the end
    first: Solution
    last: Solution
    seconds: float  # of one core


def tracing(solver: Solver, data: Path) -> str:
    solutions = _solved(solver, published(data / "published" / "constellations"), "tracer")
    objects = [each for each in solutions if not is_sketch(each.constellation)]
    groups = [[each for each in objects if level_of(each.constellation) == level] for level in LEVELS]
    groups.append([each for each in solutions if is_sketch(each.constellation)])

    def iou(each: Solution) -> float | None:
        return overlap(np.flatnonzero(Trace.of(each).chances > 0.5), each.constellation.true_dots).iou_dots

    rows = [["n", *map(len, groups)], ["IOU", *(f"{np.mean(list(map(iou, group))):.3f}" for group in groups)]]
    return table(["Level", *map(str, LEVELS), "Sketches"], rows)


def speed(solver: Solver, data: Path) -> str:
    """Copies of one stimulus, side by side, so that only the number of dots changes."""
    dots = published(data / "published" / "constellations")[0].file_dots
    counts = (500, 1_000, 5_000)
    tiled = np.vstack([dots + np.array([0, 320 * copy]) for copy in range(max(counts) // len(dots) + 1)])
    times = []
    for count in counts:
        rounds = []
        for _ in range(5):
            started = time.process_time()
            joined(trace_dots(tiled[:count], None))
            rounds.append(time.process_time() - started)
        times.append(f"{1e3 * np.median(rounds):.0f}")
    return table(["Dots", *(f"{count:,}" for count in counts)], [["Milliseconds of one core, with joining", *times]])


def naming(solver: Solver, data: Path) -> str:
    everything = published(data / "published" / "constellations")
    objects = [item for item in everything if not is_sketch(item)]
    sets = {
        "Shown to people, levels 9 and 11": published(data / "published" / "people" / "stimuli"),
        "Levels 6 to 11": [item for item in objects if 6 <= level_of(item) <= 11],
        "Levels 13 to 17": [item for item in objects if level_of(item) >= 13],
        "Sketches, level 11": [item for item in everything if is_sketch(item)],
    }
    rows = []
    for title, items in sets.items():
        named = [_named(solver, item) for item in items]
        stages = [_top_shares(items, [each.by_stage[stage] for each in named]) for stage in range(3)]
        ious = "-"
        if items[0].true_dots is not None:
            ious = f"{_mean_iou([each.first for each in named])} to {_mean_iou([each.last for each in named])}"
        rows.append([title, len(items), len({item.true_name for item in items}), *stages, ious])
    header = ["Published stimuli", "n", "Objects", "SigLIP alone", "Generation 0", "Last generation", "IOU(dots)"]
    seconds = np.median([_named(solver, item).seconds for items in sets.values() for item in items])
    return f"{table(header, rows)}\n\nA search takes {seconds:.1f} core-seconds."


def people(solver: Solver, data: Path) -> str:
    folder = data / "published" / "people"
    answers = {item.name: _named(solver, item).last.label_name for item in published(folder / "stimuli")}
    return comparison(folder / "answers.csv", answers)


def drawings(solver: Solver, data: Path) -> str:
    with TemporaryDirectory() as folder:
        source = data / "quickdraw" / "train.ndjson.gz"
        if gensearch(["train", f"--drawings={source}", f"--out={folder}", "--calibrate-on=0"]):
            raise SystemExit(1)
        items = test_drawings(data, 150)
        solutions = _solved(solver, items, folder)
    shares = _top_shares(items, [_top_names(each) for each in solutions])
    return table(
        ["Set", "n", "Top-1 / top-5", "IOU(dots)"], [["Test drawings", len(items), shares, _mean_iou(solutions)]]
    )


def choosing(solver: Solver, data: Path) -> str:
    sets = {
        "Digits": Stimuli("mnist").first(1_000),
        "Clothes": Stimuli("fashion").first(1_000),
        "Posed digits": Stimuli("mnist", kind="posed").first(500),
        "Posed clothes": Stimuli("fashion", kind="posed").first(500),
        "Published stimuli": published(data / "published" / "constellations"),
    }
    rows = []
    for title, items in sets.items():
        chosen = Counter(map(_chosen_model, items))
        rows.append([title, len(items), *(chosen[name] for name in ("mnist", "fashion", "open"))])
    return table(["Stimuli", "n", "`mnist`", "`fashion`", "`open`"], rows)


def _chosen_model(item: Constellation) -> str:
    """Without the search that would follow."""
    auto = find_model("auto")
    (recognition,) = recognise([trace_dots(item.dots, item.fine)], CPU)
    return auto.choose(recognition, auto.networks, may_open=True).name


@cache
def _named(solver: Solver, item: Constellation) -> Named:
    """SigLIP looks only once, in the whole search, which is the one that is timed."""
    seen: list[np.ndarray] = []

    def remembered(*arguments: object, **keywords: object) -> np.ndarray:
        if not seen:
            seen.append(name_chances(*arguments, **keywords))
        return seen[0]

    with patch("gensearch.models.shapes.name_chances", remembered):
        started = time.process_time()
        last = solver.solve(item, "open")
        seconds = time.process_time() - started
        first = solver.solve(item, "open", generations=0)
    names = find_model("open").class_names
    by_cue = [names[label] for label in np.argsort(-seen[0])[:TOP]]
    return Named(item, [by_cue, _top_names(first), _top_names(last)], first, last, seconds)


def _top_names(solution: Solution) -> list[str]:
    return [name for name, _ in solution.top]


def _top_shares(items: list[Constellation], tops: list[list[str]]) -> str:
    first = np.mean([item.true_name == top[0] for item, top in zip(items, tops, strict=True)])
    among_five = np.mean([item.true_name in top for item, top in zip(items, tops, strict=True)])
    return f"{first:.0%} / {among_five:.0%}"


def _mean_iou(solutions: list[Solution]) -> str:
    return f"{np.mean([overlap(each.best.covered, each.constellation.true_dots).iou_dots for each in solutions]):.2f}"


def _solved(solver: Solver, items: list, model: str) -> list[Solution]:
    results = list(solver.solve_set(items, model))
    for failure in (each for each in results if isinstance(each, Failure)):
        raise SystemExit(failure.error)
    return results
