"""From the tracer's joins to polylines."""

from collections import defaultdict

import numpy as np

from gensearch.cues.tracing import TracedDots

Lines = list[np.ndarray]  # polylines on the canvas

NEGLIGIBLE_JOIN = 0.005
LOOSE_END = 0.25  # of the usual cut: a line that would otherwise end takes a join this unlikely
LEAST_DOTS = 4  # in a piece of line that touches no other, or it is taken for noise


def joined(traced: TracedDots, cut: float = 0.5) -> Lines:
    """Polylines through the joins that are likelier than `cut`."""
    chances = _join_chances(traced)
    partners = defaultdict[int, set[int]](set)

    def join(one: int, other: int) -> None:
        partners[one].add(other)
        partners[other].add(one)

    def length(pair: tuple[int, int]) -> float:
        return float(np.hypot(*(traced.places[pair[0]] - traced.places[pair[1]])))

    # Short joins go first, so that one which only skips a dot closes a triangle and is left out.
    for one, other in sorted((pair for pair in chances if chances[pair] > cut), key=length):
        if not partners[one] & partners[other]:
            join(one, other)

    # Then a line's loose end may take a less likely join to another line.
    for one, other in sorted(chances, key=lambda pair: -chances[pair]):
        fewer_joins = min(len(partners[one]), len(partners[other]))
        is_new = other not in partners[one] and not partners[one] & partners[other]
        if chances[one, other] > LOOSE_END * cut and is_new and fewer_joins == 1:
            join(one, other)
    return [traced.places[path] for path in _paths(partners)]


def main_lines(traced: TracedDots, cut: float = 0.5) -> Lines:
    """`joined`, without the short pieces that touch no other, unless there is nothing else."""
    lines = joined(traced, cut)
    ends = np.array([line[end] for line in lines for end in (0, -1)]).reshape(-1, 2)
    _, places, counts = np.unique(ends, axis=0, return_inverse=True, return_counts=True)
    is_shared = (counts[places.ravel()] > 1).reshape(-1, 2)
    kept = [line for line, ends in zip(lines, is_shared, strict=True) if ends.any() or len(line) >= LEAST_DOTS]
    return kept or lines


def smoothed(line: np.ndarray) -> np.ndarray:
    """With its corners cut once, after Chaikin. Its ends stay."""
    cuts = np.stack([0.75 * line[:-1] + 0.25 * line[1:], 0.25 * line[:-1] + 0.75 * line[1:]], axis=1)
    return np.vstack([line[:1], cuts.reshape(-1, 2), line[-1:]])


def _join_chances(traced: TracedDots) -> dict[tuple[int, int], float]:
    """For pairs of dots, the lesser first. If both dots give a chance, the two are averaged."""
    opinions = defaultdict(list)
    found = traced.found
    for dot, place in np.argwhere(found.joins > NEGLIGIBLE_JOIN).tolist():
        other = int(found.neighbours[dot, place])
        if other != dot:
            opinions[min(dot, other), max(dot, other)].append(float(found.joins[dot, place]))
    return {pair: sum(chances) / len(chances) for pair, chances in opinions.items()}


def _paths(partners: dict[int, set[int]]) -> list[list[int]]:
    """Use up every join once. A path runs from an end or a fork to the next, and what is left over is loops."""
    is_stop = {dot: len(others) != 2 for dot, others in partners.items()}
    paths = []
    for start in sorted(partners, key=lambda dot: (not is_stop[dot], dot)):
        while partners[start]:
            path = [start]
            while partners[path[-1]] and (len(path) == 1 or not is_stop[path[-1]]):
                here = path[-1]
                following = min(partners[here])
                partners[here].remove(following)
                partners[following].remove(here)
                path.append(following)
            paths.append(path)
    return paths
