"""Names for a traced object of any kind: its joined dots are drawn in several ways, and SigLIP looks at each."""

import hashlib
from collections.abc import Sequence
from contextlib import suppress
from functools import cache, lru_cache
from typing import NamedTuple

import cv2
import numpy as np
import safetensors.torch
import torch

from gensearch.cues.joining import Lines, main_lines, smoothed
from gensearch.cues.tracing import TracedDots
from gensearch_core.constellation import CANVAS
from gensearch_core.errors import DamagedFileError
from gensearch_core.showing.pictures import drawn_lines
from gensearch_core.storage import cache_folder
from gensearch_models.matching import (
    CHECKPOINT,
    EMBEDDINGS_FILE,
    MEAN_PICTURE_FILE,
    SIDE,
    embed_names,
    embed_picture,
    sentence_for,
    shipped_names,
)
from gensearch_models.shipped_files import read_shipped
from gensearch_models.tensor_files import read_tensors, write_tensors

SHARPNESS = 130.0  # log-probability for each unit of likeness between a picture and a sentence
BIAS_SHARE = 0.8  # of the mean picture is taken away, since some names suit any wobbly line
FRAME_FILLED = 0.8  # the share of a picture's side that the object spans
GAP_CLOSER = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (25, 25))


class View(NamedTuple):
    """One way to draw a trace: black on white, with the object filling the frame."""

    cut: float  # the least chance of a join
    width: float  # of the pen, in pixels
    is_mirrored: bool = False
    is_filled: bool = False

    def picture(self, traced: TracedDots) -> np.ndarray:
        """uint8 (SIDE, SIDE)."""
        lines = main_lines(traced, self.cut)
        if not lines:
            return np.full((SIDE, SIDE), 255, np.uint8)
        ink = np.asarray(drawn_lines(_framed(lines), SIDE, self.width))
        if self.is_filled:
            ink = _filled(ink)
        return 255 - (ink[:, ::-1] if self.is_mirrored else ink)


VIEWS = (View(0.5, 2), View(0.3, 3.5, is_mirrored=True), View(0.7, 2.5), View(0.3, 3, is_filled=True))


def embed_trace(traced: TracedDots, device: torch.device) -> torch.Tensor:
    """The mean of SigLIP's embeddings of the views, on the CPU."""
    return torch.stack([embed_picture(view.picture(traced), device) for view in VIEWS]).mean(0)


def name_chances(traced: TracedDots, names: tuple[str, ...], device: torch.device) -> np.ndarray:
    """The log-probability of each name.

    The shipped names compete too, so the probabilities add up to less than 1 if one of those suits the trace better.

    Raises:
        GenSearchError: SigLIP is not on this machine, and could not be downloaded.
    """
    seen = SHARPNESS * (embed_trace(traced, device) - BIAS_SHARE * _mean_picture())
    scores = name_embeddings(names, device) @ seen
    rival_scores = _shipped_embeddings()[_rivals(names)] @ seen
    return torch.cat([scores, rival_scores]).double().log_softmax(0)[: len(names)].numpy()


@lru_cache(maxsize=4)
def name_embeddings(names: tuple[str, ...], device: torch.device) -> torch.Tensor:
    """float32 (names, 768), on the CPU. Only names that are not shipped need the network."""
    known = dict(zip(shipped_names(), _shipped_embeddings(), strict=True))
    new_names = [name for name in names if name.casefold() not in known]
    if new_names:
        known |= zip(map(str.casefold, new_names), _embedded_once(new_names, device).float(), strict=True)
    return torch.stack([known[name.casefold()] for name in names])


@lru_cache(maxsize=4)
def _rivals(names: tuple[str, ...]) -> torch.Tensor:
    """Which of the shipped names are not among these."""
    given = set(map(str.casefold, names))
    return torch.tensor([name not in given for name in shipped_names()])


@cache
def _shipped_embeddings() -> torch.Tensor:
    return safetensors.torch.load(read_shipped(EMBEDDINGS_FILE))["names"].float()


@cache
def _mean_picture() -> torch.Tensor:
    return safetensors.torch.load(read_shipped(MEAN_PICTURE_FILE))["picture"]


def _embedded_once(names: Sequence[str], device: torch.device) -> torch.Tensor:
    """Through a file whose name is a hash of all that its content depends on. One that is unusable costs only time."""
    recipe = repr((CHECKPOINT, device.type, list(map(sentence_for, names))))
    digest = hashlib.sha256(recipe.encode(errors="replace")).hexdigest()
    path = cache_folder() / f"names-{digest[:24]}.safetensors"
    with suppress(OSError, DamagedFileError):
        return read_tensors(path, digest)["names"]
    embedded = embed_names(names, device)
    with suppress(OSError):
        path.parent.mkdir(parents=True, exist_ok=True)
        write_tensors(path, {"names": embedded}, digest)
    return embedded


def _framed(lines: Lines) -> Lines:
    """Smoothed, and enlarged about the canvas's centre. A tiny object is enlarged only so far."""
    points = np.concatenate(lines)
    zoom = FRAME_FILLED * CANVAS / max(np.ptp(points, axis=0).max(), CANVAS / 4)
    middle = (points.min(axis=0) + points.max(axis=0)) / 2
    return [(smoothed(line) - middle) * zoom + CANVAS / 2 for line in lines]


def _filled(ink: np.ndarray) -> np.ndarray:
    """A silhouette: gaps in the line are closed, and what it then encloses is inked."""
    grown = cv2.dilate((ink > 0).view(np.uint8), GAP_CLOSER)
    contours, _ = cv2.findContours(grown, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)
    solid = cv2.drawContours(np.zeros_like(ink), contours, -1, 255, cv2.FILLED)
    return np.maximum(cv2.blur(cv2.erode(solid, GAP_CLOSER), (2, 2)), ink)
