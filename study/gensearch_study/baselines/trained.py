"""Our own trained networks as observers."""

from collections.abc import Iterator
from typing import cast

import cv2
import numpy as np
import torch

from gensearch_core.api import ModelName
from gensearch_core.constellation import CANVAS
from gensearch_core.outline import SOURCE
from gensearch_models.model import load_model
from gensearch_study.baselines import networks
from gensearch_study.baselines.network_store import NetworkStore
from gensearch_study.experiments.design import Condition
from gensearch_study.observers.observer import Classifying, batches, trial_from_probabilities
from gensearch_study.stimuli import Stimuli
from gensearch_study.trials import Trial

LEAST_MAP_SIDE = 5  # pixels of a Grad-CAM; ResNet's last stage has so many at full size
INK = 0.3  # the least output of pix2pix that counts as a line
NEAR_THE_TOP = 0.9  # of the highest output nearby, for a pixel to be on a line's crest


class TrainedObserver(Classifying):
    """A network from a store, as an observer."""

    KIND: str  # the store's name for the network
    TITLE: str

    def __init__(self, store: NetworkStore, lesson: Condition) -> None:
        """Load the network, after training it if the store lacks it.

        Args:
            store: Keeps the networks, and has the training data.
            lesson: The condition whose stimuli it learns from.
        """
        self._trained = store.trained(self.KIND, lesson)
        self.lesson = lesson
        self.classes = store.data.class_names
        self.name = f"{self.TITLE} ({lesson.title})"
        self.details = self._trained.budget
        self.identity = self._trained.identity

    def _batch(self, pictures: list[np.ndarray]) -> torch.Tensor:
        return networks.as_batch(pictures, self._trained.recipe.side).to(self._trained.device)


class ResNet(TrainedObserver):
    """A ResNet-18 that names the object. Its maps show where it looked."""

    KIND = "resnet"
    TITLE = "ResNet-18"
    map_name = "Grad-CAM"

    @torch.no_grad()
    def probabilities(self, pictures: list[np.ndarray]) -> np.ndarray:
        return np.asarray(self._trained.network(self._batch(pictures)).softmax(1).cpu())

    def maps(self, stimuli: Stimuli) -> list[np.ndarray]:
        network = cast(networks.ResNet18, self._trained.network)
        maps = []
        for names in batches(stimuli):
            pictures = self._batch([stimuli.picture(name) for name in names])
            maps += [_on_canvas(heat) for heat in grad_cam(network, pictures)]
        return maps


class Pix2pix(TrainedObserver):
    """A pix2pix network that draws the object's outline, with a second network that names the drawing."""

    KIND = "pix2pix"
    TITLE = "pix2pix"
    map_name = "outline"

    def probabilities(self, pictures: list[np.ndarray]) -> np.ndarray:
        _, probabilities = self._draw_and_name(pictures)
        return probabilities

    def trials(self, stimuli: Stimuli) -> Iterator[Trial]:
        for names in batches(stimuli):
            drawings, probabilities = self._draw_and_name([stimuli.picture(name) for name in names])
            for name, drawn, shares in zip(names, drawings, probabilities, strict=True):
                trial = trial_from_probabilities(self.name, name, self.classes, shares)
                trial.drawing = ridge(_on_canvas(drawn))
                yield trial

    def maps(self, stimuli: Stimuli) -> list[np.ndarray]:
        return [cast(np.ndarray, trial.drawing) for trial in self.trials(stimuli)]

    @torch.no_grad()
    def _draw_and_name(self, pictures: list[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
        network = cast(networks.Pix2pix, self._trained.network)
        drawn = network.artist(self._batch(pictures)).sigmoid()
        return drawn[:, 0].cpu().numpy(), network.reader(drawn).softmax(1).cpu().numpy()


class PlainClassifier(Classifying):
    """A model's own classifier, which has seen only plain images. A picture is shrunk to their size.

    Args:
        model: A shipped model's name, or a trained model's folder.
    """

    def __init__(self, model: ModelName = "mnist") -> None:
        loaded = load_model(model)
        self._network = loaded.classifier
        self.classes = loaded.class_names
        self.name = "Plain classifier"
        self.identity = loaded.weights_hash
        self.details = f"that of the model {loaded.name}, input {SOURCE} x {SOURCE}"

    def probabilities(self, pictures: list[np.ndarray]) -> np.ndarray:
        images = 2 * networks.as_batch(pictures, SOURCE) - 1  # it was trained on values from -1 to 1
        return np.asarray(self._network(images).softmax(1))


def grad_cam(network: networks.ResNet18, pictures: torch.Tensor) -> np.ndarray:
    """Grad-CAM (Selvaraju et al., 2017) of each picture's answer, from 0 to 1.

    It is taken at the last stage that is still fine enough to show a place.
    """
    stages = [network.stem(pictures)]
    for stage in network.stages:
        stages.append(stage(stages[-1]))
    features = next(each for each in reversed(stages) if each.shape[-1] >= LEAST_MAP_SIDE)
    answer_logits = network.head(stages[-1]).amax(1)
    (gradients,) = torch.autograd.grad(answer_logits.sum(), features)
    channel_weights = gradients.mean((2, 3), keepdim=True)
    maps = (channel_weights * features).sum(1).relu().detach()
    peaks = maps.amax((1, 2), keepdim=True).clamp(min=1e-12)
    return np.asarray((maps / peaks).cpu())


def ridge(drawn: np.ndarray) -> np.ndarray:
    """The crest of a blurred line. A broad stroke would cover more dots than a thin outline can."""
    smooth = cv2.GaussianBlur(drawn, (0, 0), 1)
    padded = np.pad(smooth, 1)
    left = padded[1:-1, :-2]
    right = padded[1:-1, 2:]
    above = padded[:-2, 1:-1]
    below = padded[2:, 1:-1]
    # A crest is highest across its line, which is the direction in which the neighbours are lower.
    runs_horizontally = above + below < left + right
    is_crest = smooth >= np.where(runs_horizontally, np.maximum(above, below), np.maximum(left, right))
    highest_nearby = cv2.dilate(smooth, np.ones((5, 5), np.uint8))
    return np.asarray(is_crest & (smooth > INK) & (smooth > NEAR_THE_TOP * highest_nearby))


def _on_canvas(values: np.ndarray) -> np.ndarray:
    return cv2.resize(values, (CANVAS, CANVAS), interpolation=cv2.INTER_LINEAR)
