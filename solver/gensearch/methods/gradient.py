"""The paper's ablation: one latent for each search descends until its image's edges lie on a heat map of the dots."""

from functools import cache

import cv2
import numpy as np
import torch
from torch.nn.functional import affine_grid, grid_sample

from gensearch.dots.layout import Layout
from gensearch.kernels.networks.chunked import in_fixed_chunks
from gensearch.methods.method import BatchedMethod
from gensearch.methods.population import Population
from gensearch.methods.space import SearchSpace
from gensearch.priors.images import ImagePrior
from gensearch_core.constellation import CANVAS
from gensearch_core.spec import SearchSpec

HEAT_SIGMA = 3.0
NEGLIGIBLE_HEAT = 0.01
# Adam's usual constants.
MEAN_DECAY = 0.9
VARIANCE_DECAY = 0.999
EPSILON = 1e-8
CPU_CHUNK = 4
GPU_CHUNK = 64
DESCENT_SECONDS = 5e-3  # of one core, for one step


class Gradient(BatchedMethod):
    """The pose stays as it starts."""

    needs_gradients = True

    def __init__(self, space: SearchSpace) -> None:
        assert isinstance(space.prior, ImagePrior)
        self._space = space
        self._draw = space.prior.source.draw_smoothly
        self._chunk = CPU_CHUNK if space.device.type == "cpu" else GPU_CHUNK
        self._latents = space.first_latents(1)[:, 0]
        heat = space.scene.tensor(heat_map)
        poses = space.pose.poses(self._latents)
        self._heat = (heat if poses is None else unposed(heat, poses)).flatten(1)
        self._mean = torch.zeros_like(self._latents)
        self._variance = torch.zeros_like(self._latents)
        self._steps = 0

    @staticmethod
    def step_seconds(spec: SearchSpec) -> float:
        return spec.gradient_steps / max(spec.generations, 1) * DESCENT_SECONDS

    def step(self, generation: int) -> Population:
        """A generation is a snapshot, after an equal share of the steps."""
        spec = self._space.spec
        while self._steps < spec.gradient_steps * generation // max(spec.generations, 1):
            self._descend(learning_rate(spec, self._steps))
            self._space.count_evaluations(1)
        return self._space.score(self._latents[:, None])

    def keep(self, space: SearchSpace, rows: list[int]) -> None:
        self._space = space
        self._heat = self._heat[rows]
        self._latents = self._latents[rows]
        self._mean = self._mean[rows]
        self._variance = self._variance[rows]

    def _descend(self, rate: float) -> None:
        """Adam, written out: torch's fuses operations, which round by an element's place in the batch."""
        slope = in_fixed_chunks(self._slope, torch.cat([self._latents, self._heat], 1), self._chunk)
        self._steps += 1
        self._mean = MEAN_DECAY * self._mean + (1 - MEAN_DECAY) * slope
        self._variance = VARIANCE_DECAY * self._variance + (1 - VARIANCE_DECAY) * slope * slope
        spread = (self._variance * (1 / (1 - VARIANCE_DECAY**self._steps))).sqrt() + EPSILON
        self._latents = self._latents - self._mean / spread * (rate / (1 - MEAN_DECAY**self._steps))

    def _slope(self, rows: torch.Tensor) -> torch.Tensor:
        """The gradient of the loss. Each row is a latent, followed by its search's heat map."""
        latents, heat = rows.split([self._latents.shape[1], CANVAS**2], 1)
        with torch.enable_grad():
            latents = latents.clone().requires_grad_()
            images = self._draw(self._space.shape_genes(latents))
            loss = -(edge_strength(images, sobel_matrices(images.shape[2], rows.device)).flatten(1) * heat).sum()
            return torch.autograd.grad(loss, latents)[0].nan_to_num(0, 0, 0)  # a gene with no finite slope stays


def unposed(canvases: torch.Tensor, poses: torch.Tensor) -> torch.Tensor:
    """(searches, 160, 160) values, as they lie under an image that is in each search's pose."""
    x, y, scale, turn = poses.double().unbind(-1)
    cosine = scale * turn.deg2rad().cos()
    sine = scale * turn.deg2rad().sin()
    matrices = torch.stack([cosine, -sine, 2 * x / CANVAS, sine, cosine, 2 * y / CANVAS], -1).view(-1, 2, 3)
    grid = affine_grid(matrices, [len(canvases), 1, CANVAS, CANVAS], align_corners=False)
    return grid_sample(canvases[:, None].double(), grid, align_corners=False)[:, 0].float()


def learning_rate(spec: SearchSpec, step: int) -> float:
    """Triangular: up for `rate_rise` steps, down for as many, and again."""
    height = 1 - abs(step % (2 * spec.rate_rise) / spec.rate_rise - 1)
    return spec.rate_low + (spec.rate_high - spec.rate_low) * height


def heat_map(layout: Layout) -> np.ndarray:
    """The sum of a Gaussian on each dot, masked where it is negligible."""
    across, down = np.exp(-((np.arange(CANVAS) - layout.dots.T[:, :, None]) ** 2) / (2 * HEAT_SIGMA**2))
    heat = down.T @ across
    return np.where(heat > NEGLIGIBLE_HEAT, heat, 0).astype(np.float32)


@cache
def sobel_matrices(side: int, device: torch.device) -> torch.Tensor:
    """Resizing followed by Sobel's difference, and by its smoothing, along one axis: two 160 x side matrices."""
    resize = cv2.resize(np.eye(side, dtype=np.float32), (side, CANVAS), interpolation=cv2.INTER_LINEAR)
    padded = np.pad(resize, ((1, 1), (0, 0)), "edge")
    return torch.from_numpy(np.stack([padded[2:] - padded[:-2], padded[2:] + 2 * resize + padded[:-2]])).to(device)


def edge_strength(images: torch.Tensor, filters: torch.Tensor) -> torch.Tensor:
    """The Sobel magnitude of (n, side, side) images, resized to the canvas."""
    difference, smoothing = filters
    across = smoothing @ images @ difference.T
    down = difference @ images @ smoothing.T
    return (across * across + down * down + 1e-6).sqrt()
