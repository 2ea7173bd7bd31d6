"""However a server is ended, it leaves no process and no scratch folder."""

import os
import signal
import subprocess
import sys

import psutil
import pytest

from tests.server.process import COMMAND, RAYLET, WORKER, descendants, eventually, is_gone

if sys.platform == "win32":
    pytest.skip("the server does not run on Windows", allow_module_level=True)

# Stands in for a server, with a process that ends no sooner than its scratch folder, and a drain that never ends.
STAND_IN = """
import os, pathlib, subprocess, sys, time
from gensearch_server.cleaner import mark_of
from gensearch_server.state import claimed_state
from gensearch_server.stopping import StopSignals

with StopSignals() as signals, claimed_state(pathlib.Path(sys.argv[1])) as scratch:
    subprocess.Popen(["sleep", "600"], env=os.environ | mark_of(scratch), start_new_session=True)
    if "drain" in sys.argv:
        signals.drain_with(lambda is_hurried: os.write(1, b"%d\\n" % is_hurried), 600)
    os.write(1, b"ready\\n")
    time.sleep(600)
"""


def heed_quit():
    """A shell's background commands, as these tests may be, ignore it."""
    signal.signal(signal.SIGQUIT, signal.SIG_DFL)


@pytest.fixture
def start(request):
    def start(*command, **streams):
        process = psutil.Popen(command, start_new_session=True, preexec_fn=heed_quit, **streams)
        request.addfinalizer(lambda: process.poll() is not None or process.kill())
        return process

    return start


@pytest.fixture
def stand_in(start, tmp_path, request):
    def stand_in(*arguments, under=()):
        process = start(*under, sys.executable, "-c", STAND_IN, tmp_path, *arguments, stdout=subprocess.PIPE)
        request.addfinalizer(process.stdout.close)
        assert process.stdout.readline() == b"ready\n"
        return process

    return stand_in


def ended(process, state, number):
    """The exit status, once the signal has gone to the whole group and nothing is left."""
    family = process.children(recursive=True)
    scratch = (state / "live").readlink()
    os.killpg(process.pid, number)
    status = process.wait(30)
    eventually(
        lambda: all(map(is_gone, family)) and not scratch.exists(), seconds=20 if number == signal.SIGKILL else 0
    )
    assert not (state / "live").is_symlink()
    return status


@pytest.mark.parametrize("name", ["HUP", "QUIT", "TERM", "USR1", "USR2", "ALRM", "XCPU", "INT", "KILL"])
def test_every_ending_signal_leaves_nothing(stand_in, tmp_path, name):
    assert ended(stand_in(), tmp_path, getattr(signal, f"SIG{name}")) == {"INT": 130, "KILL": -9}.get(name, 0)


def test_nohup_holds_and_only_a_key_cuts_a_drain_short(stand_in, tmp_path):
    process = stand_in("drain", under=["nohup"])
    for _ in range(2):
        process.send_signal(signal.SIGHUP)
        process.terminate()
        assert process.stdout.readline() == b"0\n"
    assert ended(process, tmp_path, signal.SIGINT) == 0
    assert process.stdout.read() == b"1\n"


def test_the_next_start_clears_up_after_a_cleaner_that_was_killed_too(stand_in, tmp_path):
    first = stand_in()
    (sleeper,) = descendants(first, "sleep")
    scratch = (tmp_path / "live").readlink()
    for process in (*descendants(first, "python"), first):
        process.kill()
    first.wait()
    assert scratch.exists()
    second = stand_in()
    assert is_gone(sleeper) and not scratch.exists()
    ended(second, tmp_path, signal.SIGTERM)


@pytest.mark.parametrize(
    ("name", "awaited", "status"), [("SIGINT", RAYLET, 130), ("SIGKILL", "ray::Runtime", -9), ("SIGHUP", WORKER, 0)]
)
def test_a_server_that_is_starting_without_its_terminal_leaves_nothing(start, tmp_path, name, awaited, status):
    window, terminal = os.openpty()
    options = "--port=0", "--workers=1", "--device=cpu", f"--state={tmp_path}"
    server = start(*COMMAND, *options, stdout=terminal, stderr=terminal)
    os.close(terminal)
    os.close(window)
    eventually(lambda: descendants(server, awaited), pause=0.2)
    assert ended(server, tmp_path, getattr(signal, name)) == status
    assert (tmp_path / "ray-logs.tar.gz").is_file()
