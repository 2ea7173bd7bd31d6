"""From an SVG file to pixels, by the renderer resvg.

resvg would open any picture that a file links to, and has no limit of time. So the file is first checked against
limits and stripped of its links, and is then rendered in a process that can be stopped.
"""

import base64
import io
import math
import re
import subprocess
import sys
from typing import NamedTuple
from xml.etree import ElementTree

import numpy as np
from PIL import Image

from gensearch_core.constellation import CANVAS
from gensearch_core.errors import InputError
from gensearch_core.limits import (
    MAX_SVG_BYTES,
    MAX_SVG_CHARACTERS,
    MAX_SVG_DEPTH,
    MAX_SVG_ELEMENTS,
    MAX_SVG_SECONDS,
)

_PIXELS_PER_UNIT = {"": 1, "px": 1, "pt": 96 / 72, "pc": 16, "mm": 96 / 25.4, "cm": 96 / 2.54, "in": 96}
_LENGTH = re.compile(r"([0-9.eE+-]{1,40}?)\s*(px|pt|pc|mm|cm|in|)")
# Illustrator declares short entities for its namespaces. Any other kind could expand without bound, or name a file.
_UNSAFE_ENTITY = re.compile(r'<!ENTITY(?!\s+\w+\s+"[^"&<%]{0,200}"\s*>)')
_RENDERER = """
import sys, resvg_py
text = sys.stdin.buffer.read().decode()
sys.stdout.buffer.write(resvg_py.svg_to_bytes(svg_string=text, dpi=96.0, skip_system_fonts=True))
"""
_MARKER_COLOUR = (255, 0, 254)  # stands in for a picture, to show where it lies
_LINE_ELEMENTS = ("path", "polyline", "line", "use")  # A page without these may be blank on purpose.
_SEARCH_SIDE = 900  # pixels of a rendering in which the picture is looked for


class _Box(NamedTuple):
    """A rectangle in the drawing's own units, measured from the corner of its page."""

    left: float
    top: float
    width: float
    height: float

    def widened(self, share: float) -> "_Box":
        """The box with a margin on every side, of this share of its size."""
        across = share * self.width
        down = share * self.height
        return _Box(self.left - across, self.top - down, self.width + 2 * across, self.height + 2 * down)


def render_svg(data: bytes, side: int = 640) -> np.ndarray:
    """Render the page of an SVG drawing. No other file is opened, not even a font.

    Args:
        data: The file's bytes.
        side: The result's longer side, in pixels. The page keeps its proportions.

    Returns:
        uint8 RGBA pixels of shape (height, width, 4), transparent where nothing is drawn.

    Raises:
        InputError: It is not valid SVG, is past a limit, or holds text or a picture, which would be missing from the
            result. The message gives only the cause, so that the caller can put the file's name in front.

    Example:
        >>> pixels = render_svg(b'<svg viewBox="0 0 4 2"><rect width="2" height="2" fill="red"/></svg>', side=40)
        >>> pixels.shape, pixels[10, 10].tolist(), pixels[10, 30].tolist()
        ((20, 40, 4), [255, 0, 0, 255], [0, 0, 0, 0])
    """
    root = _parse(data)
    if _elements_named(root, "image"):
        raise InputError("holds or links to a picture, which is not read; remove it, or export the whole as PNG")
    if any("".join(text.itertext()).strip() for text in _elements_named(root, "text")):
        raise InputError("holds text, which is not drawn; turn it into paths, or export the whole as PNG")
    return _render(root, _set_page(root), side)


def render_tracing(data: bytes, side: int) -> np.ndarray:
    """Render what was drawn over a stimulus, without text or pictures.

    The stimulus is the drawing's one picture, if it shows one, and otherwise its page. The arguments, result and
    errors are as for `render_svg`.
    """
    root = _parse(data)
    page = _set_page(root)
    picture = _place_of_picture(root, page)
    view = picture or page
    # In tables of points, a whole number is the middle of a pixel. In SVG it is the corner.
    shift = 0.5 * min(1, max(view.width, view.height) / CANVAS)
    pixels = _render(root, view._replace(left=view.left - shift, top=view.top - shift), side, page_shift=shift)
    if (pixels == pixels[0, 0]).all():
        if picture:
            raise InputError("holds a picture and no lines; export it as PNG")
        if any(_elements_named(root, name) for name in _LINE_ELEMENTS):
            raise InputError("shows none of its lines; they are hidden, off the page, or have no stroke colour")
    return pixels


