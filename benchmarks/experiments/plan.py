"""Who is shown what, and how much of it."""

from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory

from gensearch import Solver
from gensearch_cli.progress import ProgressBar
from gensearch_core.spec import PRESETS
from gensearch_models.datasets import load_dataset
from gensearch_study.baselines.network_store import NetworkStore
from gensearch_study.baselines.trained import Pix2pix, PlainClassifier, ResNet
from gensearch_study.baselines.zero_shot import ZeroShot
from gensearch_study.experiments.design import Basis, Experiment, draw_sources
from gensearch_study.experiments.gratings import plain
from gensearch_study.experiments.manipulations import EXPERIMENTS, ordinary
from gensearch_study.experiments.prediction import TASKS, Prediction, prepared_prediction
from gensearch_study.experiments.running import Outcome, prepared
from gensearch_study.observers import Search

SEED = 2026
SPEC = PRESETS["default"]
# The paper's claim is about a search whose networks never saw constellations, so the levels have such a one too.
UNTRAINED = "GenSearch (untrained)"
UNTRAINED_SPEC = PRESETS["untrained"].with_settings(population=150, generations=3)
CHECKPOINT = "google/siglip-base-patch16-224"
PREDICTED = ordinary(17)  # the solver errs often enough here to be predicted
ADAPTED = "GenSearch (set for gratings)"
PLAIN = Experiment(plain, "Control", ("images",))  # shows that an observer at chance elsewhere does work


@dataclass(frozen=True)
class Budget:
    objects: int = 100  # in each condition
    level_objects: int = 300  # in each condition of the level matrix
    zero_shot_objects: int = 20
    predicted: int = 600  # constellations solved for the prediction tasks
    steps: int | None = None  # of training; None is the small size's own
    picture_steps: int = 300  # gratings and plain images are learnt sooner than constellations


QUICK = Budget(objects=4, level_objects=4, zero_shot_objects=1, predicted=48, steps=2, picture_steps=2)


@dataclass(frozen=True)
class Results:
    budget: Budget
    mnist: dict[str, Outcome]  # by experiment
    levels: dict[str, Outcome]  # by data set
    predictions: dict[str, Prediction]
    hardware: str


def measure(budget: Budget, work: Path, solver: Solver, checkpoint: str) -> Results:
    mnist = DatasetObservers("mnist", budget, work, solver, checkpoint)
    outcomes = {experiment.name: mnist.run(experiment) for experiment in (*EXPERIMENTS.values(), PLAIN)}
    fashion = DatasetObservers("fashion", budget, work, solver, None).run(EXPERIMENTS["spacing"])
    sources = draw_sources(mnist.test, budget.predicted, SEED, Basis())
    items = [PREDICTED(source).constellation(f"digit_{row}", source.label) for row, source in enumerate(sources)]
    solutions = list(solver.solve_set(items, "mnist", preset=SPEC))
    predictions = {}
    for kind in TASKS:
        with TemporaryDirectory() as folder, prepared_prediction(kind, solutions, folder, hint=True) as prediction:
            predictions[kind] = prediction
    levels = {"MNIST": outcomes["spacing"], "Fashion-MNIST": fashion}
    return Results(budget, outcomes, levels, predictions, solutions[0].answer.provenance.hardware)


class DatasetObservers:
    """The observers of one data set. Without a `checkpoint`, there is no zero-shot model."""

    def __init__(self, dataset: str, budget: Budget, work: Path, solver: Solver, checkpoint: str | None) -> None:
        self.dataset = dataset
        self.budget = budget
        self.work = work
        self.test = load_dataset(dataset, "test")
        self.store = NetworkStore(
            load_dataset(dataset, "train"), steps=budget.steps, folder=work / "networks", progress=ProgressBar
        )
        self.search = Search(solver, dataset, preset=SPEC)
        self.untrained = Search(solver, dataset, preset=UNTRAINED_SPEC, name=UNTRAINED)
        self.adapted = Search(solver, dataset, preset=EXPERIMENTS["gratings"].adapted(SPEC), name=ADAPTED)
        self.resnet = ResNet(self.store, ordinary())
        self.pix2pix = Pix2pix(self.store, ordinary())
        self.zero_shot = [ZeroShot(self.test.class_names, checkpoint)] if checkpoint else []
        for model in self.zero_shot:
            model.limit = budget.zero_shot_objects

    def run(self, experiment: Experiment) -> Outcome:
        """Show one experiment to the observers that it concerns."""
        observers = [] if experiment is PLAIN else [self.search, self.resnet, self.pix2pix]
        observers += [*self.zero_shot, *self._specialists(experiment)]
        if experiment.search:
            observers.append(self.adapted)
        count = self.budget.level_objects if experiment.name == "spacing" else self.budget.objects
        folder = self.work / f"{self.dataset}-{experiment.name}-{count}"
        bar = ProgressBar(folder.name, len(observers) * len(experiment.conditions))
        with prepared(experiment, self.test, folder, count, SEED) as study, bar:
            return study.run(observers, bar.update)

    def _specialists(self, experiment: Experiment) -> list:
        """The observers that take part only in this experiment."""
        if experiment.name == "spacing":
            other_levels = [lesson for lesson in experiment.conditions if lesson != ordinary()]
            return [self.untrained, *(ResNet(self.store, lesson) for lesson in other_levels)]
        if experiment.name == "shortcut":
            return [ResNet(self.store, experiment.lesson)]
        if experiment.name not in ("gratings", "plain"):
            return []
        lessons = [
            EXPERIMENTS["gratings"].lesson,
            *(each for each in experiment.conditions if each.arm == "horizontal"),
        ]
        store = replace(self.store, steps=self.budget.picture_steps)
        return [PlainClassifier(self.dataset), *(ResNet(store, lesson) for lesson in lessons)]
