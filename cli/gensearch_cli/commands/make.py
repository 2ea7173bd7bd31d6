"""Make constellations from a data set's images or from your own pictures."""

import argparse
from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from gensearch_cli.output import printable, say
from gensearch_core.errors import InputError
from gensearch_core.limits import MAX_DOTS, MAX_SET_SIZE
from gensearch_core.spec import checked_seed

if TYPE_CHECKING:
    import numpy as np

    from gensearch_core.constellation import Constellation
    from gensearch_core.pose import Pose

USUAL_COUNT = 100
MOST_SHIFT = 60  # pixels
LEAST_SCALE = 0.2
MOST_TURN = 180  # degrees


class _Object(NamedTuple):
    """What one constellation is made from."""

    name: str
    image: "Path | np.ndarray"  # a user's picture, or a data set's image
    label: int | None


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    images = "pictures or SVGs of one object on a plain ground, folders of them, or a folder with one for each class"
    add("images", nargs="*", type=Path, metavar="IMAGES", help=images)
    add("--dataset", choices=("mnist", "fashion"), help="draw images from this data set instead")
    add("--out", required=True, type=Path, metavar="SET.npz|DIR", help="a new set, or a new or empty folder for PNGs")
    add("--size", type=int, metavar="PIXELS", help="use the pictures' own edges or lines, at this size (such as 320)")
    add("--level", type=int, default=11, metavar="N", help="pixels between the object's dots (default: 11)")
    add("--noise", type=float, default=0.002, metavar="P", help="chance that a pixel is a noise dot (default: 0.002)")
    add("--shift", type=float, default=0, metavar="PIXELS", help="move each object by up to this much along each axis")
    add("--scale", type=float, nargs=2, default=(1, 1), metavar=("LEAST", "MOST"), help="scale it by between these")
    add("--turn", type=float, default=0, metavar="DEGREES", help="turn it by up to this much, either way")
    add("--count", type=int, metavar="N", help=f"(default: {USUAL_COUNT} of a data set, or all of IMAGES)")
    add("--seed", type=int, default=0, metavar="N", help="chooses the images and the noise (default: 0)")
    add("--split", choices=("test", "train"), default="test", help="of the data set (default: test)")
    add("--data", type=Path, metavar="DIR", help="where the data set's IDX files are (default: download them)")


def run(args: argparse.Namespace) -> int:
    from gensearch_cli.progress import ProgressBar
    from gensearch_core.pose import USUAL_POSE
    from gensearch_core.sets import write_set

    _check_flags(args)
    details: dict[str, Any] = {"level": args.level, "noise": args.noise, "seed": checked_seed(args.seed)}
    if args.size is not None:
        details["size"] = args.size
    objects, source_details = _from_dataset(args) if args.dataset else _from_pictures(args)
    details |= source_details

    made = []
    poses = []
    with ProgressBar("Making", len(objects)) as bar:
        for row, source in enumerate(objects):
            pose = _pose(args, row)
            try:
                made.append(_make(args, row, source, pose))
                poses.append(pose)
            except InputError as error:
                if args.dataset:
                    raise  # Leaving an image out would put the rows out of step with `source_index`.
                say(f"gensearch: {error}")
            bar.update(row + 1)

    if made:
        if set(poses) != {USUAL_POSE}:
            details["poses"] = poses
        write_set(made, args.out, details)
        what = "1 constellation" if len(made) == 1 else f"{len(made):,} constellations"
        print(printable(f"Wrote {what} to {args.out} (level {args.level}, noise {args.noise:g}, seed {args.seed})"))
    return 0 if len(made) == len(objects) else 1


def _from_dataset(args: argparse.Namespace) -> tuple[list[_Object], dict[str, Any]]:
    """Some images drawn at random, and what the set should record of them."""
    import numpy as np

    from gensearch_models.datasets import load_dataset

    dataset = load_dataset(args.dataset, args.split, args.data)
    count = args.count or min(USUAL_COUNT, len(dataset))
    if count > len(dataset):
        raise InputError(f"--count: the {args.split} split of {args.dataset} has only {len(dataset):,} images")
    chosen = np.random.default_rng(args.seed).permutation(len(dataset))[:count]
    objects = [
        _Object(f"{args.dataset}_level{args.level}_{row}", dataset.images[index], int(dataset.labels[index]))
        for row, index in enumerate(chosen)
    ]
    details = {"dataset": args.dataset, "split": args.split, "class_names": dataset.class_names, "source_index": chosen}
    return objects, details


