"""The plain values that a search gives back: a Generation at every step, and then an Answer.

Reading and showing are built on these. All other code imports them from `solution.py`.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from gensearch_core.constellation import Constellation
from gensearch_core.outline import outline_of
from gensearch_core.pose import USUAL_POSE, Pose, posed
from gensearch_core.spec import SearchSpec

# The verdicts.
FOUND = "found"
UNKNOWN = "unknown"
NOISE = "noise"

# The shipped models: three that have no generator, and those that have.
TRACER = "tracer"
OPEN = "open"
AUTO = "auto"
SHIPPED_MODELS = ("mnist", "fashion")

DEFAULT_MODEL = AUTO
TOP = 5
DIGIT_WORDS = ("zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine")


@dataclass(frozen=True, eq=False)
class Candidate:
    """One hypothesis about what the dots show.

    Attributes:
        latent: Its genes, as float32, without those of its pose.
        image: As its prior drew it, before the pose: uint8 (height, width), or an outline as a boolean canvas.
        covered: The indices of the dots that are closer than 3 pixels to its outline.
        fitness: How well it explains the dots; higher is better.
        label: The number of its class.
        canny: The two thresholds by which its image is outlined.
        pose: Where it lies.
    """

    latent: np.ndarray
    image: np.ndarray
    covered: np.ndarray
    fitness: float
    label: int
    canny: tuple[int, int]
    pose: Pose = USUAL_POSE

    def __repr__(self) -> str:
        return f"<Candidate of class {self.label}: fitness {self.fitness:.1f}, {len(self.covered):,} dots covered>"

    @cached_property
    def outline(self) -> np.ndarray:
        """A boolean canvas of 160 x 160 pixels, in the candidate's pose."""
        return posed(self.image if self.image.dtype == bool else outline_of(self.image, self.canny), self.pose)

    def as_start(self) -> np.ndarray:
        """What the setting `start` takes from it: one row, with its genes and then its pose."""
        return np.array([[*self.latent, *self.pose]])


@dataclass(frozen=True, eq=False)
class Candidates:
    """Several candidates, fittest first. Each array has a row for each, and indexing gives a Candidate.

    Attributes:
        latents: float32 (n, genes): their genes, without those of their poses.
        images: (n, height, width): what the prior drew, before any pose.
        coverage: bool (n, dots): whether each dot is covered.
        fitnesses: float32 (n,): how well each explains the dots.
        labels: int32 (n,): the number of each one's class.
        canny: The two thresholds by which the images are outlined.
        poses: float32 (n, 4), or None if the pose was fixed.
    """

    latents: np.ndarray
    images: np.ndarray
    coverage: np.ndarray
    fitnesses: np.ndarray
    labels: np.ndarray
    canny: tuple[int, int]
    poses: np.ndarray | None = None

    def __repr__(self) -> str:
        return f"<{len(self):,} Candidates>"

    def __len__(self) -> int:
        return len(self.labels)

    def __getitem__(self, row: int) -> Candidate:
        return Candidate(
            latent=self.latents[row],
            image=self.images[row],
            covered=np.flatnonzero(self.coverage[row]),
            fitness=float(self.fitnesses[row]),
            label=int(self.labels[row]),
            canny=self.canny,
            pose=USUAL_POSE if self.poses is None else Pose(*self.poses[row].tolist()),
        )

    def __iter__(self) -> Iterator[Candidate]:
        return (self[row] for row in range(len(self)))

    def as_start(self) -> np.ndarray:
        """What the setting `start` takes from them: a row for each, with its genes and then any pose."""
        return self.latents if self.poses is None else np.hstack([self.latents, self.poses])


@dataclass(frozen=True)
class Overlap:
    """How far two drawings cover the same dots. A value is None where it is undefined.

    Attributes:
        iou_dots: The dots that both cover, over those that either covers.
        iou_mistakes: The same among the noise dots alone.
    """

    iou_dots: float | None
    iou_mistakes: float | None


