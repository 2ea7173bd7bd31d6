import itertools

import cv2
import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from PIL import Image

from gensearch_core.errors import InputError
from gensearch_core.making import render
from gensearch_core.reading import read
from gensearch_core.reading.blobs import blob_centres
from gensearch_core.reading.dots import constellation_in
from tests.core.stimuli import assert_within_a_pixel, made

TOUCHING = [(20, 150), (23, 150), (40, 150), (42, 151), (0, 70), (159, 159)]
DOTS = np.array(sorted({*map(tuple, made().dots.tolist()), *TOUCHING}, key=lambda dot: dot[::-1]))
CLEAN = render(DOTS)


def dots_in(pixels):
    return constellation_in(pixels, "picture").dots


def coloured(dot, ground):
    return np.where(CLEAN[..., None] > 0, dot, ground).astype(np.uint8)


def resized(side, how):
    return np.asarray(Image.fromarray(CLEAN).resize((side, side), how))


def saved(path, pixels, **options):
    Image.fromarray(pixels).save(path, **options)
    return path


LOSSLESS = {
    "plain.png": CLEAN,
    "plain.BMP": CLEAN,
    "one_bit.tif": CLEAN > 0,
    "white_ground.png": 255 - CLEAN,
    "dim.png": CLEAN // 250,
    "grey_ground.png": 128 - CLEAN // 10,
    "deep.png": CLEAN.astype(np.uint16) * 257,
    "deep_dim.tiff": CLEAN.astype(np.uint16),
    "float.tif": CLEAN / np.float32(125) - 1,
    "blue.png": coloured((0, 0, 255), (0, 0, 0)),
    "equally_bright.png": coloured((255, 0, 0), (0, 130, 0)),
    "palette.gif": coloured((250, 200, 0), (0, 0, 80)),
    "two_colours.png": np.dstack([render(DOTS[::2])] * 2 + [CLEAN]),
    "two_greys.png": np.maximum(render(DOTS[::2]), CLEAN // 3),
    "black_on_clear.png": coloured((0, 0, 0, 255), (0, 0, 0, 0)),
    "only_alpha.png": coloured((255, 255, 255, 90), (255, 255, 255, 0)),
    "holes.png": coloured((0, 0, 0, 0), (0, 0, 0, 255)),
    "opaque_alpha.png": coloured((255, 255, 255, 255), (0, 0, 0, 255)),
    "grey_alpha.png": coloured((0, 255), (0, 0)),
    "repeated_200.png": resized(200, Image.Resampling.NEAREST),
    "repeated_by_opencv.png": cv2.resize(CLEAN, (210, 210), interpolation=cv2.INTER_NEAREST),
    "repeated_800.png": resized(800, Image.Resampling.NEAREST),
}


@pytest.mark.parametrize("name", LOSSLESS)
def test_a_lossless_picture_gives_exactly_the_dots_in_raster_order(tmp_path, name):
    constellation = read(saved(tmp_path / name, LOSSLESS[name]))
    assert constellation.dots.tolist() == DOTS.tolist()
    assert constellation.name == name.split(".")[0]


LOSSY = {
    "plain.jpg": CLEAN,
    "white.jpeg": 255 - CLEAN,
    "red.jpg": coloured((255, 0, 0), (0, 0, 0)),
    "smooth_333.png": resized(333, Image.Resampling.BILINEAR),
    "smooth_512.jpg": resized(512, Image.Resampling.LANCZOS),
    "smooth_128.png": resized(128, Image.Resampling.BILINEAR),
    "smooth_100.png": resized(100, Image.Resampling.LANCZOS),
}


@pytest.mark.parametrize("name", LOSSY)
def test_a_lossy_picture_gives_the_dots_within_a_pixel(tmp_path, name):
    assert_within_a_pixel(read(saved(tmp_path / name, LOSSY[name], quality=60)).dots, DOTS)


@pytest.mark.parametrize(("zoom", "radius"), [(1, 0), (1, 2), (4, 2), (4, 7)])
def test_round_dots_of_other_sizes(zoom, radius):
    dots = np.array([*itertools.product(range(10, 150, 17), repeat=2), (14, 10), (27, 31)])
    picture = np.zeros((160 * zoom,) * 2, np.uint8)
    for centre in (dots * zoom + zoom // 2).tolist():
        cv2.circle(picture, centre, radius, 255, -1)
    assert_within_a_pixel(dots_in(picture), dots)


def test_dim_16_bit_colour(tmp_path):
    cv2.imwrite(tmp_path / "deep.png", np.dstack([CLEAN] * 3).astype(np.uint16))
    assert read(tmp_path / "deep.png").dots.tolist() == DOTS.tolist()


def test_exif_orientation_is_applied(tmp_path):
    exif = Image.Exif()
    exif[0x0112] = 6
    assert_within_a_pixel(read(saved(tmp_path / "turned.jpg", np.rot90(CLEAN), exif=exif)).dots, DOTS)


def test_a_wide_picture_is_centred_and_the_frame_leads_back(tmp_path):
    wide = np.kron(render([(10, 5), (150, 70), (80, 40)])[:80], np.ones((3, 3), np.uint8))
    constellation = read(saved(tmp_path / "wide.png", wide))
    assert constellation.dots.tolist() == [[10, 45], [80, 80], [150, 110]]
    assert constellation.frame.to_file(constellation.dots)[0].tolist() == [31, 16]


@pytest.mark.parametrize("offset", [(x, y) for x in range(-3, 4) for y in range(4) if (y, x) > (0, 0)])
def test_two_crosses_are_told_apart_however_close(offset):
    dots = [[50, 50], [50 + offset[0], 50 + offset[1]]]
    assert dots_in(render(dots)).tolist() == dots


@given(st.integers(0, 10_000), st.sampled_from([0.002, 0.01, 0.03]))
@example(248, 0.03)
def test_the_dots_found_draw_the_same_picture_and_are_about_as_many_as_were_drawn(seed, noise):
    dots = made(seed, noise).dots
    found = dots_in(render(dots))
    assert np.array_equal(render(found), render(dots))
    assert 0.99 * len(dots) - 1 <= len(found) <= len(dots) + 1  # In a tight cluster, other crosses can draw the same.


def test_the_general_reader_agrees_with_the_exact_one():
    assert_within_a_pixel(np.rint(blob_centres((CLEAN > 0).astype(np.float32))), dots_in(CLEAN))


def photograph():
    clouds = cv2.resize(np.random.default_rng(0).random((12, 12, 3)), (300, 300), interpolation=cv2.INTER_CUBIC)
    return (clouds.clip(0, 1) * 255).astype(np.uint8)


REFUSED = {
    "blank.png": (np.full((160, 160), 255, np.uint8), "is blank"),
    "clear.png": (np.zeros((160, 160, 4), np.uint8), "is blank"),
    "photograph.jpg": (photograph(), "photograph"),
    "static.png": (np.random.default_rng(0).integers(0, 256, (160, 160), np.uint8), "photograph"),
    "thin_line.png": (cv2.circle(np.zeros_like(CLEAN), (80, 80), 50, 255, 1), "lines"),
    "thick_line_on_dots.png": (cv2.line(CLEAN.copy(), (20, 80), (140, 80), 250, 2), "lines"),
    "solid.png": (cv2.circle(np.zeros_like(CLEAN), (80, 80), 14, 255, -1), "not a constellation"),
    "text.png": (cv2.putText(np.zeros((300, 400), np.uint8), "hello there world", (20, 150), 0, 1, 255, 2), "text"),
    "hot_pixel.png": (cv2.circle(CLEAN // 5, (3, 3), 0, 255), "very different brightness"),
    "tiny.png": (CLEAN[:28, :28], "too small"),
    "decimated.png": (resized(100, Image.Resampling.NEAREST), "shrunk without smoothing"),
    "nan.tif": (np.full((160, 160), np.nan, np.float32), "not numbers"),
    "crowded.png": (render(list(itertools.product(range(1, 320, 4), repeat=2)), (320, 320)), "6,400 dots; the limit"),
}


@pytest.mark.parametrize("name", REFUSED)
def test_what_is_no_constellation_is_refused_with_the_file_and_the_cause(tmp_path, name):
    pixels, cause = REFUSED[name]
    with pytest.raises(InputError, match=f"{name}: .*{cause}"):
        read(saved(tmp_path / name, pixels))


@pytest.mark.parametrize("name", ["a.png", "a.jpg", "a.bmp", "a.tif", "lzw.tif"])
@pytest.mark.parametrize("share", [0.01, 0.5, 0.9])
def test_a_cut_off_picture_is_refused_without_other_output(tmp_path, capfd, name, share):
    path = saved(tmp_path / name, CLEAN, compression="tiff_lzw" if "lzw" in name else "raw")
    path.write_bytes(path.read_bytes()[: int(path.stat().st_size * share)])
    with pytest.raises(InputError, match=f"{name}: .*cut off"):
        read(path)
    assert capfd.readouterr().err == ""


@pytest.mark.parametrize("side", [9_000, 30_000])
def test_an_oversized_picture_is_refused_from_its_header(tmp_path, side):
    data = bytearray(saved(tmp_path / "huge.bmp", CLEAN).read_bytes())
    data[18:26] = side.to_bytes(4, "little") * 2
    (tmp_path / "huge.bmp").write_bytes(data)
    with pytest.raises(InputError, match="the limit is 64,000,000 pixels"):
        read(tmp_path / "huge.bmp")


def test_a_stack_of_pages_is_not_read_as_its_first(tmp_path):
    with pytest.raises(InputError, match="several pages"):
        read(saved(tmp_path / "stack.tif", CLEAN, save_all=True, append_images=[Image.fromarray(CLEAN)]))
