"""What the doctor checks on each device. To add a check, write a function and put it in CHECKS.

A check returns what it found, in a few words, or None if it does not apply to the device. It fails by raising.
"""

from collections.abc import Callable
from functools import cache
from itertools import zip_longest
from statistics import fmean

import numpy as np
import torch

from gensearch.devices import hardware_name, try_gpu
from gensearch.doctor.samples import constellations, drawn_plainly
from gensearch.engine import Engine
from gensearch.kernels.breeding import compare_breeding
from gensearch.kernels.breeding import cuda as cuda_breeding
from gensearch.kernels.networks.choosing import generator_for
from gensearch.kernels.networks.torch_generator import TorchGenerator
from gensearch.kernels.outlines import agreement
from gensearch.kernels.outlines.agreement import Disagreement, Sample, noise_images
from gensearch.kernels.outlines.choosing import twin_for
from gensearch.priors.networks import NetworkPrior
from gensearch.solver import Solver
from gensearch_core.constellation import Constellation
from gensearch_core.errors import GenSearchError
from gensearch_core.solution import SHIPPED_MODELS, Failure, Generation, Solution
from gensearch_core.spec import PRESETS, SearchSpec
from gensearch_models.model import load_model

Check = Callable[[torch.device], str | None]

CPU = torch.device("cpu")
OUTLINES = 100  # no multiple of a warp, so the last block is partly idle
DRAWN = 131  # images of each generator on a GPU: more than one block, and no multiple of any
DRAWN_ON_CPU = 40
GREY_LEVELS = 2.0  # of 255, on average
CHANCE_TOLERANCE = 0.02
PAPER_SEARCHES = 2  # each takes the CPU several seconds
# The tracer is a float network, so a default search may part ways between devices, as searches with two seeds do.
COMPARED = 16
SAME_LABELS = 14
EVIDENCE_TOLERANCE = 0.05
BATCHES = {"cpu": 6, "cuda": 256}


def start(device: torch.device) -> str | None:
    """Run the trial that `--device auto` gives a GPU."""
    if device == CPU:
        return None
    try_gpu(device)
    return f"{hardware_name(device)} passes the trial that auto gives it"


def trace(device: torch.device) -> str:
    """Check the kernel that turns images into outlines against OpenCV."""
    return _kernel(agreement.compare_trace, device)


def move(device: torch.device) -> str:
    """Check the kernel that moves outlines into their poses against its plain twin."""
    return _kernel(agreement.compare_move, device)


def measure(device: torch.device) -> str:
    """Check the kernel that measures from dots to outlines against OpenCV."""
    return _kernel(agreement.compare_measure, device)


def walk(device: torch.device) -> str:
    """Check the kernel that follows contours against OpenCV."""
    return _kernel(agreement.compare_walk, device)


def breeding(device: torch.device) -> str | None:
    """Check that a GPU breeds the CPU's genes."""
    if device == CPU:
        return None
    compare_breeding(cuda_breeding, device)
    return "drift, crossover and mutation give the CPU's genes, bit for bit"


def generator(device: torch.device) -> str:
    """Check the CPU's integer generators against the float networks, and a GPU's against the CPU's."""
    if device != CPU:
        return _generator_on_gpu(device)
    gaps = []
    for name in SHIPPED_MODELS:
        for kind in ("conditional", "plain"):
            latents, expected = drawn_plainly(name, kind, DRAWN_ON_CPU)
            drawn = NetworkPrior(load_model(name), kind, device).draw(latents.to(device)).cpu()
            gaps.append(float((drawn.float() - expected).abs().mean()))
    found = f"{max(gaps):.2f} grey levels from the float network on average (limit {GREY_LEVELS:g})"
    return _required(max(gaps) <= GREY_LEVELS, found)


def tracer(device: torch.device) -> str | None:
    """Check that a GPU's tracer gives nearly the CPU's chances."""
    if device == CPU:
        return None
    pairs = [(_solver(device).trace(item), _solver(CPU).trace(item)) for item in constellations(4)]
    gap = np.max([np.abs(here.chances - there.chances).max() for here, there in pairs])
    found = f"each dot's chance is within {gap:.4f} of the CPU's (limit {CHANCE_TOLERANCE})"
    return _required(bool(gap <= CHANCE_TOLERANCE), found)


def paper(device: torch.device) -> str | None:
    """Check that the paper's search on a GPU equals that on the CPU."""
    if device == CPU:
        return None
    return identical_searches(_solved(device, PAPER_SEARCHES, "paper"), _solved(CPU, PAPER_SEARCHES, "paper"))


def search(device: torch.device) -> str | None:
    """Check that the default search on a GPU gives nearly the CPU's answers."""
    if device == CPU:
        return None
    return compared_searches(_solved(device, COMPARED), _solved(CPU, COMPARED))


def batch(device: torch.device) -> str:
    """Check that a search does not depend on the others in its batch."""
    together = _solved(device, BATCHES[device.type])
    for solution in together[0], together[-1]:
        alone = _solver(device).solve(solution.constellation)
        _required(_course(alone) == _course(solution), f"a search alone differs from itself among {len(together)}")
    return f"a search alone equals itself in a set of {len(together)}"


