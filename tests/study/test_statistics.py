"""The weighted, vectorised measures against their plain definitions, on the data and on a resample of it."""

import itertools

import matplotlib
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from matplotlib.figure import Figure
from scipy.spatial.distance import pdist
from scipy.stats import pearsonr, spearmanr

from gensearch_core.constellation import Constellation
from gensearch_core.iou import covered_by, overlap
from gensearch_core.solution import Generation
from gensearch_study import NO_ANSWER, OTHER, Stroke, Study, Trial, compare, trial_table
from gensearch_study.report.figures import confusion
from gensearch_study.report.methods import methods
from gensearch_study.report.style import RC, WIDTH
from gensearch_study.statistics.bootstrap import Sample
from gensearch_study.statistics.compare import find_all
from gensearch_study.statistics.measures import AGAINST_THE_REST, MEASURES, OVER_PAIRS, Measure
from gensearch_study.statistics.timing import covered_over_time
from gensearch_study.stimuli import Stimuli
from gensearch_study.trials import erasures
from tests.study.examples import STIMULI, dots_at, row, true_y

CLASSES = ("a", "b", "c", "never shown")


@pytest.fixture(scope="module")
def study():
    rng = np.random.default_rng(0)
    shown = {
        f"s{n:02}": Constellation(f"s{n:02}", rng.integers(160, size=(9, 2)), true_dots=[0, 1, 2]) for n in range(30)
    }

    def trials(observer, missing):
        for place, name in enumerate(shown):
            truth = CLASSES[place % 3]
            answer = truth if rng.random() < 0.5 else str(rng.choice([*CLASSES, OTHER, NO_ANSWER]))
            fields = {
                "rt": rng.random(),
                "converged_at": rng.integers(5),
                "covered": np.flatnonzero(rng.random(9) < 0.2),
            }
            if rng.random() >= missing:
                yield Trial(observer, name, truth=truth, answer=answer, **fields)

    people = trial_table(trial for person in "pqrst" for trial in trials(person, 0.15))
    return Study(people, trial_table(trials("model", 0)), CLASSES, Stimuli(shown))


