"""Damaging stored files at random, and holding their readers to the same answer or a clear error."""

import numpy as np

from gensearch_core.errors import GenSearchError


def damaged(content, siblings=(), count=8, seed=0):
    """Deleted (None), emptied, swapped, and then flipped, zeroed and cut: anywhere, and near each end's headers."""
    random = np.random.default_rng(seed)
    yield from (None, b"", *siblings)
    for _ in range(count):
        place = int(random.integers(len(content)))
        near = int(random.integers(min(len(content), 600)))
        for flip in (place, near, -1 - near):
            changed = bytearray(content)
            changed[flip] ^= 1 << random.integers(8)
            yield bytes(changed)
        block = len(content[place : place + random.choice([4, 64, 4096])])
        yield content[:place] + bytes(block) + content[place + block :]
        yield content[:place]


def outcomes(path, read, siblings=(), count=8):
    """For each damage, "same" or an error that names the file or its folder. Anything else fails."""
    content = path.read_bytes()
    expected = read()
    seen = []
    for bad in damaged(content, [each.read_bytes() for each in siblings], count):
        path.unlink() if bad is None else path.write_bytes(bad)
        try:
            assert read() == expected, f"another answer after damage {len(seen)}"
            seen.append("same")
        except GenSearchError as error:
            assert "\n" not in str(error) and (path.name in str(error) or str(path.parent) in str(error))
            seen.append(str(error))
        path.write_bytes(content)
    return seen
