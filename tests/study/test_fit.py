import numpy as np
import pytest

from gensearch_cli.main import main
from gensearch_core.making import make_constellation
from gensearch_core.sets import write_set
from gensearch_study import Study, Trial, trial_table
from gensearch_study.fitting.distance import energy_distances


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
    stimuli, data = tmp_path / "bars.npz", tmp_path / "data"
    write_set([make_constellation(image, rng=number, label=1) for number, image in enumerate(images)], stimuli)
    search = ["--model", "mnist", "--generations", "2", "--set", "warm_start=0", "--set", "islands=0"]
    hidden = ["--population", "40", "--fitness", "count", "--participants", "4"]
    assert main(["study", "simulate", str(stimuli), "--out", str(data), *search, *hidden]) == 0

    grid = [
        "--grid",
        "population=2,40",
        "--grid",
        "fitness=likelihood,count",
        "--population",
        "2",
        "--held-out",
        "0.25",
    ]
    found = study_json("fit", data, "--stimuli", stimuli, *search, *grid)
    assert found["settings"] == {"population": 40, "fitness": "count"}
    assert len(found["fitting_stimuli"]) == 12 and not {*found["fitting_stimuli"]} & {*found["held_out_stimuli"]}
    assert found["comparison"]["stimuli"] == 4 and found["comparison"]["simulated"]