def plain_measures(study, persons, names):
    tables = {
        name: table.set_index("stimulus") for name, table in pd.concat([study.people, study.model]).groupby("observer")
    }
    rows = {name: table.reindex(names).reset_index() for name, table in tables.items()}
    pooled = pd.concat([rows[person] for person in persons]).dropna(subset="answer")
    pairs = [(a, b) for a, b in itertools.combinations(persons, 2) if a != b]

    def shared(a, b):
        both = rows[a].answer.notna() & rows[b].answer.notna()
        return rows[a][both], rows[b][both]

    def kappa(a, b):
        a, b = (table.correct for table in shared(a, b))
        expected = a.mean() * b.mean() + (1 - a.mean()) * (1 - b.mean())
        return ((a == b).mean() - expected) / (1 - expected)

    def iou(a, b, kind):
        values = [
            getattr(overlap(x, y, [0, 1, 2]), kind) for x, y in zip(*(t.covered for t in shared(a, b)), strict=True)
        ]
        return np.mean([value for value in values if value is not None])

    def counts(table):
        return np.array([[((table.truth == t) & (table.answer == a)).sum() for a in CLASSES] for t in CLASSES])

    def correlation(a, b, cells=True):
        used = (a + b > 0) & cells
        return pearsonr(a[used], b[used])[0]

    def dissimilarities(table):
        shares = pd.crosstab(table.stimulus, table.answer, normalize="index").reindex(names)
        return (pdist(shares, "cityblock") / 2).round(9)[[a != b for a, b in itertools.combinations(names, 2)]]

    model = rows["model"]
    times = pooled.groupby("stimulus").rt.mean().reindex(names)
    others = {one: pd.concat([rows[person] for person in persons if person != one]) for one in persons}

    def rsa(table, other):
        return spearmanr(dissimilarities(table), dissimilarities(other), nan_policy="omit")[0]

    def ceiling(key, of_a_pair=None, against_the_rest=None):
        """By the recipe that the measure's own definition gives."""
        if OVER_PAIRS in MEASURES[key].definition:
            return {key: np.mean([of_a_pair(*pair) for pair in pairs])}
        assert AGAINST_THE_REST in MEASURES[key].definition
        return {key: np.mean([against_the_rest(rows[one], others[one]) for one in persons])}

    is_the_data = len(set(persons)) == len(persons)  # the resamples of RSA's ceiling keep the data's ranks
    return {
        **ceiling("human_error_consistency", kappa),
        **ceiling("human_iou_dots", lambda a, b: iou(a, b, "iou_dots")),
        **ceiling("human_iou_mistakes", lambda a, b: iou(a, b, "iou_mistakes")),
        **ceiling("human_confusion_correlation", None, lambda one, rest: correlation(counts(one), counts(rest))),
        **(ceiling("human_rsa_answers", None, rsa) if is_the_data else {}),
        "human_accuracy": pooled.correct.mean(),
        "model_accuracy": model.correct.mean(),
        "error_consistency": np.mean([kappa("model", person) for person in persons]),
        "iou_dots": np.mean([iou("model", person, "iou_dots") for person in persons]),
        "iou_mistakes": np.mean([iou("model", person, "iou_mistakes") for person in persons]),
        "confusion_correlation": correlation(counts(model), counts(pooled)),
        "confusion_correlation_perfect": correlation(counts(model.assign(answer=model.truth)), counts(pooled)),
        "confusion_correlation_off_diagonal": correlation(counts(model), counts(pooled), np.eye(4) == 0),
        "rsa_answers": rsa(model, pooled),
        "rt_convergence_pearson": model.converged_at.corr(times.reset_index(drop=True)),
        "rt_convergence_spearman": spearmanr(model.converged_at, times, nan_policy="omit")[0],
    }


def test_values_and_a_resample_agree_with_the_plain_definitions(study, monkeypatch):
    monkeypatch.setattr(Sample, "pseudo_counts", lambda sample, cells, mean: np.zeros((cells, 2)))
    sample = Sample(study, 1, 3)
    results = find_all(sample).results
    for draw in (0, 1):
        persons = np.repeat(list("pqrst"), sample.person_weights[draw].astype(int)).tolist()
        expected = plain_measures(study, persons, sample.stimuli.index[sample.picks[draw]].tolist())
        assert {key: results[key].draws[..., draw].item() for key in expected} == pytest.approx(expected)


def test_the_methods_and_the_manual_give_each_measure_s_own_definition(study, pytestconfig):
    comparison = compare(study, 20)
    text = methods(comparison)
    manual = (pytestconfig.rootpath / "docs/studies.md").read_text("utf-8")
    for key, measure in MEASURES.items():
        assert f"| `{key}` | {measure.definition} |" in manual
        if isinstance(measure, Measure):
            assert (measure.definition in text) == (key in comparison.summary.index)
    assert comparison.summary.definition.tolist() == [MEASURES[key].definition for key in comparison.summary.index]


def test_the_published_values_on_a_real_experiment(shared, study_json):
    humans = shared / "humans"
    found = study_json("compare", humans, "--against", humans / "edge_resnet50_session-1.csv")
    assert found["human_error_consistency"] == pytest.approx(0.318436, abs=1e-6)
    assert found["error_consistency"] == pytest.approx(0.036259, abs=1e-6)
    assert (found["participants"], found["stimuli"]) == (10, 160)
    assert "no drawings" in found["left_out"]["IOU"]


