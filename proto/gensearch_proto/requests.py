"""What a client asks for, to and from messages."""

from collections.abc import Iterable

import numpy as np

from gensearch_core.constellation import Constellation
from gensearch_core.spec import SETTINGS, SearchSpec, resolve_spec
from gensearch_proto.v1 import gensearch_pb2 as pb


def encode_points(points: np.ndarray) -> list[pb.Point]:
    return [pb.Point(x=x, y=y) for x, y in points.tolist()]


def decode_points(points: Iterable[pb.Point]) -> np.ndarray:
    return np.array([(point.x, point.y) for point in points]).reshape(-1, 2)


def encode_stimulus(constellation: Constellation) -> pb.Stimulus:
    """The dots alone. The name and the truth stay with the client."""
    return pb.Stimulus(dots=encode_points(constellation.dots))


def encode_covered(indices: np.ndarray) -> pb.Drawing:
    return pb.Drawing(covered=pb.DotIndices(indices=indices.tolist()))


def encode_spec(spec: SearchSpec) -> pb.Settings:
    return pb.Settings(**{name: getattr(spec, name) for name in SETTINGS})


def decode_spec(settings: pb.Settings, preset: str = "default") -> SearchSpec:
    return resolve_spec(preset, **{field.name: value for field, value in settings.ListFields()})


def encode_search(model: str, spec: SearchSpec, seed: int) -> pb.Search:
    """Every setting is sent, so the result does not depend on the server's presets."""
    return pb.Search(model=model, settings=encode_spec(spec), seed=seed, packed=True)
