"""SigLIP, which matches pictures with sentences. It is downloaded when it is first needed.

As a program, this embeds the shipped names afresh. The hashes in `shipped_files.py` must then follow.
"""

import math
import threading
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.torch
import torch
from torch.nn.functional import normalize

from gensearch_core.errors import DamagedFileError, GenSearchError
from gensearch_core.interruptions import allow_interruption, holding
from gensearch_models.shipped_files import SHIPPED_FOLDER, read_shipped
from gensearch_models.siglip_files import CHECKPOINT as CHECKPOINT
from gensearch_models.siglip_files import COMMIT, siglip_folder

NAMES_FILE = SHIPPED_FOLDER / "open" / "names.txt"
EMBEDDINGS_FILE = SHIPPED_FOLDER / "open" / "embeddings.safetensors"
MEAN_PICTURE_FILE = SHIPPED_FOLDER / "open" / "mean-picture.safetensors"
SIDE = 224  # of a picture
SENTENCE_BATCH = 16
SENTENCE_TOKENS = 64
WEIGHTS_BYTES = 812_672_320  # which is nearly all of the download
RETRY_SECONDS = 60
BURST_SECONDS = 3
_STALLED_SECONDS = 120  # a part of a file that has not grown for so long is taken to be abandoned


@dataclass
class _HubFailure:
    """Spares the items of a set from each waiting for a hub that is down, yet lets a person try again soon.

    After a failure, the hub is left alone for up to RETRY_SECONDS, but only while requests for it keep coming in a
    burst, with less than BURST_SECONDS between them.
    """

    failed_at: float = -math.inf
    refused_at: float = -math.inf  # when a request last ended without SigLIP

    def is_recent(self) -> bool:
        now = time.monotonic()
        return now < self.failed_at + RETRY_SECONDS and now < self.refused_at + BURST_SECONDS

    def record(self, was_hub_tried: bool) -> None:
        self.refused_at = time.monotonic()
        if was_hub_tried:
            self.failed_at = self.refused_at


_loading = threading.Lock()
_hub_failure = _HubFailure()


@torch.no_grad()
def embed_picture(picture: np.ndarray, device: torch.device) -> torch.Tensor:
    """uint8 (SIDE, SIDE) to a unit vector, on the CPU."""
    pixels = (torch.tensor(picture).to(device) / 127.5 - 1).expand(1, 3, SIDE, SIDE)
    return normalize(_tower("SiglipVisionModel", device)(pixel_values=pixels).pooler_output)[0].cpu()


@torch.no_grad()
def embed_names(names: Sequence[str], device: torch.device) -> torch.Tensor:
    """float16 (names, 768) unit vectors, on the CPU."""
    from tqdm import tqdm

    tower = _tower("SiglipTextModel", device)
    tokenizer = _downloaded("AutoTokenizer")
    parts = []
    with tqdm(total=len(names), desc="Embedding names", delay=2, leave=False, disable=None) as bar:
        for start in range(0, len(names), SENTENCE_BATCH):
            sentences = [sentence_for(name) for name in names[start : start + SENTENCE_BATCH]]
            tokens = tokenizer(sentences, padding="max_length", max_length=SENTENCE_TOKENS, truncation=True)
            parts.append(normalize(tower(input_ids=torch.tensor(tokens["input_ids"]).to(device)).pooler_output).cpu())
            bar.update(len(sentences))
    return torch.cat(parts).half()


@cache
def shipped_names() -> tuple[str, ...]:
    """The names of THINGS, in lower case."""
    return tuple(read_shipped(NAMES_FILE).decode().splitlines())


def sentence_for(name: str) -> str:
    """What a picture is matched with."""
    return f"a line drawing of {'an' if name[0] in 'AEIOUaeiou' else 'a'} {name}"


def bytes_downloading() -> int | None:
    """How much has arrived of the file of SigLIP that a process of this machine is downloading, or None if none is."""
    from huggingface_hub import constants

    folder = Path(constants.HF_HUB_CACHE) / f"models--{CHECKPOINT.replace('/', '--')}"
    if (folder / "snapshots" / COMMIT / "model.safetensors").exists():
        return None
    parts = []
    for path in folder.glob("blobs/*.incomplete"):
        with suppress(OSError):  # it has just been finished
            parts.append(path.stat())
    newest = max(parts, key=lambda part: part.st_mtime, default=None)
    if newest is None or newest.st_mtime < time.time() - _STALLED_SECONDS:
        return None
    return newest.st_size


def _tower(kind: str, device: torch.device) -> Any:
    with holding(_loading):  # several threads may want it at once
        return _on_device(kind, device)


@cache
def _on_device(kind: str, device: torch.device) -> Any:
    tower = _downloaded(kind, dtype=torch.float32, use_safetensors=True).to(device).eval()
    for layer in tower.modules():
        if isinstance(layer, torch.nn.LayerNorm):
            layer.register_forward_pre_hook(lambda *_: allow_interruption())
    return tower


def _downloaded(kind: str, **options: Any) -> Any:
    """A copy that is already here is used without asking the hub. Otherwise the hub's client shows its progress."""
    import transformers

    transformers.logging.set_verbosity_error()
    transformers.logging.set_tqdm_hook(lambda bar, arguments, keywords: bar(*arguments, **keywords | {"disable": True}))
    is_hub_worth_trying = not _hub_failure.is_recent()
    for is_local in (True, False) if is_hub_worth_trying else (True,):
        try:
            return getattr(transformers, kind).from_pretrained(siglip_folder(may_download=not is_local), **options)
        except Exception as error:  # the hub's client has many kinds, and few of them are OSError
            cause = error
    _hub_failure.record(is_hub_worth_trying)
    if isinstance(cause, DamagedFileError):
        raise cause
    raise GenSearchError(
        f"model: open needs {CHECKPOINT} (about 800 MB), which could not be downloaded from Hugging Face. Connect "
        f"to the internet once, or copy another machine's Hugging Face cache here ({type(cause).__name__})"
    )


if __name__ == "__main__":
    safetensors.torch.save_file({"names": embed_names(shipped_names(), torch.device("cpu"))}, EMBEDDINGS_FILE)
