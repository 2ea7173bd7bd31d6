"""The files of SigLIP that we use, with the hub's own hashes of them."""

from pathlib import Path

from gensearch_models.hub_files import Revision, verified_snapshot

CHECKPOINT = "google/siglip-base-patch16-224"
# The shipped embeddings of names were made with these weights, and would mean nothing beside any others.
COMMIT = "7fd15f0689c79d79e38b1c2e2e2370a7bf2761ed"
HASHES = {
    "config.json": "54bbd19bf5ee8f3dad513be4042dfa5dd9d85f15",
    "special_tokens_map.json": "6555f2261d409dea394d6b6973129a53b8725803",
    "spiece.model": "1e5036bed065526c3c212dfbe288752391797c4bb1a284aa18c9a0b23fcaf8ec",
    "tokenizer.json": "6d6fd0bd6cc263099dc98e4fa383f90c9baa3521",
    "tokenizer_config.json": "70741c5c1f6d21423ebf51ee77ef2fce868c33f2",
    "model.safetensors": "2c63cb7d1f2e95ba501893cbb8faeb4ea9a3af295498d35097126228659c2af8",
}


def siglip_folder(may_download: bool) -> Path:
    """The folder that holds SigLIP's files, once they have been verified.

    Args:
        may_download: Whether missing or damaged files may be fetched, which is about 800 MB.

    Raises:
        DamagedFileError: A file is damaged, and could not be fetched again.
        Exception: One of the hub client's own errors, if a file is missing and cannot be had.
    """
    return verified_snapshot(CHECKPOINT, HASHES, may_download, Revision(COMMIT, HASHES))
