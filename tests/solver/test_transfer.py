import numpy as np
import pytest
import torch

from gensearch.transfer import pack


@pytest.mark.parametrize("searches", [1, 3])
def test_packed_tensors_come_back_with_their_types_shapes_and_values(searches):
    numbers = torch.randn(searches, 5, 3, generator=torch.Generator().manual_seed(0)) * 50
    tensors = [
        numbers > 0,
        numbers,
        numbers[:, 2, 1].long(),
        numbers.transpose(1, 2).short(),
        numbers[:, :1, 0].double(),
    ]

    arrays = pack(*tensors).to_host()

    for tensor, array in zip(tensors, arrays, strict=True):
        np.testing.assert_array_equal(array, tensor.numpy(), strict=True)
