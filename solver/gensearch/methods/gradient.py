"""The paper's ablation: one latent for each search descends until its image's edges lie on a heat map of the dots."""

import cv2
import numpy as np
import torch

from gensearch.arena import Arena, Population
from gensearch.layout import Layout
from gensearch.networks.chunked import in_fixed_chunks, prepared
from gensearch_core.constellation import CANVAS
from gensearch_core.outline import SOURCE
from gensearch_core.spec import SearchSpec

HEAT_SIGMA, NEGLIGIBLE_HEAT = 3.0, 0.01
BETAS, EPSILON = (0.9, 0.999), 1e-8  # Adam's
CPU_CHUNK, GPU_CHUNK = 4, 64


class Gradient:
    def __init__(self, arena: Arena) -> None:
        self.arena, self.evaluations, device = arena, [0] * len(arena.keys), arena.backend.device
        self._network = prepared(arena.backend.generator, device, torch.float32)
        self._filters = torch.from_numpy(sobel_matrices()).to(device)
        self._chunk = CPU_CHUNK if device.type == "cpu" else GPU_CHUNK
        self._heat = arena.scene.tensor(heat_map).flatten(1)
        self._latents = arena.first_latents(1)[:, 0]
        self._mean, self._variance = torch.zeros_like(self._latents), torch.zeros_like(self._latents)
        self._steps = 0

    def step(self, generation: int) -> Population:
        """A generation is a snapshot, after an equal share of the steps."""
        spec = self.arena.spec
        while self._steps < spec.gradient_steps * generation // max(spec.generations, 1):
            self._descend(learning_rate(spec, self._steps))
        self.evaluations = [self._steps + generation + 1] * len(self._latents)
        return self.arena.score(self._latents[:, None])

    def keep(self, rows: list[int]) -> None:
        self.arena, self._heat, self._latents = self.arena.of_searches(rows), self._heat[rows], self._latents[rows]
        self._mean, self._variance = self._mean[rows], self._variance[rows]

    def _descend(self, rate: float) -> None:
        """Adam, written out: torch's fuses operations, which round by an element's place in the batch."""
        slope = in_fixed_chunks(self._slope, torch.cat([self._latents, self._heat], 1), self._chunk)
        self._steps += 1
        self._mean = BETAS[0] * self._mean + (1 - BETAS[0]) * slope
        self._variance = BETAS[1] * self._variance + (1 - BETAS[1]) * slope * slope
        spread = (self._variance * (1 / (1 - BETAS[1] ** self._steps))).sqrt() + EPSILON
        self._latents = self._latents - self._mean / spread * (rate / (1 - BETAS[0] ** self._steps))

    def _slope(self, rows: torch.Tensor) -> torch.Tensor:
        latents, heat = rows.split([self._latents.shape[1], CANVAS**2], 1)
        with torch.enable_grad():
            latents = latents.clone().requires_grad_()
            loss = -(edge_strength(self._network(latents)[:, 0], self._filters).flatten(1) * heat).sum()
            return torch.autograd.grad(loss, latents)[0]


def learning_rate(spec: SearchSpec, step: int) -> float:
    """Triangular: up for `rate_rise` steps, down for as many, and again."""
    height = 1 - abs(step % (2 * spec.rate_rise) / spec.rate_rise - 1)
    return spec.rate_low + (spec.rate_high - spec.rate_low) * height


def heat_map(layout: Layout) -> np.ndarray:
    """The sum of a Gaussian on each dot, masked where it is negligible."""
    across, down = np.exp(-((np.arange(CANVAS) - layout.dots.T[:, :, None]) ** 2) / (2 * HEAT_SIGMA**2))
    heat = down.T @ across
    return np.where(heat > NEGLIGIBLE_HEAT, heat, 0).astype(np.float32)


def sobel_matrices() -> np.ndarray:
    """Resizing followed by Sobel's difference, and by its smoothing, along one axis: two 160 x 28 matrices."""
    resize = cv2.resize(np.eye(SOURCE, dtype=np.float32), (SOURCE, CANVAS), interpolation=cv2.INTER_LINEAR)
    padded = np.pad(resize, ((1, 1), (0, 0)), "edge")
    return np.stack([padded[2:] - padded[:-2], padded[2:] + 2 * resize + padded[:-2]])


def edge_strength(images: torch.Tensor, filters: torch.Tensor) -> torch.Tensor:
    """The Sobel magnitude of (n, 28, 28) images, resized to the canvas."""
    difference, smoothing = filters
    across, down = smoothing @ images @ difference.T, difference @ images @ smoothing.T
    return (across * across + down * down + 1e-6).sqrt()
