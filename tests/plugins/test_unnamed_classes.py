import pytest
import torch

from gensearch import Prior, Solver
from tests.server.examples import ring


class Discs(Prior):
    name = "discs"
    identity = "discs 1"
    genes = 3

    def draw(self, latents):
        distances = torch.hypot(*torch.meshgrid(*[torch.arange(28) - 13.5] * 2, indexing="ij"))
        return (255 * (distances < 8 + 2 * latents[:, -1:, None])).to(torch.uint8)


def by_size(self, images):
    is_large = images.float().mean((1, 2)) > 60
    return torch.stack([~is_large, is_large], 1).float()


@pytest.mark.parametrize(
    ("members", "names"),
    [
        ({}, ("object",)),
        ({"class_names": None}, ("object",)),
        ({"class_names": "disc"}, ("disc",)),
        ({"class_genes": 2}, ("0", "1")),
        ({"classify": by_size}, ("0", "1")),
    ],
)
def test_a_prior_without_a_list_of_class_names_is_searched(members, names):
    prior = type("Own", (Discs,), members)()
    solution = Solver("cpu", cores=1).solve(ring(), prior, population=8, generations=1, warm_start=50, pose="fixed")
    assert solution.answer.provenance.class_names == names
