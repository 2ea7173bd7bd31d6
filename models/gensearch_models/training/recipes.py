"""How each network is trained."""

from dataclasses import dataclass, replace

from gensearch_models.card import CLASSIFIER


@dataclass(frozen=True)
class Recipe:
    steps: int  # for FULL_SIZE images
    least_steps: int  # for a small data set
    batch: int
    rate: float


@dataclass(frozen=True)
class GeneratorRecipe(Recipe):
    conditional: bool
    free_genes: int  # a conditional generator has one more for each class
    width: int
    discriminator_width: int
    falling_rate: bool


FULL_SIZE = 60_000
LEAST_BATCH = 32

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


def recipe_for(kind: str, images: int, steps: int | None = None) -> Recipe:
    """A network's recipe, with fewer steps and smaller batches for a small data set."""
    recipe = RECIPES[kind]
    scaled = max(recipe.least_steps, recipe.steps * min(images, FULL_SIZE) // FULL_SIZE)
    return replace(recipe, steps=steps or scaled, batch=min(recipe.batch, max(images // 8, LEAST_BATCH)))
