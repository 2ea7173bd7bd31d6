"""What people have in hand goes in, and what a notebook shows comes out, here and through a server alike."""

import asyncio
import io
import sys
import tempfile

import numpy as np
import pandas as pd
import pytest
import torch
from IPython.core.formatters import DisplayFormatter
from PIL import Image
from torch.utils.data import DataLoader, TensorDataset

from gensearch import Failure, GenSearchError, InputError, Solution, Solver, read, read_all, samples, to_frame
from gensearch_client import AsyncClient, Client
from gensearch_core.making import render

TINY = {"population": 24, "generations": 3, "warm_start": 0}
ITEMS = [*samples("mnist"), *samples("fashion")]
PIXELS = np.stack([render(item.dots) for item in ITEMS])


def png(pixels):
    Image.fromarray(pixels).save(file := io.BytesIO(), "PNG")
    return file.getvalue()


def dots_of(source):
    return [sorted(item.dots.tolist()) for item in read_all(source)]


ONE = {
    "uint8": lambda grey, _: grey,
    "from 0 to 1, dark on light": lambda grey, _: 1 - grey / 255,
    "booleans": lambda grey, _: grey > 0,
    "channels last": lambda grey, _: np.dstack([grey, grey // 2, grey * 0]),
    "channels first": lambda grey, _: np.stack([grey, grey // 2, grey * 0]),
    "with alpha first": lambda grey, _: np.stack([grey, grey, grey, grey * 0 + 255]),
    "nested lists": lambda grey, _: grey.tolist(),
    "a tensor in a graph": lambda grey, _: torch.tensor(grey[None] / 127.5 - 1, requires_grad=True),
    "bfloat16": lambda grey, _: torch.tensor(grey).bfloat16(),
    "Pillow with a palette": lambda grey, _: Image.fromarray(grey).convert("P"),
    "Pillow, just opened": lambda grey, _: Image.open(io.BytesIO(png(grey))),
    "bytes": lambda grey, _: png(grey),
    "an open file": lambda grey, _: io.BytesIO(png(grey)),
    "dots": lambda _, dots: dots,
    "pairs": lambda _, dots: [(x, y) for x, y in dots.tolist()],
    "nested lists of colours": lambda grey, _: np.dstack([grey] * 3).tolist(),
    "lists of NumPy's booleans": lambda grey, _: [list(row) for row in grey > 0],
    "a sparse tensor": lambda grey, _: torch.tensor(grey).to_sparse(),
    "pairs of tensors": lambda _, dots: [tuple(dot) for dot in torch.tensor(dots)],
    "zipped": lambda _, dots: zip(*dots.T, strict=True),
    "a set": lambda _, dots: set(map(tuple, dots.tolist())),
    "columns": lambda _, dots: {"x": dots[:, 0], "y": dots[:, 1].tolist()},
    "records, as HTTP gives them": lambda _, dots: [{"x": x, "y": y} for x, y in dots.tolist()],
    "columns that may have gaps": lambda _, dots: pd.DataFrame(dots, columns=["x", "y"]).convert_dtypes(),
    "a data frame": lambda _, dots: pd.DataFrame({"Y": dots[:, 1], "X": dots[:, 0]}),
}


@pytest.mark.parametrize("form", ONE)
def test_every_form_gives_the_same_dots_alone_and_in_a_list(form):
    def made():
        return [ONE[form](grey, item.dots) for grey, item in zip(PIXELS[:2], ITEMS, strict=False)]

    assert dots_of(read(made()[0])) == dots_of(ITEMS[0])
    assert dots_of(made()) == dots_of(ITEMS[:2])


@pytest.mark.parametrize("count", [1, 2, 3, 4])
def test_a_batch_is_not_taken_for_the_colours_of_one_picture(count):
    grey = PIXELS[:count]
    for batch in (grey, torch.tensor(grey)[:, None], np.stack([grey] * 3, axis=-1), iter(grey)):
        assert dots_of(batch) == dots_of(ITEMS[:count])


def test_stimuli_of_one_object_are_not_taken_for_colours():
    batch = np.stack([render(ITEMS[0].dots[:count]) for count in (60, 70, 79)])
    assert [len(dots) for dots in dots_of(batch)] == [60, 70, 79]


def test_a_temporary_file_is_one_stimulus():
    with tempfile.NamedTemporaryFile() as file:
        file.write(png(PIXELS[0]))
        file.seek(0)
        assert dots_of(file) == dots_of(ITEMS[0])
    with pytest.raises(InputError, match="is closed"):
        read(file)


def test_a_column_of_paths_or_of_stimuli_is_a_batch(tmp_path):
    paths = [str(tmp_path / f"{place}.png") for place in range(len(ITEMS))]
    for path, grey in zip(paths, PIXELS, strict=True):
        Image.fromarray(grey).save(path)
    columns = np.array(paths), list(np.array(paths)), pd.Series(paths), np.array(ITEMS, object)
    for column in (*columns, pd.Series([item.dots for item in ITEMS])):
        assert dots_of(column) == dots_of(ITEMS)


def test_the_labels_of_a_data_set_are_not_stimuli():
    data = TensorDataset(torch.tensor(PIXELS)[:, None], torch.arange(len(ITEMS)))
    for batch in (data, DataLoader(data, batch_size=3), next(iter(DataLoader(data, batch_size=4)))):
        assert dots_of(batch) == dots_of(ITEMS)


def test_an_empty_member_keeps_its_place():
    empty, other = read_all([[], ITEMS[0].dots.tolist()])
    assert (empty.error, other.name, dots_of([])) == ("stimulus_0: has no dots", "stimulus_1", [])


@pytest.mark.parametrize(
    ("value", "cause"),
    [
        (None, "must be a path, a picture"),
        (np.zeros(5), "must have the shape"),
        (np.zeros((0, 2)), "has no dots"),
        (np.full((160, 160), np.nan), "not numbers"),
        (PIXELS[0] * 1e300, "absurdly large"),
        ([(1, 2), (3,)], "different lengths"),
        ([(1, 2), (300, 4)], "off the canvas"),
        (b"text", "is not a PNG"),
        (io.StringIO("x"), "open as text"),
        (io.TextIOWrapper(io.BytesIO(png(PIXELS[0])), "utf-8"), "open as text"),
        (pd.DataFrame({"a": [1]}), "columns x and y"),
        (PIXELS, "holds several"),
    ],
)
def test_what_cannot_be_read_says_why(value, cause):
    with pytest.raises(InputError, match=f"^stimulus: .*{cause}"):
        read(value)


def test_the_client_shows_what_the_solver_shows(server):
    async def ask():
        async with AsyncClient(server.address) as client:
            return await client.solve(batch, **TINY)

    batch = {"good": PIXELS[0], "bad": b"?"}
    with Client(server.address) as client:
        local, *remotes = Solver("cpu").solve(batch, **TINY), client.solve(batch, **TINY), asyncio.run(ask())
    assert repr(local) == "<Solutions: 1 solved, 1 failed>" and list(map(type, local)) == [Solution, Failure]
    assert local.to_frame().name.tolist() == ["good", "bad"]
    for remote in remotes:
        pd.testing.assert_frame_equal(*(each.to_frame().drop(columns="seconds") for each in (local, remote)))
        pd.testing.assert_frame_equal(local[0].to_frame(), remote[0].to_frame())
        assert (repr(remote[0]), remote[0].picture()) == (repr(local[0]), local[0].picture())


@pytest.mark.parametrize("model", ["mnist", "tracer"])
def test_a_notebook_gets_a_short_text_and_a_picture(model):
    solutions = Solver("cpu").solve(ITEMS[:2], model, **(TINY if model == "mnist" else {}))
    solution = solutions[0]
    last = solutions[0].history[-1]
    assert max(len(repr(each)) for each in (solution, last, last.best, last.leaders, solution.answer)) < 700
    for shown in (solutions, solution, solution.constellation, solution.plot()):
        forms, _ = DisplayFormatter().format(shown)
        assert len(forms["text/plain"]) < 100 and "image/png" in forms
    assert all(tick.is_integer() for tick in solution.plot().axes[0].get_xticks())
    assert "data:image/gif" in DisplayFormatter().format(solution.animate())[0]["text/html"]


def test_the_plot_the_frame_and_the_animation_hold_the_generations(tmp_path):
    solution = Solver("cpu").solve(ITEMS[0], **TINY)
    frame = solution.to_frame()
    (fitness, classes) = solution.plot().axes
    assert frame.fitness.tolist() == [each.best.fitness for each in solution.history]
    assert frame.fitness.tolist() == list(fitness.lines[0].get_ydata())
    for line in classes.lines:
        assert frame[f"share_{line.get_label().strip()}"].tolist() == pytest.approx(line.get_ydata())
    assert to_frame(solution).name.tolist() == [solution.name]
    assert frame.filter(like="share_").sum(axis=1).tolist() == pytest.approx([1] * 4)
    covered = set(solution.history[0].best.covered)
    true = set(ITEMS[0].true_dots)
    assert frame.iou_dots[0] == len(covered & true) / len(covered | true)
    solution.animate().save(tmp_path / "a.gif")
    with Image.open(tmp_path / "a.gif") as gif:
        assert gif.n_frames == 6


def test_without_pandas_it_says_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "pandas", None)
    with pytest.raises(GenSearchError, match="pip install pandas"):
        to_frame([])


def test_a_dictionary_of_files_and_their_labels_gives_the_files(tmp_path):
    (path := tmp_path / "a.png").write_bytes(png(PIXELS[0]))
    for batch in ({str(path): 7}, {str(path): "seven"}, {path: [1, 2]}, {"named": str(path)}, {str(path): PIXELS[0]}):
        assert dots_of(batch) == dots_of(ITEMS[0])
