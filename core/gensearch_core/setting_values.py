"""The settings that are more than a number or a choice: what users may give, and the plain form that a spec holds."""

import math
import re
from collections.abc import Mapping
from typing import Any

from gensearch_core.errors import InputError
from gensearch_core.limits import MAX_CUED_CLASSES, MAX_GENERATIONS, MAX_START_NUMBERS

LARGEST_GENE = 1e6  # in a latent that a user gives as a start
MAX_NAMES = 10_000
LONGEST_NAME = 100


class OwnPart(str):
    """The name of a fitness or a method that was given as an object. It carries the object, which is never stored."""

    value: Any

    def __reduce__(self) -> tuple[type[str], tuple[str]]:
        return str, (str(self),)


def part_name(given: Any) -> str:
    """Read the setting `fitness` or `method`, from a name or a user's class.

    Which names exist is for the solver to say, since it depends on what is installed there.

    Raises:
        InputError: It is neither.
    """
    if callable(given):
        name = OwnPart(getattr(given, "name", None) or getattr(given, "__name__", type(given).__name__))
        name.value = given
        return name
    is_name = isinstance(given, str) and re.fullmatch(r"[\w.-]{1,100}", given)
    if not is_name and not isinstance(given, OwnPart):
        raise InputError("must be a name, or in Python a class")
    return given


def class_weights(given: Any) -> tuple[tuple[str, float], ...]:
    """Read the setting `classes`, from names, a mapping of names to weights, or text such as "3,8" or "3:0.8,8:0.2".

    Returns:
        Pairs of a name and its weight, sorted by name. A name that was given alone has the weight 1.

    Raises:
        InputError: A name repeats, there are too many, a weight is negative or not finite, or all are 0.
    """
    entries: Any
    if isinstance(given, str | int):
        entries = [each.rsplit(":", 1) if ":" in each else each for each in str(given).split(",")]
    elif isinstance(given, Mapping):
        entries = list(given.items())
    else:
        entries = given
    # By now an entry is either a name, or a name with its weight.
    pairs = [each if isinstance(each, tuple | list) else (each, 1) for each in entries]
    weights = tuple(sorted((str(name).strip(), float(weight)) for name, weight in pairs))

    by_name = dict(weights)
    if len(weights) > MAX_CUED_CLASSES or len(by_name) < len(weights):
        raise InputError(f"must name each class once, and at most {MAX_CUED_CLASSES:,}")
    are_in_range = all(0 <= weight < math.inf for weight in by_name.values())
    are_all_zero = bool(weights) and not any(by_name.values())
    if not are_in_range or are_all_zero:
        raise InputError("must have weights of 0 or more, not all 0")
    return weights


def object_names(given: Any) -> tuple[str, ...]:
    """Read the setting `names`, from several names or from text with commas between them.

    Returns:
        Each name once, in whatever letter case it first has.

    Raises:
        InputError: None of them is a word, there are too many, or one is too long.
    """
    if isinstance(given, str):
        listed = given.split(",")
    elif isinstance(given, set):
        listed = sorted(given)
    else:
        listed = given

    names: dict[str, str] = {}
    for entry in listed:
        name = " ".join(entry.split()) if isinstance(entry, str) else ""
        if name:
            names.setdefault(name.casefold(), name)
    if len(listed) and not names:
        raise InputError("must be words")
    if len(names) > MAX_NAMES or max(map(len, names), default=0) > LONGEST_NAME:
        raise InputError(f"must be at most {MAX_NAMES:,} names of at most {LONGEST_NAME} characters")
    return tuple(names.values())


def start_rows(given: Any) -> tuple[tuple[float, ...], ...]:
    """Read the setting `start`, from latents, one a row, or from an earlier result, generation or candidate.

    Raises:
        InputError: The rows differ in length, or their numbers are too many, too large or not finite.
    """
    rows = given.as_start() if hasattr(given, "as_start") else given
    rows = rows.tolist() if hasattr(rows, "tolist") else list(rows)
    if rows and not hasattr(rows[0], "__len__"):
        rows = [rows]
    if len(set(map(len, rows))) > 1 or sum(map(len, rows)) > MAX_START_NUMBERS:
        raise InputError(f"must be rows of one length, with at most {MAX_START_NUMBERS:,} numbers in all")
    numbers = tuple(tuple(map(float, row)) for row in rows)
    if not all(abs(number) < LARGEST_GENE for row in numbers for number in row):
        raise InputError("must hold finite numbers below a million")
    return numbers


def generation_numbers(given: Any) -> tuple[int, ...]:
    """Read a number, several, or text such as "0,5,-1", as sorted generations. As in Python, -1 is the last.

    Raises:
        InputError: One is not whole, or is beyond the most generations that a search can have.
    """
    if isinstance(given, str | int):
        given = [int(each) for each in str(given).split(",")]
    numbers = sorted(set(given))
    if not all(number == int(number) and abs(number) <= MAX_GENERATIONS for number in numbers):
        raise InputError("must be the numbers of generations")
    return tuple(map(int, numbers))
