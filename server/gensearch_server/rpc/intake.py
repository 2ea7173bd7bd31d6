"""Checks requests, and turns them into value types. Every refusal starts with the name of the field."""

import asyncio
import io
import math
import re
from collections.abc import AsyncIterator, Callable, Mapping, Sized
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from itertools import groupby, islice
from typing import Any, TypeVar

import numpy as np
from PIL import Image

from gensearch.models import AnyModel
from gensearch_core.constellation import CANVAS, Constellation, Frame
from gensearch_core.errors import InputError
from gensearch_core.iou import covered_by
from gensearch_core.limits import MAX_DOTS
from gensearch_core.reading.dots import constellation_in
from gensearch_core.reading.drawings import line_through
from gensearch_core.reading.files import blaming
from gensearch_core.reading.pictures import FORMATS, decode_pixels
from gensearch_core.reading.svg import render_tracing
from gensearch_core.reading.tracings import line_in_picture
from gensearch_core.solution import DEFAULT_MODEL
from gensearch_core.spec import checked_seed
from gensearch_proto.requests import decode_points, decode_spec, decode_stimulus
from gensearch_proto.v1 import gensearch_pb2 as pb
from gensearch_server.limits import MAX_NAME, MAX_PIXELS, MAX_STROKE_POINTS
from gensearch_server.scheduling.messages import TaskOptions
from gensearch_server.scheduling.options import options_for_call

T = TypeVar("T")

CHECKED_AT_ONCE = 128  # stimuli
SMALL_PIXELS = 512**2
SMALL_BYTES = 2**18  # of a request's pictures and drawings together
_SVG_SIDE = 4 * CANVAS
_XML_START = re.compile(rb"(\xef\xbb\xbf)?\s*<")  # a byte order mark may come first

# Pictures are read off the event loop, and one at a time, because a small file can take hundreds of megabytes.
_DECODER = ThreadPoolExecutor(1, "decoder")
_SMALL_DECODER = ThreadPoolExecutor(1, "small decoder")


async def decoded(read: Callable[..., T], *arguments: Any, is_small: bool = False) -> T:
    """Call `read` with these arguments on a decoding thread. What `is_small` does not wait behind what is large."""
    thread = _SMALL_DECODER if is_small else _DECODER
    return await asyncio.get_running_loop().run_in_executor(thread, read, *arguments)


def needs_decoding(stimulus: pb.Stimulus, *drawings: pb.Drawing) -> bool:
    """Whether a request has a picture or strokes, which take too long to read on the event loop."""
    return bool(stimulus.picture) or any(drawing.WhichOneof("form") in ("picture", "strokes") for drawing in drawings)


def is_small(stimulus: pb.Stimulus, *drawings: pb.Drawing) -> bool:
    """Whether a single request is so quickly read that it should not wait for others' large pictures."""
    if len(stimulus.picture) + sum(drawing.ByteSize() for drawing in drawings) > SMALL_BYTES:
        return False
    try:
        pictures = filter(None, [stimulus.picture, *(drawing.picture for drawing in drawings)])
        return all(math.prod(Image.open(io.BytesIO(each), formats=FORMATS).size) <= SMALL_PIXELS for each in pictures)
    except Exception:  # the decoder says what is wrong with it
        return False


def check_length(field: str, value: Sized, most: int = MAX_NAME, unit: str = "characters") -> None:
    """Raise InputError if the value of `field` has more than `most` of `unit`."""
    if len(value) > most:
        raise InputError(f"{field}: has {len(value):,} {unit}; the limit is {most:,}")


def checked_options(message: pb.Search, models: Mapping[str, AnyModel], is_single: bool = False) -> TaskOptions:
    """Check what a call asks for.

    Args:
        message: The call's model, settings and seed.
        models: Those that are served, by their names.
        is_single: Whether the call is a single request.

    Raises:
        InputError: The model is not served, or a setting is bad.
    """
    name = message.model or DEFAULT_MODEL
    if name not in models:
        raise InputError(f"model: must be one of {', '.join(models)} on this server, got {name!r:.40}")
    spec = decode_spec(message.settings, message.preset)
    seed = checked_seed(message.seed)
    return options_for_call(name, models[name], spec, seed, is_packed=message.packed, is_single=is_single)