def _parse(data: bytes) -> ElementTree.Element:
    """The file's tree, within the limits and without any link that leaves the file."""
    if len(data) > MAX_SVG_BYTES:
        raise InputError(f"is larger than the limit of {MAX_SVG_BYTES // 2**20} MiB")
    text = data.decode("utf-8-sig", errors="replace").lstrip()
    if "\0" in text:
        raise InputError("is not valid SVG; save it as plain SVG in UTF-8")
    if _UNSAFE_ENTITY.search(text):
        raise InputError("declares entities in its DOCTYPE, which are not read; save it as plain SVG")
    # Every element starts with "<", every attribute has a "=", and every entity starts with "&".
    entities = text.count("&") - text.count("&#")
    _check_size(text.count("<") - text.count("</") + entities, characters=text.count("="))
    try:
        root = ElementTree.fromstring(text, ElementTree.XMLParser(target=_CheckingBuilder()))
    except ElementTree.ParseError as error:
        raise InputError(f"is not valid SVG: {error!s:.80}") from None
    if _local_name(root.tag) != "svg":
        raise InputError("is XML, but not an SVG drawing")
    _check_size_with_copies(root)
    return root


class _CheckingBuilder(ElementTree.TreeBuilder):
    """Drops outside links while the tree is built, and stops as soon as it is too large or too deep."""

    _depth = 0
    _characters = 0

    def start(self, tag: str, attributes: dict[str, str]) -> ElementTree.Element:
        # resvg takes the link of a picture for a file's name, even if it starts with "#".
        may_link = _local_name(tag) not in ("image", "feImage")
        kept = {
            name: value
            for name, value in attributes.items()
            if _local_name(name) != "href" or (may_link and value.startswith("#"))
        }
        self._depth += 1
        self._characters += sum(map(len, kept.values()))
        if self._depth > MAX_SVG_DEPTH:
            raise InputError(f"nests its elements more than {MAX_SVG_DEPTH} deep")
        _check_size(0, self._characters)
        return super().start(tag, kept)

    def end(self, tag: str) -> ElementTree.Element:
        self._depth -= 1
        return super().end(tag)


def _check_size(elements: int, characters: int) -> None:
    if elements > MAX_SVG_ELEMENTS:
        raise InputError(f"has over {MAX_SVG_ELEMENTS:,} elements; simplify it, or export it as PNG")
    if characters > MAX_SVG_CHARACTERS:
        raise InputError(f"has over {MAX_SVG_CHARACTERS:,} characters of paths; simplify it, or export it as PNG")


def _check_size_with_copies(root: ElementTree.Element) -> None:
    """A <use> copies another element, so a few lines can stand for millions. Count each copy in full."""
    by_link = {f"#{element.get('id')}": element for element in root.iter() if "id" in element.attrib}
    sizes: dict[ElementTree.Element, tuple[int, int]] = {}

    def size_of(element: ElementTree.Element, depth: int) -> tuple[int, int]:
        """How many elements it stands for, and how many characters their attributes have."""
        if depth > MAX_SVG_DEPTH:
            raise InputError(f"nests its elements more than {MAX_SVG_DEPTH} deep, or uses one inside itself")
        if element not in sizes:
            parts = list(element)
            if _local_name(element.tag) == "use":
                links = [value for name, value in element.items() if _local_name(name) == "href"]
                parts += [by_link[link] for link in links if link in by_link]
            part_sizes = [size_of(part, depth + 1) for part in parts]
            elements = 1 + sum(count for count, _ in part_sizes)
            characters = sum(map(len, element.attrib.values())) + sum(length for _, length in part_sizes)
            _check_size(elements, characters)
            sizes[element] = (elements, characters)
        return sizes[element]

    size_of(root, 0)


