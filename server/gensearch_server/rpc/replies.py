"""Replies around the bytes that workers made. Protobuf merges messages that are joined, so no result is parsed here."""

from typing import NamedTuple

import numpy as np

from gensearch_core.constellation import Constellation
from gensearch_core.errors import GenSearchError
from gensearch_core.iou import overlap
from gensearch_proto import packed
from gensearch_proto.requests import encode_points
from gensearch_proto.v1 import gensearch_pb2 as pb
from gensearch_proto.wire import nested
from gensearch_server.scheduling.messages import Progress, Result


class StimulusInfo(NamedTuple):
    """What a solution says of its stimulus, which the worker is not told."""

    name: str
    found_in_picture: Constellation | None = None  # a client that sent a picture does not know its dots yet

    def message(self) -> pb.Solution:
        """A solution that has only these fields."""
        message = pb.Solution(name=self.name)
        if self.found_in_picture is not None:
            message.dots.extend(encode_points(self.found_in_picture.dots))
            message.file_dots.extend(encode_points(self.found_in_picture.file_dots))
        return message


def solve_response(
    event: Progress | Result, info: StimulusInfo, reference: np.ndarray | None, truth: np.ndarray | None
) -> bytes:
    """A serialized SolveResponse.

    Args:
        event: A generation, or the result.
        info: Added to the result.
        reference: The indices of the dots that a reference drawing covers. If given, the overlap with them is added.
        truth: The indices of the true dots, for the overlap of the mistakes.
    """
    added: pb.Solution | pb.Generation
    if isinstance(event, Result):
        added = info.message()
        field = pb.SolveResponse.SOLUTION_FIELD_NUMBER
    else:
        added = pb.Generation()
        field = pb.SolveResponse.GENERATION_FIELD_NUMBER
    if reference is not None:
        added.overlap.CopyFrom(packed.encode_overlap(overlap(np.array(event.covered), reference, truth)))
    return nested(field, event.message, added.SerializeToString())


def set_response(info: StimulusInfo, outcome: Result | GenSearchError) -> bytes:
    """A serialized SolveSetResponse, with a solution or a failure."""
    if isinstance(outcome, GenSearchError):
        return pb.SolveSetResponse(failure=pb.Failure(name=info.name, error=str(outcome))).SerializeToString()
    return nested(pb.SolveSetResponse.SOLUTION_FIELD_NUMBER, outcome.message, info.message().SerializeToString())
