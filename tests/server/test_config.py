import shutil
import socket
from pathlib import Path

import pytest

from gensearch_cli.environment import token_from
from gensearch_cli.main import build_parser, main
from gensearch_core.errors import InputError
from gensearch_server.config import Config
from gensearch_server.state import claimed_state
from tests.server.examples import TOKEN


@pytest.mark.parametrize(
    ("settings", "gigabytes", "cores", "expected"),
    [
        ({}, [], 8, ("CPU", 8, 1)),
        ({"device": "cpu"}, [80, 80], 8, ("CPU", 8, 1)),
        ({}, [80], 16, ("GPU", 4, 4)),
        ({}, [80, 80], 8, ("GPU", 4, 2)),
        ({}, [80], 1, ("GPU", 1, 1)),
        ({}, [80, 8], 64, ("GPU", 2, 1)),
        ({"workers": 1}, [80, 80], 16, ("GPU", 1, 1)),
        ({"workers": 2}, [80, 80], 16, ("GPU", 2, 1)),
        ({"workers": 6}, [80, 80], 16, ("GPU", 6, 3)),
        ({"workers_per_gpu": 3}, [8, 8], 2, ("GPU", 6, 3)),
        ({"workers": 3, "workers_per_gpu": 3}, [80, 80], 16, ("GPU", 3, 3)),
    ],
)
def test_workers_follow_the_gpus_memory_and_the_cores(tmp_path, settings, gigabytes, cores, expected):
    assert Config(tmp_path, **settings).plan_for_machine([each * 10**9 for each in gigabytes], cores) == expected


def test_on_a_cluster_a_number_of_workers_is_still_a_number_of_gpus(tmp_path):
    assert Config(tmp_path).plan_for_cluster() == (None, None, None)
    assert Config(tmp_path, device="cuda", workers=3).plan_for_cluster() == ("GPU", 3, 1)


@pytest.mark.parametrize(
    ("settings", "gpus"),
    [
        ({"device": "cuda"}, 0),
        ({"workers": 3}, 2),
        ({"workers": 34}, 2),
        ({"workers": 0}, 0),
        ({"port": 65_536}, 0),
        ({"host": "0.0.0.0"}, 0),
        ({"host": "no address"}, 0),
        ({"host": "0.0.0.0", "token": "t" * 16}, 0),
        ({"token": "short"}, 0),
        ({"device": "tpu"}, 0),
        ({"state": Path(__file__)}, 0),
    ],
)
def test_a_bad_setting_is_named(tmp_path, settings, gpus):
    with pytest.raises(InputError, match=f"^{next(iter(settings))}: "):
        Config(**{"state": tmp_path} | settings).plan_for_machine([80 * 10**9] * gpus, cores=8)


@pytest.mark.parametrize(
    ("name", "value", "complaint"),
    [
        ("KEEP_DAYS", "-1", "keep-days: "),
        ("WORKERS_PER_GPU", "0", "workers-per-gpu: "),
        ("RAY_ADDRESS", "nowhere", "ray-address: "),
        ("TLS_CERT", "cert.pem", "go together"),
        ("MODEL", "a=b,c", "must be NAME=DIR"),
        ("TOKEN", "short", "token: "),
        ("HOST", "0.0.0.0", "or else --insecure"),
    ],
)
def test_a_setting_comes_from_the_environment(tmp_path, monkeypatch, capsys, name, value, complaint):
    monkeypatch.setenv(f"GENSEARCH_{name}", value)
    monkeypatch.setenv("GENSEARCH_INSECURE", "False")
    assert main(["serve", f"--state={tmp_path}"]) == 1
    assert complaint in capsys.readouterr().err


def test_a_token_from_a_file_may_bring_its_newline_into_the_environment(monkeypatch):
    monkeypatch.setenv("GENSEARCH_TOKEN", f"{TOKEN}\n")
    assert token_from(build_parser().parse_args(["serve"])) == TOKEN


def test_a_flag_wins_over_the_environment(monkeypatch):
    for name, value in {"PORT": "no number", "WORKERS": "3", "INSECURE": "true"}.items():
        monkeypatch.setenv(f"GENSEARCH_{name}", value)
    args = build_parser().parse_args(["serve", "--port=7"])
    assert (args.port, args.workers, args.insecure) == (7, 3, True)


def test_a_second_server_on_the_same_state_is_refused(server, capsys):
    assert main(["serve", "--port=0", f"--state={server.state}"]) == 1
    assert "another server is using" in capsys.readouterr().err
    assert main(["health", f"--state={server.state}"]) == 0


def test_a_server_on_a_copy_of_a_running_servers_state_leaves_that_one_alone(tmp_path):
    with claimed_state(tmp_path / "state") as scratch:
        with claimed_state(shutil.copytree(tmp_path / "state", tmp_path / "copy", symlinks=True)) as other:
            assert (tmp_path / "copy" / "live").readlink() == other
        assert scratch.is_dir()


def test_health_fails_without_a_server(tmp_path, capsys):
    assert main(["health", f"--state={tmp_path}"]) == 1
    assert "no server answers" in capsys.readouterr().err


def test_a_port_in_use_gets_one_line(tmp_path, capsys):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        assert main(["serve", f"--port={port}", f"--state={tmp_path}"]) == 1
    assert capsys.readouterr().err == f"gensearch: port: cannot listen on 127.0.0.1:{port}: Address already in use\n"
