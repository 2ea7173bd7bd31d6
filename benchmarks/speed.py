"""Candidates a second through each twin of the outline measurement: `make bench`."""

import numpy as np
import torch

from benchmarks.timing import side_by_side, with_spread
from gensearch import make_constellation
from gensearch.backend import Backend
from gensearch.devices import gpu_count, hardware_name, use_one_thread
from gensearch.fitness import Scene
from gensearch.layout import Layout
from gensearch.outlines import cpu, opencv
from gensearch_core.spec import SearchSpec
from gensearch_models.model import load_model

COUNT = 1_000


def main() -> None:
    use_one_thread()
    host, spec = torch.device("cpu"), SearchSpec()
    latents = torch.randn(1, COUNT, 64, generator=torch.Generator().manual_seed(0))
    images = Backend(load_model("mnist"), "conditional", host).draw(latents)
    dots = make_constellation(images[0, 0].numpy()).dots
    twins = {"OpenCV": (opencv, host), "CPU kernel": (cpu, host)}
    if gpu_count():
        from gensearch.outlines import cuda

        twins["CUDA kernel"] = cuda, torch.device("cuda:0")
    tasks = {}
    for name, (twin, device) in twins.items():
        targets, placed = Scene([Layout.of(dots, spec)], spec, device, len(dots)).targets, images.to(device)
        tasks[name] = lambda twin=twin, placed=placed, targets=targets: twin.measure(
            twin.trace(placed, spec.canny), targets
        )
    times = side_by_side(tasks, 5)
    print(f"{hardware_name(host)}, one thread, {COUNT:,} MNIST candidates, 5 rounds")
    for name, spent in times.items():
        print(f"{name:12} {COUNT / np.median(spent):10,.0f} a second   {with_spread(times['OpenCV'] / spent)} x OpenCV")


if __name__ == "__main__":
    main()
