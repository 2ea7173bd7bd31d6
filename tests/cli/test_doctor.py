import ctypes
import getpass
import json
import os
import platform
import re
import subprocess
import sys
import time
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import psutil
import pytest

from gensearch import Solver
from gensearch.doctor import checks, examining, timing
from gensearch.doctor.privacy import anonymous
from gensearch.doctor.samples import constellations
from gensearch.doctor.table import Cell, described, markdown_table
from gensearch.kernels.outlines import cpu
from gensearch.kernels.outlines.agreement import Disagreement
from gensearch.trial_process import TrialProcess
from gensearch_cli import temporary_server
from gensearch_cli.main import LIGHT_CLIENT, main
from gensearch_core.spec import PRESETS

SMALL = PRESETS["paper"].with_settings(population=8, generations=2)
DOCTOR_WITH_SHORT_TIMINGS = """
from gensearch.doctor.timing import WORKLOADS
from gensearch_cli.main import main

WORKLOADS["cpu"] = [each._replace(spec=each.spec.with_settings(population=8), runs=1) for each in WORKLOADS["cpu"]]
raise SystemExit(main(["doctor"]))
"""


def broken(device):
    cpu.move = lambda planes, poses: planes
    return checks.move(device)


def hanging(device):
    time.sleep(1000)


def crashing(device):
    print(Path.home() / "notes", os.environ["GENSEARCH_TOKEN"], flush=True)
    ctypes.string_at(0)


@pytest.mark.slow
def test_every_check_passes_here_without_ray_and_pygad(tmp_path, monkeypatch):
    (tmp_path / "sitecustomize.py").write_text("import sys; sys.modules.update(ray=None, pygad=None)")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=os.pathsep)
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    command = [sys.executable, "-c", DOCTOR_WITH_SHORT_TIMINGS]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    report = json.loads((tmp_path / "gensearch-doctor.json").read_text())
    assert (report["format"], report["version"], report["passed"]) == ("gensearch-doctor", 1, True)
    assert {"trace", "move", "measure", "walk", "generator", "batch"} <= {c["check"] for c in report["checks"]}
    in_process = report["timings"][:4]
    served = report["timings"][4:]
    assert all(min(cell["timing"]["seconds"]) > 0 for cell in in_process)
    assert [cell["problem"] for cell in served] == ["not measured: ray is not installed"] * 4
    assert (tmp_path / "gensearch-doctor.md").read_text().count("| not measured: ray is not installed |") == 4
    assert f"No GPU is used: {report['machine']['why_no_gpu']}" in done.stdout


