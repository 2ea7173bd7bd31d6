"""Our hand-written LLVM beside the libraries that could replace it, in CPU time. One within 15% should."""

import time
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
import torch
from threadpoolctl import threadpool_limits

from benchmarks.speed import rivals
from benchmarks.speed.timing import Row, Timings, side_by_side, with_spread
from benchmarks.speed.workload import CPU, UNIT, images, unit_task
from gensearch.kernels.networks import byte_tile
from gensearch.kernels.networks.chunked import prepared
from gensearch.kernels.networks.integer_generator import IntegerGenerator
from gensearch.kernels.networks.integer_product import fastest_product
from gensearch.kernels.networks.product_network import ProductNetwork
from gensearch.kernels.outlines import cpu
from gensearch.kernels.outlines.geometry import unpack
from gensearch_core.outline import CANNY, outline_of
from gensearch_models.model import load_model
from gensearch_models.networks import Generator

LATENTS = 640
SMALL_CALL = 40  # latents
CHUNKS = (8, 16, 64)  # images at a time; each library is given the one that suits it
OURS = "our kernel" if byte_tile.IS_SUPPORTED else "our choice for this processor"
PRODUCTS = {
    "ONNX Runtime's 8-bit product": rivals.onnx_product,
    "oneDNN's 8-bit product": rivals.onednn_product,
    "torch's float32 product, which is the path for ARM": fastest_product,
    "NumPy's float32 product": rivals.numpy_product,
}
if torch.cpu._is_vnni_supported():  # without it, this is a plain loop
    PRODUCTS["`torch._int_mm`"] = rivals.int_mm_product


def library_rows(rounds: int) -> Iterator[Row]:
    """The cost of drawing and of outlining, by our kernels and by each library, on one thread."""
    with torch.no_grad(), threadpool_limits(1):
        for kind in ("conditional", "plain"):
            yield from _generator_rows(kind, rounds)
        for model in ("mnist", "fashion"):
            yield _outline_row(model, rounds)


def _generator_rows(kind: str, rounds: int) -> Iterator[Row]:
    generator = load_model("mnist").generator(kind)
    latents = torch.randn(LATENTS, generator.genes, generator=torch.Generator().manual_seed(0))
    ours = IntegerGenerator(generator)
    draws = {
        OURS: partial(ours, latents),
        f"{OURS}, in calls of {SMALL_CALL}": partial(_in_chunks, ours, latents, SMALL_CALL),
    }
    for name, make in _libraries(generator, latents).items():
        try:
            draws[name] = _with_best_chunk(make(), latents)
        except (AttributeError, RuntimeError) as error:  # not every wheel of torch has oneDNN
            yield f"`{kind}` generator: {name}", f"not measured: {str(error).splitlines()[0]}"
    tasks = {UNIT: unit_task} | {name: lambda draw=draw: len(draw()) for name, draw in draws.items()}
    timings = side_by_side(tasks, rounds, time.process_time)
    expected = ours(latents)
    for name, draw in draws.items():
        against = "" if name == OURS else f"; {timings.speed_up(OURS, name)} ours; {_agreement(draw(), expected)}"
        yield f"`{kind}` generator: {name}", _cost(timings, name) + against


def _libraries(generator: Generator, latents: torch.Tensor) -> dict[str, Callable[[], rivals.Draw]]:
    """For each library, a function that builds the generator in it. That may fail, so it is not called here."""

    def by_products(product: Callable) -> rivals.Draw:
        return IntegerGenerator(generator, partial(ProductNetwork, product=product))

    def by_convolutions() -> rivals.Draw:
        network = prepared(generator, CPU, torch.float32)
        return lambda latents: ((network(latents)[:, 0] + 1) * 127.5).to(torch.uint8)

    return {name: partial(by_products, product) for name, product in PRODUCTS.items()} | {
        "ONNX Runtime's float32 convolutions": partial(rivals.onnx_generator, generator),
        "oneDNN's float32 convolutions": by_convolutions,
        "oneDNN's 8-bit convolutions": partial(rivals.quantized_generator, generator, latents),
    }


def _in_chunks(draw: rivals.Draw, latents: torch.Tensor, size: int) -> torch.Tensor:
    return torch.cat([draw(chunk) for chunk in latents.split(size)])


def _with_best_chunk(draw: rivals.Draw, latents: torch.Tensor) -> Callable[[], torch.Tensor]:
    """Try each of CHUNKS, and give a function that draws all the latents in the fastest."""
    tasks = {str(size): lambda size=size: len(_in_chunks(draw, latents[:128], size)) for size in CHUNKS}
    timings = side_by_side(tasks, 3, time.process_time)
    fastest = min(timings, key=lambda size: np.median(timings[size]))
    return partial(_in_chunks, draw, latents, int(fastest))


def _outline_row(model: str, rounds: int) -> Row:
    drawn = images(1_000, model)
    tasks = {UNIT: partial(unit_task, model=model), "ours": lambda: cpu.trace(drawn[None], CANNY).shape[1]}
    timings = side_by_side(tasks, rounds, time.process_time)
    ours = unpack(cpu.trace(drawn[None], CANNY)[0].numpy())
    agreement = _agreement(np.array([outline_of(image) for image in drawn.numpy()]), ours)
    rival = f"OpenCV takes {timings.speed_up('ours', UNIT)} ours; {agreement}"
    return f"Outlines of {model}: our kernel", f"{_cost(timings, 'ours')}; {rival}"


def _cost(timings: Timings, name: str) -> str:
    return f"{1e6 * np.median(timings[name]):.0f} µs; {with_spread(timings[name] / timings[UNIT])} units"


def _agreement(theirs: torch.Tensor | np.ndarray, ours: torch.Tensor | np.ndarray) -> str:
    differing = np.mean(np.asarray(theirs) != np.asarray(ours))
    return f"{100 * differing:.2g}% of pixels differ" if differing else "the same pixels"
