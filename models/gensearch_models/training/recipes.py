"""How each network is trained."""

from dataclasses import dataclass, replace

from gensearch_models.card import CLASSIFIER


@dataclass(frozen=True)
class Recipe:
    """The settings that every training has. Its class says which trainer is used, and this one trains a classifier."""

    steps: int  # for FULL_SIZE images
    least_steps: int  # for a small data set
    batch: int
    rate: float  # the highest learning rate


@dataclass(frozen=True)
class GeneratorRecipe(Recipe):
    """The settings of a GAN."""

    conditional: bool
    free_genes: int  # a conditional generator has one more for each class
    width: int
    discriminator_width: int
    falling_rate: bool  # whether the learning rate falls to 0 in a straight line


@dataclass(frozen=True)
class AutoencoderRecipe(Recipe):
    """The settings of a conditional generator that learns as an autoencoder."""

    free_genes: int
    width: int
    regularity: float  # the weight of keeping the genes standard normal, against that of redrawing an image well


FULL_SIZE = 60_000
LEAST_BATCH = 32
LEAST_BATCHES = 8  # A small data set is split into this many batches, if each then has LEAST_BATCH images.

RECIPES: dict[str, Recipe] = {
    CLASSIFIER: Recipe(steps=2_500, least_steps=300, batch=512, rate=0.01),
    "conditional": GeneratorRecipe(
        steps=20_000,
        least_steps=3_000,
        batch=64,
        rate=0.0004,
        conditional=True,
        free_genes=54,
        width=32,
        discriminator_width=48,
        falling_rate=True,
    ),
    "plain": GeneratorRecipe(
        steps=40_000,
        least_steps=3_000,
        batch=128,
        rate=0.0004,
        conditional=False,
        free_genes=256,
        width=32,
        discriminator_width=64,
        falling_rate=False,
    ),
}
AUTOENCODER = AutoencoderRecipe(
    steps=12_000, least_steps=2_000, batch=64, rate=0.008, free_genes=54, width=32, regularity=0.15
)
RANKER = Recipe(steps=3_000, least_steps=300, batch=256, rate=0.004)
TRACER = Recipe(steps=11_000, least_steps=1, batch=1_200, rate=0.004)


def recipe_for(kind: str, images: int, steps: int | None = None, recipes: dict[str, Recipe] = RECIPES) -> Recipe:
    """A network's recipe, with fewer steps and smaller batches for a small data set.

    Args:
        kind: A key of `recipes`.
        images: The size of the data set.
        steps: How many steps to take, in place of the recipe's number.
        recipes: The recipes for a data set of FULL_SIZE.
    """
    recipe = recipes[kind]
    scaled = max(recipe.least_steps, recipe.steps * min(images, FULL_SIZE) // FULL_SIZE)
    batch = min(recipe.batch, max(images // LEAST_BATCHES, LEAST_BATCH))
    return replace(recipe, steps=steps or scaled, batch=batch)