@dataclass(frozen=True, eq=False)
class Generation:
    """A search after one step. Its arrays have a row for each of its `leaders`.

    Attributes:
        number: 0 is the first population, before any breeding.
        latents: float32 (leaders, genes): their genes, without those of their poses.
        images: (leaders, height, width): what the prior drew, before any pose.
        coverage: bool (leaders, dots): whether each dot is covered.
        fitnesses: float32 (leaders,): how well each explains the dots.
        labels: int32 (leaders,): the number of each one's class.
        class_shares: float32 (classes,): each class's share of the fittest candidates.
        evaluations: How many candidates have been scored so far.
        canny: The two thresholds by which the images are outlined.
        overlap: The best candidate's Overlap with the reference drawing or the true dots, if either is known.
        poses: float32 (leaders, 4), or None if the pose was fixed.
        population: Every living candidate, in the generations that the setting `populations` lists.
        leader_names: The name of each leader's class. It is empty if the model's name tells them, as mnist does.
    """

    number: int
    latents: np.ndarray
    images: np.ndarray
    coverage: np.ndarray
    fitnesses: np.ndarray
    labels: np.ndarray
    class_shares: np.ndarray
    evaluations: int
    canny: tuple[int, int]
    overlap: Overlap | None = None
    poses: np.ndarray | None = None
    population: Candidates | None = None
    leader_names: tuple[str, ...] = ()

    def __repr__(self) -> str:
        return f"<Generation {self.number}: class {self.labels[0]} leads with fitness {self.fitnesses[0]:.1f}>"

    @property
    def leaders(self) -> Candidates:
        """The best candidate, and then the best of each rival class."""
        return Candidates(self.latents, self.images, self.coverage, self.fitnesses, self.labels, self.canny, self.poses)

    @cached_property
    def best(self) -> Candidate:
        """The fittest candidate."""
        return self.leaders[0]

    @cached_property
    def alternatives(self) -> tuple[Candidate, ...]:
        """The other leaders."""
        return tuple(self.leaders)[1:]

    def as_start(self) -> np.ndarray:
        """What the setting `start` takes from it: its population if that was kept, or else its leaders."""
        return (self.population or self.leaders).as_start()


@dataclass(frozen=True)
class Provenance:
    """What a result depends on besides its dots, settings and seed.

    Attributes:
        model: The name of the model that searched, which for auto is the one that it chose.
        weights_hash: Changes with anything that the model that was asked for has learnt.
        class_names: The names of the model's classes, in the order of their labels.
        version: The version of GenSearch.
        hardware: The processor or the GPU.
        libraries: The version of each library that can change an answer.
    """

    model: str
    weights_hash: str
    class_names: tuple[str, ...] = field(repr=False)
    version: str
    hardware: str
    libraries: dict[str, str]


@dataclass(frozen=True)
class Tracing:
    """What a model that works with lines saw in the dots.

    Attributes:
        chances: For each dot, the chance that it is the object's.
        lines: The answer's outline as polylines, in canvas pixels.
    """

    chances: tuple[float, ...]
    lines: tuple[tuple[tuple[float, float], ...], ...]

    @classmethod
    def of(cls, chances: np.ndarray, lines: Iterable[np.ndarray]) -> "Tracing":
        """From arrays, rounded so that they are short when written out."""
        rounded_lines = (line.astype(float).round(4).tolist() for line in lines)
        return cls(
            chances=tuple(chances.astype(float).round(4).tolist()),
            lines=tuple(tuple((x, y) for x, y in line) for line in rounded_lines),
        )


@dataclass(frozen=True)
class Answer:
    """What a search concludes from the dots alone.

    `confidence`, `something_else`, `nothing` and `verdict` are one belief, and all are None if the search has not been
    calibrated. A result that an earlier release stored has None for whatever that release did not record.

    Attributes:
        label: The number of the class that won the vote.
        confidence: The chance that `label` is right.
        class_probabilities: Each class's share of the vote. They add up to 1, as for a forced choice.
        evidence: The log-likelihood ratio of "this object" against "only noise".
        converged_at: The first generation from which the answer's class no longer changes.
        level: The spacing of the object's dots, as estimated or as given.
        noise: The chance that a pixel is a noise dot, as estimated or as given.
        seconds: The search's share of its batch's time.
        provenance: What the answer depends on besides its dots, settings and seed.
        decision_time: The generations until one class's summed lead reached `decision_threshold`, or else all of
            them. None if there was only one class to choose.
        noise_evidence: What `evidence` stays below for nine in ten sets of random dots, where that was measured.
        verdict: "found" if `confidence` is above a half, "noise" if `nothing` is, and otherwise "unknown".
        tracing: Each dot's chance and the answer's outline as lines, from open, tracer and models of drawings.
        something_else: The chance that the dots show an object of none of the model's classes.
        nothing: The chance that they show no object.
        race_won: Whether a lead did reach `decision_threshold`. If not, `decision_time` is only a lower bound.
        comparisons: How many stored outlines the warm start compared with the dots, counting each pose.
    """

    label: int
    confidence: float | None
    class_probabilities: tuple[float, ...] = field(repr=False)
    evidence: float
    converged_at: int
    level: int
    noise: float
    seconds: float
    provenance: Provenance
    decision_time: float | None = None
    noise_evidence: float | None = None
    verdict: str | None = None
    tracing: Tracing | None = field(default=None, repr=False)
    something_else: float | None = None
    nothing: float | None = None
    race_won: bool | None = None
    comparisons: int | None = None

    @property
    def top(self) -> list[tuple[str, float]]:
        """The five likeliest names, with their chances on the scale of `confidence`, or without one their shares."""
        shares = np.array(self.class_probabilities)
        labels = np.argsort(-shares, kind="stable")[:TOP].tolist()
        names = self.provenance.class_names
        if self.confidence is None or self.something_else is None or self.nothing is None:
            return [(names[label], float(shares[label])) for label in labels]

        # The rivals divide the chance of another class as they divided the vote, but none is put above the answer.
        other_class = max(1 - self.confidence - self.something_else - self.nothing, 0)
        rival_shares = np.delete(shares, self.label).sum()
        chances = np.minimum(other_class * (shares / max(rival_shares, 1e-300)), self.confidence)
        chances[self.label] = self.confidence
        return [(names[label], float(chances[label])) for label in labels]


