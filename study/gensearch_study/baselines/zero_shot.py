"""CLIP, or any model with its interface such as SigLIP, choosing among sentences that name the classes."""

import hashlib
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from PIL import Image
from safetensors import SafetensorError
from torch.nn.functional import normalize

from gensearch.devices import choose_device
from gensearch_core.errors import DamagedFileError, InputError
from gensearch_models.hub_files import verify_cached
from gensearch_study.observers.observer import Classifying

PAPERS_CHECKPOINT = "openai/clip-vit-base-patch32"
PROMPT = "a picture of {}"


class ZeroShot(Classifying):
    """A model that matches pictures with text, and has not been trained on our stimuli.

    Args:
        classes: The names to choose among.
        checkpoint: A name on the Hugging Face Hub, or a folder with safetensors.
        prompt: The sentence for a class, in which {} becomes words such as "the digit 7" or "a bag".
        device: "auto", "cpu" or a GPU's name.

    Raises:
        InputError: If the prompt has no {}, or the checkpoint cannot be loaded or is not of this kind.
        DamagedFileError: If a downloaded file of the checkpoint is damaged.
    """

    def __init__(
        self, classes: Sequence[str], checkpoint: str = PAPERS_CHECKPOINT, prompt: str = PROMPT, device: str = "auto"
    ) -> None:
        if "{}" not in prompt:
            raise InputError(f"prompt: needs {{}} for the class's name, got {prompt!r:.40}")
        self.classes = tuple(classes)
        self.name = f"Zero-shot {Path(checkpoint).name}"
        self.details = f'{checkpoint}, prompt "{prompt}", no training'
        self._device = choose_device(device)
        self._model, self._processor = _load(checkpoint)
        self._model.requires_grad_(False).to(self._device)

        sentences = [prompt.replace("{}", _in_words(name)) for name in classes]
        tokens = self._processor(text=sentences, padding="max_length", truncation=True, return_tensors="pt")
        self._text_features = normalize(self._model.get_text_features(**tokens.to(self._device)).pooler_output)
        digest = hashlib.sha256(self._text_features.cpu().numpy().tobytes()).hexdigest()
        self.identity = f"{checkpoint} {digest}"

    def probabilities(self, pictures: list[np.ndarray]) -> np.ndarray:
        images = [Image.fromarray(picture).convert("RGB") for picture in pictures]
        pixels = self._processor(images=images, return_tensors="pt").to(self._device)
        image_features = normalize(self._model.get_image_features(**pixels).pooler_output)
        logits = self._model.logit_scale.exp() * image_features @ self._text_features.T
        return np.asarray(logits.softmax(1).cpu())


def _load(checkpoint: str) -> tuple[Any, Any]:
    """The checkpoint's model, and the processor that prepares text and pictures for it."""
    import transformers

    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    try:
        verify_cached(checkpoint)
        no_pickles = {"use_safetensors": True} if Path(checkpoint).is_dir() else {}
        model = transformers.AutoModel.from_pretrained(checkpoint, dtype=torch.float32, **no_pickles)
        processor = transformers.AutoProcessor.from_pretrained(checkpoint)
    except DamagedFileError:
        raise
    except (OSError, RuntimeError, SafetensorError, ValueError) as error:
        on_one_line = " ".join(str(error).split())
        raise InputError(f"checkpoint: cannot load {checkpoint}: {on_one_line:.200}") from None
    if not hasattr(model, "get_text_features") or not hasattr(model, "logit_scale"):
        raise InputError(f"checkpoint: {checkpoint} does not match pictures with text, as CLIP does")
    return model, processor


def _in_words(name: str) -> str:
    if name.isdecimal():
        return f"the digit {name}"
    article = "an" if name[0] in "AEIOUaeiou" else "a"
    return f"{article} {name.lower()}"
