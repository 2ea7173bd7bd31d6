import numpy as np
import pytest
import torch

from gensearch.kernels.networks import byte_tile, chunked
from gensearch.kernels.networks.chunked import in_fixed_chunks, prepared
from gensearch.kernels.networks.integer_generator import IntegerGenerator
from gensearch.kernels.networks.integer_layers import integer_layers
from gensearch.kernels.networks.integer_product import fastest_product
from gensearch.kernels.networks.product_network import ProductNetwork
from gensearch.kernels.networks.tiled_network import TiledNetwork
from gensearch.kernels.networks.torch_generator import TorchGenerator
from gensearch_core.errors import InputError
from gensearch_models.model import load_model
from gensearch_models.networks import Generator
from tests.solver.cases import CPU, generated, latents, outlined
from tests.solver.plain_network import PlainNetwork

NETWORKS = [(model, kind) for model in ("mnist", "fashion") for kind in ("conditional", "plain")]
needs_avx2 = pytest.mark.skipif(not byte_tile.IS_SUPPORTED, reason="needs an x86 processor with AVX2")
FAST_PATHS = [ProductNetwork, pytest.param(TiledNetwork, marks=needs_avx2)]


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
    assert (eager(prepared(generator, CPU, torch.float32), genes) - eager(generator, genes)).abs().max() <= 1


def test_an_integer_image_does_not_depend_on_its_batch():
    generator = IntegerGenerator(load_model("fashion").generator("plain"))
    genes = latents(50, 256)
    together = generator(genes)
    assert torch.equal(generator(genes[41:44]), together[41:44])


@pytest.mark.parametrize("network", FAST_PATHS)
@pytest.mark.parametrize(("model", "kind"), NETWORKS)
def test_each_fast_path_draws_the_plain_twins_images(network, model, kind):
    generator = load_model(model).generator(kind)
    genes = latents(11, generator.genes) * torch.arange(11)[:, None] / 2
    assert torch.equal(IntegerGenerator(generator, network)(genes), IntegerGenerator(generator, PlainNetwork)(genes))


@pytest.mark.parametrize("network", FAST_PATHS)
@pytest.mark.parametrize(("genes", "width", "count"), [(1, 1, 1), (7, 3, 9), (33, 9, 67), (1100, 40, 2)])
def test_each_fast_path_takes_any_sizes_and_the_largest_values(network, genes, width, count):
    random = np.random.default_rng(genes)
    layers = [
        layer._replace(weights=random.choice(np.int8([-127, 127]), layer.weights.shape), bias=np.abs(layer.bias) + 0.1)
        for layer in integer_layers(Generator(genes, width).eval())
    ]
    layers = [layer._replace(steps=np.full_like(layer.steps, 0.004 / len(layer.weights) ** 0.5)) for layer in layers]
    values = random.choice(np.int8([-127, 127]), (count, genes))
    scales = np.full(count, 0.05, np.float32)
    expected = PlainNetwork(layers)(values, scales)
    assert len(np.unique(expected)) > 10
    np.testing.assert_array_equal(network(layers)(values, scales), expected)


@pytest.mark.parametrize(("model", "kind"), NETWORKS)
def test_the_gpus_plain_path_draws_the_cpus_images(model, kind):
    generator = load_model(model).generator(kind)
    genes = latents(120, generator.genes) * torch.linspace(0, 5, 120)[:, None]
    assert torch.equal(TorchGenerator(generator, CPU)(genes), IntegerGenerator(generator)(genes))


@pytest.mark.parametrize("model", ["mnist", "mnist-gan", "fashion"])
def test_class_genes_are_set_as_the_generator_sets_them(model):
    generator = load_model(model).generator("conditional")
    genes = 2 * latents(200, generator.genes)
    genes[:20] = genes[:20].round()  # classes tie
    np.testing.assert_array_equal(IntegerGenerator(generator).inputs(genes), generator[0](genes).flatten(1))


def test_latents_of_another_length_are_refused():
    with pytest.raises(InputError, match="rows of 256 genes"):
        IntegerGenerator(load_model("mnist").generator("plain"))(latents(2, 300))


@pytest.mark.parametrize(
    ("rows", "depth", "columns"), [(1, 1, 1), (7, 57, 16), (5, 64, 21), (3, 1040, 5), (3, 1041, 5)]
)
def test_integer_products_are_exact(rows, depth, columns):
    random = np.random.default_rng(depth)
    left, right = (random.integers(-127, 128, shape, np.int8) for shape in [(rows, depth), (depth, columns)])
    left[0], right[:, 0] = 127, -127  # the largest sum there can be
    np.testing.assert_array_equal(fastest_product(right)(left), left.astype(int) @ right.astype(int))


def test_the_chunked_classifier_agrees_with_the_plain_one_wherever_an_image_stands():
    images = generated("fashion", 20)
    together = outlined("fashion").source.classify(images)
    np.testing.assert_allclose(
        together, load_model("fashion").classifier(images[:, None] / 127.5 - 1).softmax(1), atol=1e-4
    )
    assert torch.equal(outlined("fashion").source.classify(images[7:12]), together[7:12])


def test_cudnn_is_left_alone_on_the_cpu_and_stays_repeatable_once_a_gpu_is_used(monkeypatch):
    class SimulatedGpuTensor(torch.Tensor):
        is_cuda = True

    def note_flags(chunk):
        seen.append((cudnn.deterministic, cudnn.benchmark, cudnn.allow_tf32))
        return chunk

    cudnn = torch.backends.cudnn
    seen = []
    monkeypatch.setattr(cudnn, "deterministic", False)
    monkeypatch.setattr(cudnn, "benchmark", True)
    monkeypatch.setattr(cudnn, "allow_tf32", True)
    chunked._make_cudnn_repeatable.cache_clear()
    for rows in (torch.zeros(2), torch.zeros(2).as_subclass(SimulatedGpuTensor), torch.zeros(2)):
        in_fixed_chunks(note_flags, rows, 2)
    chunked._make_cudnn_repeatable.cache_clear()
    assert seen == [(False, True, True), (True, False, False), (True, False, False)]
