"""Real servers for tests. Import the `server` fixture into any conftest.py: all of them get the same process."""

import subprocess
import sys
import time
from contextlib import suppress

import psutil
import pytest

from gensearch_models.model import SHIPPED_FOLDER

COMMAND = [sys.executable, "-c", "import sys; from gensearch_cli.main import main; sys.exit(main())", "serve"]
_SHARED = pytest.StashKey()


class RunningServer:
    def __init__(self, command, log):
        self.log = log
        with log.open("w") as stderr:
            self.process = psutil.Popen(command, stdout=subprocess.PIPE, stderr=stderr, text=True)

    def wait_until_ready(self):
        line = self.process.stdout.readline()
        assert line.startswith("Serving on "), self.log.read_text()
        self.address = line.split()[-1]

    def family(self):
        return self.process.children(recursive=True)

    def workers(self):
        found = []
        for process in self.family():
            with suppress(psutil.Error):
                if process.cmdline()[0:1] and process.cmdline()[0].startswith("ray::Worker"):
                    found.append(process)
        return found

    def stop(self):
        if self.process.poll() is None:
            self.process.terminate()
            try:
                self.process.wait(60)
            except psutil.TimeoutExpired:
                self.process.kill()
                raise
        self.process.stdout.close()


def eventually(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.05)


@pytest.fixture(scope="session")
def server(pytestconfig, tmp_path_factory):
    """Two CPU workers, and the Fashion-MNIST weights a second time as a user's model, `mine`."""
    if _SHARED not in pytestconfig.stash:
        folder = tmp_path_factory.mktemp("server")
        state = folder / ("deeper-than-a-socket-path-allows-" * 4)
        options = ["--port=0", "--device=cpu", "--workers=2", f"--state={state}"]
        running = RunningServer([*COMMAND, *options, f"--model=mine={SHIPPED_FOLDER / 'fashion'}"], folder / "log")
        pytestconfig.add_cleanup(running.stop)
        running.wait_until_ready()
        pytestconfig.stash[_SHARED] = running
    return pytestconfig.stash[_SHARED]
