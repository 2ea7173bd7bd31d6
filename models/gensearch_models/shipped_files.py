"""The files that ship inside the package without a card, and what they must hold."""

import hashlib
from pathlib import Path

from gensearch_core.errors import DamagedFileError

SHIPPED_FOLDER = Path(__file__).parent / "shipped"
REINSTALL = "install GenSearch again"
SHA256 = {
    "open/calibration.json": "e09b6d291bcf2664b2a32c38ad03d1d9a4e09ec3d0bc9fe99440eb64d6fb44ac",
    "open/embeddings.safetensors": "97cf528d96a0c9178204b1e3e7b6735ac688a2c3f2f9426c70c6bc119c624eaa",
    "open/mean-picture.safetensors": "e6e0f1f18f109c2673e479f6b9ea1f6daadd049d2b7ac2c8465d0df80cdb360c",
    "open/names.txt": "8c9356f4a20c4837c5aa7a73bc58688fec9793f3f2e239e18a0ef8a76dd20f2f",
    "open/shapes.safetensors": "9486e1cdb9c24c622acda1e1b9db2c1691976d7bd3be3e95eb79e2e0c0afcca5",
    "recogniser.safetensors": "e0bce3a530feb9154b81afe51b2e5aa96cbc3b514635aac43c7db1ceefbbb38f",
    "tracer.safetensors": "9f4ca25f511b723db46f02e4e519e1c8ccc367cef3dad5d8ed79ac0dc9732f23",
}


def cues_hash() -> str:
    """Of the tracer and the recogniser, on which every model's results depend."""
    return hashlib.sha256((SHA256["tracer.safetensors"] + SHA256["recogniser.safetensors"]).encode()).hexdigest()


def everyday_hash() -> str:
    """Of those, and of the names and shapes of everyday objects."""
    return hashlib.sha256("".join(SHA256.values()).encode()).hexdigest()


def read_shipped(path: Path) -> bytes:
    """The content of one of the files that SHA256 lists. Raises DamagedFileError if it is missing or has changed."""
    if not path.is_file():
        raise DamagedFileError(f"{path}: is missing; {REINSTALL}")
    content = path.read_bytes()
    if path.suffix in (".txt", ".json"):
        content = content.replace(b"\r\n", b"\n")  # git may have changed them in a clone on Windows
    if hashlib.sha256(content).hexdigest() != SHA256[path.relative_to(SHIPPED_FOLDER).as_posix()]:
        raise DamagedFileError(f"{path}: is damaged; {REINSTALL}")
    return content
