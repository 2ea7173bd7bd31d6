"""An item's picture in its folder. It carries its record's checksum, so another item's cannot pass for it."""

import io
from pathlib import Path

from PIL import Image

from gensearch_core.showing.pictures import as_png, solution_picture
from gensearch_core.solution import Solution
from gensearch_core.storage import atomic_file

_END_OF_PNG = b"\0\0\0\0IEND\xaeB`\x82"  # the one part that Pillow does not verify


def write_picture(path: Path, solution: Solution, checksum: str | None) -> None:
    """Draw a solution, and note its record's checksum in the file. A record of version 1 has none."""
    notes = {"record": checksum} if checksum else {}
    path.parent.mkdir(exist_ok=True)
    with atomic_file(path, durable=False) as file:  # a picture that a crash loses is drawn again
        file.write(as_png(solution_picture(solution), **notes))


def is_picture_of(path: Path, checksum: str | None) -> bool:
    """Whether the file is whole, and was drawn from the record with this checksum."""
    try:
        content = path.read_bytes()
        with Image.open(io.BytesIO(content), formats=["PNG"]) as picture:
            picture.verify()
            return picture.info.get("record") == checksum and content.endswith(_END_OF_PNG)
    except Exception:  # Pillow has no common kind of error for bad bytes
        return False