@pytest.mark.slow
def test_a_broken_kernel_and_a_crash_fail_and_lose_nothing(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(examining, "CHECKS", [broken, crashing, checks.move])
    monkeypatch.setattr(examining, "visible_gpus", list)
    monkeypatch.setitem(timing.WORKLOADS, "cpu", [])
    monkeypatch.setattr(temporary_server, "why_no_server_can_run", lambda: "this test needs none")
    monkeypatch.setenv("GENSEARCH_TOKEN", "open-sesame")
    assert main(["doctor", "--out", str(tmp_path / "report.json")]) == 1
    assert "2 of 3 checks failed" in capsys.readouterr().out
    report = json.loads(text := (tmp_path / "report.json").read_text())
    wrong, crashed, sound = report["checks"]
    assert report["finished"] and not report["passed"] and sound["passed"]
    assert "the move kernel differs from OpenCV" in wrong["summary"] and "in compare_move" in wrong["traceback"]
    assert not crashed["passed"] and "in crashing" in crashed["output"] + str(crashed["traceback"])
    assert not any(private in text for private in ("open-sesame", str(Path.home() / "notes"), sys.prefix + os.sep))


@pytest.mark.slow
def test_a_real_server_is_timed_with_its_defaults_and_then_stopped(tmp_path, monkeypatch):
    workloads = [timing.Workload("Alone", SMALL, 1, 2), timing.Workload("In a set", SMALL, 3, 1)]
    monkeypatch.setattr(examining, "CHECKS", [])
    monkeypatch.setattr(examining, "visible_gpus", list)
    monkeypatch.setitem(timing.WORKLOADS, "cpu", workloads)
    monkeypatch.setenv("GENSEARCH_WORKERS", "none")  # a server that read it would not start
    children = set(psutil.Process().children())
    assert main(["doctor", "--out", str(tmp_path / "report.json")]) == 0
    assert set(psutil.Process().children()) <= children

    timings = [cell["timing"] for cell in json.loads((tmp_path / "report.json").read_text())["timings"]]
    assert [(each["set_size"], len(each["seconds"])) for each in timings] == [(1, 2), (3, 1)] * 2
    table = (tmp_path / "report.md").read_text()
    assert re.search(r"\| In process \| Through a server with \d+ CPU workers? \|", table)
    assert table.count("a second (1 run of 3) |") == 2
    assert "with no GPU" in table and "torch 2." in table


def test_a_server_that_cannot_start_says_why():
    server = temporary_server.temporary_server("abacus", patience=120)
    with pytest.raises(temporary_server.ServerStartError, match=r"did not start: .*device"), server:
        pass


def test_the_time_limit_ends_a_check_and_another_file_is_kept(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(examining, "CHECKS", [hanging, checks.move])
    monkeypatch.setattr(examining, "TIME_LIMIT", 1)
    (tmp_path / "thesis.md").write_text("Chapter 1")
    assert main(["doctor", "--out", str(tmp_path / "thesis.json")]) == 1
    assert "The time ran out during the check hanging on cpu" in capsys.readouterr().out
    report = json.loads((tmp_path / "thesis.json").read_text())
    assert not report["passed"] and not report["finished"]
    assert [cell["problem"] for cell in report["timings"]] == ["not measured: the five minutes were up"] * 8
    assert (tmp_path / "thesis.md").read_text() == "Chapter 1"


@pytest.mark.parametrize(
    ("set_size", "budget", "expected"),
    [
        (1, 10, "125 ms (3 runs: 125 to 125)"),
        (1, 0, "125 ms (1 run; cut short)"),
        (100, 100, "125 ms, 8.00 a second (3 runs of 100: 125 to 125)"),
        (100, 20, "125 ms, 8.00 a second (2 runs of 64: 125 to 125; cut short)"),
    ],
)
def test_a_sample_is_sized_by_its_budget(monkeypatch, set_size, budget, expected):
    clock = SimpleNamespace(now=0.0)

    def solve_set(items, model, preset):
        clock.now += len(items) / 8
        return []

    solver = SimpleNamespace(solve_set=solve_set, solve=lambda item, model, preset: solve_set([item], model, preset))
    monkeypatch.setattr(timing, "time", SimpleNamespace(monotonic=lambda: clock.now, perf_counter=lambda: clock.now))
    monkeypatch.setattr(timing, "constellations", range)
    assert described(timing.time_searches(solver, timing.Workload("", SMALL, set_size, 3), budget)) == expected


def test_the_table_says_how_many_gpus_stand_behind_it():
    machine = {"versions": {}, "cores": 16, "processor": "Xeon", "gpus": [{"driver_version": "580.1"}]}
    cells = [Cell("In process", "Alone", timing.Timing(1, [0.02], is_cut_short=False))]
    assert "on A100 with driver 580.1, and 16 cores of Xeon." in markdown_table(cells, machine, ["A100"], "today")
    assert "the first of 2 GPUs" in markdown_table(cells, machine, ["A100", "A100"], "today")


def test_one_bit_of_one_generation_fails_the_paper_check():
    solution = Solver("cpu").solve(constellations(1)[0], preset=SMALL)
    assert checks.identical_searches([solution], [solution]).startswith("all 3 generations")
    *earlier, last = solution.history
    nudged = replace(solution, history=(*earlier, replace(last, fitnesses=np.nextafter(last.fitnesses, np.inf))))
    with pytest.raises(Disagreement, match="generation 2 of sample_0"):
        checks.identical_searches([nudged], [solution])
    assert checks.compared_searches([nudged] + [solution] * 15, [solution] * 16).startswith("15 of 16")


def test_a_call_that_hangs_is_ended():
    with closing(TrialProcess(patience=0.2)) as process:
        assert process.run(time.sleep, 1000).error == "it gave no answer in 0.2 seconds"


def test_free_text_loses_names_folders_and_secrets(monkeypatch):
    monkeypatch.setattr(getpass, "getuser", lambda: "ada")
    monkeypatch.setattr(platform, "node", lambda: "bench7.lab.example")
    monkeypatch.setattr(Path, "home", lambda: Path("/people/lovelace"))
    monkeypatch.setenv("HF_TOKEN", "hf_abcdefg")
    text = f"{Path.home()}/x.py /scratch/torch_ada/y Ada@bench7 bench7.lab.example adapts hf_abcdefg"
    assert anonymous(text) == "<home>/x.py /scratch/torch_<user>/y <user>@<host> <host> adapts <secret>"


@pytest.mark.parametrize(("wrong", "evidence"), [(3, 50), (0, 53), (0, float("nan"))])
def test_searches_that_part_ways_too_far_fail(wrong, evidence):
    there = [SimpleNamespace(label=0, evidence=50, history=[])] * checks.COMPARED
    here = [SimpleNamespace(label=int(row < wrong), evidence=evidence, history=[]) for row in range(checks.COMPARED)]
    assert checks.compared_searches(there, there).startswith("16 of 16")
    with pytest.raises(Disagreement):
        checks.compared_searches(here, there)


@pytest.mark.parametrize("name", ["thesis.json", ".", "missing/report.json"])
def test_a_place_that_cannot_take_the_report_is_one_line(tmp_path, capsys, name):
    (tmp_path / "thesis.json").write_text("[1]")
    assert main(["doctor", "--out", str(tmp_path / name)]) == 1
    out, error = capsys.readouterr()
    assert not out and error.startswith(f"gensearch: {tmp_path / name}: ") and error.count("\n") == 1
    assert (tmp_path / "thesis.json").read_text() == "[1]"


def test_the_light_client_says_that_it_needs_the_full_install(monkeypatch, capsys):
    monkeypatch.setattr("gensearch_cli.main.IS_LIGHT", True)
    monkeypatch.setitem(sys.modules, "gensearch.doctor.examining", None)
    assert main(["doctor"]) == 1
    assert capsys.readouterr() == ("", LIGHT_CLIENT + "\n")
