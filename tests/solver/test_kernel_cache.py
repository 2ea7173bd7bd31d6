import importlib
import sys
from pathlib import Path

import numba
import numpy as np
import pytest

from gensearch.kernels.kernel_cache import KernelFiles

SOURCES = {
    "tiny_constants": "import numpy as np\nSTEP = 1\nTABLE = np.array([10])\nUNUSED = 0\n",
    "tiny_helper": "def scaled(value):\n    return 2 * value\n",
    "tiny_kernel": (
        "import tiny_constants, tiny_helper\nfrom tiny_constants import STEP\n"
        "from gensearch.kernels.compiling import cpu_kernel\nscaled = cpu_kernel(tiny_helper.scaled)\n"
        "@cpu_kernel\ndef kernel(value):\n    return scaled(value) + STEP + tiny_constants.TABLE[0]\n"
    ),
}


@pytest.fixture
def folder(tmp_path, monkeypatch):
    for name, source in SOURCES.items():
        (tmp_path / f"{name}.py").write_text(source)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    monkeypatch.setattr(numba.config, "CACHE_DIR", "")
    yield tmp_path
    for name in SOURCES:
        sys.modules.pop(name, None)


def run_afresh():
    """The kernel's answer, and whether it came from the disk."""
    for name in SOURCES:
        sys.modules.pop(name, None)
    kernel = importlib.import_module("tiny_kernel").kernel
    return kernel(100), bool(kernel.stats.cache_hits)


def damaged(content, random):
    yield b""
    yield content[: random.integers(1, len(content))]
    yield bytes(len(content))
    yield content + b"\0"
    for place in 0, *random.integers(0, len(content), 3), len(content) - 1:
        yield content[:place] + bytes([content[place] ^ 1 << random.integers(8)]) + content[place + 1 :]


def test_a_damaged_kernel_is_compiled_again_and_stored_again(folder):
    assert [run_afresh(), run_afresh()] == [(211, False), (211, True)]
    (path,) = folder.glob("__pycache__/tiny_kernel.*")
    for content in damaged(path.read_bytes(), np.random.default_rng(0)):
        path.write_bytes(content)
        assert run_afresh() == (211, False)
    assert run_afresh() == (211, True)


def test_no_flipped_bit_and_no_other_keys_file_is_loaded(folder):
    files = KernelFiles(importlib.import_module("tiny_helper").scaled, None)
    files.save((9, 0), b"machine code")
    (path,) = folder.glob("__pycache__/*.nbc")
    content = path.read_bytes()
    assert files.load((9, 0)) == b"machine code"
    for bit in range(8 * len(content)):
        path.write_bytes((int.from_bytes(content) ^ 1 << bit).to_bytes(len(content)))
        assert files.load((9, 0)) is None
    files.save((8, 0), b"other code")
    (other,) = set(folder.glob("__pycache__/*.nbc")) - {path}
    other.replace(path)
    assert files.load((9, 0)) is None


@pytest.mark.parametrize(
    ("name", "old", "new", "expected"),
    [
        ("tiny_constants", "STEP = 1", "STEP = 2", (212, False)),
        ("tiny_constants", "[10]", "[20]", (221, False)),
        ("tiny_helper", "2 *", "3 *", (311, False)),
        ("tiny_constants", "UNUSED = 0", "UNUSED = 1", (211, True)),
    ],
)
def test_a_kernel_notices_what_it_uses_from_other_files_and_nothing_else(folder, name, old, new, expected):
    run_afresh()
    (folder / f"{name}.py").write_text(SOURCES[name].replace(old, new))
    assert run_afresh() == expected


def test_a_kernel_runs_when_it_cannot_be_stored(folder, monkeypatch):
    def fail(*_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(Path, "write_bytes", fail)
    assert run_afresh() == (211, False)
    monkeypatch.setattr("numba.core.caching._CacheLocator.ensure_cache_path", fail)
    assert run_afresh() == (211, False)
    files = KernelFiles(sys.modules["tiny_helper"].scaled, None)
    files.save("key", 1)
    assert files.load("key") is None
