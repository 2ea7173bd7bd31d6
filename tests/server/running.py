"""Real servers for tests. Import the `server` fixture into any conftest.py: all of them get the same process."""

import pytest

from benchmarks.soak.server import COMMAND, RunningServer
from gensearch_models.model import SHIPPED_FOLDER

_SHARED = pytest.StashKey()


@pytest.fixture(scope="session")
def server(pytestconfig, tmp_path_factory):
    """Two CPU workers, and the Fashion-MNIST weights a second time as a user's model, `mine`."""
    if _SHARED not in pytestconfig.stash:
        folder = tmp_path_factory.mktemp("server")
        state = folder / ("deeper-than-a-socket-path-allows-" * 4)
        options = ["--port=0", "--metrics-port=0", "--device=cpu", "--workers=2", f"--state={state}"]
        running = RunningServer([*COMMAND, *options, f"--model=mine={SHIPPED_FOLDER / 'fashion'}"], folder / "log")
        pytestconfig.add_cleanup(running.stop)
        running.wait_until_ready()
        running.state = state
        pytestconfig.stash[_SHARED] = running
    return pytestconfig.stash[_SHARED]
