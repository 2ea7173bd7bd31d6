"""Turns users' files into constellations, drawings and objects. Start with `sources.py`, which chooses the reader.

- A picture of a stimulus is decoded in `pictures`, and becomes `ink`. `locating` and `layout` find the stimulus
  in it, `centres` and `blobs` find the dots, and `dots` builds the Constellation.
- A table is split in `spreadsheets`, gives its points in `tables`, is divided in `grouping`, and becomes
  constellations in `dot_tables`.
- A set is opened in `archives`, or in `mat_files` and `matlab`, and `rows` reads its pictures.
- Arrays, tensors and the like go to `in_memory`.
- A folder's truth comes from `manifests` and `truth`.
- A drawing is read in `drawings`, with `svg`, `registering` and `tracings`.
- A picture of an object, to be made into dots, is read in `objects`.

Every reader checks sizes against `gensearch_core.limits` before it builds anything, and refuses what it would have to
guess. It raises an InputError with only the cause, and `files.blaming` puts the file's name in front.
"""

from gensearch_core.reading.crops import Crop, parse_crop
from gensearch_core.reading.sources import Source, is_batch, read, read_all

__all__ = ["Crop", "Source", "is_batch", "parse_crop", "read", "read_all"]
