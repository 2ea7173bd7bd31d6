"""What a user's own prior must have. docs/plugins.md shows how to write one."""

from collections.abc import Sequence
from typing import Protocol

import torch


class Prior(Protocol):
    """What objects look like: a function from genes, which are standard normal, to images or outlines.

    Pass an instance as `model`. Set `name`, `identity` and `genes`, and override `draw`. For several classes,
    either set `class_genes` or override `classify`. A class need not inherit from this one.

    Attributes:
        name: What results call it.
        identity: Any text that changes when what it draws does, such as a hash of its weights.
        genes: How many numbers describe one object.
        class_names: What its classes are called. Without them, several classes are "0", "1" and so on, and a single
            one is "object".
        class_genes: If the largest of the first genes chooses the class, their number. They do not drift.
        bank_size: The most outlines that are worth drawing for a warm start.
        examples: (n, genes) of known objects, which the warm start takes first.
        device: Where it wants its tensors.
    """

    name: str
    identity: str
    genes: int

    class_names: Sequence[str] = ()
    class_genes: int = 0
    bank_size: int = 4_000
    examples: torch.Tensor | None = None
    device: torch.device | str = "cpu"

    def draw(self, latents: torch.Tensor) -> torch.Tensor:
        """Draw one object for each latent. Several threads may call this at once.

        Args:
            latents: float32 (n, genes).

        Returns:
            uint8 (n, height, width) images of a light object on black, or bool (n, 160, 160) outlines.
        """

    def classify(self, images: torch.Tensor) -> torch.Tensor:
        """Name what `draw` gave. It is needed only with several classes and no `class_genes`.

        Args:
            images: As `draw` gave them.

        Returns:
            (n, classes) probabilities.
        """
        if len(self.class_names) > 1:
            raise NotImplementedError("a prior with several classes needs either class_genes or classify")
        return torch.ones((len(images), 1))

    def draw_smoothly(self, latents: torch.Tensor) -> torch.Tensor:
        """Draw with gradients. Only a method that follows gradients needs it.

        Args:
            latents: float32 (n, genes).

        Returns:
            Float (n, side, side) images from -1 to 1.
        """
        raise NotImplementedError("this method needs a prior with draw_smoothly")
