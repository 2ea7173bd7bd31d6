import numpy as np
import torch

from gensearch.randomness import Draws, search_key


def test_words_are_splitmix64():
    words = Draws(torch.tensor([1234567]), 0).words(3)[0].numpy().view(np.uint64)
    assert words.tolist() == [6457827717110365317, 3203168211198807973, 9817491932198370423]


def test_draws_have_their_distributions():
    draws = Draws(torch.tensor([5]), 3)
    normal = draws.normal(400, 250)
    uniform = draws.uniform(100_000)
    assert abs(normal.mean()) < 0.01 and abs(normal.std() - 1) < 0.01
    assert uniform.min() > 0 and uniform.max() < 1 and abs(uniform.var() - 1 / 12) < 0.002
    assert abs(draws.chance(0.3, 100_000).float().mean() - 0.3) < 0.005
    assert not draws.chance(0, 200_000).any() and draws.chance(1, 200_000).all()
    assert (draws.below(7, 70_000).flatten().bincount() - 10_000).abs().max() < 400


def test_draws_depend_on_the_key_and_the_generation_alone():
    batch = Draws(torch.tensor([1, -2, 3]), 4).normal(9, 5)
    assert torch.equal(Draws(torch.tensor([-2]), 4).normal(9, 5)[0], batch[1])
    assert not torch.equal(Draws(torch.tensor([-2]), 5).normal(9, 5)[0], batch[1])
    dots = np.array([[1, 2], [3, 4]])
    assert len({search_key(0, dots), search_key(1, dots), search_key(0, dots + 1)}) == 3
