import os
import subprocess
import sys

import numpy as np
import pytest

from gensearch_cli.commands import solve
from gensearch_cli.main import build_parser, main
from gensearch_cli.output import print_json
from gensearch_cli.search_flags import spec_from
from gensearch_core import __version__
from gensearch_core.errors import InputError
from gensearch_core.spec import PRESETS, SETTINGS

SOLVE = ["solve", "x.png", "--model", "mnist"]


def spec_of(*flags):
    return spec_from(build_parser().parse_args([*SOLVE, *flags]))


def test_help_and_version_load_nothing_heavy():
    done = subprocess.run([sys.executable, "-X", "importtime", "-m", "gensearch_cli", "--version"], capture_output=True)
    loaded = {line.split("|")[-1].strip() for line in done.stderr.decode().splitlines()}
    assert done.stdout.decode() == f"gensearch {__version__}\n"
    assert "gensearch_core.spec" in loaded
    assert not loaded & {"numpy", "rich", "torch", "numba", "ray", "grpc", "cv2"}


@pytest.mark.parametrize(
    ("error", "status", "line"),
    [
        (InputError("a\nb\x1b[2J.png: is blank"), 1, r"gensearch: a\nb\x1b[2J.png: is blank"),
        (PermissionError(13, "Permission denied", "out"), 1, "gensearch: out: Permission denied"),
        (KeyboardInterrupt(), 130, "gensearch: interrupted"),
    ],
)
def test_a_failure_is_one_line(monkeypatch, capsys, error, status, line):
    def fail(args):
        raise error

    monkeypatch.setattr(solve, "run", fail)
    assert main(SOLVE) == status
    assert capsys.readouterr() == ("", line + "\n")


def test_misuse_is_one_line(capsys):
    with pytest.raises(SystemExit, match="2"):
        main(["solve", "--model=mnist"])
    assert capsys.readouterr().err.count("\n") == 1


def test_a_closed_pipe_is_quiet(tmp_path):
    reader, writer = os.pipe()
    os.close(reader)
    command = [sys.executable, "-m", "gensearch_cli", *SOLVE, "--json"]
    done = subprocess.run(command, stdout=writer, stderr=subprocess.PIPE, cwd=tmp_path)
    os.close(writer)
    assert (done.returncode, done.stderr) == (141, b"")


def test_json_is_strict_and_one_line(capsys):
    print_json({"a": np.array([1.5, np.nan]), "b": np.int32(2), "c": -np.inf, "d": "NaN\n"})
    assert capsys.readouterr().out == '{"a": [1.5, null], "b": 2, "c": null, "d": "NaN\\n"}\n'


@pytest.mark.parametrize("name", PRESETS)
def test_every_preset_can_be_named_or_spelt_out(name):
    values = {setting: getattr(PRESETS[name], setting) for setting in SETTINGS}
    spelt_out = [f"--set={setting}={value}" for setting, value in values.items() if value != ()]
    assert spec_of("--preset", name) == spec_of(*spelt_out) == PRESETS[name]


def test_flags_override_the_preset():
    spec = spec_of("--generations", "0", "--set", "parent-share = .5", "--set", "generator=plain")
    assert (spec.generations, spec.parent_share, spec.generator) == (0, 0.5, "plain")


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--set", "voters"], "must be NAME=VALUE"),
        (["--set", "voter=3"], "did you mean voters"),
        (["--set", "voters=many"], "voters: must be a whole number"),
        (["--set", "parent_share=0,5"], "parent_share: must be a number"),
        (["--population", "20", "--set", "population=30"], "given twice"),
    ],
)
def test_a_bad_setting_is_named(flags, cause):
    with pytest.raises(InputError, match=cause):
        spec_of(*flags)
