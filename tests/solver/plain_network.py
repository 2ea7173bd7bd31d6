"""The plain twin of the integer generator: torch's own transposed convolutions, on whole numbers in float64."""

import numpy as np
import torch
from torch.nn.functional import conv_transpose2d


class PlainNetwork:
    def __init__(self, layers):
        self._layers = layers

    def __call__(self, values, scales):
        values = values[:, :, None, None]
        scales = scales[:, None, None, None]
        *hidden, last = self._layers
        for layer in hidden:
            activations = (sums(values, layer) * layer.steps[:, None, None] * scales + layer.bias[:, None, None]).clip(
                0
            )
            scales = activations.max((1, 2, 3), keepdims=True).clip(1e-12) / 127
            values = np.rint(activations * (1 / scales))
        # tanh is taken in the middle of steps of 1 / 512, from -8 to 8
        entries = sums(values, last) * (scales * last.steps[0] * 512) + np.float32((float(last.bias[0]) + 8) * 512)
        arguments = (entries[:, 0].clip(0, 16 * 512 - 1).astype(int) + 0.5) / 512 - 8
        return ((np.tanh(arguments) + 1) * 127.5).astype(np.uint8)


def sums(values, layer):
    weights = torch.tensor(layer.weights).permute(0, 3, 1, 2).double()
    return conv_transpose2d(torch.tensor(values).double(), weights, None, layer.stride, layer.padding).float().numpy()
