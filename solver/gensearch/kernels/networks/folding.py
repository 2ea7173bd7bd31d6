"""A trained network with its batch norm folded into the convolutions."""

import copy

from torch import nn
from torch.nn.utils.fusion import fuse_conv_bn_eval

from gensearch_models.networks import Generator


def folded(network: nn.Sequential) -> nn.Sequential:
    """A frozen copy of a network, in which each batch norm is merged into the convolution before it."""
    layers: list[nn.Module] = []
    for layer in network:
        if isinstance(layer, nn.BatchNorm2d):
            before = layers.pop()
            assert isinstance(before, nn.Conv2d | nn.ConvTranspose2d)
            layers.append(fuse_conv_bn_eval(before, layer, transpose=isinstance(before, nn.ConvTranspose2d)))
        else:
            layers.append(copy.deepcopy(layer))
    return nn.Sequential(*layers).eval().requires_grad_(False)


def folded_layers(generator: Generator) -> list[nn.ConvTranspose2d]:
    """A generator's convolutions in order, each with its batch norm merged in."""
    return [layer for layer in folded(generator) if isinstance(layer, nn.ConvTranspose2d)]
