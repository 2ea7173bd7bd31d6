"""Train a model on MNIST, Fashion-MNIST, your own pictures or line drawings."""

import argparse
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from gensearch_cli.output import printable, say
from gensearch_core.errors import InputError
from gensearch_core.limits import LEAST_CALIBRATING, MAX_SET_SIZE
from gensearch_core.spec import PRESETS, SETTINGS, checked_seed

if TYPE_CHECKING:
    from gensearch_models.card import Card
    from gensearch_models.training.recipes import Recipe
    from gensearch_models.training.run import Report

# By default, a model is calibrated on a few constellations of each image or drawing that was kept back for it.
CONSTELLATIONS_OF_EACH = 3
FEWEST_CONSTELLATIONS = 60
MOST_CONSTELLATIONS = 1_000


def add_arguments(parser: argparse.ArgumentParser) -> None:
    kinds = SETTINGS["generator"].metadata["choices"]
    add = parser.add_argument
    source = parser.add_mutually_exclusive_group(required=True).add_argument
    source("--dataset", metavar="mnist|fashion|FOLDER", help="FOLDER holds IDX files or a subfolder a class")
    source(
        "--drawings",
        type=Path,
        metavar="FOLDER|FILE.ndjson",
        help="outlines, or a Quick, Draw! file, to bend onto dots",
    )
    add("--out", required=True, type=Path, metavar="DIR", help="new or empty; with --dataset, the same command resumes")
    add("--data", type=Path, metavar="DIR", help="where the IDX files of mnist or fashion are (default: download them)")
    add("--generators", nargs="+", choices=kinds, help="which to train (default: both)")
    add("--autoencoder", action="store_true", help="train the conditional generator to redraw images, not as a GAN")
    add("--keep", metavar="mnist|fashion|DIR", help="take the classifier and any other generator from this model")
    add("--steps", type=int, metavar="N", help="for each generator (default: by the size of the data set)")
    add("--classifier-steps", type=int, metavar="N", help="(default: by the size of the data set, at most --steps)")
    add("--start-from", metavar="mnist|fashion|DIR", help="train this model's generators further")
    add("--calibrate-on", type=int, metavar="N", help="constellations; 0 for none (default: by the size of the data)")
    add("--device", choices=("auto", "cpu", "cuda"), default="auto", help="(default: the GPU if there is one)")
    add("--float32", action="store_true", help="do not use bfloat16, even on a CPU that has it")
    add("--seed", type=int, default=0, metavar="N", help="(default: 0)")


def run(args: argparse.Namespace) -> int:
    seed = checked_seed(args.seed)
    for flag, steps in (("--steps", args.steps), ("--classifier-steps", args.classifier_steps)):
        if steps is not None and steps < 1:
            raise InputError(f"{flag}: must be at least 1, got {steps}")
    if args.calibrate_on and not LEAST_CALIBRATING <= args.calibrate_on <= MAX_SET_SIZE:
        allowed = f"0, or from {LEAST_CALIBRATING} to {MAX_SET_SIZE:,}"
        raise InputError(f"--calibrate-on: must be {allowed}, got {args.calibrate_on}")
    return _from_drawings(args, seed) if args.drawings else _from_images(args, seed)


def _from_drawings(args: argparse.Namespace, seed: int) -> int:
    for flag in ("data", "autoencoder", "keep", "classifier_steps", "start_from", "generators", "float32"):
        if getattr(args, flag):
            raise InputError(f"--{flag.replace('_', '-')}: goes with --dataset, not with --drawings")

    from gensearch_cli.calibrating import calibrate_drawings
    from gensearch_cli.progress import ProgressBar
    from gensearch_models.drawings.collection import Collection, write_collection
    from gensearch_models.drawings.reading import Strokes, read_drawings
    from gensearch_models.training.drawings import refuse_used, split_reserved, train_collection
    from gensearch_models.training.recipes import RANKER, recipe_for

    def trained_on(drawings: list[tuple[str, Strokes]]) -> Collection:
        recipe = recipe_for("ranker", len(drawings), args.steps, {"ranker": RANKER})
        say(f"Training on {len(drawings):,} drawings of {len({word for word, _ in drawings}):,} classes, on the CPU")
        with ProgressBar("steps", recipe.steps) as bar:
            return train_collection(args.out.resolve().name, drawings, recipe, seed, bar.update)

    device = _training_device(args.device)
    refuse_used(args.out)
    all_drawings = read_drawings(args.drawings)
    collection = trained_on(all_drawings)
    write_collection(collection, args.out)  # so that Ctrl-C while calibrating does not lose it

    # A model is too good at its own drawings to be calibrated on them, so a twin that lacks some stands in for it.
    kept, reserved = split_reserved(all_drawings)
    count = _calibration_count(args, len(reserved))
    if count:
        twin = calibrate_drawings(trained_on(kept), reserved, PRESETS["default"], count, seed, device)
        write_collection(replace(collection, calibrations=twin.calibrations), args.out)
    say(f"Use it with: gensearch solve INPUT --model {args.out.resolve()}")
    return 0


