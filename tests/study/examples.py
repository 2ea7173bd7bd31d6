"""Stimuli whose dots lie in rows, so that what a stroke covers is plain to see."""

import numpy as np

from gensearch_core.making import combine

CLASSES = list("0123456789")
COLUMNS = range(20, 140, 15)  # eight dots in a row


def row(y, count=8):
    return [(x, y) for x in COLUMNS[:count]]


def true_y(number):
    return 30 + 7 * number


NOISE_Y = 110
STIMULI = [combine(row(true_y(number)), row(NOISE_Y, 4), f"set_{number}", number + 1) for number in range(4)]


def dots_at(stimulus, places):
    return np.flatnonzero([tuple(dot) in places for dot in stimulus.dots.tolist()]).tolist()
