"""Silhouettes of everyday objects, from openly licensed sets of icons."""

import json
import re
import shutil
import subprocess
import tarfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import cv2
import numpy as np
import resvg_py

from gensearch_core.errors import GenSearchError

RENDERED_SIDE = 160
MARGIN = 8  # pixels around a rendering, so that closing its gaps does not reach the edge
LEAST_OPACITY = 100  # of 255
GAP_CLOSER = np.ones((5, 5), np.uint8)
SHORTEST_OUTLINE = 80  # pixels
SHORTEST_PIECE = 1 / 5  # of the longest piece of the same icon
STYLE_WORDS = {"outline", "light", "thin", "fill", "variant", "alt"}
# An icon with one of these words shows a part of the object, or the object inside a sign.
SYMBOL_WORDS = {"face", "head", "tone", "off", "box", "circle", "square", "button", "flag", "no", "with", "and", "of"}


class IconSet(NamedTuple):
    """One of Iconify's packages on npm."""

    name: str
    version: str
    has_plain_titles: bool = False  # whether "red-apple" is an apple. In a set for interfaces it would be a symbol


# None of these is under share-alike terms or the GPL.
LIBRARY_SETS = (
    IconSet("game-icons", "1.2.4", has_plain_titles=True),
    IconSet("fluent-emoji-flat", "1.2.6", has_plain_titles=True),
    IconSet("noto", "1.2.9", has_plain_titles=True),
    IconSet("noto-v1", "1.2.5", has_plain_titles=True),
    IconSet("fxemoji", "1.2.2", has_plain_titles=True),
    IconSet("twemoji", "1.2.5", has_plain_titles=True),
    IconSet("emojione", "1.2.3", has_plain_titles=True),
    IconSet("streamline-emojis", "1.2.4", has_plain_titles=True),
    IconSet("mdi", "1.2.3"),
    IconSet("tabler", "1.2.46"),
    IconSet("lucide", "1.2.164"),
    IconSet("ph", "1.2.2"),
    IconSet("hugeicons", "1.2.35"),
    IconSet("icon-park-outline", "1.2.4"),
    IconSet("fa6-solid", "1.2.4"),
    IconSet("healthicons", "1.2.13"),
)


class Labeller:
    """Finds which of some names an icon's or a file's title means."""

    def __init__(self, names: Sequence[str]) -> None:
        self._labels = {"".join(_words(name)): label for label, name in enumerate(names)}

    def label(self, title: str, by_last_word: bool) -> int | None:
        """By the whole title or, if `by_last_word`, by the second of two words. None if it means none of them."""
        words = [word for word in _words(title) if word not in STYLE_WORDS]
        spellings = ["".join(words)]
        if by_last_word and len(words) == 2 and not SYMBOL_WORDS & set(words):
            spellings.append(words[1])
        for spelling in spellings:
            for form in (spelling, spelling.removesuffix("s"), spelling + "s"):
                if form in self._labels:
                    return self._labels[form]
        return None


def labelled_silhouettes(icon_set: IconSet, labeller: Labeller, folder: Path) -> Iterator[tuple[int, list[np.ndarray]]]:
    """The label and the silhouette of each icon that has both. The package is fetched into `folder` if need be."""
    content = _json_in(icon_set, "icons.json", folder)
    for title, icon in content["icons"].items():
        label = labeller.label(title, icon_set.has_plain_titles)
        if label is None:
            continue
        page = {"left": 0, "top": 0, "width": 16, "height": 16} | content | icon
        box = f"{page['left']} {page['top']} {page['width']} {page['height']}"
        loops = silhouette(f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="{box}">{icon["body"]}</svg>')
        if loops:
            yield label, loops


def silhouette(svg: str) -> list[np.ndarray]:
    """The closed outer lines of what a trusted SVG paints. There are none if it paints too little."""
    png = resvg_py.svg_to_bytes(svg_string=svg, width=RENDERED_SIDE, height=RENDERED_SIDE, skip_system_fonts=True)
    pixels = np.asarray(cv2.imdecode(np.frombuffer(bytes(png), np.uint8), cv2.IMREAD_UNCHANGED))
    ink = np.pad(pixels[..., 3] > LEAST_OPACITY, MARGIN).view(np.uint8)
    closed = cv2.morphologyEx(ink, cv2.MORPH_CLOSE, GAP_CLOSER)
    contours, _ = cv2.findContours(closed, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)
    longest = max(map(len, contours), default=0)
    if longest < SHORTEST_OUTLINE:
        return []
    kept = [contour[:, 0] for contour in contours if len(contour) > SHORTEST_PIECE * longest]
    return [np.vstack([loop, loop[:1]]).astype(float) for loop in kept]


def credit(icon_set: IconSet, folder: Path) -> str:
    """One line with the set's title, its authors and its licence."""
    info = _json_in(icon_set, "info.json", folder)
    author = info["author"]
    return f"{info['name']}, by {author['name']} ({author['url']}): {info['license']['title']}"


def _json_in(icon_set: IconSet, file: str, folder: Path) -> dict[str, Any]:
    path = folder / f"iconify-json-{icon_set.name}-{icon_set.version}.tgz"
    if not path.exists():
        npm = shutil.which("npm")
        if npm is None:
            raise GenSearchError(f"{path}: is missing, and fetching it needs npm")
        folder.mkdir(parents=True, exist_ok=True)
        package = f"@iconify-json/{icon_set.name}@{icon_set.version}"
        subprocess.run([npm, "pack", "--silent", package], cwd=folder, check=True, stdout=subprocess.DEVNULL)
    with tarfile.open(path) as archive:
        member = archive.extractfile(f"package/{file}")
        assert member is not None
        content: dict[str, Any] = json.load(member)
    return content


def _words(title: str) -> list[str]:
    return re.findall("[a-z]+", title.lower())
