"""Plug-ins that go wrong."""

import itertools
import sys
import time

import torch
from shapes_prior import Shapes
from tidy_fitness import Tidy

DOTS_THAT_FAIL = 7


class Fussy(Tidy):
    """Raises for some constellations only."""

    name = "fussy"

    def __call__(self, measured):
        return super().__call__(measured) * (1 // (measured.distances.shape[2] != DOTS_THAT_FAIL))


class Flat(Shapes):
    name = identity = "flat"

    def draw(self, latents):
        return super().draw(latents).flatten(1)


class Unready(Shapes):
    def __init__(self):
        raise FileNotFoundError("weights.safetensors")


class Quitting:
    def __init__(self, space):
        pass

    def step(self, generation):
        sys.exit("enough")


class Outlines:
    """Sound, with as little as a prior can have: it inherits nothing, draws NumPy outlines, and classifies them."""

    name = "bars"
    identity = 1
    class_names = ("upper", "lower")
    genes = 1

    def draw(self, latents):
        rows = (80 + 30 * latents).clamp(0, 159).long()
        return (torch.arange(160) == rows)[:, :, None].expand(-1, -1, 160).numpy()

    def classify(self, images):
        return images.view(-1, 2, 80 * 160).any(2).float()


class Stuck(Quitting):
    def step(self, generation):
        sum(itertools.repeat(0))  # one endless call of compiled code, which keeps the interpreter's lock


class Sleeping(Quitting):
    def step(self, generation):
        time.sleep(600)
