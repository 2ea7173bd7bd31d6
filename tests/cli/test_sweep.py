"""Sweeps: the Python call and the command, in this process and as jobs."""

import csv
import itertools
import json
from dataclasses import replace

import pandas as pd
import pytest

from gensearch import Failure, InputError, Solver, load_results, samples
from gensearch_cli.main import main
from gensearch_client import Client, sweeping
from gensearch_core.errors import GenSearchError
from gensearch_core.results import ResultsWriter
from gensearch_core.sets import write_set
from gensearch_core.spec import SETTINGS
from gensearch_core.sweep_table import RESULT_COLUMNS
from gensearch_core.sweeps import plan_sweep

SMALL = {"generations": 1, "pose": "fixed", "population": 8}
GRID = {"warm_start": [0, 200], "classes": [[], ["2", "7"]]}
FLAGS = "--model mnist --generations 1 --pose fixed --population 8 --repeats 2".split()  # noqa: SIM905
VARY = ["--vary", "warm_start=0,200", "--vary", "classes=none;2,7"]
ITEMS = [replace(samples()[0], level="11"), Failure("blank", "blank: has no dots"), samples()[1]]
solver = Solver("cpu", cores=1)


@pytest.fixture(scope="module")
def table():
    return solver.sweep(ITEMS, "mnist", grid=GRID, seeds=[0, 1], **SMALL)


@pytest.fixture
def command(tmp_path):
    write_set(samples(), tmp_path / "set.npz")
    return ["sweep", str(tmp_path / "set.npz"), *FLAGS, "--out", str(tmp_path / "out")]


def rows_of(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def test_each_row_is_the_search_that_its_columns_say(table):
    expected = itertools.product([0, 200], ["none", "2,7"], [0, 1], range(3))
    assert list(table[["warm_start", "classes", "seed", "index"]].itertuples(index=False)) == list(expected)
    assert table.error.notna().tolist() == [False, True, False] * 8
    assert table.groupby("warm_start").comparisons.max().to_dict() == {0: 0, 200: 200}

    row = table.iloc[-3]
    alone = solver.solve(ITEMS[0], "mnist", seed=1, warm_start=200, classes=["2", "7"], **SMALL)
    assert (row.label, row.evidence, row.evaluations) == (alone.label, alone.evidence, alone.evaluations)
    assert (row.correct, row.race_won) == (alone.correct, alone.answer.race_won)
    assert (row.stimulus_level, row.iou_dots) == ("11", alone.history[-1].overlap.iou_dots)


def test_no_setting_can_hide_a_column():
    assert not SETTINGS.keys() & {"run", "seed", "index", *RESULT_COLUMNS}


def test_presets_can_be_varied():
    sweep = plan_sweep({"preset": ["fast", "paper"]}, [0], "default", {"generations": 2})
    assert [(spec.population, spec.generations) for spec in sweep.specs] == [(150, 2), (1000, 2)]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"grid": {"population": [8, 1]}}, "population: must be"),
        ({"grid": {"populaton": [8]}}, "did you mean population"),
        ({"grid": {"fitness": "count"}}, "needs a list"),
        ({"grid": {"fitness": ["count", "absent"]}}, "fitness"),
        ({"grid": {"classes": [["2"], ["cat"]]}}, "no class 'cat'"),
        ({"grid": {"noise": [0, 0.0]}}, "noise=0.0 twice"),
        ({"grid": {"pool": [5]}, "pool": 6}, "both varied"),
        ({"grid": {"pool": range(1, 502)}, "seeds": [0, 1]}, "1,002 runs"),
        ({"grid": [8]}, "grid: must"),
        ({"seeds": itertools.count()}, "seeds: needs from 1"),
        ({"seeds": [1, 1]}, "same seed"),
        ({"seed": 1}, "`seeds`"),
    ],
)
def test_a_bad_grid_is_refused_before_anything_is_read(arguments, message):
    unread = iter(samples())
    with pytest.raises(InputError, match=message):
        solver.sweep(unread, "mnist", **arguments)
    assert len(list(unread)) == 2


def test_too_many_searches_are_refused():
    with pytest.raises(InputError, match="1,000 runs takes from 1 to 1,000"):
        solver.sweep(itertools.repeat(ITEMS[0]), "mnist", seeds=range(1000))


