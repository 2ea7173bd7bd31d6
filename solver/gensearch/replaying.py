"""CUDA graphs: a step's launches are captured once, and then replayed as one. Calling the step is the plain twin."""

import threading
import warnings
from collections import OrderedDict
from collections.abc import Callable, Hashable, Iterator
from functools import cache
from typing import Any, NamedTuple, Protocol, TypeVar

import torch

from gensearch.devices import is_out_of_memory

Result = TypeVar("Result")

MOST_GRAPHS = 128

# A capture begins by waiting for the whole device, which would spoil any other capture that is under way.
_capturing = threading.Lock()


class Graph(Protocol):
    """The part of `torch.cuda.CUDAGraph` that is used, so that a test without a GPU can stand in for it."""

    def replay(self) -> None:
        """Launch the captured work again, on the same tensors."""


Capture = Callable[[Callable[[], Any], torch.device, Graph | None], tuple[Graph, Any, Any]]


class _Captured(NamedTuple):
    graph: Graph
    inputs: Any
    outputs: Any
    step: object  # holds on to the weights and tables that the graph reads
    size: int  # in bytes


def capture_on_cuda(work: Callable[[], Any], device: torch.device, other: Any) -> tuple[Graph, Any, Any]:
    """Capture the launches of `work` as a CUDA graph.

    Args:
        work: Is called twice: once plainly, and once to be captured.
        device: The GPU.
        other: An earlier graph whose pool of memory is to be shared, or None.

    Returns:
        The graph, the tensors that a replay writes, and what the plain call gave.
    """
    graph = torch.cuda.CUDAGraph()
    main = torch.cuda.current_stream(device)
    side = _side_stream(device)
    # Threads share the side stream, so even waiting for it would spoil another's capture.
    with _capturing, torch.cuda.device(device), torch.cuda.stream(side):
        side.wait_stream(main)
        try:
            # The plain call also lets the libraries set up for this stream, which they may not do in a capture.
            plain = work()
            with torch.cuda.graph(graph, other and other.pool(), side, "thread_local"):
                return graph, work(), plain
        finally:
            main.wait_stream(side)


class Replayer:
    """A cache of CUDA graphs, for one thread. It drops the graph that has gone unused for longest.

    Args:
        most_bytes: How much memory the graphs' inputs and outputs may hold.
        capture: Makes a graph, as `capture_on_cuda` does.

    Attributes:
        replays: How many steps were run by a graph.
        failure: Why a capture failed, or "". After a failure, every step is called plainly.
    """

    def __init__(self, most_bytes: int, capture: Capture = capture_on_cuda) -> None:
        self.replays = 0
        self.failure = ""
        self._most_bytes = most_bytes
        self._capture = capture
        self._captured = OrderedDict[Hashable, _Captured]()

    def run(self, key: Hashable, step: Callable[..., Result], *inputs: Any) -> Result:
        """Give `step(*inputs)`, by replaying a graph. The graph is captured first if there is none yet.

        Args:
            key: Names the step. Steps under one key must launch the same work for tensors of the same shapes.
            step: Gives tensors or tuples of them. No search's row may depend on another's.
            inputs: Tensors or tuples of them. Every tensor, in or out, has a row for each search.
        """
        given = list(tensors_in(inputs))
        rows = len(given[0])
        layouts = [(tensor.shape[1:], tensor.dtype) for tensor in given]
        graph_key = (key, padded_rows(rows), *layouts)
        if self.failure:
            return step(*inputs)
        captured = self._captured.get(graph_key) or self._add(graph_key, step, inputs, rows)
        if captured is None:
            return step(*inputs)

        self._captured.move_to_end(graph_key)
        for buffer, tensor in zip(tensors_in(captured.inputs), given, strict=True):
            buffer[:rows] = tensor  # The other rows keep earlier searches, whose results are not read.
        captured.graph.replay()
        self.replays += 1
        return mapped(lambda tensor: tensor[:rows].clone(), captured.outputs)

    def clear(self) -> None:
        """Drop every graph, which frees its memory."""
        self._captured.clear()

    def _add(self, key: Hashable, step: Callable[..., Any], inputs: Any, rows: int) -> _Captured | None:
        """Capture a step, and keep its graph. Gives None unless a replay gives what the plain launches gave."""
        device = next(tensors_in(inputs)).device
        chosen = torch.arange(padded_rows(rows), device=device) % rows
        buffers = mapped(lambda tensor: tensor[chosen], inputs)
        try:
            other = next((each.graph for each in self._captured.values()), None)
            graph, outputs, plain = self._capture(lambda: step(*buffers), device, other)
            graph.replay()
            if not all(map(torch.equal, tensors_in(outputs), tensors_in(plain))):
                raise RuntimeError("a replay differs from the plain launches")
        except Exception as error:
            if is_out_of_memory(error):
                raise
            self.failure = f"{type(error).__name__}: {error}".splitlines()[0]
            warnings.warn(f"CUDA graphs are off, so searches are slower ({self.failure})", stacklevel=2)
            self.clear()
            return None
        size = sum(tensor.nbytes for tensor in tensors_in((buffers, outputs)))
        self._captured[key] = _Captured(graph, buffers, outputs, step, size)
        while self._is_overfull():
            self._captured.popitem(last=False)
        return self._captured[key]

    def _is_overfull(self) -> bool:
        """The newest graph is always kept, however large it is."""
        count = len(self._captured)
        size = sum(each.size for each in self._captured.values())
        return count > MOST_GRAPHS or (count > 1 and size > self._most_bytes)


def padded_rows(rows: int) -> int:
    """Round up to one of 1, 2, 3, 4, 6, 8, 12, 16, 24 and so on, so that a few graphs serve all sizes of batch."""
    step = 1 << max(rows.bit_length() - 2, 0)
    return -(-rows // step) * step


def tensors_in(value: Any) -> Iterator[torch.Tensor]:
    """Yield every tensor in a value, which may be tuples within tuples."""
    if isinstance(value, tuple):
        for part in value:
            yield from tensors_in(part)
    elif torch.is_tensor(value):
        yield value


def mapped(function: Callable[[torch.Tensor], Any], value: Any) -> Any:
    """Rebuild nested tuples, named or not, with `function(tensor)` in place of each tensor."""
    if isinstance(value, tuple):
        return getattr(value, "_make", tuple)(mapped(function, part) for part in value)
    return function(value) if torch.is_tensor(value) else value


@cache
def _side_stream(device: torch.device) -> torch.cuda.Stream:
    return torch.cuda.Stream(device)
