import socket
from pathlib import Path

import pytest

from gensearch_cli.main import main
from gensearch_core.errors import InputError
from gensearch_server.config import Config


@pytest.mark.parametrize(
    ("settings", "gpus", "expected"),
    [({}, 0, ("CPU", 8)), ({}, 2, ("GPU", 2)), ({"device": "cpu"}, 2, ("CPU", 8)), ({"workers": 1}, 2, ("GPU", 1))],
)
def test_one_worker_for_each_gpu_or_else_each_core(tmp_path, settings, gpus, expected):
    assert Config(tmp_path, **settings).workers_wanted(gpus, cores=8) == expected


@pytest.mark.parametrize(
    ("settings", "gpus"),
    [
        ({"device": "cuda"}, 0),
        ({"workers": 3}, 2),
        ({"workers": 0}, 0),
        ({"port": 65_536}, 0),
        ({"host": "0.0.0.0"}, 0),
        ({"host": "no address"}, 0),
        ({"state": Path(__file__)}, 0),
    ],
)
def test_a_bad_setting_is_named(tmp_path, settings, gpus):
    with pytest.raises(InputError, match=f"^{next(iter(settings))}: "):
        Config(**{"state": tmp_path} | settings).workers_wanted(gpus, cores=8)


def test_a_port_in_use_gets_one_line(tmp_path, capsys):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        assert main(["serve", f"--port={port}", f"--state={tmp_path}"]) == 1
    assert capsys.readouterr().err == f"gensearch: port: cannot listen on 127.0.0.1:{port}: Address already in use\n"
