"""Each interval and each verdict, on seeded simulated studies of the paper's size, whose truth is known.

A 95% interval is expected to miss in 3 of 60 studies, and the tests allow 7. `python -m benchmarks.study_coverage`
measures the same with more studies.
"""

from collections import Counter

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from scipy.stats import norm

from gensearch_study import Study, Trial, compare, trial_table
from gensearch_study.experiments import scoring
from gensearch_study.statistics import accuracy, overlap, rsa, timing
from gensearch_study.statistics import conclusions as said
from gensearch_study.statistics.bootstrap import Sample
from gensearch_study.statistics.compare import find_all
from gensearch_study.statistics.findings import Findings
from gensearch_study.statistics.intervals import CORRELATION, GENERAL, SHARE, estimate
from gensearch_study.statistics.measures import MEASURES
from tests.study.simulated import Design, simulated_study, simulated_tracings

STUDIES = 60
RESAMPLES = 50
LEAST_COVERAGE = 53 / 60


@pytest.fixture(scope="module")
def alike():
    """What is found where the model is one more observer like the people."""
    return [find_all(Sample(simulated_study(Design(), seed), RESAMPLES, seed)) for seed in range(STUDIES)]


def verdicts(all_findings):
    """How often each verdict was given, on accuracy, on errors and on drawings."""
    answers = [said.conclusions(findings.summary(), findings.left_out, "people") for findings in all_findings]
    return [Counter(conclusion.verdict for conclusion in of_a_question) for of_a_question in zip(*answers, strict=True)]


def verdicts_under(design, studies=12):
    all_findings = [Findings() for _ in range(studies)]
    for seed, findings in enumerate(all_findings):
        sample = Sample(simulated_study(design, seed), RESAMPLES, seed)
        for family in (accuracy.accuracy, accuracy.error_consistency, overlap.overlap):
            family(sample, findings)
    return verdicts(all_findings)


