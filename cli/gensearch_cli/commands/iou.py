"""Measure how far two drawings of one constellation pass through the same dots."""

import argparse
from pathlib import Path

from gensearch_cli.output import print_json

TRUTH_WORD = "truth"  # stands for the true outline, in place of a drawing's file


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("stimulus", type=Path, metavar="STIMULUS", help="one constellation: a picture, or a CSV of dots")
    add("a", metavar="DRAWING_A", help="a picture, strokes as CSV, JSON, NDJSON or SVG, or the word truth")
    add("b", metavar="DRAWING_B", help="the same")
    add("--truth", metavar="DRAWING", help="the true outline (default: the true dots, if its set or folder has them)")
    add("--crop", metavar="X,Y,W,H", help="the part of STIMULUS that is the stimulus, in its pixels")
    add("--json", action="store_true", help="print one JSON object")


def run(args: argparse.Namespace) -> int:
    from gensearch_core.iou import TRUTH, covered_by, overlap
    from gensearch_core.reading import parse_crop, read

    stimulus = read(args.stimulus, None if args.crop is None else parse_crop(args.crop))
    true_outline = TRUTH if args.truth in (None, TRUTH_WORD) else args.truth
    truth = stimulus.true_dots if args.truth is None else covered_by(true_outline, stimulus)
    a = covered_by(true_outline if args.a == TRUTH_WORD else args.a, stimulus)
    b = covered_by(true_outline if args.b == TRUTH_WORD else args.b, stimulus)
    result = overlap(a, b, truth)

    if args.json:
        ious = {"iou_dots": result.iou_dots, "iou_mistakes": result.iou_mistakes}
        covered = {"covered_a": a, "covered_b": b, "true_dots": truth}
        print_json({"name": stimulus.name, **ious, "dots": stimulus.dots, **covered})
        return 0
    no_mistakes = "the true outline is not known; see --truth" if truth is None else "neither covers a noise dot"
    print(f"IOU(dots)      {_shown(result.iou_dots, 'neither covers a dot')}")
    print(f"IOU(mistakes)  {_shown(result.iou_mistakes, no_mistakes)}")
    print(f"Of {len(stimulus.dots)} dots, A covers {len(a)}, B covers {len(b)}, and both cover {len({*a} & {*b})}.")
    return 0


def _shown(value: float | None, why_not: str) -> str:
    return f"undefined ({why_not})" if value is None else f"{value:.3f}"
