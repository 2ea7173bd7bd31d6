"""The recogniser at work: whether a trace shows a digit, a garment, another object or nothing, and in which pose."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch

from gensearch.batching import batching_for
from gensearch.cues.features import Traces
from gensearch.cues.tracing import TracedDots
from gensearch.kernels.networks.chunked import in_fixed_chunks
from gensearch_models.recogniser import (
    CLASS_COUNT,
    NO_OBJECT,
    OTHER_OBJECT,
    OUTCOMES,
    POSE_NUMBERS,
    shipped_recogniser,
    split_outputs,
)


class Recognition(NamedTuple):
    """What the recogniser makes of one trace."""

    chances: np.ndarray  # (OUTCOMES,), which add up to 1
    moved: float  # the chance that a digit or a garment is not in its usual pose
    poses: np.ndarray  # (CLASS_COUNT, 4): the genes of its pose, if it has moved and is of this class

    @property
    def other_object(self) -> float:
        """The chance of an object that is neither a digit nor a garment."""
        return float(self.chances[OTHER_OBJECT])

    @property
    def nothing(self) -> float:
        """The chance that the dots show no object."""
        return float(self.chances[NO_OBJECT])


def recognise(traces: Sequence[TracedDots], device: torch.device) -> list[Recognition]:
    """One for each trace, whichever others it comes with."""
    network = shipped_recogniser(device)

    def opinions(features: torch.Tensor) -> torch.Tensor:
        logits, moved_odds, poses = split_outputs(network(features))
        return torch.cat([logits.softmax(1), moved_odds.sigmoid()[:, None], poses.flatten(1)], 1)

    features = torch.from_numpy(Traces.of(traces).features()).to(device)
    rows = in_fixed_chunks(opinions, features, batching_for(device).recognised).cpu().numpy().astype(float)
    poses = rows[:, OUTCOMES + 1 :].reshape(-1, CLASS_COUNT, POSE_NUMBERS)
    return list(map(Recognition, rows[:, :OUTCOMES], rows[:, OUTCOMES].tolist(), poses))
