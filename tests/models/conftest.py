import numpy as np
import pytest
from PIL import Image, ImageDraw


def draw_shape(name, number, side=56):
    picture = Image.new("L", (side, side))
    x, y, size = np.random.default_rng(number).uniform([0.12, 0.12, 0.5], [0.25, 0.25, 0.65]) * side
    draw = ImageDraw.Draw(picture)
    if name == "ring":
        draw.ellipse((x, y, x + size, y + size), outline=255, width=side // 9)
    else:
        draw.rectangle((x + size / 3, y, x + size / 1.5, y + size), fill=255)
    return picture


@pytest.fixture
def shapes_folder(tmp_path):
    """Makes a user's data set: `count` pictures of each class, saved by `save(picture, path_without_suffix)`."""

    def make(count=12, name="shapes", classes=("bar", "ring"), save=lambda picture, path: picture.save(f"{path}.png")):
        for shape in classes:
            (tmp_path / name / shape).mkdir(parents=True)
            for number in range(count):
                save(draw_shape(shape, number), tmp_path / name / shape / f"{number:02d}")
        return tmp_path / name

    return make
