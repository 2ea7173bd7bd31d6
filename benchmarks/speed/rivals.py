"""The generator's arithmetic, done by libraries: a layer's product at a time, or the whole network at once."""

import copy
import io
import os
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from onnx import TensorProto, helper, numpy_helper
from torch import nn

from gensearch.kernels.networks.folding import folded
from gensearch.kernels.networks.integer_product import Product
from gensearch_models.networks import Generator

os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # or ONNX Runtime reports to its makers; it is read at import

Draw = Callable[[torch.Tensor], torch.Tensor]


def numpy_product(matrix: np.ndarray) -> Product:
    """In float32, which holds the sums exactly."""
    right = matrix.astype(np.float32)
    return lambda left: left.astype(np.float32) @ right


def int_mm_product(matrix: np.ndarray) -> Product:
    """By torch's private product of 8-bit integers."""
    right = torch.from_numpy(matrix)
    return lambda left: torch._int_mm(torch.from_numpy(left), right).numpy()


def onednn_product(matrix: np.ndarray) -> Product:
    """With weights that are packed once. Its sums come as float32, which holds them exactly."""
    packed = torch.ops.onednn.qlinear_prepack(torch.from_numpy(matrix.T.copy()), None)
    weights = (packed, torch.ones(1), torch.zeros(1, dtype=torch.int64))  # with their scale and their zero point

    def multiply(left: np.ndarray) -> np.ndarray:
        output = (1.0, 0, torch.float32, "none", [], "")  # no scaling, no zero point and no activation
        return torch.ops.onednn.qlinear_pointwise(torch.from_numpy(left), 1.0, 0, *weights, None, *output).numpy()

    return _unsigned(multiply)


def onnx_product(matrix: np.ndarray) -> Product:
    """By a graph of ONNX Runtime that has only the operator MatMulInteger."""
    graph = helper.make_graph(
        [helper.make_node("MatMulInteger", ["left", "right"], ["sums"])],
        "product",
        [helper.make_tensor_value_info("left", TensorProto.UINT8, [None, len(matrix)])],
        [helper.make_tensor_value_info("sums", TensorProto.INT32, [None, matrix.shape[1]])],
        [numpy_helper.from_array(matrix, "right")],
    )
    model = helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 17)])
    session = _session(model.SerializeToString())
    return _unsigned(lambda left: session.run(None, {"left": left})[0])


def _unsigned(multiply: Product) -> Product:
    """Without VNNI, bytes above 127 can saturate. So negative inputs are multiplied apart, as in our kernel."""

    def product(left: np.ndarray) -> np.ndarray:
        if left.min() >= 0:
            return multiply(left.view(np.uint8))
        return multiply(left.clip(0).view(np.uint8)) - multiply((-left).clip(0).view(np.uint8))

    return product


def onnx_generator(generator: Generator) -> Draw:
    """In float32."""
    file = io.BytesIO()
    inputs = generator[0](torch.zeros(1, generator.genes))
    with warnings.catch_warnings(action="ignore"):  # this exporter is deprecated, but needs no further package
        shapes = {"input_names": ["genes"], "dynamic_axes": {"genes": [0]}}
        torch.onnx.export(folded(generator)[1:], (inputs,), file, dynamo=False, **shapes)
    session = _session(file.getvalue())
    return lambda latents: _greys(torch.from_numpy(session.run(None, {"genes": generator[0](latents).numpy()})[0]))


def quantized_generator(generator: Generator, latents: torch.Tensor) -> Draw:
    """torch's own 8-bit transposed convolutions, by oneDNN, with scales that are fixed from these latents."""
    quantization = torch.ao.quantization
    usual_engine = torch.backends.quantized.engine
    *layers, tanh = copy.deepcopy(folded(generator)[1:])
    network = nn.Sequential(quantization.QuantStub(), *layers, quantization.DeQuantStub(), tanh).eval()
    with warnings.catch_warnings(action="ignore"):  # deprecated too
        torch.backends.quantized.engine = "onednn"
        network.qconfig = quantization.default_qconfig
        quantization.prepare(network, inplace=True)(generator[0](latents))
        quantization.convert(network, inplace=True)
        torch.backends.quantized.engine = usual_engine
    return lambda latents: _greys(network(generator[0](latents).contiguous(memory_format=torch.channels_last)))


def _greys(images: torch.Tensor) -> torch.Tensor:
    return ((images[:, 0] + 1) * 127.5).to(torch.uint8)


def _session(model: bytes) -> Any:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.inter_op_num_threads = 1
    return onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])
