import ipaddress
import re
import secrets
import shutil
import socket
import subprocess
import sys
from contextlib import ExitStack
from unittest.mock import Mock

import psutil
import pytest

from gensearch import Solver
from gensearch_cli.main import main
from gensearch_client import Client
from gensearch_models.shipped_files import SHIPPED_FOLDER
from tests.server.examples import LONG, assert_same_solution, ring
from tests.server.process import COMMAND, WORKER, RunningServer, descendants, eventually, is_gone

if sys.platform == "win32":
    pytest.skip("the server does not run on Windows", allow_module_level=True)

# Ray's GPUs are only numbers, so placement can be tried without one.
PROBES = """
import os, time
from contextlib import closing
from gensearch_server.cluster import LoopbackNodes, WorkerSize, embedded_cluster, joined_cluster
from gensearch_server.cleaner import scratch_folder

class Probe:
    def gpu(self):
        return os.environ["CUDA_VISIBLE_DEVICES"]

def show(cluster, size):
    import ray
    count = size.fitting_in(cluster.resources().total["GPU"])
    probes = [cluster.start(size, Probe) for _ in range(count)]
    print(size.device, *sorted(ray.get([probe.gpu.remote() for probe in probes], timeout=120)))
    extra = cluster.start(size, Probe)
    time.sleep(3)  # Ray's usage statistics start in the background
    assert size.fitting_in(cluster.resources().free["GPU"]) == 0
    assert not ray.wait([extra.gpu.remote()], timeout=0.5)[0]
"""
EMBEDDED = """
from gensearch_server.cluster.confinement import private_ray, restore_home

private_ray()
from ray._private import services

real_get_node = services.get_node

def time_out_once(*_):  # Ray calls it once its processes are running, so they must be cleared away
    services.get_node = real_get_node
    raise Exception("The current node timed out during startup.")

services.get_node = time_out_once

class Home:
    def path(self):
        restore_home()
        return os.path.expanduser("~")

with scratch_folder() as scratch, embedded_cluster(scratch, cpus=1, gpus=2) as cluster:
    import psutil, ray
    assert services.get_node is real_get_node
    alive = [child.name() for child in psutil.Process().children() if child.status() != "zombie"]
    assert alive.count("raylet") == 1, alive
    home = cluster.start(WorkerSize("CPU"), Home)
    assert ray.get(home.path.remote(), timeout=120) == os.path.expanduser("~")
    show(cluster, WorkerSize("GPU", 3))
"""
JOINED = """
with scratch_folder() as scratch, closing(LoopbackNodes(scratch)) as nodes:
    nodes.add(cpus=1, gpus=1)
    with joined_cluster(nodes.address) as cluster:
        nodes.add(cpus=0, gpus=2)
        show(cluster, WorkerSize("GPU"))
"""


@pytest.mark.parametrize(("script", "gpus"), [(EMBEDDED, "0 0 0 1 1 1"), (JOINED, "0 0 1")], ids=["embedded", "joined"])
def test_ray_stays_on_loopback_and_gives_each_worker_its_share_of_a_gpu(tmp_path, monkeypatch, script, gpus):
    isolated = ["unshare", "--map-root-user", "--net", "sh", "-c", 'ip link set lo up && exec "$@"', "-"]
    tools = all(map(shutil.which, ["unshare", "ip", "strace"]))
    can_trace = tools and not subprocess.run([*isolated, "strace", "true"], capture_output=True).returncode
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    trace = ["strace", "-f", "--seccomp-bpf", "-e", "trace=bind,connect,sendto", "-o", tmp_path / "trace"]
    command = [*(isolated + trace if can_trace else []), sys.executable, "-c", PROBES + script]
    run = subprocess.run(command, capture_output=True, text=True)
    assert (run.stdout, run.returncode) == (f"cuda:0 {gpus}\n", 0), run.stderr
    if not can_trace:
        pytest.skip("the GPUs were placed rightly, but tracing Ray's addresses needs strace and a network namespace")
    found = re.findall(r'inet_(?:addr\(|pton\(AF_INET6, )"(?:::ffff:)?([^"]+)"', (tmp_path / "trace").read_text())
    assert found
    assert {address for address in found if not ipaddress.ip_address(address).is_loopback} == set()


