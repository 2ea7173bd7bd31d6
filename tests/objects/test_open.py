"""With the real network, which the first run downloads."""

import json
import os
import subprocess
import sys

import pytest
import safetensors.torch
import torch

from gensearch import InputError, Solver, Trace, load_results
from gensearch.cues import naming
from gensearch_cli.main import main
from gensearch_client import Client
from gensearch_core.reading.names import read_names
from gensearch_core.sets import write_set
from gensearch_models.matching import EMBEDDINGS_FILE, embed_names, shipped_names
from tests.objects.shapes import CASES, stimulus

CPU = torch.device("cpu")


@pytest.mark.slow
def test_auto_falls_to_open_which_names_an_object_and_keeps_its_picture(tmp_path, capsys):
    write_set([stimulus("umbrella")], tmp_path / "set.npz")
    flags = [f"--out={tmp_path / 'out'}", "--json", "--population=60", "--set=warm_start=6000"]
    for _ in range(2):
        assert main(["solve", str(tmp_path / "set.npz"), *flags]) == 0
    first, resumed = map(json.loads, capsys.readouterr().out.splitlines())
    assert first == resumed and len(first["iou_dots_by_generation"]) > 10 and first["iou_dots"] > 0.4
    assert [first[key] for key in ("model", "label_name", "verdict", "correct")] == ["open", "umbrella", "found", True]
    (solution,) = load_results(tmp_path / "out")
    assert len(solution.answer.class_probabilities) == 1_823 and len(solution.to_frame().columns) < 50
    rivals = solution.history[0].leaders
    assert len({each.outline.tobytes() for each in rivals}) == len(rivals) == 5
    assert solution.history[-1].best.fitness > solution.history[0].best.fitness
    assert len(list((tmp_path / "out" / "pictures").iterdir())) == 1


@pytest.mark.slow
def test_a_server_streams_the_search_of_an_everyday_object(server):
    with Client(server.address) as client:
        *generations, solution = client.stream(CASES / "padlock.png")
    assert (solution.answer.provenance.model, solution.label_name) == ("open", "padlock")
    assert all(each.leader_names[0] == shipped_names()[each.best.label] for each in generations)
    assert solution.best.outline.any() and Trace.of(solution).outline


@pytest.mark.slow
def test_a_users_names_are_embedded_once(monkeypatch):
    def solved():
        naming.name_embeddings.cache_clear()
        return Solver("cpu").solve(stimulus("house"), "open", names=["Apple", "little cottage"], generations=0)

    first = solved()
    monkeypatch.setattr(naming, "embed_names", None)
    assert first.label_name == "little cottage" and solved().top == first.top  # a name without a shape has won


@pytest.mark.slow
def test_the_shipped_embeddings_are_those_of_the_shipped_names():
    kept = safetensors.torch.load_file(EMBEDDINGS_FILE)["names"]
    rows = [0, 900, -1]
    fresh = embed_names([shipped_names()[row] for row in rows], CPU)
    assert len(kept) == len(shipped_names()) and torch.allclose(kept[rows], fresh, atol=2e-3)


@pytest.mark.slow
def test_without_the_network_it_says_so_in_one_line(tmp_path):
    write_set([stimulus("star")], tmp_path / "set.npz")
    offline = os.environ | {"HF_HUB_OFFLINE": "1", "HF_HUB_CACHE": str(tmp_path / "empty")}
    command = [sys.executable, "-m", "gensearch_cli", "solve", tmp_path / "set.npz", "--model=open"]
    done = subprocess.run(command, env=offline, capture_output=True, text=True)
    assert done.returncode == 1 and "Traceback" not in done.stderr
    assert "could not be downloaded" in done.stderr.splitlines()[-1]


@pytest.mark.parametrize(
    "text",
    [
        "cat\nhot dog\n",
        "\ufeffcat\r\n\r\n hot dog ",
        "cat, hot dog",
        'My list\nName;\n"cat";\nhot dog;\n',
        "# pets\ncat\rhot dog",
    ],
)
def test_names_are_read_as_people_save_them(text, tmp_path):
    (tmp_path / "names.txt").write_bytes(text.encode())
    assert read_names(tmp_path / "names.txt") == ["cat", "hot dog"]


@pytest.mark.parametrize(
    ("content", "cause"), [(b"1,cat\n2,dog", "several columns"), (b"\xff\xfec\0", "UTF-8"), (b"\n\n", "no names")]
)
def test_unclear_names_are_refused(content, cause, tmp_path):
    (tmp_path / "names.txt").write_bytes(content)
    with pytest.raises(InputError, match=cause):
        read_names(tmp_path / "names.txt")