def _from_pictures(args: argparse.Namespace) -> tuple[list[_Object], dict[str, Any]]:
    """The user's pictures in order, and the names of their classes if they have any."""
    pictures = [picture for path in args.images for picture in _pictures_with_classes(path, args.split)]
    if (args.count or 0) > len(pictures):
        raise InputError(f"--count: each picture makes one constellation, and IMAGES has {len(pictures):,}")
    class_names = list(dict.fromkeys(class_name for _, class_name in pictures if class_name))
    labels = {class_name: label for label, class_name in enumerate(class_names)}
    stem_counts = Counter(path.stem.casefold() for path, _ in pictures)
    pictures = pictures[: args.count]
    if len(pictures) > MAX_SET_SIZE:
        raise InputError(f"IMAGES: has {len(pictures):,} pictures, and a set holds up to {MAX_SET_SIZE:,}")

    objects = []
    for path, class_name in pictures:
        needs_its_class = class_name and stem_counts[path.stem.casefold()] > 1  # as for cat/1.png and dog/1.png
        name = f"{class_name}_{path.stem}" if needs_its_class else path.stem
        objects.append(_Object(name, path, labels[class_name] if class_name else None))
    return objects, {"class_names": class_names} if class_names else {}


def _pictures_with_classes(path: Path, split: str) -> list[tuple[Path, str | None]]:
    """A file, a folder's own pictures, or else those in its subfolders, whose names are then their classes."""
    from gensearch_core.reading.files import blaming, files_in, subfolders_in
    from gensearch_core.reading.objects import OBJECT_SUFFIXES, pictures_below, split_folders

    with blaming(path):
        if not path.is_dir():
            return [(path, None)]
        own_pictures = files_in(path, OBJECT_SUFFIXES)
        if own_pictures:
            if subfolders_in(path):
                say(f"gensearch: {path}: has pictures of its own, so its subfolders are left out")
            return [(picture, None) for picture in own_pictures]
        splits = split_folders(path)
        if splits and split not in splits:
            raise InputError(f"has no {split} folder; give --split train")
        class_folders = subfolders_in(splits.get(split, path))
        pictures = [(picture, folder) for folder in class_folders for picture in pictures_below(folder)]
        if not pictures:
            raise InputError(f"holds no {', '.join(OBJECT_SUFFIXES)} files")
        return [(picture, folder.name) for picture, folder in pictures]


def _make(args: argparse.Namespace, row: int, source: _Object, pose: "Pose") -> "Constellation":
    """A row's noise depends only on the seed and the row, so sets of two levels or two sizes are matched."""
    from gensearch_core.making import constellation_from_outline, make_constellation, posed_at_size
    from gensearch_core.reading.objects import read_object, read_outline

    rng = _random_generator(args.seed, row)
    if isinstance(source.image, Path) and args.size is not None:
        outline = posed_at_size(read_outline(source.image, args.size), pose)
        return constellation_from_outline(outline, args.level, args.noise, rng, source.name, source.label)
    image = read_object(source.image) if isinstance(source.image, Path) else source.image
    return make_constellation(image, args.level, args.noise, rng, source.name, source.label, pose)


def _pose(args: argparse.Namespace, row: int) -> "Pose":
    from gensearch_core.pose import random_pose

    rng = _random_generator(args.seed, row, 1)  # The extra key keeps the pose independent of the noise.
    return random_pose(rng, args.shift, args.scale, args.turn)


def _random_generator(seed: int, *key: int) -> "np.random.Generator":
    import numpy as np

    return np.random.default_rng(np.random.SeedSequence(seed, spawn_key=key))


def _check_flags(args: argparse.Namespace) -> None:
    from gensearch_core.making import check_recipe
    from gensearch_core.sets import check_unused

    if bool(args.images) == bool(args.dataset):
        raise InputError("make: give either --dataset or IMAGES")
    if args.count is not None and not 1 <= args.count <= MAX_SET_SIZE:
        raise InputError(f"--count: must be from 1 to {MAX_SET_SIZE:,}, got {args.count}")
    check_recipe(args.level, args.noise)
    _check_poses(args)
    _check_size(args)
    check_unused(args.out)


def _check_poses(args: argparse.Namespace) -> None:
    from gensearch_core.pose import LARGEST_SCALE

    if not 0 <= args.shift <= MOST_SHIFT:
        raise InputError(f"--shift: must be from 0 to {MOST_SHIFT}, got {args.shift:g}")
    if not LEAST_SCALE <= args.scale[0] <= args.scale[1] <= LARGEST_SCALE:
        raise InputError(f"--scale: must be two factors from {LEAST_SCALE} to {LARGEST_SCALE}, the smaller first")
    if not 0 <= args.turn <= MOST_TURN:
        raise InputError(f"--turn: must be from 0 to {MOST_TURN}, got {args.turn:g}")


def _check_size(args: argparse.Namespace) -> None:
    from gensearch_core.making import SIZE_RANGE

    if args.size is None:
        return
    if args.dataset:
        raise InputError("--size: is for your own pictures; a data set's 28 x 28 images are made at 160 pixels")
    if not SIZE_RANGE[0] <= args.size <= SIZE_RANGE[1]:
        raise InputError(f"--size: must be from {SIZE_RANGE[0]} to {SIZE_RANGE[1]}, got {args.size}")
    expected_dots = args.noise * args.size**2
    if expected_dots > MAX_DOTS:
        raise InputError(f"--noise: gives about {expected_dots:,.0f} dots at this size; the limit is {MAX_DOTS:,}")