def test_an_interrupted_command_keeps_its_rows_and_solves_only_the_rest(command, table, tmp_path, monkeypatch, capsys):
    added = []
    add = ResultsWriter.add

    def add_or_interrupt(writer, index, result):
        added.append((writer.folder.name, index))
        if len(added) == 4:
            raise KeyboardInterrupt
        add(writer, index, result)

    monkeypatch.setattr(ResultsWriter, "add", add_or_interrupt)
    assert main([*command, *VARY]) == 130
    assert len(rows_of(tmp_path / "out" / "sweep.csv")) == 3

    assert main([*command, *VARY, "--json"]) == 0
    assert added[3] == added[4] == ("run-001", 1) and len(added) == 17
    printed = [json.loads(line) for line in capsys.readouterr().out.splitlines()]
    assert [row["evidence"] for row in printed] == table.evidence.dropna().tolist()
    assert list(printed[0]) == list(table.columns) == list(rows_of(tmp_path / "out" / "sweep.csv")[0])

    last = load_results(tmp_path / "out" / "run-007")
    summary = rows_of(last.folder / "summary.csv")
    assert (summary[0]["comparisons"], summary[0]["race_won"]) == ("200", str(printed[-2]["race_won"]))
    assert last.to_frame().comparisons.tolist() == [200, 200]

    assert main(["check", str(tmp_path / "out")]) == 0
    (last.folder / "summary.csv").write_text("cut")
    assert main(["check", str(tmp_path / "out")]) == 1

    assert main([*command, "--vary", "warm_start=0"]) == 1
    assert "holds another run (it differs in settings)" in capsys.readouterr().err
    assert len(rows_of(tmp_path / "out" / "sweep.csv")) == 16


@pytest.mark.parametrize("vary", ["classes=2;cat", "pool", "pool=1,,2", "seed=1,2", "population=4"])
def test_a_bad_flag_is_one_line_and_leaves_no_folder(command, vary, tmp_path, capsys):
    assert main([*command, "--vary", vary]) == 1
    assert capsys.readouterr().err.count("gensearch: ") == 1
    assert not (tmp_path / "out").exists()


def test_a_server_gives_the_same_table_from_jobs_that_it_finds_again(server, table, monkeypatch):
    monkeypatch.setattr(sweeping, "MAX_SPECS", 3)
    with Client(server.address) as client:
        earlier = {job.id for job in client.jobs.list()}
        with pytest.raises(InputError, match="no class 'cat'"):
            client.sweep(ITEMS, "mnist", grid={"classes": ["1", "2", "3", "cat"]}, **SMALL)
        for _ in range(2):
            remote = client.sweep(ITEMS, "mnist", grid=GRID, seeds=[0, 1], **SMALL)
            pd.testing.assert_frame_equal(remote.drop(columns="seconds"), table.drop(columns="seconds"))
        assert sorted(job.total for job in client.jobs.list() if job.id not in earlier) == [6, 18]

        endless = {"generations": 1000, "population": 2000}
        cancelled = client.jobs.submit(samples(), "mnist", name=sweeping.JOB_NAME, **endless)
        client.jobs.cancel(cancelled.id)
        with pytest.raises(GenSearchError, match=f"job {cancelled.id}: was cancelled"):
            client.sweep(samples(), "mnist", **endless)


def test_a_server_finishes_what_the_command_began_here(server, command, table, tmp_path, capsys):
    assert main([*command, *VARY]) == 0
    (tmp_path / "out" / "run-002" / "records" / "000001.npz").unlink()
    (tmp_path / "out" / "run-005" / "records" / "000000.npz").write_bytes(b"damaged")
    local = capsys.readouterr().out

    assert main([*command, *VARY, "--server", server.address]) == 0
    out, err = capsys.readouterr()
    assert out == local and len(out.splitlines()) == 5 and "Resuming: 14 of 16" in err
    evidence = [float(row["evidence"]) for row in rows_of(tmp_path / "out" / "sweep.csv")]
    assert evidence == pytest.approx(table.evidence.dropna().tolist(), rel=1e-5)
