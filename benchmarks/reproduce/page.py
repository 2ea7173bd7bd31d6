"""Fills in page.md. A sentence whose truth depends on a measurement is chosen by that measurement."""

from pathlib import Path
from string import Template

from scipy import stats

from benchmarks.accuracy.stimuli import DATASETS, LEVELS
from benchmarks.accuracy.tables import accuracy, interval, mean, sized, table
from benchmarks.accuracy.trials import Outcomes
from benchmarks.reproduce.plan import FITNESSES, POPULATIONS

Results = dict[tuple, Outcomes]

PAPERS_ACCURACY = {"mnist": 0.66, "fashion": 0.63}
PEOPLE = {"mnist": 0.59, "fashion": 0.62}
SIGNIFICANCE = 0.05
COVERAGE = ["n", "Accuracy", "Dots covered", "Of them, noise", "Outline pixels"]  # the headings of `_coverage`


def page(results: Results, **details: object) -> str:
    """The page's text. `details` fill the template's other places."""
    parts = {
        "hardware": results["paper38",]["hardware"][0],
        "paper": _paper(results),
        "descent": _descent(results),
        "descent_claims": "\n".join(_descent_claims(results, key) for key in DATASETS),
        "levels": _levels(results),
        "populations": _populations(results),
        "fitnesses": _fitnesses(results),
    }
    return Template(Path(__file__).with_name("page.md").read_text()).substitute(parts | details)


def _paper(results: Results) -> str:
    rows = []
    for name, key, dataset in [
        ("The paper's 38 digits, with fresh noise", ("paper38",), "mnist"),
        ("MNIST", ("paper", "mnist"), "mnist"),
        ("Fashion-MNIST", ("paper", "fashion"), "fashion"),
        ("Fashion-MNIST, with the values of the authors' code", ("code", "fashion"), "fashion"),
    ]:
        low, high = interval(results[key])
        published = PAPERS_ACCURACY[dataset]
        if high < published:
            verdict = "Ours is lower"
        elif low > published:
            verdict = "Ours is higher"
        else:
            verdict = "Yes"
        rows.append(
            [name, len(results[key]), accuracy(results[key]), f"{published:.0%}", f"{PEOPLE[dataset]:.0%}", verdict]
        )
    return table(["Set", "n", "Ours", "The paper", "Its people", "The paper's figure is in our interval"], rows)


def _descent_pair(results: Results, dataset: str) -> tuple[Outcomes, Outcomes]:
    """The genetic search's outcomes and gradient descent's, on the same constellations."""
    descent = results["gradient", dataset]
    return Outcomes(results["paper", dataset].records[: len(descent)]), descent


def _coverage(outcomes: Outcomes) -> list[object]:
    mistaken = outcomes["covered"] - outcomes["covered_true"]
    return [len(outcomes), accuracy(outcomes), mean(outcomes["covered"]), mean(mistaken), mean(outcomes["outline"], 0)]


def _descent(results: Results) -> str:
    rows = [
        [name, method, *_coverage(outcomes)]
        for key, name in DATASETS.items()
        for method, outcomes in zip(("Genetic", "Gradient"), _descent_pair(results, key), strict=True)
    ]
    return table(["Set", "Search", *COVERAGE], rows)


def _descent_claims(results: Results, dataset: str) -> str:
    """Test the paper's two claims about gradient descent: by a paired t-test, and by McNemar's exact test."""
    genetic, descent = _descent_pair(results, dataset)
    p_more_dots = stats.ttest_rel(descent["covered"], genetic["covered"], alternative="greater").pvalue
    only_genetic_right = (genetic.correct & ~descent.correct).sum()
    differing = (genetic.correct != descent.correct).sum()
    p_less_accurate = stats.binomtest(only_genetic_right, differing, alternative="greater").pvalue if differing else 1
    return (
        f'- {DATASETS[dataset]}: "covers more dots" is {_reproduced(p_more_dots)}; '
        f'"is less accurate" is {_reproduced(p_less_accurate)}.'
    )


def _reproduced(p: float) -> str:
    verdict = "reproduced" if p < SIGNIFICANCE else "**not** reproduced"
    return f"{verdict} (p = {p:.3f})" if p >= 0.001 else f"{verdict} (p < 0.001)"


def _levels(results: Results) -> str:
    rows = [["`paper`, MNIST", *(sized(results["paper level", level]) for level in LEVELS)]]
    return table(["Level", *map(str, LEVELS)], rows)


def _populations(results: Results) -> str:
    title = f"Accuracy, n = {len(results['paper', 'mnist'])}"
    row = [title, *(accuracy(results["population", size]) for size in POPULATIONS)]
    return table(["Population", *(f"{size:,}" for size in POPULATIONS)], [row])


def _fitnesses(results: Results) -> str:
    rows = [
        [name, f"`{fitness}`", *_coverage(results["fitness", key, fitness])]
        for key, name in DATASETS.items()
        for fitness in FITNESSES
    ]
    return table(["Set", "Fitness", *COVERAGE], rows)
