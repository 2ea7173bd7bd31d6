"""Results go to standard output, messages to standard error, and users' text stays text in both."""

import json
import sys
import unicodedata
from importlib.util import find_spec
from typing import Any

IS_LIGHT = find_spec("gensearch_models") is None  # whether only the light client is installed, without the solver
PROGRAM = "gensearch-client" if IS_LIGHT else "gensearch"


def print_json(value: Any) -> None:
    """One line of strict JSON. NumPy arrays and numbers are welcome; NaN and infinity become null."""
    try:
        line = json.dumps(value, default=_as_list, allow_nan=False)
    except ValueError:
        # `json` cannot write null for NaN, but it can read NaN as None.
        lenient = json.dumps(value, default=_as_list)
        line = json.dumps(json.loads(lenient, parse_constant=lambda _: None))
    print(line, flush=True)


def _as_list(array: Any) -> Any:
    return array.tolist()


def say(message: str) -> None:
    """One line on standard error."""
    print(printable(message), file=sys.stderr, flush=True)


def printable(text: str) -> str:
    """The text with line breaks, terminal escape codes and other invisible characters spelt out."""
    if text.isprintable():
        return text
    return "".join(map(_printable_character, text))


def _printable_character(character: str) -> str:
    is_space = unicodedata.category(character) == "Zs"
    if character.isprintable() or is_space:
        return character
    return ascii(character)[1:-1]
