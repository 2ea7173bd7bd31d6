"""What a client asks for, to and from messages: a stimulus, the settings, and the search."""

import os
from collections.abc import Iterable
from typing import Any

import numpy as np
from google.protobuf.message import Message

from gensearch_core import __version__
from gensearch_core.constellation import Constellation, Frame
from gensearch_core.errors import InputError
from gensearch_core.limits import MAX_PIXELS
from gensearch_core.setting_values import OwnPart
from gensearch_core.spec import SearchSpec, resolve_spec, stored_spec
from gensearch_proto.v1 import gensearch_pb2 as pb
from gensearch_proto.wire import header

# An encoded Point is a tag and eight bytes for x, and the same for y. In a list, each Point follows a header.
_X_TAG = b"\x09"
_Y_TAG = b"\x11"
_POINT_BYTES = 18
_LISTED_POINT = np.dtype([("header", "S2"), ("x_tag", "S1"), ("x", "<f8"), ("y_tag", "S1"), ("y", "<f8")])


def encode_points(points: np.ndarray) -> list[pb.Point]:
    """A message for each row of an array of (x, y)."""
    return [pb.Point(x=x, y=y) for x, y in points.tolist()]


def decode_points(points: Iterable[pb.Point]) -> np.ndarray:
    """An array with a row of (x, y) for each message."""
    return np.array([(point.x, point.y) for point in points]).reshape(-1, 2)


def encode_stimulus(constellation: Constellation) -> pb.Stimulus:
    """A message with the dots alone. The name and the truth stay with the client."""
    message = pb.Stimulus.FromString(_points_as_field(pb.Stimulus.DOTS_FIELD_NUMBER, constellation.dots))
    frame = constellation.frame
    if constellation.points is not None:
        message.MergeFromString(_points_as_field(pb.Stimulus.FILE_DOTS_FIELD_NUMBER, constellation.points))
    if constellation.points is not None or frame.left or frame.top:
        message.frame.CopyFrom(pb.Rectangle(**vars(frame)))
    return message


def decode_stimulus(message: pb.Stimulus, name: str, frame: Frame, **truth: Any) -> Constellation:
    """The constellation of a stimulus that was sent as dots.

    Args:
        message: The stimulus.
        name: The constellation's name, with which any error starts.
        frame: Where the stimulus lies in its file, unless the message says so itself.
        **truth: The constellation's `true_label`, `true_name` and `true_dots`, where they are known.

    Raises:
        InputError: If the dots or the frame are not valid.
    """
    if message.HasField("frame"):
        frame = Frame(message.frame.width, message.frame.height, message.frame.left, message.frame.top)
        if not 0 < frame.width * frame.height <= MAX_PIXELS:
            raise InputError(f"{name}: its frame must have from 1 to {MAX_PIXELS:,} pixels")
    file_dots = decode_points(message.file_dots) if message.file_dots else None
    constellation = Constellation(name, decode_points(message.dots), frame, points=file_dots, **truth)
    if file_dots is not None and constellation.points is None:
        raise InputError(f"{name}: file_dots must be the same dots, in the pixels of their frame")
    return constellation


def _points_as_field(field: int, points: np.ndarray) -> bytes:
    """The encoded form of what `encode_points` gives. It is quicker, since it makes no Python object for a point."""
    rows = np.empty(len(points), _LISTED_POINT)
    rows["header"] = header(field, _POINT_BYTES)
    rows["x_tag"] = _X_TAG
    rows["x"] = points[:, 0]
    rows["y_tag"] = _Y_TAG
    rows["y"] = points[:, 1]
    return rows.tobytes()


def encode_covered(indices: np.ndarray) -> pb.Drawing:
    """A drawing, given as the indices of the dots that it covers."""
    return pb.Drawing(covered=pb.DotIndices(indices=indices.tolist()))


def encode_search(model: object, spec: SearchSpec, seed: int) -> pb.Search:
    """A search that asks for packed replies. Every setting is sent, so the server's presets cannot change the result.

    Raises:
        InputError: If the model or a setting is a Python object, which cannot be sent.
    """
    if not isinstance(model, str | os.PathLike):
        raise InputError("model: a server takes only the name of a model that is installed on it, not an object")
    return pb.Search(model=os.fspath(model), settings=encode_spec(spec), seed=seed, packed=True)


def encode_spec(spec: SearchSpec) -> pb.Settings:
    """A message with every setting.

    Raises:
        InputError: If a setting is a Python object, such as a user's own fitness.
    """
    settings = dict(vars(spec))
    for name, value in settings.items():
        if isinstance(value, OwnPart):
            raise InputError(
                f"{name}: a server takes only the name of a plug-in that is installed on it, not an object"
            )
    settings["classes"] = [pb.ClassWeight(name=name, weight=weight) for name, weight in spec.classes]
    settings["start"] = [pb.Latent(genes=row) for row in spec.start]
    return pb.Settings(**settings)


def decode_spec(settings: pb.Settings, preset: str = "") -> SearchSpec:
    """The spec of a request, whose settings override those of its preset.

    Raises:
        InputError: If the preset or a setting is unknown, or a value is out of range.
    """
    refuse_unknown_fields(settings, "settings")
    return resolve_spec(preset or "default", **_given_settings(settings))


def decode_stored_spec(settings: pb.Settings) -> SearchSpec:
    """The spec of a job. The release that took the job has checked it, so today's ranges do not apply."""
    return stored_spec(_given_settings(settings))


def refuse_unknown_fields(message: Message, name: str) -> None:
    """Raise InputError if the message has a field, at any depth, that only a newer release knows.

    Passing over such a field would silently answer another question than the client asked.
    """
    size = message.ByteSize()
    message.DiscardUnknownFields()
    if message.ByteSize() != size:
        raise InputError(f"{name}: has a field that GenSearch {__version__} does not know; upgrade the server")


def _given_settings(settings: pb.Settings) -> dict[str, Any]:
    """The settings that the message has, as plain Python values."""
    lists = {
        "classes": [(each.name, each.weight if each.HasField("weight") else 1.0) for each in settings.classes],
        "start": [row.genes[:] for row in settings.start],
        "populations": settings.populations[:],
        "names": settings.names[:],
    }
    return {field.name: lists.get(field.name, value) for field, value in settings.ListFields()}
