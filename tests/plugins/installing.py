"""The examples and some faulty plug-ins, installed in a folder as a user's would be."""

import shutil
import sys
from pathlib import Path

import pytest

from gensearch import plugins
from tests.installing.environments import ROOT, uv

FAULTY = """
[gensearch.priors]
flat = faulty:Flat
unready = faulty:Unready
[gensearch.fitnesses]
fussy = faulty:Fussy
[gensearch.methods]
quitting = faulty:Quitting
stuck = faulty:Stuck
sleeping = faulty:Sleeping
missing = no_such_module:Method
"""


@pytest.fixture(scope="session")
def plugin_folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("plugins")
    options = ["--python", sys.executable, "--no-deps", "--no-build-isolation", "--no-cache"]
    uv("pip", "install", *options, "--target", folder, ROOT / "examples")
    shutil.copy(Path(__file__).with_name("faulty.py"), folder)
    (listing := folder / "faulty-1.dist-info").mkdir()
    (listing / "METADATA").write_text("Metadata-Version: 2.1\nName: faulty\nVersion: 1\n")
    (listing / "entry_points.txt").write_text(FAULTY)
    return folder


@pytest.fixture
def installed_plugins(plugin_folder, monkeypatch):
    monkeypatch.syspath_prepend(plugin_folder)
    plugins.installed.cache_clear()
    yield
    plugins.installed.cache_clear()
