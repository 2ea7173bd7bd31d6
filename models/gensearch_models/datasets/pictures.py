"""Turns a user's picture of an object into what a data set holds: 28 x 28, light on black."""

from pathlib import Path

import cv2
import numpy as np
from PIL import Image, ImageOps

from gensearch_core.errors import InputError
from gensearch_core.limits import MAX_PIXELS
from gensearch_core.outline import SOURCE

SUFFIXES = {".bmp", ".gif", ".jpeg", ".jpg", ".pbm", ".pgm", ".png", ".ppm", ".tif", ".tiff", ".webp"}


def picture_files(folder: Path) -> list[Path]:
    found = (path for path in folder.rglob("*") if path.suffix.lower() in SUFFIXES and path.is_file())
    return sorted(path for path in found if not any(part.startswith(".") for part in path.relative_to(folder).parts))


def read_source_image(path: Path) -> np.ndarray:
    try:
        with Image.open(path) as opened:
            if opened.width * opened.height > MAX_PIXELS:
                raise Image.DecompressionBombError
            picture = ImageOps.exif_transpose(opened)
            opacity = np.asarray(picture.convert("RGBA"))[..., 3] if picture.has_transparency_data else None
            cut_out = opacity is not None and np.median(_border(opacity)) == 0
            grey = np.asarray(opacity if cut_out else picture.convert("F"), np.float32)
    except Image.DecompressionBombError:
        raise InputError(f"{path}: has more than the limit of {MAX_PIXELS:,} pixels") from None
    except (OSError, SyntaxError, ValueError):
        raise InputError(f"{path}: is cut off, damaged or not a picture") from None
    contrast = np.abs(grey - np.median(_border(grey)))
    if not contrast.max() > 0:
        raise InputError(f"{path}: is blank")
    return as_source_image(contrast * (255 / contrast.max()))


def as_source_image(image: np.ndarray) -> np.ndarray:
    """A light-on-black image of any size, scaled to fit and centred."""
    height, width = (max(1, round(side * SOURCE / max(image.shape))) for side in image.shape)
    method = cv2.INTER_AREA if max(image.shape) >= SOURCE else cv2.INTER_LINEAR
    source = np.zeros((SOURCE, SOURCE), np.uint8)
    top, left = (SOURCE - height) // 2, (SOURCE - width) // 2
    source[top : top + height, left : left + width] = np.rint(cv2.resize(image, (width, height), interpolation=method))
    return source


def _border(image: np.ndarray) -> np.ndarray:
    return np.concatenate([image[0], image[-1], image[:, 0], image[:, -1]])
