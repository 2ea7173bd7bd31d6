import ipaddress
import re
import shutil
import subprocess
import sys

import pytest

# Ray's GPUs are only numbers, so placement can be tried without one.
TWO_LOGICAL_GPUS = """
import os, time
from gensearch_server.cluster import embedded_cluster

class Probe:
    def gpu(self):
        return os.environ["CUDA_VISIBLE_DEVICES"]

with embedded_cluster(cpus=1, gpus=2) as cluster:
    import ray
    probes = [cluster.start(Probe) for _ in range(cluster.places())]
    print(cluster.device, *sorted(ray.get([probe.gpu.remote() for probe in probes])))
    time.sleep(3)  # Ray's usage statistics start in the background
"""


def test_ray_stays_on_loopback_and_gives_each_worker_a_gpu_of_its_own(tmp_path, monkeypatch):
    isolated = ["unshare", "--map-root-user", "--net", "sh", "-c", 'ip link set lo up && exec "$@"', "-"]
    tools = all(map(shutil.which, ["unshare", "ip", "strace"]))
    if not tools or subprocess.run([*isolated, "strace", "true"], capture_output=True).returncode:
        pytest.skip("needs strace, and a network namespace to hold whatever Ray might send")
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    trace = ["strace", "-f", "--seccomp-bpf", "-e", "trace=bind,connect,sendto", "-o", tmp_path / "trace"]
    run = subprocess.run([*isolated, *trace, sys.executable, "-c", TWO_LOGICAL_GPUS], capture_output=True, text=True)
    assert run.stdout == "cuda:0 0 1\n", run.stderr
    found = re.findall(r'inet_(?:addr\(|pton\(AF_INET6, )"(?:::ffff:)?([^"]+)"', (tmp_path / "trace").read_text())
    assert found
    assert {address for address in found if not ipaddress.ip_address(address).is_loopback} == set()


def test_a_ray_that_was_imported_too_early_is_not_started(monkeypatch):
    from gensearch_server.cluster import embedded_cluster

    monkeypatch.setitem(sys.modules, "ray", None)
    monkeypatch.delenv("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER", raising=False)
    with pytest.raises(RuntimeError, match="loopback"), embedded_cluster(1):
        pass
