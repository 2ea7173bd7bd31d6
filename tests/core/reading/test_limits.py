"""A small file that stands for a vast amount is refused before that amount is built."""

import gzip
import io
import struct
import tracemalloc
import zipfile
import zlib

import numpy as np
import pytest
from PIL import Image
from scipy.io import savemat

from gensearch_core.errors import InputError
from gensearch_core.reading import read
from gensearch_core.reading.drawings import read_drawing
from gensearch_core.reading.names import read_names
from gensearch_models.datasets.idx import unpacked
from gensearch_models.drawings.reading import read_drawings

IMAGE = np.eye(160, dtype=np.uint8)
CELL = 1
CHARACTERS = 4
BYTES = 9


def matrix(name, array_class, shape, content=b"", claimed=0):
    """A MATLAB variable, whose tag may claim more bytes than follow it."""

    def element(kind, data):
        return struct.pack("<II", kind, len(data)) + data + bytes(-len(data) % 8)

    flags = element(6, struct.pack("<II", array_class, 0))
    body = flags + element(5, np.array(shape, "<i4").tobytes()) + element(1, name.encode())
    body += content if array_class == CELL else element(2, content)
    return struct.pack("<II", 14, len(body) + claimed) + body


def mat(variable):
    file = io.BytesIO()
    savemat(file, {"images": IMAGE} if b"images" not in variable else {})
    packed = zlib.compress(variable)
    return file.getvalue() + struct.pack("<II", 15, len(packed)) + packed


def npz(key, descr, shape):
    file = io.BytesIO()
    np.savez(file, images=IMAGE[None])
    with zipfile.ZipFile(file, "a") as archive, archive.open(f"{key}.npy", "w") as stream:
        np.lib.format.write_array_header_1_0(stream, {"descr": descr, "fortran_order": False, "shape": shape})
    return file.getvalue()


def png(side, step):
    pixels = np.zeros((side, side), bool)
    pixels[::step, ::step] = True
    file = io.BytesIO()
    Image.fromarray(pixels).save(file, "PNG")
    return file.getvalue()


def drawing(path):
    return read_drawing(path, np.array([[5, 5]]))


CASES = {
    "labels.mat": (read, lambda: mat(matrix("labels", BYTES, (1, 10**8), claimed=10**8)), "up to 100,000 images"),
    "tiny.mat": (read, lambda: mat(matrix("images", BYTES, (1, 1, 3 * 10**7), claimed=3 * 10**7)), "100,000 images"),
    "cells.mat": (read, lambda: mat(matrix("images", CELL, (1, 10), claimed=10**9)), "over 512 MiB"),
    "many.mat": (read, lambda: mat(matrix("images", CELL, (10**4, 10**4))), "100,000,000 cells"),
    "nested.mat": (read, lambda: mat(matrix("images", CELL, (1, 1), matrix("", CELL, (10**5, 10**4)))), "inside cells"),
    "blanks.mat": (read, lambda: mat(matrix("class_names", CHARACTERS, (10**3, 10**3, 10**3))), "damaged"),
    "names.npz": (read, lambda: npz("class_names", "<U1", (6 * 10**7,)), "60,000,000 names"),
    "name.npz": (read, lambda: npz("true_names", "<U50000000", (1,)), "too long"),
    "version.npz": (read, lambda: npz("format_version", "|u1", (1, 10**7)), "one number"),
    "dots.png": (read, lambda: png(3000, 3), "separate marks"),
    "drawing.png": (drawing, lambda: png(3000, 3), "separate marks"),
    "wide.csv": (read, lambda: b"x,y" + b",id" * 20_000 + b"\n" + b"50,60\n" * 20_000, "line of 60,003 characters"),
    "columns.csv": (read, lambda: b"x,y" + b",id" * 2_000 + b"\n" + b"50,60\n" * 20_000, "2,002 columns"),
    "cells.csv": (read, lambda: b"x,y" + b",id" * 190 + b"\n" + b"50,60\n" * 30_000, "5,000,000 cells"),
    "long.csv": (read, lambda: b"5,6\n" * 2_000_000, "1,000,000 lines"),
    "strokes.csv": (drawing, lambda: b"50,60\n" * 210_000, "200,000 points"),
    "strokes.json": (drawing, lambda: b"[" + b"[]," * 3_000_000 + b"[]]", "200,000 points"),
    "groups.svg": (drawing, lambda: b"<svg>" + b"<g/>" * 2_000_000 + b"</svg>", "elements"),
    "path.svg": (drawing, lambda: b'<svg><path d="M' + b"1 2 " * 1_000_000 + b'"/></svg>', "characters"),
    "names.txt": (read_names, lambda: b"a\n" * 4_000_000, "100,000 names"),
    "strokes.ndjson": (read_drawings, lambda: b'{"drawing":[' + b"[[1],[1]]," * 300_000 + b"]}", "5,000 strokes"),
    "images.gz": (unpacked, lambda: gzip.compress(struct.pack(">4I", 0x803, 10**9, 1, 1)), "the limit"),
}


@pytest.mark.parametrize("name", CASES)
def test_it_is_refused_in_little_memory(tmp_path, name):
    reader, content, cause = CASES[name]
    (tmp_path / name).write_bytes(content())
    tracemalloc.start()
    try:
        with pytest.raises(InputError, match=f"{name}: .*{cause}"):
            reader(tmp_path / name)
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert peak < 60 * 2**20
