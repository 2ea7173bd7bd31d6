import json
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from gensearch import Constellation, InputError, Solver, Trace, load_results
from gensearch.cues.joining import _paths
from gensearch_cli.main import main
from gensearch_client import Client
from gensearch_core.making import render
from gensearch_core.outline import squared_distances
from tests.objects.shapes import outline, stimulus
from tests.server.examples import assert_same_solution

solver = Solver("cpu")
STAR = stimulus("star")


def test_it_finds_the_true_dots_and_joins_them_along_the_outline():
    trace = solver.trace(STAR)
    found = set(np.flatnonzero(trace.chances > 0.5))
    true = set(STAR.true_dots)
    assert (trace.level, trace.verdict) == (9, "found") and len(found & true) > 0.9 * len(found | true)
    middles = np.vstack([(line[1:] + line[:-1]) / 2 for line in trace.outline]).round().astype(int)
    assert len(middles) > 0.9 * len(true) and (squared_distances(outline("star"), middles, 3) <= 9).mean() > 0.95


def test_the_order_of_the_dots_does_not_matter():
    order = np.random.default_rng(0).permutation(len(STAR.dots))
    shuffled = replace(STAR, dots=STAR.dots[order], points=STAR.points[order])
    assert np.array_equal(solver.trace(shuffled).chances, solver.trace(STAR).chances[order])


def test_the_command_reports_an_enlarged_and_cropped_picture_in_its_own_pixels_and_resumes(tmp_path, capsys):
    page = np.pad(render(STAR.points, (320, 320)).repeat(2, 0).repeat(2, 1), ((30, 0), (100, 0)))
    Image.fromarray(page).save(tmp_path / "star.png")
    command = ["trace", str(tmp_path / "star.png"), "--crop=100,30,640,640", f"--out={tmp_path / 'out'}"]
    assert main([*command, "--json"]) == 0
    printed = json.loads(capsys.readouterr().out)
    assert (printed["name"], printed["level"]) == ("star", 18) and printed["outline"]
    likely = np.array(printed["dots"])[np.array(printed["chances"]) > 0.5]
    gaps = np.linalg.norm(likely[:, None] - (2 * STAR.points[STAR.true_dots] + (100.5, 30.5)), axis=2).min(axis=1)
    assert (gaps < 1).mean() > 0.9
    assert Trace.of(load_results(tmp_path / "out")[0]).described() == printed
    assert main(command) == 0
    out, err = capsys.readouterr()
    assert "1 of 1 are already solved" in err and out.splitlines()[1].split()[:3] == ["star", "found", "18"]


def test_a_server_and_a_job_give_the_same(server):
    expected = solver.solve(STAR, "tracer")
    with Client(server.address) as client:
        assert_same_solution(client.solve(STAR, "tracer"), expected)
        job = client.jobs.submit([STAR], "tracer")
        (fetched,) = client.jobs.fetch(job.id, wait=True)
        client.jobs.delete(job.id)
    assert_same_solution(fetched, expected)
    assert fetched.true_name == "star" and np.array_equal(fetched.constellation.file_dots, STAR.file_dots)


@given(st.lists(st.tuples(st.integers(0, 159), st.integers(0, 159)), min_size=1, max_size=12))
def test_a_few_dots_give_finite_numbers(dots):
    answer = solver.solve(Constellation("few", dots), "tracer").answer
    assert np.isfinite([answer.evidence, answer.noise, answer.confidence, *answer.tracing.chances]).all()


@given(st.sets(st.frozensets(st.integers(0, 7), min_size=2, max_size=2)))
def test_the_paths_use_every_join_once(joins):
    partners = {dot: {other for join in joins if dot in join for other in join - {dot}} for dot in range(8)}
    walked = [frozenset(path[at : at + 2]) for path in _paths(partners) for at in range(len(path) - 1)]
    assert len(walked) == len(joins) and set(walked) == joins


@pytest.mark.parametrize(
    ("model", "settings", "cause"),
    [
        ("tracer", {"populations": 0}, "does not search"),
        ("mnist", {"names": "cat,dog"}, "only the model open"),
        ("auto", {"classes": "3"}, "name that model"),
        ("open", {"classes": "no such thing"}, "has no class"),
        ("auto", {"start": [0] * 64}, "name that model"),
        ("auto", {"names": "cat,dog"}, "name that model"),
        ("open", {"generator": "plain"}, "^generator: 'plain' does not apply"),
        ("open", {"method": "pygad"}, "^method: 'pygad' does not apply"),
        ("open", {"canny_low": 10}, "^canny_low: 10 does not apply"),
        ("open", {"fitness": "chain"}, "^fitness: 'chain' does not apply"),
        ("open", {"names": [7]}, "must be words"),
    ],
)
def test_a_setting_that_does_not_suit_the_model_is_named(model, settings, cause):
    with pytest.raises(InputError, match=cause):
        solver.solve(STAR, model, **settings)
