"""The two real servers that tests share, since each takes many seconds to start."""

import os
import shutil
import signal
import subprocess
import sys

import pytest

from gensearch_models.shipped_files import SHIPPED_FOLDER
from tests.released.fixtures import FOLDER
from tests.server.examples import LAB, TOKEN
from tests.server.process import COMMAND, RunningServer


def started(request, log, *options, ended_by="SIGTERM"):
    if sys.platform == "win32":
        pytest.skip("the server does not run on Windows")
    running = RunningServer(
        [*COMMAND, "--port=0", "--metrics-port=0", "--http-port=0", "--device=cpu", *options], log, own_group=True
    )

    def stop():
        was_running = running.process.poll() is None
        running.stop(getattr(signal, ended_by))
        assert running.process.returncode == 0 or not was_running, log.read_text()[-2000:]

    request.addfinalizer(stop)
    running.wait_until_ready()
    return running


@pytest.fixture(scope="session")
def server(request, tmp_path_factory, plugin_folder):
    """Two CPU workers, some plug-ins, and the Fashion-MNIST weights a second time as a user's model, `mine`."""
    folder = tmp_path_factory.mktemp("server")
    state = folder / ("deeper-than-a-socket-path-allows-" * 4)
    mine = SHIPPED_FOLDER / "fashion"
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PYTHONPATH", str(plugin_folder), prepend=os.pathsep)
        options = "--workers=2", f"--state={state}", f"--model=mine={mine}", f"--allow-origin={LAB}/"
        running = started(request, folder / "log", *options, ended_by="SIGINT")
    running.state = state
    return running


@pytest.fixture(scope="session")
def guarded(request, tmp_path_factory):
    """With TLS and a token, whose files lie beside its log. It has 0.1.0's state, and other weights as `mnist`."""
    if not shutil.which("openssl"):
        pytest.skip("needs openssl")
    folder = tmp_path_factory.mktemp("guarded")
    make = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=test -addext subjectAltName=IP:127.0.0.1"
    subprocess.run([*make.split(), "-keyout", "key", "-out", "cert"], cwd=folder, check=True, capture_output=True)
    (folder / "token").write_text(f"\ufeff{TOKEN}\r\n")
    shutil.copy(FOLDER / "jobs.sqlite", folder)
    options = [f"--tls-cert={folder}/cert", f"--tls-key={folder}/key", f"--token-file={folder}/token"]
    options += ["--workers=1", f"--state={folder}", f"--model=mnist={SHIPPED_FOLDER / 'fashion'}"]
    return started(request, folder / "log", *options, ended_by="SIGHUP")
