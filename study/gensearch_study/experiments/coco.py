"""Objects from a user's photographs and their masks, in COCO's format for instances."""

import json
import warnings
from pathlib import Path, PureWindowsPath
from typing import Annotated, Self

import numpy as np
from PIL import Image
from pycocotools import mask as coco_mask
from pydantic import BaseModel, Field, NonNegativeInt, PositiveInt, model_validator

from gensearch_core.constellation import CANVAS
from gensearch_core.errors import InputError
from gensearch_core.limits import MAX_FILE_BYTES, MAX_PIXELS
from gensearch_core.reading.files import blaming, read_bytes
from gensearch_core.reading.ink import flattened
from gensearch_core.reading.pictures import load_pixels
from gensearch_models.datasets import Dataset
from gensearch_study.experiments.design import Choice
from gensearch_study.files import checked

LEAST_SIDE = 12  # pixels; a smaller mask has no shape to speak of
OBJECT_SHARE = 0.75  # of the canvas that an object's longer side takes
LEAST_POLYGON_NUMBERS = 6  # three corners; pycocotools would take four numbers for a box
ASPECT_TOLERANCE = 0.02  # a photograph may be a resized copy, but not one of another shape
Id = int | str
Polygon = list[Annotated[float, Field(gt=-100_000, lt=100_000)]]


# These classes mirror the parts of COCO's JSON that are used, under its own names for the fields.
class Photograph(BaseModel):
    id: Id
    file_name: str
    width: PositiveInt
    height: PositiveInt

    @model_validator(mode="after")
    def _not_huge(self) -> Self:
        if self.width * self.height > MAX_PIXELS:
            raise ValueError(f"the limit is {MAX_PIXELS:,} pixels")
        return self


class RunLengths(BaseModel):
    size: tuple[int, int]
    counts: str | list[NonNegativeInt]


class Annotation(BaseModel):
    image_id: Id
    category_id: Id
    iscrowd: bool = False
    segmentation: list[Polygon] | RunLengths | None = None


class Category(BaseModel):
    id: Id
    name: str


class Instances(BaseModel):
    images: list[Photograph]
    annotations: list[Annotation]
    categories: list[Category]


def coco_objects(choice: Choice) -> Dataset:
    """A seeded sample of the objects in a file of masks. Only the sample's photographs are opened.

    Returns:
        Each object as an RGBA canvas, whose fourth channel is its mask.

    Raises:
        InputError: If the file or a photograph is missing or damaged, or no mask can be used.
    """
    path = Path(choice.dataset)
    if path.suffix.lower() != ".json":
        raise InputError("--dataset: must be a .json file of masks in COCO's format, with --data for its photographs")
    if choice.split != "test":
        raise InputError("--observers: your photographs have no training split; use gensearch, clip or a function")

    with blaming(path):
        instances = _read(path)
        photographs = {str(each.id): each for each in instances.images}
        class_of = {str(each.id): each.name for each in instances.categories}
        usable = [each for each in instances.annotations if each.segmentation and not each.iscrowd]
        for each in usable:
            if str(each.image_id) not in photographs or str(each.category_id) not in class_of:
                raise InputError(f"a mask has image {each.image_id} and category {each.category_id}; one is not listed")
        classes = tuple(sorted({class_of[str(each.category_id)] for each in usable}))

        canvases = []
        labels = []
        for row in np.random.default_rng(choice.seed).permutation(len(usable)):
            annotation = usable[row]
            photograph = photographs[str(annotation.image_id)]
            mask = _mask(annotation, photograph)
            if max(mask.any(axis=0).sum(), mask.any(axis=1).sum()) < LEAST_SIDE:
                continue
            canvases.append(_cut_out(_open(photograph, choice.folder or path.parent), mask))
            labels.append(classes.index(class_of[str(annotation.category_id)]))
            if len(canvases) >= choice.size:
                break
        if not canvases:
            raise InputError(f"has no mask of a single object of at least {LEAST_SIDE} pixels; boxes are not enough")
    return Dataset(np.stack(canvases), np.array(labels), classes, {"source": path.name})


