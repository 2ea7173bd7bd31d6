"""ResNet-18 (He et al., 2016), and the U-Net and PatchGAN of pix2pix (Isola et al., 2017), at any width."""

import itertools

import cv2
import numpy as np
import torch
from torch import nn

PUBLISHED_SIDE = 256  # of pix2pix's pictures
LEAK = 0.2  # the slope of its leaky rectifiers


def as_batch(pictures: list[np.ndarray], side: int) -> torch.Tensor:
    """uint8 pictures as (n, 1, side, side), from 0 to 1. Averaging keeps a dot's place within a larger pixel."""
    resized = [cv2.resize(_lightness(each), (side, side), interpolation=cv2.INTER_AREA) for each in pictures]
    return torch.from_numpy(np.stack(resized))[:, None]


def _lightness(picture: np.ndarray) -> np.ndarray:
    """From 0 to 1. A colour gives its L*, since the usual weighted sum would let hues of one lightness differ."""
    scaled = picture / np.float32(255)
    if picture.ndim == 2:
        return scaled
    return cv2.cvtColor(scaled, cv2.COLOR_RGB2Lab)[..., 0] / 100


class Block(nn.Module):
    """ResNet's basic block: two convolutions, added to a shortcut."""

    def __init__(self, inputs: int, outputs: int, stride: int) -> None:
        super().__init__()
        last_convolution, last_norm = _normalised(outputs, outputs, 3, 1)
        nn.init.zeros_(last_norm.weight)  # a block starts as its shortcut, which helps short trainings
        self.residual = nn.Sequential(
            *_normalised(inputs, outputs, 3, stride), nn.ReLU(inplace=True), last_convolution, last_norm
        )
        self.shortcut = nn.Sequential()
        if stride > 1:
            self.shortcut.extend(_normalised(inputs, outputs, 1, stride))

    def forward(self, features: torch.Tensor) -> torch.Tensor:
        return torch.relu(self.residual(features) + self.shortcut(features))


class ResNet18(nn.Module):
    """Pictures to logits. The usual `width` is 64."""

    def __init__(self, classes: int, width: int) -> None:
        super().__init__()
        self.stem = nn.Sequential(*_normalised(1, width, 7, 2), nn.ReLU(inplace=True), nn.MaxPool2d(3, 2, 1))
        widths = [width, width, 2 * width, 4 * width, 8 * width]
        self.stages = nn.Sequential()
        for inputs, outputs in itertools.pairwise(widths):
            stride = outputs // inputs  # a stage that doubles the channels halves the resolution
            self.stages.append(nn.Sequential(Block(inputs, outputs, stride), Block(outputs, outputs, 1)))
        self.head = nn.Sequential(nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(widths[-1], classes))

    def forward(self, pictures: torch.Tensor) -> torch.Tensor:
        return self.head(self.stages(self.stem(pictures)))


class UNet(nn.Module):
    """Pictures to the logits of an outline. `side` is a power of two."""

    def __init__(self, side: int, width: int) -> None:
        super().__init__()
        innermost = 1 if side >= PUBLISHED_SIDE else 2  # pixels on a side
        halvings = (side // innermost).bit_length() - 1
        widths = [width * min(2**depth, 8) for depth in range(halvings)]
        self.first = nn.Conv2d(1, width, 4, 2, 1)
        self.last = nn.ConvTranspose2d(2 * width, 1, 4, 2, 1)
        self.down = nn.ModuleList()
        self.up = nn.ModuleList()
        for depth, (outer, inner) in enumerate(itertools.pairwise(widths), 2):
            self.down.append(nn.Sequential(nn.LeakyReLU(LEAK), *_normalised(outer, inner, 4, 2)))
            # On the way up, every layer but the innermost also gets the features that skipped past it.
            joined = inner if depth == len(widths) else 2 * inner
            enlarging = nn.ConvTranspose2d(joined, outer, 4, 2, 1, bias=False)
            self.up.insert(0, nn.Sequential(nn.ReLU(), enlarging, nn.BatchNorm2d(outer)))

    def forward(self, pictures: torch.Tensor) -> torch.Tensor:
        features = self.first(pictures)
        skipped = []
        for layer in self.down:
            skipped.append(features)
            features = layer(features)
        for layer in self.up:
            features = torch.cat([layer(features), skipped.pop()], 1)
        return self.last(features.relu())


class PatchCritic(nn.Sequential):
    """A picture and an outline, as two channels, to a logit for each patch: is the outline the real one?"""

    def __init__(self, width: int) -> None:
        super().__init__(
            nn.Conv2d(2, width, 4, 2, 1),
            nn.LeakyReLU(LEAK),
            *_normalised(width, 2 * width, 4, 2),
            nn.LeakyReLU(LEAK),
            *_normalised(2 * width, 4 * width, 4, 2),
            nn.LeakyReLU(LEAK),
            nn.Conv2d(4 * width, 1, 4, 1, 1),
        )


class Pix2pix(nn.Module):
    """The U-Net `artist` draws. So that there is an answer too, the ResNet `reader` names what was drawn."""

    def __init__(self, classes: int, side: int, width: int) -> None:
        super().__init__()
        self.artist = UNet(side, width)
        # With 4 channels, torch 2.13's strided 1 x 1 convolution corrupts memory as it trains on a CPU.
        self.reader = ResNet18(classes, max(width // 2, 8))


def _normalised(inputs: int, outputs: int, kernel: int, stride: int) -> tuple[nn.Conv2d, nn.BatchNorm2d]:
    """A convolution, and the batch normalisation that follows it."""
    return nn.Conv2d(inputs, outputs, kernel, stride, (kernel - 1) // 2, bias=False), nn.BatchNorm2d(outputs)