def graphs(device: torch.device) -> str | None:
    """Check that replaying CUDA graphs gives what plain launches give."""
    if device == CPU:
        return None
    plain = Engine(str(device))
    plain.replayer = None
    replaying = Engine(str(device))
    replayer = replaying.replayer
    assert replayer is not None
    for spec in PRESETS["default"], PRESETS["paper"].with_settings(generations=3):
        # The second time, the graphs of the first are replayed for other searches.
        for items in constellations(COMPARED)[:8], constellations(COMPARED)[9:]:
            is_same = _latents(plain, items, spec) == _latents(replaying, items, spec)
            _required(is_same, "a search by CUDA graphs differs from the same by plain launches")
    _required(not replayer.failure, f"a CUDA graph could not be captured: {replayer.failure}")
    return f"{replayer.replays} replays of CUDA graphs equal the plain launches"


CHECKS: list[Check] = [start, trace, move, measure, walk, breeding, generator, tracer, paper, search, batch, graphs]


def identical_searches(here: list[Solution], there: list[Solution]) -> str:
    """Fails unless each search has the same generations here as on the CPU, bit for bit."""
    for one, other in zip(here, there, strict=True):
        for number, (ours, theirs) in enumerate(zip_longest(_generations(one), _generations(other))):
            _required(ours == theirs, f"generation {number} of {one.name} differs from the CPU's")
    generations = sum(len(solution.history) for solution in here)
    return f"all {generations} generations of {len(here)} paper searches equal the CPU's, bit for bit"


def compared_searches(here: list[Solution], there: list[Solution]) -> str:
    """Counts the searches that are identical here and on the CPU, and fails if the answers are too far apart."""
    pairs = list(zip(here, there, strict=True))
    identical = sum(_generations(one) == _generations(other) for one, other in pairs)
    same_labels = sum(one.label == other.label for one, other in pairs)
    gap = abs(fmean(one.evidence for one in here) / fmean(other.evidence for other in there) - 1)
    found = (
        f"{identical} of {len(pairs)} default searches equal the CPU's, bit for bit; "
        f"{same_labels} give its answer (at least {SAME_LABELS}); "
        f"mean evidence differs by {gap:.1%} (limit {EVIDENCE_TOLERANCE:.0%})"
    )
    return _required(same_labels >= SAME_LABELS and gap <= EVIDENCE_TOLERANCE, found)


def _kernel(compare: Callable[..., None], device: torch.device) -> str:
    compare(twin_for(device), device, _sample())
    return f"equals OpenCV on {OUTLINES} outlines"


def _generator_on_gpu(device: torch.device) -> str:
    paths = set()
    for name in SHIPPED_MODELS:
        for kind in ("conditional", "plain"):
            network = load_model(name).generator(kind)
            latents, _ = drawn_plainly(name, kind, DRAWN)
            draw = generator_for(network, device)
            is_same = torch.equal(draw(latents.to(device)).cpu(), generator_for(network, CPU)(latents))
            _required(is_same, f"the {kind} generator of {name} draws other images than on the CPU")
            paths.add("the slower plain path" if isinstance(draw, TorchGenerator) else "Triton")
    return f"draws the CPU's images, pixel for pixel, by {' and '.join(sorted(paths))}"


def _required(holds: bool, finding: str) -> str:
    if not holds:
        raise Disagreement(finding)
    return finding


def _generations(solution: Solution) -> list[list[bytes]]:
    """The bytes of every generation's leaders, and of its classes' shares."""
    generations = []
    for step in solution.history:
        arrays = [step.latents, step.images, step.coverage, step.fitnesses, step.labels, step.class_shares, step.poses]
        generations.append([array.tobytes() for array in arrays if array is not None])
    return generations


def _course(solution: Solution) -> list[object]:
    return [solution.label, solution.confidence, solution.evidence, *_generations(solution)]


def _latents(engine: Engine, items: list[Constellation], spec: SearchSpec) -> list[tuple[object, bytes]]:
    for item in items:
        engine.add(item.name, load_model("mnist"), item.dots, spec, 0)
    found: list[tuple[object, bytes]] = []
    while len(engine):
        for key, event in engine.step():
            if isinstance(event, Exception):
                raise event
            if isinstance(event, Generation):
                found.append((key, event.latents.tobytes()))
    return found


@cache  # Every GPU is compared with the same searches of the CPU.
def _solved(device: torch.device, count: int, preset: str = "default") -> list[Solution]:
    solutions = []
    for result in _solver(device).solve_set(constellations(count), preset=preset):
        if isinstance(result, Failure):
            failed = next(item for item in constellations(count) if item.name == result.name)
            # Solving it alone raises its error with a traceback, unless it fails only in a set.
            _solver(device).solve(failed, preset=preset)
            raise GenSearchError(result.error)
        solutions.append(result)
    return solutions


@cache
def _solver(device: torch.device) -> Solver:
    return Solver(str(device))


@cache
def _sample() -> Sample:
    noise = noise_images(8)
    flat = torch.zeros_like(noise_images(1))
    _, drawn = drawn_plainly("fashion", "plain", OUTLINES - 10)
    return Sample.of(torch.cat([noise, drawn, flat, flat + 255]))