def _set_page(root: ElementTree.Element) -> _Box:
    """Find the page, which is the view box or else the stated size, and make the root element exactly that large."""
    try:
        if "viewBox" in root.attrib:
            _, _, width, height = map(float, root.attrib["viewBox"].replace(",", " ").split())
        else:
            width = _length(root.get("width", "100%"))
            height = _length(root.get("height", "100%"))
    except ValueError:
        raise InputError("has a view box, width or height that cannot be read") from None
    if not (0 < width < math.inf and 0 < height < math.inf):
        raise InputError("has a view box without a size")
    root.attrib.update(x="0", y="0", width=str(width), height=str(height), overflow="visible")
    return _Box(0, 0, width, height)


def _length(text: str) -> float:
    if text.strip() == "100%":
        return CANVAS
    found = _LENGTH.fullmatch(text.strip())
    if not found:
        raise ValueError(text)
    return float(found[1]) * _PIXELS_PER_UNIT[found[2]]


def _place_of_picture(root: ElementTree.Element, page: _Box) -> _Box | None:
    """Where the drawing shows a picture. A plain colour is rendered in its place, so transforms and styles count."""
    pictures = _elements_named(root, "image")
    if not pictures:
        return None
    marker = io.BytesIO()
    Image.new("RGB", (1, 1), _MARKER_COLOUR).save(marker, "PNG")
    link = "data:image/png;base64," + base64.b64encode(marker.getvalue()).decode()

    def look_in(view: _Box) -> _Box | None:
        without = _render(root, view, _SEARCH_SIDE)
        for picture in pictures:
            picture.attrib.update(href=link, preserveAspectRatio="none")
        changed = (_render(root, view, _SEARCH_SIDE) != without).any(axis=2)
        for picture in pictures:
            del picture.attrib["href"]
        rows, columns = np.nonzero(changed)
        if not len(rows):
            return None
        width = np.ptp(columns) + 1
        height = np.ptp(rows) + 1
        if len(pictures) > 1 and len(rows) < 0.9 * width * height:
            raise InputError("shows several pictures, so it is unclear which is the stimulus; keep one")
        step = max(view.width, view.height) / _SEARCH_SIDE
        return _Box(view.left + columns.min() * step, view.top + rows.min() * step, width * step, height * step)

    roughly = look_in(page.widened(1))  # a picture may overhang the page
    return None if roughly is None else look_in(roughly.widened(0.05))


def _render(root: ElementTree.Element, view: _Box, side: int, page_shift: float = 0) -> np.ndarray:
    """The RGBA pixels of one part of the drawing. `page_shift` is how far that part overhangs, left and top."""
    scale = side / max(view.width, view.height)
    width = max(1, round(view.width * scale))
    height = max(1, round(view.height * scale))
    document = (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" preserveAspectRatio="none" '
        f'viewBox="{view.left} {view.top} {view.width} {view.height}">'
        f"{ElementTree.tostring(root, encoding='unicode')}</svg>"
    )
    command = [sys.executable, "-P", "-c", _RENDERER]
    try:
        done = subprocess.run(command, input=document.encode(), capture_output=True, timeout=MAX_SVG_SECONDS)
    except subprocess.TimeoutExpired:
        raise InputError(f"takes over {MAX_SVG_SECONDS} seconds to draw; simplify it, or export it as PNG") from None
    if done.returncode:
        cause = done.stderr.decode(errors="replace").strip().rpartition("\n")[2]
        raise InputError(f"cannot be drawn as SVG: {cause:.80}")
    pixels = np.array(Image.open(io.BytesIO(done.stdout)).convert("RGBA"))
    # Without this, a shifted view would show the edge of a background as a line.
    strip = math.ceil(page_shift * scale)
    if 0 < strip < min(width, height):
        pixels[:strip] = pixels[strip]
        pixels[:, :strip] = pixels[:, strip, None]
    return pixels


def _elements_named(root: ElementTree.Element, name: str) -> list[ElementTree.Element]:
    return [element for element in root.iter() if _local_name(element.tag) == name]


def _local_name(name: str) -> str:
    """A tag's or an attribute's name without its namespace."""
    return name.rpartition("}")[2]