def _calibration_count(args: argparse.Namespace, reserved: int) -> int:
    if not reserved:
        say("No class has three examples, so the model is not calibrated, and gives no confidence")
        return 0
    if args.calibrate_on is not None:
        return int(args.calibrate_on)
    return min(max(CONSTELLATIONS_OF_EACH * reserved, FEWEST_CONSTELLATIONS), MOST_CONSTELLATIONS)


def _from_images(args: argparse.Namespace, seed: int) -> int:
    from gensearch_cli.calibrating import calibrate_networks
    from gensearch_models.datasets import load_dataset
    from gensearch_models.model import load_model
    from gensearch_models.training.run import cpu_has_bfloat16, refuse_finished, train_model

    device = _training_device(args.device)
    bfloat16 = device == "cpu" and not args.float32 and cpu_has_bfloat16()
    refuse_finished(args.out)
    if args.autoencoder and args.start_from:
        raise InputError("--start-from: only a GAN can be trained further, so leave out --autoencoder")
    start_from = load_model(args.start_from) if args.start_from else None
    keep = load_model(args.keep) if args.keep else None
    training = load_dataset(args.dataset, "train", args.data)
    test = load_dataset(args.dataset, "test", args.data)
    recipes = _recipes(args, len(training))

    say(
        f"Training on {len(training):,} images of {len(training.class_names)} classes ({len(test):,} held out),"
        f" on the {'GPU' if device == 'cuda' else 'CPU'} in {'bfloat16' if bfloat16 else 'float32'}"
    )
    with _progress_of(recipes) as report:
        model = train_model(
            args.out,
            training,
            test,
            recipes,
            start_from=start_from,
            keep=keep,
            seed=seed,
            device=device,
            bfloat16=bfloat16,
            report=report,
        )
    _print_quality(model.card)

    count = _calibration_count(args, int(training.is_reserved.sum()))
    if count:
        has_conditional = "conditional" in model.generator_kinds
        spec = PRESETS["default"] if has_conditional else PRESETS["paper"].with_settings(population=200, generations=10)
        calibrate_networks(model, args.out, training, spec, count, seed, args.device)
    say(f"Use it with: gensearch solve INPUT --model {args.out.resolve()}")
    return 0


def _training_device(asked_for: str) -> str:
    import torch

    if asked_for == "cuda" and not torch.cuda.is_available():
        raise InputError("--device: cuda was asked for, but torch finds no GPU")
    return "cuda" if asked_for != "cpu" and torch.cuda.is_available() else "cpu"


def _recipes(args: argparse.Namespace, image_count: int) -> dict[str, "Recipe"]:
    """How to train each network that the flags ask for, in the order of their training."""
    from gensearch_models.card import CLASSIFIER, GENERATOR_KINDS
    from gensearch_models.training.recipes import AUTOENCODER, RECIPES, recipe_for

    recipes = {}
    if not args.keep:
        usual_steps = recipe_for(CLASSIFIER, image_count).steps
        steps = args.classifier_steps or min(usual_steps, args.steps or usual_steps)
        recipes[CLASSIFIER] = recipe_for(CLASSIFIER, image_count, steps)
    base_recipes = RECIPES | {"conditional": AUTOENCODER} if args.autoencoder else RECIPES
    for kind in GENERATOR_KINDS:
        if kind in (args.generators or GENERATOR_KINDS):
            recipes[kind] = recipe_for(kind, image_count, args.steps, base_recipes)
    return recipes


@contextmanager
def _progress_of(recipes: dict[str, "Recipe"]) -> Iterator["Report"]:
    """Give a `report` for `train_model`, which shows a bar for the network that is being trained."""
    from gensearch_cli.progress import ProgressBar

    bars: dict[str, ProgressBar] = {}
    with ExitStack() as on_screen:

        def report(kind: str, done: int, loss: float) -> None:
            if kind in bars:
                bars[kind].update(done, f"loss {loss:.3f}")
                return
            on_screen.close()  # This takes away the bar of the network before.
            say(f"{kind}: {recipes[kind].steps:,} steps" + (f", resuming after {done:,}" if done else ""))
            bars[kind] = on_screen.enter_context(ProgressBar(kind, recipes[kind].steps, done))

        yield report


def _print_quality(card: "Card") -> None:
    for kind, network in card.networks.items():
        figures = {name: value for name, value in network.quality.items() if isinstance(value, int | float)}
        listed = ", ".join(f"{name.replace('_', ' ')} {value}" for name, value in figures.items())
        print(printable(f"{kind}: {listed}"))
