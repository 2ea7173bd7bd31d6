import numba
import numpy as np
import pytest
from PIL import Image

from gensearch_cli.main import main
from gensearch_cli.progress import COMPILING, compilation_notice
from gensearch_cli.terminal_picture import braille_lines
from gensearch_core.samples import SAMPLES_FOLDER
from gensearch_core.solution import SHIPPED_MODELS, Candidate
from gensearch_models.datasets import PUBLIC_SETS
from gensearch_models.make_samples import make_samples


@pytest.mark.parametrize("terminal", ["0", "1"])
def test_the_demo_draws_every_sample_and_keeps_an_earlier_picture(tmp_path, monkeypatch, capsys, terminal):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setenv("TTY_COMPATIBLE", terminal)
    (tmp_path / "gensearch-demo").mkdir()
    (tmp_path / "gensearch-demo" / "demo.png").write_bytes(b"earlier")
    assert main(["demo", "--population", "16", "--generations", "1"]) == 0
    out, messages = capsys.readouterr()
    assert ("Preparing the fashion model" in messages) == (terminal == "1")
    assert out.count("Answer: ") == 4
    assert "Truth:  Ankle boot" in out
    assert ("generation 0" in out) == ("\x1b" in out) == (terminal == "1")
    assert (tmp_path / "gensearch-demo" / "demo.png").read_bytes() == b"earlier"
    with Image.open(tmp_path / "gensearch-demo" / "demo-2.png") as picture:
        picture.verify()


def test_compiling_is_announced_once_and_only_when_it_happens(capsys):
    double = numba.njit(lambda number: 2 * number)
    with compilation_notice():
        double(1)
        double(1.5)
    assert capsys.readouterr().err == COMPILING + "\n"
    with compilation_notice():
        double(2)
    assert not capsys.readouterr().err


def test_the_terminal_picture_is_the_right_way_up():
    top_half = np.repeat(np.uint8([255, 0]), 14)[:, None].repeat(28, 1)
    candidate = Candidate(np.zeros(1), top_half, np.array([1]), 0.0, 0, (40, 120))
    lines = [line.plain for line in braille_lines(np.array([(159, 0), (0, 79)]), candidate)]
    assert lines[0] == " " * 39 + "·"
    assert lines[9] == "•" + "⣀" * 39


def test_the_samples_follow_their_rule(shared, tmp_path, monkeypatch):
    if not PUBLIC_SETS["fashion"].system_folder.is_dir():
        pytest.skip("needs Debian's dataset-fashion-mnist")
    monkeypatch.setenv("GENSEARCH_DATA", str(shared))
    make_samples(tmp_path)
    for name in SHIPPED_MODELS:
        for path in (SAMPLES_FOLDER / name).glob("*.png"):
            with Image.open(path) as bundled, Image.open(tmp_path / name / path.name) as made:
                assert bundled.tobytes() == made.tobytes()