def test_a_plain_table_against_two_seeds(tmp_path, results, study_json):
    (tmp_path / "a.csv").write_text("stimulus,answer\nset_0,1\nset_1,two\nset_2,9\nset_3,\n")
    found = study_json("compare", tmp_path / "a.csv", "--against", *results, "--report", tmp_path / "r.html")
    each = [pd.read_csv(folder / "summary.csv").correct.mean() for folder in results]
    assert (found["human_accuracy"], found["model_accuracy"]) == (0.5, np.mean(each))
    assert found["seed_sd"]["model_accuracy"] == pytest.approx(np.std(each, ddof=1))
    assert found["human_error_consistency"] is None
    assert "two participants" in found["left_out"]["Error consistency, people to each other (ceiling)"]


def test_the_time_course_follows_a_change_of_mind():
    stimulus = STIMULI[0]
    first = row(110, 4)
    second = row(true_y(0))
    strokes = (Stroke(np.array(first), np.linspace(0, 1, 4), 5.5), Stroke(np.array(second), np.linspace(5.6, 10, 8)))
    covers = [np.isin(np.arange(12), dots_at(stimulus, places))[None] for places in (first, first, second)]
    history = tuple(Generation(n, *[None] * 2, cover, *[None] * 5) for n, cover in enumerate(covers))
    final = np.array(dots_at(stimulus, second))
    people = trial_table([Trial("p", stimulus.name, drawing=strokes, covered=final)])
    model = trial_table([Trial("m", stimulus.name, covered=final, history=history)])
    tables = compare(Study(people, model, (), Stimuli({stimulus.name: stimulus})), 10).tables
    assert tables["time_course"].value.tolist() == [0] * 5 + [2] * 5
    assert tables["iou_by_generation"].value.tolist() == [0, 0, 1]


def test_rsa_of_outlines_is_high_only_for_the_same_geometry():
    def drawn(observer, heights):
        boxes = [np.array([(20, 20), (140, 20), (140, y), (20, y), (20, 20)]) for y in heights]
        return trial_table(Trial(observer, f"s{n}", drawing=(Stroke(box),)) for n, box in enumerate(boxes))

    heights = np.arange(40, 150, 10)
    people = pd.concat([drawn("p", heights), drawn("q", heights)])
    same, mixed = (
        compare(Study(people, drawn("m", each), ()), 10).summary.value
        for each in (heights, np.random.default_rng(0).permutation(heights))
    )
    assert same["rsa_outlines"] == same["human_rsa_outlines"] == pytest.approx(1)
    assert mixed["rsa_outlines"] < 0.5


@given(st.lists(st.lists(st.tuples(*[st.floats(-20, 180)] * 2), min_size=1, max_size=5), min_size=1, max_size=3))
def test_the_last_moment_covers_what_the_drawing_covers(lines):
    stimulus = Constellation("random", np.random.default_rng(0).integers(160, size=(900, 2)))
    strokes = tuple(Stroke(np.array(line), 9 * n + np.arange(len(line)) / 3) for n, line in enumerate(lines))
    last = covered_over_time(strokes, stimulus.dots)[-1]
    assert np.flatnonzero(last).tolist() == covered_by([stroke.points for stroke in strokes], stimulus).tolist()


def test_a_measure_that_most_resamples_lack_has_no_interval():
    people, model = (
        trial_table(Trial("p", str(at), answer=said) for at, said in enumerate(answers)) for answers in ("abb", "aab")
    )
    found = compare(Study(people, model, ("a", "b")), 100).summary.loc["rsa_answers"]
    assert found.value == pytest.approx(-0.5) and np.isnan(found.low)


def test_the_confusion_figures_heading_is_clear_of_its_titles(study):
    with matplotlib.rc_context(RC):
        figure = Figure((WIDTH, 3.1))
        confusion(figure, compare(study, 0))
        figure.draw_without_rendering()
    assert all(axes.title.get_window_extent().y1 < figure.texts[0].get_window_extent().y0 for axes in figure.axes)


def test_undos_in_a_row_are_one_switch():
    timeline = [(0, 3.5), (1, 3), (4, 5), (6, None)]
    assert erasures(Stroke(np.zeros((1, 2)), np.array([start]), erased) for start, erased in timeline) == 2