def test_every_interval_holds_its_value_and_covers_the_mean_over_studies(alike):
    of_strokes = [Findings() for _ in range(STUDIES // 2)]
    for seed, findings in enumerate(of_strokes):
        sample = Sample(simulated_tracings(seed), RESAMPLES, seed)
        rsa.rsa_outlines(sample, findings)
        timing.time_course(sample, findings)
    found = pd.concat(findings.summary() for findings in alike + of_strokes)
    assert set(found.index) == set(MEASURES)
    assert ((found.low < found.value) & (found.value < found.high)).all()
    for key, rows in found.groupby("measure"):
        truth = 0 if key.endswith("_gap") else rows.value.mean()
        assert ((rows.low <= truth) & (truth <= rows.high)).mean() >= LEAST_COVERAGE, key
        # An interval of everything would cover too. An exact one is about 4 standard deviations wide.
        assert (rows.high - rows.low).mean() < 10 * rows.value.std(), key


def test_accuracy_by_class_and_level_and_each_person_s_kappa_cover(alike):
    true_accuracy = expit(Design.ease + np.random.default_rng(0).normal(0, 1.8, 100_000)).mean()
    by_class = pd.concat(findings.tables["accuracy_by_class"] for findings in alike)
    by_level = pd.concat(findings.tables["accuracy_by_level"] for findings in alike)
    assert (by_class.high - by_class.low).min() > 0.1
    for table in (by_class, by_class[by_class.stimuli == 1], by_level):
        for _, rows in table.groupby("side"):
            assert ((rows.low <= true_accuracy) & (true_accuracy <= rows.high)).mean() > 0.9

    people = pd.concat(findings.tables["participants"] for findings in alike)
    assert ((people.kappa_low <= people.kappa.mean()) & (people.kappa.mean() <= people.kappa_high)).mean() > 0.9


def test_a_model_like_the_people_is_seldom_told_that_it_differs(alike):
    on_accuracy, on_errors, on_drawings = verdicts(alike)
    assert on_accuracy[said.NO_DIFFERENCE_FOUND] >= LEAST_COVERAGE * STUDIES
    assert on_errors[said.AT_CEILING] + on_errors[said.CANNOT_TELL] >= LEAST_COVERAGE * STUDIES
    assert on_errors[said.AT_CEILING] > STUDIES / 2
    assert on_drawings[said.AT_CEILING] >= LEAST_COVERAGE * STUDIES


def test_a_model_that_sees_otherwise_is_told_so():
    on_accuracy, on_errors, on_drawings = verdicts_under(Design(stimuli=100, people=6, model_sees_as_people=False))
    assert on_accuracy[said.NO_DIFFERENCE_FOUND] >= 10
    assert on_errors[said.FEW_ERRORS_SHARED] >= 8
    assert on_errors[said.FEW_ERRORS_SHARED] + on_errors[said.CANNOT_TELL] >= 11
    assert on_drawings[said.DRAWS_OTHERWISE] == 12


@pytest.mark.parametrize(("advantage", "verdict"), [(-2.5, said.LESS_ACCURATE), (3, said.MORE_ACCURATE)])
def test_a_weaker_or_stronger_model_is_told_so(advantage, verdict):
    on_accuracy, _, on_drawings = verdicts_under(Design(model_advantage=advantage))
    assert on_accuracy[verdict] >= 10
    right_verdict = said.ABOVE_CEILING if advantage > 0 else said.DRAWS_OTHERWISE
    assert set(on_drawings) <= {right_verdict, said.AT_CEILING} and on_drawings[right_verdict] > 6


def test_a_few_errors_are_no_evidence_against_a_model_like_the_people():
    on_accuracy, on_errors, _ = verdicts_under(Design(people=5, ease=4), studies=30)
    assert on_accuracy[said.NO_DIFFERENCE_FOUND] >= 27
    assert on_errors[said.NO_ERRORS] > 0
    assert on_errors[said.FEW_ERRORS_SHARED] + on_errors[said.SOME_ERRORS_SHARED] + on_errors[said.ABOVE_CEILING] <= 2


@pytest.mark.parametrize(
    ("model", "gap", "verdict"),
    [
        ((0.2, 0.1, 0.3), (-0.2, -0.3, -0.1), said.SOME_ERRORS_SHARED),
        ((0.4, 0.3, 0.5), (0, -0.1, 0.1), said.AT_CEILING),
        ((0.6, 0.5, 0.7), (0.2, 0.1, 0.3), said.ABOVE_CEILING),
        ((0.0, -0.1, 0.1), (-0.4, -0.5, -0.3), said.FEW_ERRORS_SHARED),
        ((0.2, -0.1, 0.5), (-0.2, -0.5, 0.1), said.CANNOT_TELL),
        ((0.2, np.nan, np.nan), (-0.2, np.nan, np.nan), said.NO_INTERVAL),
    ],
)
def test_a_verdict_claims_no_more_than_its_intervals(model, gap, verdict):
    rows = {"error_consistency": model, "error_consistency_gap": gap, "human_error_consistency": (0.4, 0.3, 0.5)}
    summary = pd.DataFrame.from_dict(rows, "index", columns=["value", "low", "high"])
    assert said.conclusions(summary, {}, "people")[1].verdict == verdict


def test_one_stimulus_that_everyone_gets_right_counts_as_one_trial():
    people = trial_table(Trial(f"p{person}", "only", truth="a", answer="a") for person in range(8))
    comparison = compare(Study(people, people.head(1), ("a", "b")), 100)
    assert comparison.tables["accuracy_by_class"].low.tolist() == pytest.approx([0.2065] * 2, abs=1e-4)
    assert comparison.summary.low["accuracy_gap"] < -0.7 and comparison.summary.high["accuracy_gap"] > 0.7


@pytest.mark.parametrize("stimuli", [5, 12, 38])
def test_each_rule_covers_a_known_truth_with_few_stimuli(stimuli):
    random = np.random.default_rng(stimuli)
    covered = Counter()
    for _ in range(200):
        picks = np.vstack([np.arange(stimuli), random.integers(stimuli, size=(100, stimuli))])
        x, noise = random.normal(size=(2, stimuli))[:, picks]
        y = 0.6 * x + 0.8 * noise
        x_centred = x - x.mean(axis=1, keepdims=True)
        spread = x.std(axis=1) * y.std(axis=1)
        cases = {
            "mean": (x.mean(axis=1), GENERAL, 0),
            "rare errors": ((norm.cdf(x) < 0.9).mean(axis=1), SHARE, 0.9),
            "overlap": (norm.cdf(x).mean(axis=1), SHARE, 0.5),
            "correlation": ((x_centred * y).mean(axis=1) / np.where(spread > 1e-9, spread, np.nan), CORRELATION, 0.6),
        }
        for name, (draws, rule, truth) in cases.items():
            found = estimate(draws, rule, stimuli)
            covered[name] += found["low"] <= truth <= found["high"]
    assert len(covered) == 4 and min(covered.values()) >= 180, covered


def test_the_scores_of_a_detection_experiment_cover(monkeypatch):
    monkeypatch.setattr(scoring, "RESAMPLES", 100)
    d_prime = 2
    threshold = 0.5
    truths = {
        "hits": norm.cdf(d_prime - threshold),
        "false_alarms": norm.cdf(-threshold),
        "d_prime": d_prime,
        "criterion": threshold - d_prime / 2,
        "roc_area": norm.cdf(d_prime / 2**0.5),
    }
    is_signal = np.arange(40) % 2
    blank = trial_table(Trial("model", str(row), truth="ny"[signal]) for row, signal in enumerate(is_signal))
    random = np.random.default_rng(0)
    covered = Counter()
    for _ in range(STUDIES):
        presence = random.normal(d_prime * is_signal) - threshold
        trials = blank.assign(presence=presence, answer=np.where(presence > 0, "y", "n"))
        for name, score in scoring.detecting(trials, ("n", "y")).items():
            covered[name] += score["low"] <= truths[name] <= score["high"]
    assert len(covered) == 5 and min(covered.values()) >= LEAST_COVERAGE * STUDIES, covered
