"""The CUDA graphs' bookkeeping, with a stand-in that runs on the CPU. tests/solver/test_gpu.py has the real ones."""

import pytest
import torch

from gensearch.engine import Engine
from gensearch.replaying import Replayer, padded_rows, tensors_in
from gensearch_core.spec import resolve_spec
from gensearch_models.model import load_model
from tests.solver.cases import constellations, drained, summary


class FrozenCall:
    """Like a graph, it knows only the call that it was made from, and writes to the same tensors every time."""

    def __init__(self, work):
        self.work = work
        self.outputs = work()

    def replay(self):
        for output, new in zip(tensors_in(self.outputs), tensors_in(self.work()), strict=True):
            output.copy_(new.clone())


def capture(work, device, other):
    graph = FrozenCall(work)
    return graph, graph.outputs, work()


@pytest.mark.parametrize("settings", [{"warm_start": 1_000}, {"preset": "paper", "generations": 2, "pool": 3}])
def test_replays_give_what_plain_steps_give_for_later_cohorts_too(settings):
    spec = resolve_spec(settings.pop("preset", "default"), population=16, **settings)
    runs = []
    replayer = Replayer(2**30, capture)
    dots = [item.dots[:60] for item in constellations(11, noise=0.0015)]
    for chosen in (None, replayer):
        engine = Engine()
        events = []
        engine.replayer = chosen
        engine._batching = engine._batching._replace(searches=6)
        for keys in (range(6), range(6, 11)):
            for key in keys:
                engine.add(key, load_model("mnist"), dots[key], spec, key)
            events += drained(engine)
        runs.append((summary(events), [event.evaluations for _, event in events if hasattr(event, "number")]))
    assert runs[0] == runs[1]
    assert not replayer.failure and replayer.replays >= 2 * len(replayer._captured) > 0


def refuse(*_):
    raise RuntimeError("operation not permitted when stream is capturing")


@pytest.mark.parametrize("broken", [refuse, lambda work, *_: (graph := FrozenCall(work), graph.outputs, work() + 1)])
def test_a_capture_that_fails_or_differs_leaves_the_plain_launches(broken):
    replayer = Replayer(2**30, broken)
    with pytest.warns(UserWarning, match="CUDA graphs are off"):
        assert replayer.run("double", lambda rows: 2 * rows, torch.ones(5)).tolist() == [2] * 5
    assert replayer.run("double", lambda rows: 2 * rows, torch.ones(2)).tolist() == [2] * 2 and not replayer.replays


def test_old_graphs_make_room():
    replayer = Replayer(2_000, capture)
    for key in range(5):
        replayer.run(key, torch.neg, torch.ones(1, 100))
    assert [key[0] for key in replayer._captured] == [3, 4]
    assert sorted({padded_rows(rows) for rows in range(1, 33)}) == [1, 2, 3, 4, 6, 8, 12, 16, 24, 32]