@dataclass(frozen=True, eq=False)
class Outcome:
    """A finished search. A `Solution` is one of these that can also show itself.

    Attributes:
        constellation: The stimulus.
        spec: The settings.
        seed: The seed.
        history: Every generation, from 0.
        answer: All that the search concluded. Its main parts are also properties here.
    """

    constellation: Constellation
    spec: SearchSpec
    seed: int
    history: Sequence[Generation]
    answer: Answer

    @property
    def name(self) -> str:
        """The stimulus's name."""
        return self.constellation.name

    @property
    def label(self) -> int:
        """The number of the class that won the vote."""
        return self.answer.label

    @property
    def label_name(self) -> str:
        """The name of the class that won the vote."""
        return self.answer.provenance.class_names[self.label]

    @property
    def confidence(self) -> float | None:
        """The chance that `label` is right. None if the search has not been calibrated."""
        return self.answer.confidence

    @property
    def verdict(self) -> str | None:
        """One of "found", "unknown" and "noise". None if the search has not been calibrated."""
        return self.answer.verdict

    @property
    def top(self) -> list[tuple[str, float]]:
        """The five likeliest names, with their chances on the scale of `confidence`, or without one their shares."""
        return self.answer.top

    @property
    def evidence(self) -> float:
        """The log-likelihood ratio of "this object" against "only noise"."""
        return self.answer.evidence

    @property
    def best(self) -> Candidate:
        """The drawing that goes with the answer: the last generation's fittest leader of that class, else its best."""
        last = self.history[-1]
        return next((leader for leader in (last.best, *last.alternatives) if leader.label == self.label), last.best)

    @property
    def evaluations(self) -> int:
        """How many candidates were scored."""
        return self.history[-1].evaluations

    @property
    def comparisons(self) -> int | None:
        """How many stored outlines the warm start compared with the dots, counting each pose."""
        return self.answer.comparisons

    @property
    def correct(self) -> bool | None:
        """Whether the answer is the true class. None if that is unknown, or is a number that is not the model's."""
        source = self.answer.provenance
        true_name = self.constellation.true_name
        if source.model == TRACER:
            return None
        if true_name is not None:
            is_among_names = _comparable(true_name) in map(_comparable, source.class_names)
            # Only a user's own model can have other words than the set for the same numbered classes.
            has_own_words = source.model.removesuffix("-gan") not in SHIPPED_MODELS and self.answer.tracing is None
            if is_among_names or not has_own_words or self.constellation.true_label is None:
                return _comparable(true_name) == _comparable(self.label_name)
        return self.constellation.true_label == self.label if self._shares_the_sets_numbers else None

    @property
    def true_name(self) -> str | None:
        """The set's own word for the true class. Without one, the model's word, if the set's numbers are its own."""
        label = self.constellation.true_label
        if self.constellation.true_name is not None or label is None:
            return self.constellation.true_name
        return self.answer.provenance.class_names[label] if self._shares_the_sets_numbers else f"label {label}"

    def as_start(self) -> np.ndarray:
        """What the setting `start` takes from it: its last population if that was kept, or else its last leaders."""
        return self.history[-1].as_start()

    @property
    def _shares_the_sets_numbers(self) -> bool:
        """A number alone does not say whose classes it counts, so it is believed unless the object is another kind."""
        label = self.constellation.true_label
        if label is None or self.answer.tracing or not 0 <= label < len(self.answer.provenance.class_names):
            return False
        return (self.answer.something_else or 0) <= 0.5


@dataclass(frozen=True)
class Failure:
    """An item of a set that could not be read or solved. The others go on.

    Attributes:
        name: The name of the stimulus.
        error: What went wrong, in one line.
    """

    name: str
    error: str


def _comparable(name: str) -> str:
    """A class's name without its case, and with a digit in place of a digit's word."""
    word = name.casefold()
    return str(DIGIT_WORDS.index(word)) if word in DIGIT_WORDS else word


def converged_at(answers: list[int]) -> int:
    """The first generation from which the answer no longer changes."""
    return max((generation + 1 for generation, label in enumerate(answers) if label != answers[-1]), default=0)
