"""From a picture's file, in any format, depth or orientation, to an array of its pixels."""

import io
import warnings
from pathlib import Path

import cv2
import numpy as np
from PIL import Image, ImageFile, ImageOps, TiffImagePlugin, UnidentifiedImageError

from gensearch_core.errors import InputError
from gensearch_core.limits import MAX_FILE_BYTES, MAX_PIXELS
from gensearch_core.reading.files import read_bytes

PICTURE_SUFFIXES = (".png", ".jpg", ".jpeg", ".tif", ".tiff", ".bmp", ".gif", ".webp")
FORMATS = ("PNG", "JPEG", "TIFF", "BMP", "GIF", "WEBP")  # as Pillow names them
_GREY_MODES = ("L", "I", "F", "I;16", "I;16L", "I;16B")


def load_pixels(path: Path) -> np.ndarray:
    """Read a picture's file. The result and the errors are as for `decode_pixels`."""
    return decode_pixels(read_bytes(path, MAX_FILE_BYTES))


def decode_pixels(data: bytes, most: int = MAX_PIXELS) -> np.ndarray:
    """Decode a picture.

    Args:
        data: The bytes of its file.
        most: The most pixels that it may have. This is checked before they are decoded.

    Returns:
        Upright grey (height, width), RGB or RGBA pixels, in the file's own depth.

    Raises:
        InputError: It is too large, damaged, of another format, or has several pages.
    """
    try:
        with warnings.catch_warnings(action="ignore"), Image.open(io.BytesIO(data), formats=FORMATS) as picture:
            check_size(*picture.size, most)
            return _decode(picture, data)
    except InputError:
        raise
    except Image.DecompressionBombError:
        raise InputError(f"is too large a picture; the limit is {most:,} pixels") from None
    except UnidentifiedImageError:
        raise InputError("is not a PNG, JPEG, TIFF or BMP picture that can be read, or is cut off") from None
    except (OSError, SyntaxError, ValueError, TypeError, EOFError, cv2.error):
        raise InputError("is cut off or damaged") from None


def pixels_of(picture: Image.Image) -> np.ndarray:
    """As `decode_pixels`, for a picture that the caller has opened. That picture is not changed."""
    check_size(*picture.size)
    try:
        return _as_array(ImageOps.exif_transpose(picture))
    except (OSError, ValueError):
        raise InputError("is cut off, damaged or closed") from None


def check_size(width: int, height: int, most: int = MAX_PIXELS) -> None:
    """Raise an InputError if a picture of this size has more than `most` pixels."""
    if width * height > most:
        raise InputError(f"is {width:,} x {height:,} pixels; the limit is {most:,} pixels")


def _decode(picture: ImageFile.ImageFile, data: bytes) -> np.ndarray:
    # MPO is a camera's JPEG, whose second frame is only a preview.
    if picture.format != "MPO" and getattr(picture, "is_animated", False):
        raise InputError("holds several pages or frames; save each as a picture of its own")
    if isinstance(picture, TiffImagePlugin.TiffImageFile):
        _refuse_cut_off_tiff(picture, len(data))
    has_16_bit_colour = picture.mode == "RGB" and any("RGB;16" in str(tile.args) for tile in picture.tile)
    ImageOps.exif_transpose(picture, in_place=True)
    if not has_16_bit_colour:
        return _as_array(picture)
    # Pillow keeps only the high byte of each colour, and a dim picture lies wholly in the low one.
    blue_green_red = cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_COLOR | cv2.IMREAD_ANYDEPTH)
    if blue_green_red is None:
        raise InputError("is cut off or damaged")
    return blue_green_red[..., ::-1]


def _refuse_cut_off_tiff(picture: TiffImagePlugin.TiffImageFile, file_size: int) -> None:
    """Decoding would fail too, but libtiff would first print a complaint of its own."""
    starts = picture.tag_v2.get(TiffImagePlugin.STRIPOFFSETS, ())
    sizes = picture.tag_v2.get(TiffImagePlugin.STRIPBYTECOUNTS, ())
    if any(start + size > file_size for start, size in zip(starts, sizes, strict=False)):
        raise InputError("is cut off")


def _as_array(picture: Image.Image) -> np.ndarray:
    if picture.mode in _GREY_MODES:
        return np.asarray(picture)
    mode = "RGBA" if picture.has_transparency_data else "RGB"
    return np.asarray(picture if picture.mode == mode else picture.convert(mode))