def _read(path: Path) -> Instances:
    try:
        return checked(Instances, json.loads(read_bytes(path, 2 * MAX_FILE_BYTES)))
    except (json.JSONDecodeError, UnicodeDecodeError, RecursionError) as error:
        raise InputError(f"is not valid JSON: {error}") from None


def _mask(annotation: Annotation, photograph: Photograph) -> np.ndarray:
    """The annotation's polygons or run lengths, as a boolean array of the photograph's size."""
    height = photograph.height
    width = photograph.width
    misfit = InputError(f"a mask does not fit {photograph.file_name}, which is {width} x {height} pixels")
    segmentation = annotation.segmentation
    if isinstance(segmentation, RunLengths):
        if segmentation.size != (height, width):
            raise misfit
        compressed = segmentation.model_dump()
        if isinstance(segmentation.counts, list):
            if sum(segmentation.counts) != height * width:
                raise misfit
            compressed = coco_mask.frPyObjects(compressed, height, width)
    else:
        polygons = [polygon for polygon in segmentation or [] if len(polygon) >= LEAST_POLYGON_NUMBERS]
        if not polygons:
            return np.zeros((height, width), bool)
        compressed = coco_mask.merge(coco_mask.frPyObjects(polygons, height, width))
    try:
        # Under NumPy 2, pycocotools warns about its own code.
        with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
            return np.asarray(coco_mask.decode(compressed) > 0)
    except ValueError:
        raise misfit from None


def _find(photograph: Photograph, folder: Path) -> Path:
    """Labelling tools write their own folders into a name, so the bare name is tried too."""
    # Roots, drives and ".." are dropped, so that no name leads out of the folder.
    parts = [part for part in PureWindowsPath(photograph.file_name).parts if part != ".." and not set(part) & {*":\\"}]
    bare_name = parts[-1:]
    for path in (folder.joinpath(*parts), folder.joinpath(*bare_name), folder.joinpath("images", *bare_name)):
        if path.is_file():
            return path
    raise InputError(f"{photograph.file_name} is not in {folder}; name the photographs' folder with --data")


def _open(photograph: Photograph, folder: Path) -> Image.Image:
    """The photograph as 8-bit RGB, at the size that its masks were drawn for."""
    path = _find(photograph, folder)
    with blaming(path):
        pixels = flattened(load_pixels(path))
        height, width = pixels.shape[:2]
        aspect_ratio = (width * photograph.height) / (height * photograph.width)
        if abs(aspect_ratio - 1) > ASPECT_TOLERANCE:
            raise InputError(f"is {width} x {height}, but its masks are for {photograph.width} x {photograph.height}")
    to_8_bits = 255 / max(float(pixels.max()), 255)
    picture = Image.fromarray((pixels * to_8_bits).round().astype(np.uint8))
    return picture.convert("RGB").resize((photograph.width, photograph.height))


def _cut_out(photograph: Image.Image, mask: np.ndarray) -> np.ndarray:
    """A square around the object, as an RGBA canvas whose fourth channel is the mask."""
    points = np.argwhere(mask)[:, ::-1]
    low = points.min(axis=0)
    high = points.max(axis=0) + 1
    side = round((high - low).max() / OBJECT_SHARE)
    left, top = ((low + high - side) // 2).tolist()
    rows = np.arange(top, top + side)[:, None]
    columns = np.arange(left, left + side)

    # Beyond the photograph, its border is repeated, since a black margin would add edges.
    nearest_rows = rows.clip(0, mask.shape[0] - 1)
    nearest_columns = columns.clip(0, mask.shape[1] - 1)
    is_on_photograph = (rows == nearest_rows) & (columns == nearest_columns)
    colours = np.asarray(photograph)[nearest_rows, nearest_columns]
    alpha = (mask[nearest_rows, nearest_columns] & is_on_photograph) * np.uint8(255)
    return np.dstack([np.asarray(Image.fromarray(layer).resize((CANVAS, CANVAS))) for layer in (colours, alpha)])
