"""Gathers the light client's packages from their folders.

They are installed in a folder of their own, which gensearch_light.pth adds to the end of the import path. So the two
distributions share no file, either can be removed, and the full one is used while both are there.
"""

from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

LAYERS = ("core", "proto", "client", "cli")
FOLDER = "gensearch_light"


class GatherPackages(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        root = Path(self.root)
        for layer in LAYERS:
            place = f"{FOLDER}/gensearch_{layer}"
            in_sdist = root / place
            in_clone = root.parent / layer / f"gensearch_{layer}"
            source = in_sdist if in_sdist.is_dir() else in_clone
            build_data["force_include"][str(source)] = place
