import re
import shlex

import numpy as np
import pytest

from gensearch import SearchSpec, Solver
from gensearch.models.shapes import setting_without_effect
from gensearch_cli.main import build_parser, main
from gensearch_cli.search_flags import spec_from
from gensearch_core.errors import InputError
from gensearch_core.making import make_constellation
from gensearch_core.sets import write_set
from gensearch_study import Study, Trial, load_study, trial_table
from gensearch_study.fitting.distance import energy_distances
from gensearch_study.fitting.fit import combinations, fit
from gensearch_study.fitting.starting import StandIn
from gensearch_study.report.figures import draw_figures
from gensearch_study.report.methods import methods

ANSWERS = "subject,stimulus,answer\n" + "".join(f"p,set_{number},{number}\n" for number in range(4))


def test_the_distance_prefers_a_model_that_errs_as_people_do_to_one_that_is_always_right():
    rng = np.random.default_rng(0)

    def observers(accuracy):
        answers = rng.choice(["a", "b"], (6, 200), p=[accuracy, 1 - accuracy])
        return trial_table(Trial(str(who), str(at), answer=str(said)) for (who, at), said in np.ndenumerate(answers))

    people = observers(0.7)
    alike, perfect = (
        np.mean(list(energy_distances(Study(people, observers(accuracy), ("a", "b"))).values()))
        for accuracy in (0.7, 1)
    )
    assert alike == pytest.approx(0, abs=0.04)
    assert perfect == pytest.approx(2 * 0.3**2, abs=0.04)


def test_fit_recovers_the_settings_of_simulated_participants(tmp_path, study_json):
    images = np.zeros((16, 28, 28), np.uint8)
    for number, image in enumerate(images):
        image[4:24, 9 + number % 8 : 12 + number % 8] = 255
    stimuli = tmp_path / "bars.npz"
    data = tmp_path / "data"
    write_set([make_constellation(image, rng=number, label=1) for number, image in enumerate(images)], stimuli)
    search = ["--model", "mnist", "--generations", "2", "--set", "islands=0"]
    hidden = ["--population", "40", "--fitness", "count", "--participants", "4"]
    assert main(["study", "simulate", str(stimuli), "--out", str(data), *search, *hidden]) == 0

    grid = ["--grid", "population=2,40", "--grid", "fitness=likelihood,count", "--population", "2"]
    found = study_json("fit", data, "--stimuli", stimuli, *search, *grid, "--held-out", "0.25")
    assert found["settings"] == {"population": 40, "fitness": "count"}
    assert (found["spec"]["warm_start"], found["spec"]["recogniser"]) == (0, "off")
    assert len(found["fitting_stimuli"]) == 12 and not {*found["fitting_stimuli"]} & {*found["held_out_stimuli"]}
    assert found["comparison"]["stimuli"] == 4 and found["comparison"]["simulated"]


def test_the_report_of_a_fit_has_the_grid_and_the_held_out_distance(tmp_path, stimuli):
    (tmp_path / "a.csv").write_text(ANSWERS)
    base = SearchSpec(warm_start=0, islands=0, generations=0, population=2)
    with Solver("cpu", cores=1) as solver:
        found = fit(load_study(tmp_path / "a.csv", stimuli=stimuli), solver, "mnist", {"population": (2, 4)}, base)
    figure = next(draw_figures(found.comparison))
    assert figure.tables == ("fit_grid", "fit_held_out") and b"population" in figure.svg
    assert f"that distance was {found.held_out.distance[0]:.3f}" in methods(found.comparison)


def test_the_printed_flags_run_the_fitted_search_and_a_stated_warm_start_is_kept(tmp_path, stimuli, capsys):
    (tmp_path / "a.csv").write_text(ANSWERS)
    search = ["--model", "mnist", "--generations", "0", "--set", "warm_start=50", "--grid", "population=2", "--runs=2"]
    assert main(["study", "fit", str(tmp_path / "a.csv"), "--stimuli", str(stimuli), *search]) == 0
    (best,) = re.findall(r"(?m)^Best: (.*)", capsys.readouterr().out)
    spec = spec_from(build_parser().parse_args(["solve", "x.png", *shlex.split(best)]))
    assert spec == SearchSpec(population=2, generations=0, settle="off", warm_start=50, recogniser="off")


def test_a_library_keeps_its_warm_start_and_can_follow_its_usual_grid():
    library = StandIn(("cat", "dog"), has_library=True)
    base = library.search()
    assert base == SearchSpec()
    assert not any(
        setting_without_effect(base.with_settings(**each)) for each in combinations(library.usual_grid(base), base)
    )


def test_auto_cannot_stand_in_for_people(tmp_path, stimuli, capsys):
    assert main(["study", "simulate", str(stimuli), "--model", "auto", "--out", str(tmp_path / "out")]) == 1
    assert "name one" in capsys.readouterr().err and not (tmp_path / "out").exists()


def test_people_who_gave_nothing_cannot_be_fitted():
    silent = Study(trial_table(Trial("p", str(name)) for name in range(4)), trial_table([]), ())
    with pytest.raises(InputError, match="neither answers nor drawings"):
        fit(silent, None, "mnist")
