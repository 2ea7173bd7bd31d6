"""What a user would write without GenSearch."""

from itertools import pairwise

import cv2
import numpy as np
import pygad
import torch
from kornia.filters import canny
from torch.nn.functional import avg_pool2d, interpolate

from gensearch.dots.scene import nearest_dots
from gensearch_core.outline import outline_of
from gensearch_models.networks import Generator

# The paper's fitness counts the gaps shorter than CHAIN_GAP between the dots that a walk along the outline touches.
CHAIN_REACH = 3  # pixels, from the outline to a dot that it touches
CHAIN_GAP = 15


def paper_search(generator: Generator, dots: np.ndarray, population: int, generations: int) -> int:
    """PyGAD, with eager torch and OpenCV for each candidate. Returns the candidates scored."""
    nearest = nearest_dots(dots, CHAIN_REACH)
    evaluations = 0

    def chain(_: pygad.GA, latent: np.ndarray, __: int) -> int:
        nonlocal evaluations
        evaluations += 1
        image = generator(torch.tensor(latent, dtype=torch.float32)[None])[0, 0].numpy()
        outline = outline_of(((image + 1) * 127.5).astype(np.uint8)).view(np.uint8)
        contours, _ = cv2.findContours(outline, cv2.RETR_LIST, cv2.CHAIN_APPROX_NONE)
        touched = [dot for contour in contours for dot in nearest[contour[:, 0, 1], contour[:, 0, 0]].tolist()]
        visited = [dots[dot] for dot in dict.fromkeys(touched) if dot >= 0]
        return sum(int(np.hypot(*(first - second)) < CHAIN_GAP) for first, second in pairwise(visited))

    pygad.GA(
        num_generations=generations,
        initial_population=np.random.default_rng(0).standard_normal((population, generator.genes)),
        fitness_func=chain,
        num_parents_mating=population // 5,
        crossover_type="uniform",
        crossover_probability=0.01,
        mutation_probability=0.5,
        random_seed=0,
    ).run()
    return evaluations


def kornia_outlines(images: torch.Tensor, batch: int) -> torch.Tensor:
    """Kornia's nearest equivalent: its gradient is Euclidean and its borders differ, so it is not exact."""
    outlines = []
    for chunk in images.split(batch):
        resized = interpolate(chunk[:, None].float(), (160, 160), mode="bilinear")
        blurred = avg_pool2d(resized, 3, 1, 1, count_include_pad=False)
        outlines.append(canny(blurred, 40, 120, kernel_size=1)[1][:, 0] > 0)
    return torch.cat(outlines)
