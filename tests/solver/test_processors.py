"""The hand-written LLVM, compiled for processors other than the one that runs the tests."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
import torch

from gensearch.kernels.networks import byte_tile
from gensearch.kernels.networks.integer_generator import fastest_network
from gensearch.kernels.networks.integer_layers import integer_layers
from gensearch.kernels.networks.product_network import ProductNetwork
from gensearch_models.networks import Generator

AVX_512 = "+avx2,+avx512f,+avx512bw,+avx512vl"


def output_of(script, *arguments, **environment):
    command = [sys.executable, Path(__file__).with_name(script), *arguments]
    return subprocess.check_output(command, env=os.environ | environment, text=True)


@pytest.mark.slow
@pytest.mark.skipif(not byte_tile.IS_SUPPORTED, reason="needs an x86 processor with AVX2")
@pytest.mark.parametrize(
    ("name", "features", "instruction", "action"),
    [
        ("haswell", "+avx2", r"vpmaddubsw.*ymm", "run"),
        ("skylake-avx512", AVX_512, r"vpmaddubsw.*zmm", "compile"),
        ("cascadelake", f"{AVX_512},+avx512vnni", r"vpdpbusd.*zmm", "compile"),
        ("alderlake", "+avx2,+avxvnni", r"vpdpbusd.*ymm", "compile"),
    ],
)
def test_a_tile_becomes_each_x86_processors_byte_products(name, features, instruction, action):
    assembly = output_of("tile_for_processor.py", action, NUMBA_CPU_NAME=name, NUMBA_CPU_FEATURES=features)
    assert re.search(instruction, assembly)


def test_other_processors_get_the_librarys_product(monkeypatch):
    monkeypatch.setattr(byte_tile, "IS_SUPPORTED", False)
    with torch.no_grad():
        assert isinstance(fastest_network(integer_layers(Generator(4, 1).eval())), ProductNetwork)


@pytest.mark.slow
def test_the_canny_kernels_lanes_become_neon_instructions_on_arm(tmp_path):
    """Compiled, and never run."""
    environment = {"NUMBA_OPT": "0", "NUMBA_CPU_NAME": "generic", "NUMBA_CACHE_DIR": str(tmp_path)}
    parts = json.loads(output_of("lanes_for_arm.py", **environment))
    wanted = {"_resize": "mla", "_blur": "umull2", "_measure_strength": "abs", "_ridge_mask": "cmgt"}
    for name, instruction in wanted.items():
        assert re.search(rf"\b{instruction}\s+v\d+\..*\.8h", parts[name]), name
        assert not re.search(r"\b[us]mov\s", parts[name]), f"{name} takes lanes out one by one"
