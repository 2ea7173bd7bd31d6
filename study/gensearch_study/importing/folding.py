"""From what was typed to a class. Spellings that mean the same are folded together, as in case folding."""

import re
import tomllib
import unicodedata
from collections.abc import Mapping, Sequence
from functools import cache
from importlib import resources

from gensearch_study.importing.cells import plain
from gensearch_study.trials import NO_ANSWER, OTHER

SHORTEST_PLURAL = 4  # letters; "bus" is not several of "bu"
_KEYPAD_PREFIX = re.compile(r"^(?:num(?:pad)?|kp|digit)[ _]?(?=\d$)")  # as programs name the keypad's keys
_NUMBER = re.compile(r"(?P<whole>-?\d+)(?:[.,](?P<fraction>\d*?)0*)?")
_ARTICLE = re.compile(r"^(?:an?|the)\s+(?=\w)")


def answer_key(text: str) -> str:
    """Return what is left of an answer without case, an article, punctuation, and the zeros of 7.0."""
    text = unicodedata.normalize("NFKC", text).casefold().strip()
    text = _KEYPAD_PREFIX.sub("", text)
    if number := _NUMBER.fullmatch(text):
        return ".".join(filter(None, [number["whole"], number["fraction"]]))
    return plain(_ARTICLE.sub("", text))


class Folding:
    """A function from a typed answer to a class, `OTHER` or `NO_ANSWER`.

    Args:
        classes: The names of the classes.
        synonyms: The user's further words for each class. They come before the usual ones in `synonyms.toml`.
        numbered: Whether a class's place in the list stands for it too, as in a set's labels.

    Attributes:
        unknown_targets: The keys of `synonyms` that are no class.
    """

    def __init__(self, classes: Sequence[str], synonyms: Mapping[str, Sequence[str]], numbered: bool = False) -> None:
        self._classes = frozenset(classes)
        by_key = {answer_key(name): name for name in classes}
        targets = {answer_key(NO_ANSWER): NO_ANSWER, answer_key(OTHER): OTHER, **by_key}
        self.unknown_targets = [name for name in synonyms if answer_key(name) not in targets]

        # Each later source of meanings overrides the earlier ones.
        self._meanings = {"": NO_ANSWER}
        if numbered and not any(key.isdecimal() for key in by_key):
            self._meanings |= {str(place): name for place, name in enumerate(classes)}
        self._meanings |= _meanings_of(_usual_synonyms(), targets)
        self._meanings |= targets
        self._meanings |= _meanings_of(synonyms, targets)

    def __call__(self, typed: str) -> str:
        if typed.strip() in self._classes:  # classes may differ only in case or punctuation
            return typed.strip()
        key = answer_key(typed)
        singulars = [key.removesuffix("s"), key.removesuffix("es")] if len(key) >= SHORTEST_PLURAL else []
        for form in (key, *singulars, f"{key}s"):
            if form in self._meanings:
                return self._meanings[form]
        return OTHER


def _meanings_of(synonyms: Mapping[str, Sequence[str]], targets: dict[str, str]) -> dict[str, str]:
    """The class that each word means, by the word's key. Words for a class that the study lacks are left out."""
    meanings: dict[str, str] = {}
    for name, words in synonyms.items():
        if (target := targets.get(answer_key(name))) is not None:
            meanings |= dict.fromkeys(map(answer_key, words), target)
    return meanings


@cache
def _usual_synonyms() -> dict[str, list[str]]:
    return tomllib.loads(resources.files(__package__).joinpath("synonyms.toml").read_text("utf-8"))
