"""A prior of your own: a generator of 64 x 64 shapes. A trained network would take the place of `draw_smoothly`."""

import torch

from gensearch import Prior

SIDE = 64
LOBES = {"disc": 0, "triangle": 3, "square": 4, "star": 5}


class Shapes(Prior):
    name = "shapes"
    identity = "shapes 1"  # change it whenever the same genes would draw something else
    class_names = tuple(LOBES)
    class_genes = len(LOBES)
    genes = class_genes + 4  # size, stretch, the depth of the lobes, and their angle

    def draw(self, latents: torch.Tensor) -> torch.Tensor:
        return ((self.draw_smoothly(latents) + 1) * 127.5).to(torch.uint8)

    def draw_smoothly(self, latents: torch.Tensor) -> torch.Tensor:
        lobes = torch.tensor(list(LOBES.values()))[latents[:, : self.class_genes].argmax(1), None, None]
        size, stretch, depth, angle = latents[:, self.class_genes :, None, None].tanh().unbind(1)
        y, x = torch.meshgrid(*[torch.linspace(-1, 1, SIDE)] * 2, indexing="ij")
        x = x * (1 + 0.15 * stretch)
        y = y * (1 - 0.15 * stretch)
        waves = (lobes > 0) * (0.2 + 0.05 * depth) * torch.cos(lobes * torch.atan2(x, -y) + 2 * angle)
        return torch.tanh(40 * ((0.55 + 0.15 * size) * (1 + waves) - torch.hypot(x, y)))
