import json
import shutil
from pathlib import Path

import pytest
from PIL import Image

from gensearch_cli.main import main
from gensearch_core.results import ResultsWriter, check_results, describe, load_results
from gensearch_core.samples import SAMPLES_FOLDER

DIGITS = SAMPLES_FOLDER / "mnist"
TINY = ["--model", "mnist", "--population", "16", "--generations", "2"]
KEYS = {"name", "label", "label_name", "confidence", "true_label", "dots", "covered", "fitness", "evidence"}
KEYS |= {"converged_at", "evaluations", "seconds", "seed", "level", "noise", "iou_dots", "iou_mistakes"}


@pytest.fixture
def solve(capsys):
    def run(*arguments):
        status = main(["solve", *TINY, *map(str, arguments)])
        out, err = capsys.readouterr()
        return status, [json.loads(line) for line in out.splitlines()] if "--json" in arguments else out, err

    return run


def timeless(items):
    return [item | {"seconds": None} for item in items]


def test_json_has_a_line_for_each_item_in_order_and_a_bad_one_spoils_no_other(solve, tmp_path):
    Image.new("L", (160, 160)).save(tmp_path / "blank.png")
    inputs = DIGITS / "mnist_1.png", tmp_path / "blank.png", DIGITS / "mnist_0.png"
    status, items, err = solve(*inputs, "--json", "--seed", 5, "--out", tmp_path / "out")
    assert status == 1
    assert [item["name"] for item in items] == ["mnist_1", "blank", "mnist_0"]
    assert items[0].keys() >= KEYS and items[1].keys() == {"name", "error"}
    assert (items[2]["true_label"], items[2]["seed"], len(items[2]["iou_dots_by_generation"])) == (7, 5, 3)
    assert "blank.png: " in err and "Device: " in err
    assert [describe(result) for result in load_results(tmp_path / "out")] == items
    assert timeless(solve(inputs[2], "--json", "--seed", 5)[1]) == timeless(items[2:])


def test_the_table_has_accuracy_and_keeps_names_as_text(solve, tmp_path):
    shutil.copy(DIGITS / "mnist_0.png", tmp_path / "[red]\x1b[2J.png")
    status, out, _ = solve(DIGITS, tmp_path)
    assert status == 0
    assert [line.split()[0] for line in out.splitlines()[:4]] == ["name", "mnist_0", "mnist_1", r"[red]\x1b[2J"]
    assert " of 2; 95% interval " in out


def test_an_interrupted_run_resumes_and_prints_everything(solve, tmp_path, monkeypatch):
    add = ResultsWriter.add
    added = []

    def add_and_stop_once(writer, index, result):
        add(writer, index, result)
        added.append(index)
        if len(added) == 1:
            raise KeyboardInterrupt

    monkeypatch.setattr(ResultsWriter, "add", add_and_stop_once)
    command = DIGITS, "--json", "--out", tmp_path
    assert solve(*command)[0] == 130
    assert len((tmp_path / "summary.csv").read_text().splitlines()) == 2
    status, items, err = solve(*command)
    assert (status, added) == (0, [0, 1])
    assert "1 of 2 are already solved" in err
    assert timeless(items) == timeless(solve(DIGITS, "--json")[1])
    assert solve(*command)[1] == items
    assert load_results(tmp_path).complete


def test_a_resume_reads_each_record_once_and_mends_the_folder(solve, tmp_path, monkeypatch):
    command = DIGITS, "--json", "--out", tmp_path
    items = solve(*command, "--no-pictures")[1]
    assert not (tmp_path / "pictures").exists()
    shutil.copy(tmp_path / "records" / "000001.npz", tmp_path / "records" / "000000.npz")
    opened = []
    plain_open = Path.open
    monkeypatch.setattr(
        Path, "open", lambda path, *more, **named: opened.append(path) or plain_open(path, *more, **named)
    )
    status, again, err = solve(*command)
    assert (status, timeless(again), again[1]) == (0, timeless(items), items[1])
    assert [path.name for path in opened if path.suffix == ".npz"] == ["000000.npz", "000001.npz"]
    assert "1 of 2 are already solved" in err and check_results(tmp_path) == []
    assert len(list(tmp_path.glob("pictures/*.png"))) == 2


@pytest.mark.parametrize(
    ("other", "named"),
    [([DIGITS / "mnist_1.png"], "inputs"), ([DIGITS / "mnist_0.png", "--model", "fashion"], "weights")],
)
def test_another_run_is_refused_before_any_solving(solve, tmp_path, other, named):
    solve(DIGITS / "mnist_0.png", "--out", tmp_path)
    status, out, err = solve(*other, "--out", tmp_path)
    assert (status, out) == (1, "")
    assert f"differs in {named}" in err


def test_a_mistyped_input_gets_one_line_and_leaves_no_folder(solve, tmp_path):
    status, out, err = solve(tmp_path / "typo.png", "--out", tmp_path / "out")
    assert (status, out, err) == (1, "", f"gensearch: {tmp_path / 'typo.png'}: No such file or directory\n")
    assert not (tmp_path / "out").exists()


def test_a_reference_gives_every_generations_iou(solve, tmp_path):
    solve(DIGITS / "mnist_0.png", "--out", tmp_path / "first")
    (first,) = load_results(tmp_path / "first")
    Image.fromarray(first.history[-1].best.outline).save(tmp_path / "drawing.png")
    flags = "--reference", tmp_path / "drawing.png"
    (item,) = solve(DIGITS / "mnist_0.png", *flags, "--json")[1]
    assert len(item["iou_dots_by_generation"]) == 3
    assert item["iou_dots_by_generation"][-1] == 1
    assert "IOU(mistakes)" in solve(DIGITS / "mnist_0.png", *flags)[1]
    assert "belongs to one constellation" in solve(DIGITS, *flags)[2]


def test_a_server_gives_the_same_lines_and_can_finish_a_local_run(solve, server, tmp_path):
    local = solve(DIGITS, "--json", "--out", tmp_path)[1]
    (tmp_path / "records" / "000000.npz").unlink()
    status, remote, _ = solve(DIGITS, "--json", "--out", tmp_path, "--server", server.address)
    assert (status, timeless(remote)) == (0, timeless(local))
    assert timeless(solve(DIGITS / "mnist_0.png", "--json", "--server", server.address)[1]) == timeless(local[:1])
    assert "and no 'letters'" in solve(DIGITS, "--server", server.address, "--model", "letters")[2]