def constellation(stimulus: pb.Stimulus, field: str = "stimulus") -> Constellation:
    """Read a stimulus from its dots or its picture. An InputError calls it `field`."""
    check_length(f"{field}.name", stimulus.name)
    if bool(stimulus.dots) == bool(stimulus.picture):
        raise InputError(f"{field}: must have either dots or a picture")
    check_length(f"{field}.dots", stimulus.dots, MAX_DOTS, "dots")
    check_length(f"{field}.file_dots", stimulus.file_dots, MAX_DOTS, "dots")
    if stimulus.dots:
        try:
            return decode_stimulus(stimulus, stimulus.name, Frame())
        except InputError as error:  # its message starts with the stimulus's name, where ours start with the field
            raise InputError(f"{field}.dots{str(error).removeprefix(stimulus.name)}") from None
    part = stimulus.frame
    with blaming(f"{field}.picture"):
        crop = (part.left, part.top, part.width, part.height) if stimulus.HasField("frame") else None
        return constellation_in(_pixels(stimulus.picture), stimulus.name, crop)


async def stimuli(
    first: pb.SolveSetRequest, rest: AsyncIterator[pb.SolveSetRequest]
) -> AsyncIterator[list[pb.Stimulus]]:
    """The stimuli of a set's messages, in batches that take little time to check. So a picture comes alone."""
    request: pb.SolveSetRequest | None = first
    while request is not None:
        for are_pictures, group in groupby(request.stimuli, lambda stimulus: bool(stimulus.picture)):
            while batch := list(islice(group, 1 if are_pictures else CHECKED_AT_ONCE)):
                yield batch
                await asyncio.sleep(0)  # single requests go on meanwhile
        request = await anext(rest, None)
        if request is not None and request.HasField("search"):
            raise InputError("search: only the first message of a set may have it")


def stimulus_and_reference(request: pb.SolveRequest) -> tuple[Constellation, np.ndarray | None]:
    """The constellation with its true dots, if they were sent, and the dots that the reference covers."""
    stimulus = constellation(request.stimulus)
    if request.HasField("truth"):
        stimulus = replace(stimulus, true_dots=_covered(request.truth, "truth", stimulus))
    if request.HasField("reference"):
        return stimulus, _covered(request.reference, "reference", stimulus)
    return stimulus, stimulus.true_dots


def compared(request: pb.CompareRequest) -> tuple[np.ndarray, np.ndarray, np.ndarray | None]:
    """The dots that a, b and the truth cover."""
    stimulus = constellation(request.stimulus)
    truth = _covered(request.truth, "truth", stimulus) if request.HasField("truth") else None
    return _covered(request.a, "a", stimulus), _covered(request.b, "b", stimulus), truth


def _covered(drawing: pb.Drawing, field: str, stimulus: Constellation) -> np.ndarray:
    """The indices of the dots that a drawing covers, whichever form it has."""
    form = drawing.WhichOneof("form")
    if form is None:
        raise InputError(f"{field}: must have a picture, strokes or covered dots")
    with blaming(f"{field}.{form}"):
        if form == "picture":
            return covered_by(_line_in(drawing.picture, stimulus.dots), stimulus)
        if form == "strokes":
            lines = drawing.strokes.polylines
            if len(lines) > MAX_STROKE_POINTS or sum(len(line.points) for line in lines) > MAX_STROKE_POINTS:
                raise InputError(f"has too many points; the limit is {MAX_STROKE_POINTS:,}")
            return covered_by(line_through(decode_points(line.points) for line in lines), stimulus)
        indices = drawing.covered.indices
        if len(indices) > MAX_DOTS or max(indices, default=0) >= len(stimulus.dots):
            raise InputError(f"must be indices of dots, from 0 to {len(stimulus.dots) - 1}")
        return np.unique(np.array(indices[:], np.int32))


def _line_in(picture: bytes, dots: np.ndarray) -> np.ndarray:
    """A drawing's line on the canvas. It comes with no file name, so an SVG is known by its start."""
    if _XML_START.match(picture):
        return line_in_picture(render_tracing(picture, _SVG_SIDE), dots, is_exact=True)
    return line_in_picture(_pixels(picture), dots)


def _pixels(picture: bytes) -> np.ndarray:
    return decode_pixels(picture, MAX_PIXELS)
