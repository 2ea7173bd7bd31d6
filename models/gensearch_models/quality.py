"""Measures a model against held-out images, for its card. As a program, it measures the shipped models afresh."""

import argparse
from dataclasses import replace
from typing import Any

import numpy as np
import torch

from gensearch_core.solution import SHIPPED_MODELS
from gensearch_core.storage import write_atomically
from gensearch_models.card import CARD_FILE, CLASSIFIER, Card
from gensearch_models.datasets import Dataset, load_dataset
from gensearch_models.model import Model, load_model
from gensearch_models.networks import Classifier, as_input, class_of
from gensearch_models.shipped_files import SHIPPED_FOLDER

MOST_IMAGES = 5_000  # of a data set, that are measured
LEAST_GENERATED = 200
CHUNK = 50  # images that a network is given at a time


def measured_card(model: Model, training: Dataset, test: Dataset) -> Card:
    """The model's card with every network's quality. A figure that too few test images cannot give is None."""
    features, accuracy = _examined(model.classifier, test)
    _, training_accuracy = _examined(model.classifier, training)
    figures = {"test_images": len(features), "accuracy": accuracy, "training_accuracy": training_accuracy}
    quality: dict[str, dict[str, Any]] = {CLASSIFIER: figures}
    quality |= {kind: _generator_quality(model, kind, features) for kind in model.generator_kinds}
    networks = {kind: replace(network, quality=quality[kind]) for kind, network in model.card.networks.items()}
    return replace(model.card, networks=networks)


def frechet_distance(first: np.ndarray, second: np.ndarray) -> float:
    """The squared Fréchet distance between the Gaussians that fit two samples, one point a row."""
    first_covariance = np.cov(first, rowvar=False)
    second_covariance = np.cov(second, rowvar=False)
    trace_of_root = np.sqrt(np.linalg.eigvals(first_covariance @ second_covariance).real.clip(0)).sum()
    between_means = np.square(first.mean(0) - second.mean(0)).sum()
    return float(between_means + np.trace(first_covariance + second_covariance) - 2 * trace_of_root)


def _examined(classifier: Classifier, data: Dataset) -> tuple[np.ndarray, float | None]:
    """The features of a sample of the images, and the accuracy on it."""
    rows = np.linspace(0, len(data), min(len(data), MOST_IMAGES), endpoint=False).astype(int)
    features, labels = _seen_by(classifier, as_input(data.images[rows]))
    accuracy = round(float(np.mean(labels == data.labels[rows])), 4) if len(rows) else None
    return features, accuracy


def _generator_quality(model: Model, kind: str, test_features: np.ndarray) -> dict[str, Any]:
    generator = model.generator(kind)
    count = max(len(test_features), LEAST_GENERATED)
    latents = torch.randn(count, generator.genes, generator=torch.Generator().manual_seed(0))
    images = torch.cat([generator(chunk) for chunk in latents.split(CHUNK)])
    features, labels = _seen_by(model.classifier, images)
    asked = class_of(latents, generator.classes).numpy() if generator.classes else None
    return {
        "generated_images": count,
        "class_shares": (np.bincount(labels, minlength=len(model.class_names)) / count).round(4).tolist(),
        "class_agreement": None if asked is None else round(float(np.mean(labels == asked)), 4),
        "frechet_distance": round(frechet_distance(features, test_features), 3) if len(test_features) > 1 else None,
    }


def _seen_by(classifier: Classifier, images: torch.Tensor) -> tuple[np.ndarray, np.ndarray]:
    """The inputs of the classifier's last layer, and its labels."""
    *layers, head = classifier
    body = torch.nn.Sequential(*layers).to(memory_format=torch.channels_last)  # type: ignore[call-overload]
    features = torch.cat([body(chunk) for chunk in images.split(CHUNK)])
    return features.double().numpy(), head(features).argmax(1).numpy()


def main() -> None:
    """Measure the shipped models that the command line names, and rewrite their cards."""
    parser = argparse.ArgumentParser(description="Measure the shipped models, and write the figures into their cards.")
    parser.add_argument("names", nargs="+", choices=SHIPPED_MODELS)
    for name in parser.parse_args().names:
        card = measured_card(load_model(name), load_dataset(name, "train"), load_dataset(name, "test"))
        write_atomically(SHIPPED_FOLDER / name / CARD_FILE, card.to_json().encode())
        for kind, network in card.networks.items():
            print(name, kind, network.quality)


if __name__ == "__main__":
    main()
