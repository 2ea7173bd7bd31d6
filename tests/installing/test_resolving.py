"""The README's commands and the container images find a wheel for everything, on machines other than this one."""

import os
import re
import sys
import tomllib

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from gensearch_core.extras import install_command
from tests.installing.environments import ROOT, uv

PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
PYTHONS = [each.rpartition(" ")[2] for each in PROJECT["classifiers"] if each.startswith("Programming Language")]
LINUX = ["x86_64-manylinux_2_28", "aarch64-manylinux_2_28"]
PLATFORMS = [*LINUX, "aarch64-apple-darwin", "x86_64-pc-windows-msvc"]
OLDEST_MACOS = "14.0"  # torch has no wheel for an older one


def extras_in(file):
    """What each of a file's commands installs of this project: "" or the name of an extra."""
    return set(re.findall(r'(?:--editable|constraints\.txt) "?\.(?:\[(\w+)\]")?$', (ROOT / file).read_text(), re.M))


def resolved(platform, python, extra=""):
    options = [
        "--python",
        sys.executable,
        "--python-platform",
        platform,
        "--python-version",
        python,
        "--only-binary",
        ":all:",
    ]
    options += ["--constraint", "constraints.txt", "--no-header", "--no-annotate", *["--extra", extra] * bool(extra)]
    environment = os.environ | {"MACOSX_DEPLOYMENT_TARGET": OLDEST_MACOS}
    return set(uv("pip", "compile", "pyproject.toml", *options, cwd=ROOT, env=environment).split())


@pytest.fixture(scope="module")
def locked():
    return {line.partition(" ")[0] for line in (ROOT / "constraints.txt").read_text().splitlines()}


@pytest.mark.parametrize("platform", PLATFORMS)
@pytest.mark.parametrize("python", PYTHONS)
def test_make_demo_and_make_test_resolve_to_the_lock(platform, python, locked):
    assert extras_in("Makefile") == {"", "dev"}
    demo = resolved(platform, python)
    tests = resolved(platform, python, "dev")
    assert demo < tests <= locked
    assert not [pin for pin in demo if pin.startswith(("pytest", "mypy", "ruff", "playwright"))]


@pytest.mark.parametrize("platform", LINUX)
def test_both_images_resolve_to_the_lock(platform, locked):
    (python,) = set(re.findall(r"^FROM python:([\d.]+)", (ROOT / "Dockerfile").read_text(), re.M))
    assert extras_in("Dockerfile") == {""}
    pins = resolved(platform, python)
    assert pins <= locked
    assert {"cuda-core", "cuda-bindings", "nvidia-cuda-nvrtc", "triton"} <= {pin.partition("==")[0] for pin in pins}


def test_the_light_client_asks_for_nothing_that_the_full_install_lacks():
    light = tomllib.loads((ROOT / "client" / "pyproject.toml").read_text())["project"]
    assert set(light["dependencies"]) < set(PROJECT["dependencies"])
    assert light["requires-python"] == PROJECT["requires-python"]


def test_the_images_are_given_every_package():
    admitted = set(re.findall(r"^!(\w+)$", (ROOT / ".dockerignore").read_text(), re.M))
    assert admitted == {path.parents[1].name for path in ROOT.glob("*/gensearch*/__init__.py")}


@pytest.mark.parametrize("extra", ["study", "notebook"])
def test_advice_names_an_extras_own_libraries(extra):
    named = {canonicalize_name(Requirement(each).name) for each in re.findall(r'"(.*?)"', install_command(extra))}
    assert named >= {Requirement(each).name for each in PROJECT["optional-dependencies"][extra]} - {"gensearch"}
    assert "gensearch" not in named  # it is on no index, where a stranger may have taken the name
