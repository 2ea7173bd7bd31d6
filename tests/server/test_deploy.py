"""What can be checked of the deployment files without Docker or Kubernetes."""

import re
import shutil
import subprocess
from pathlib import Path

import pytest
import yaml

from gensearch_cli.main import build_parser

ROOT = Path(__file__).parents[2]


def test_every_variable_is_a_setting_of_the_server():
    text = "".join(path.read_text() for path in (ROOT / "Dockerfile", *(ROOT / "deploy").iterdir()))
    settings = {*vars(build_parser().parse_args(["serve"])), "token", "cache"}
    assert {"host", "ray_address"} <= {name.lower() for name in re.findall(r"GENSEARCH_(\w+)", text)} <= settings


def test_the_manifest_has_the_pinned_ray_and_every_volume_that_it_mounts():
    claim, cluster, service = yaml.safe_load_all((ROOT / "deploy" / "kuberay.yaml").read_text())
    assert f"\nray=={cluster['spec']['rayVersion']}\n" in (ROOT / "constraints.txt").read_text()
    head = cluster["spec"]["headGroupSpec"]["template"]
    volumes = {volume["name"]: volume for volume in head["spec"]["volumes"]}
    assert {mount["name"] for each in head["spec"]["containers"] for mount in each["volumeMounts"]} == set(volumes)
    assert volumes["state"]["persistentVolumeClaim"]["claimName"] == claim["metadata"]["name"]
    assert service["spec"]["selector"] == head["metadata"]["labels"]


@pytest.mark.skipif(not shutil.which("docker-compose"), reason="needs docker-compose")
def test_compose_accepts_its_file_and_publishes_only_on_loopback():
    command = ["docker-compose", "--file", ROOT / "deploy" / "compose.yaml", "--profile", "cuda", "config"]
    services = yaml.safe_load(subprocess.check_output(command))["services"].values()
    assert {port["host_ip"] for service in services for port in service["ports"]} == {"127.0.0.1"}
    stages = re.findall(r"^FROM .* AS (\S+)", (ROOT / "Dockerfile").read_text(), re.MULTILINE)
    assert {service["build"]["target"] for service in services} == {"cpu", "cuda"} & set(stages)
