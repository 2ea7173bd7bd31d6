"""`make test-installs`: whole installs outside the checkout, which take too long for `make test`."""

import json

import pytest

from tests.installing.environments import ROOT, Environment, run
from tests.released.fixtures import recorded
from tests.server.process import RunningServer

pytestmark = [pytest.mark.installs, pytest.mark.timeout(1_800)]

STREAMING = """
import hashlib, json, sys
from gensearch_client import Client
from gensearch_core.constellation import Constellation

item = Constellation("paper", json.loads(sys.argv[2]))
*steps, solution = Client(sys.argv[1]).stream(item, "mnist", preset="paper", generations=2)
bests = [(step.latents[0], step.images[0], step.coverage[0], step.fitnesses[0]) for step in steps]
print(json.dumps([hashlib.sha256(b"".join(array.tobytes() for array in best)).hexdigest()[:16] for best in bests]))
"""


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_an_install_serves_the_light_client_the_papers_search(source, light, tmp_path, request):
    """The git URL gives the last commit, not the working tree."""
    wanted = request.getfixturevalue("full_wheel") if source == "wheel" else f"git+{ROOT.as_uri()}"
    full = Environment(tmp_path / "full")
    full.install("pip")
    pip = [full.programs / "python", "-m", "pip", "install", "--constraint", ROOT / "constraints.txt"]
    run(*pip, wanted, cwd=tmp_path)
    options = ["--port=0", "--device=cpu", f"--state={tmp_path}"]
    server = RunningServer([full.programs / "gensearch", "serve", *options], tmp_path / "log")
    request.addfinalizer(server.stop)
    server.wait_until_ready()
    search = recorded("searches.json")["paper mnist 1"]
    digests = light.run("python", "-c", STREAMING, server.address, json.dumps(search["dots"]))
    assert json.loads(digests) == search["digests"][:3]
