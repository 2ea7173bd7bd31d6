"""Whole studies drawn from a known process, on which intervals and verdicts can be checked.

Each stimulus has a difficulty, a class that it is mistaken for, and noise dots that attract a drawing. Each person has
an ability. A model is one more such observer, of middling ability unless the design says otherwise.
"""

from dataclasses import dataclass
from types import SimpleNamespace

import numpy as np
from scipy.special import expit

from gensearch_core.constellation import Constellation
from gensearch_study import Stroke, Study, Trial, trial_table
from gensearch_study.stimuli import Stimuli

CLASSES = tuple("0123456789")
DOTS = np.column_stack([np.arange(30) * 5, np.full(30, 80)])
IS_TRUE_DOT = np.arange(30) < 15


@dataclass(frozen=True)
class Design:
    stimuli: int = 38
    people: int = 11
    ease: float = 1.2  # the log odds of a right answer, for a middling person and stimulus
    model_advantage: float = 0  # in log odds
    model_sees_as_people: bool = True  # or else other stimuli are hard for it, and other dots attract it


def simulated_study(design, seed):
    random = np.random.default_rng(seed)
    names = [f"s{number:04}" for number in range(design.stimuli)]
    truths = random.integers(len(CLASSES), size=design.stimuli)

    def percepts():
        difficulty = random.normal(0, 1.8, design.stimuli)
        rival = (truths + random.choice([1, 2, 5], design.stimuli)) % len(CLASSES)
        attraction = random.normal(0, 1.5, (design.stimuli, len(DOTS)))
        return difficulty, rival, attraction

    def trials(observer, ability, difficulty, rival, attraction):
        skill = design.ease + ability - difficulty
        guesses = (truths + random.integers(1, len(CLASSES), design.stimuli)) % len(CLASSES)
        mistakes = np.where(random.random(design.stimuli) < 0.6, rival, guesses)
        answers = np.where(random.random(design.stimuli) < expit(skill), truths, mistakes)
        pull = np.where(IS_TRUE_DOT, 1, -1) * (1 + 0.4 * skill[:, None]) + attraction
        covered = random.random(pull.shape) < expit(pull)
        times = random.lognormal(2 - 0.15 * skill, 0.4)
        generations = random.poisson(np.exp(1 - 0.25 * skill))
        switches = random.poisson(np.exp(-0.3 * skill))
        for at, name in enumerate(names):
            yield Trial(
                observer,
                name,
                level=str(at % 2),
                truth=CLASSES[truths[at]],
                answer=CLASSES[answers[at]],
                covered=np.flatnonzero(covered[at]),
                rt=times[at],
                converged_at=generations[at],
                switches=switches[at],
            )

    shared = percepts()
    people = [
        trial for person in range(design.people) for trial in trials(f"p{person}", random.normal(0, 0.4), *shared)
    ]
    model = trials("model", design.model_advantage, *(shared if design.model_sees_as_people else percepts()))
    shown = {name: Constellation(name, DOTS, true_dots=np.flatnonzero(IS_TRUE_DOT)) for name in names}
    return Study(trial_table(people), trial_table(model), CLASSES, Stimuli(shown), simulated=True)


def simulated_tracings(seed, stimuli=20, people=5, generations=4):
    """A study of timed strokes, without answers. Each observer traces the row of dots from the left as far as the
    stimulus leads them, and then turns downwards. The model's generations cover more and more of that row."""
    random = np.random.default_rng(seed)
    names = [f"s{number:02}" for number in range(stimuli)]
    corners = random.uniform((40, 90), (140, 150), (stimuli, 2))

    def trials(observer):
        speed = random.uniform(0.7, 1.3)
        for name, corner in zip(names, corners, strict=True):
            x, y = corner + random.normal(0, 8, 2)
            points = np.array([*np.linspace((0, 80), (x, 80), 10), (x, y), (0, y)])
            stroke = Stroke(points, np.cumsum(random.exponential(size=len(points)) ** speed))
            reaches = np.sort(random.uniform(5, x, generations))
            history = tuple(SimpleNamespace(coverage=[DOTS[:, 0] < reach]) for reach in reaches)
            yield Trial(observer, name, drawing=(stroke,), covered=np.flatnonzero(DOTS[:, 0] < x), history=history)

    traced = trial_table(trial for person in range(people) for trial in trials(f"p{person}"))
    shown = Stimuli({name: Constellation(name, DOTS) for name in names})
    return Study(traced, trial_table(trials("model")), (), shown, simulated=True)
