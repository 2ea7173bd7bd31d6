"""Fit a model's confidence and class biases, for other settings or a plug-in, and write them into its card."""

import argparse
from pathlib import Path

from gensearch_cli.search_flags import add_device_flag, add_search_flags, spec_from
from gensearch_core.errors import InputError
from gensearch_core.limits import LEAST_CALIBRATING, MAX_SET_SIZE
from gensearch_core.spec import checked_seed


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--model", required=True, type=Path, metavar="DIR", help="a model's folder")
    source = parser.add_mutually_exclusive_group(required=True).add_argument
    source("--dataset", metavar="mnist|fashion|FOLDER", help="what it was trained on; its reserved images are used")
    source("--drawings", type=Path, metavar="FOLDER|FILE.ndjson", help="drawings that it was not trained on")
    add("--data", type=Path, metavar="DIR", help="where the IDX files of mnist or fashion are (default: download them)")
    add("--count", type=int, default=1_500, metavar="N", help="constellations of its classes (default: %(default)s)")
    add_device_flag(parser)
    add_search_flags(parser)


def run(args: argparse.Namespace) -> int:
    spec = spec_from(args)
    seed = checked_seed(args.seed)
    if not LEAST_CALIBRATING <= args.count <= MAX_SET_SIZE:
        raise InputError(f"--count: must be from {LEAST_CALIBRATING} to {MAX_SET_SIZE:,}, got {args.count}")
    if not args.model.is_dir():
        raise InputError(f"--model: must be a model's folder, got {str(args.model)!r}")

    from gensearch_cli.calibrating import calibrate_drawings, calibrate_networks
    from gensearch_models.datasets import load_dataset
    from gensearch_models.drawings.collection import is_collection, load_collection, write_collection
    from gensearch_models.drawings.reading import read_drawings
    from gensearch_models.model import load_model

    if is_collection(args.model) != bool(args.drawings):
        needed = "the --dataset that it was trained on" if args.drawings else "--drawings that it was not trained on"
        raise InputError(f"{args.model}: needs {needed}")
    if args.drawings:
        drawings = read_drawings(args.drawings)
        collection = calibrate_drawings(load_collection(args.model), drawings, spec, args.count, seed, args.device)
        write_collection(collection, args.model)
    else:
        training = load_dataset(args.dataset, "train", args.data)
        calibrate_networks(load_model(args.model), args.model, training, spec, args.count, seed, args.device)
    return 0
