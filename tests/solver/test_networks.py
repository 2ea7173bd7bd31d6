import numpy as np
import pytest
import torch

from gensearch.networks.chunked import FloatGenerator
from gensearch.networks.integer_generator import IntegerGenerator, float_product
from gensearch_models.model import load_model
from tests.solver.cases import CPU, backend, generated, latents

NETWORKS = [(model, kind) for model in ("mnist", "fashion") for kind in ("conditional", "plain")]


def eager(generator, genes):
    return ((generator(genes)[:, 0] + 1) * 127.5).to(torch.uint8).float()


@pytest.mark.parametrize(("model", "kind"), NETWORKS)
@pytest.mark.parametrize("spread", [1, 3])  # the paper's mutation takes latents far out
def test_the_integer_generator_draws_the_float_generators_images(model, kind, spread):
    generator = load_model(model).generator(kind)
    genes = spread * latents(100, generator.genes)
    assert (IntegerGenerator(generator)(genes) - eager(generator, genes)).abs().mean() < 2  # of 255


@pytest.mark.parametrize(("model", "kind"), NETWORKS)
def test_folding_batch_norm_changes_at_most_a_grey_level(model, kind):
    generator = load_model(model).generator(kind)
    genes = latents(20, generator.genes)
    assert (FloatGenerator(generator, CPU, 8)(genes) - eager(generator, genes)).abs().max() <= 1


def test_an_integer_image_depends_on_neither_its_batch_nor_the_kind_of_product():
    generator, genes = IntegerGenerator(load_model("fashion").generator("plain")), latents(50, 256)
    together = generator(genes)
    assert torch.equal(generator(genes[41:44]), together[41:44])
    generator._product = float_product
    assert torch.equal(generator(genes), together)


def test_the_chunked_classifier_agrees_with_the_plain_one_wherever_an_image_stands():
    images = generated("fashion", 20)
    together = backend("fashion").classify(images[None])[0]
    np.testing.assert_allclose(
        together, load_model("fashion").classifier(images[:, None] / 127.5 - 1).softmax(1), atol=1e-4
    )
    assert torch.equal(backend("fashion").classify(images[None, 7:12])[0], together[7:12])