def test_a_ray_that_was_imported_too_early_is_not_started(monkeypatch, tmp_path):
    from gensearch_server.cluster import embedded_cluster

    monkeypatch.setitem(sys.modules, "ray", None)
    monkeypatch.delenv("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER", raising=False)
    with pytest.raises(RuntimeError, match="loopback"), embedded_cluster(tmp_path, 1):
        pass


def test_a_ray_that_never_starts_is_tried_three_times_and_gets_one_line(monkeypatch, tmp_path, capsys):
    ray = Mock()
    ray.init.side_effect = Exception("The current node timed out during startup. This could happen because\nof")
    monkeypatch.setattr("gensearch_server.cluster.confinement.private_ray", lambda: ray)
    assert main(["serve", "--port=0", "--device=cpu", f"--state={tmp_path}"]) == 1
    assert ray.init.call_count == 3
    assert capsys.readouterr().err.endswith(
        "gensearch: Ray did not start in 3 tries (The current node timed out during startup); "
        "if the machine is very busy, try again later\n"
    )


NODES = """
import sys
from contextlib import closing
from gensearch_server.cluster import LoopbackNodes
from gensearch_server.cleaner import scratch_folder

with scratch_folder() as scratch, closing(LoopbackNodes(scratch)) as nodes:
    added = []
    print(nodes.address, flush=True)
    for line in sys.stdin:
        added.append(nodes.add(cpus=1)) if line == "add\\n" else nodes.kill(added.pop(0))
"""


def test_nodes_that_join_are_used_and_nodes_that_leave_are_survived(tmp_path, monkeypatch):
    monkeypatch.setenv("RAY_AUTH_MODE", "token")
    monkeypatch.setenv("RAY_AUTH_TOKEN", secrets.token_hex(32))
    model = shutil.copytree(SHIPPED_FOLDER / "fashion", tmp_path / "model")
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True, "bufsize": 1}
    with subprocess.Popen([sys.executable, "-c", NODES], **pipes) as nodes, ExitStack() as stack:
        options = [f"--ray-address={nodes.stdout.readline().strip()}", f"--model=mine={model}", f"--state={tmp_path}"]
        server = RunningServer([*COMMAND, "--port=0", "--metrics-port=0", *options], tmp_path / "log")
        stack.callback(server.stop)
        eventually(lambda: "waiting for a node" in server.log.read_text())
        shutil.rmtree(model)  # so the weights can reach a worker only through Ray
        print("add", file=nodes.stdin)
        server.wait_until_ready()
        client = stack.enter_context(Client(server.address))
        (first_worker,) = descendants(psutil.Process(nodes.pid), WORKER)
        print("add", file=nodes.stdin)
        eventually(lambda: server.metric("gensearch_workers") == 2, pause=0.2)

        stream = client.stream(ring(), "mine", **LONG)  # of two idle workers, the older gets it
        next(stream)
        first_worker.suspend()  # a lost node falls silent, whereas a worker would outlive its raylet for a moment
        stack.callback(lambda: is_gone(first_worker) or first_worker.kill())
        print("kill", file=nodes.stdin)
        assert_same_solution(list(stream)[-1], Solver(device="cpu").solve(ring(), "fashion", **LONG))
        assert server.metric('gensearch_searches_total{outcome="retried"}') == 1
        eventually(lambda: server.log.read_text().count("CPUs in the cluster: 1") == 2)
        server.stop()
        assert server.process.returncode == 0


def test_a_cluster_that_is_not_there_gets_one_line(tmp_path, capsys):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{closed.getsockname()[1]}"
        assert main(["serve", "--port=0", f"--state={tmp_path}", f"--ray-address={address}"]) == 1
    assert capsys.readouterr().err.endswith(f"gensearch: ray-address: cannot reach {address}: Connection refused\n")
