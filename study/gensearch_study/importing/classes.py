"""The classes that a study's answers are sorted into."""

from collections import Counter
from collections.abc import Iterable

from gensearch_models.datasets import PUBLIC_SETS
from gensearch_study.importing.cells import MISSING
from gensearch_study.importing.folding import SHORTEST_PLURAL, Folding, answer_key
from gensearch_study.importing.intake import Intake
from gensearch_study.trials import NO_ANSWER, OTHER, Trial

_SHARE_FOR_A_PUBLIC_SET = 0.8  # of the known names must be among its classes


def stated_classes(intake: Intake) -> tuple[str, ...]:
    """Return the classes that the user, the model or the set has listed, or none."""
    stimuli = intake.stimuli
    if intake.settings.classes:
        return tuple(intake.settings.classes)
    return () if stimuli.truths else stimuli.class_names


def label_set(people: list[Trial], model: list[Trial], intake: Intake) -> tuple[str, ...]:
    """Return the stated classes. Without such a list, every true class and every answer is a class."""
    if stated := stated_classes(intake):
        return stated
    synonyms = intake.settings.synonyms
    known = _known_names(people, model, intake)

    # The commonest spelling of an answer comes first, and so names its class.
    peoples_answers = [text.strip() for text, _ in Counter(trial.typed for trial in people).most_common() if text]
    # Among digits, "cat" is a slip and no class.
    sample = known or [trial.typed for trial in people if trial.typed]
    for public_set in PUBLIC_SETS.values():
        fold = Folding(public_set.class_names, synonyms)
        if sum(fold(name) in public_set.class_names for name in sample) > _SHARE_FOR_A_PUBLIC_SET * len(sample):
            peoples_answers = [fold(text) for text in peoples_answers]

    mere_synonyms = {answer_key(word) for words in synonyms.values() for word in words}
    mere_synonyms -= set(map(answer_key, synonyms))
    classes = _distinct(name for name in [*known, *synonyms] if answer_key(name) not in mere_synonyms)
    for answers in ([trial.typed for trial in model if trial.typed], peoples_answers):
        fold = Folding(classes, synonyms)
        classes += _distinct(text for text in answers if fold(text) == OTHER and answer_key(text) not in mere_synonyms)
    return tuple(sorted(classes, key=_numbers_by_value))


def _known_names(people: list[Trial], model: list[Trial], intake: Intake) -> list[str]:
    """The names that are classes whether or not anyone answered with them."""
    stimuli = intake.stimuli
    names = [trial.truth for trial in (*model, *people)]
    names += sorted(intake.offered)
    names += stimuli.class_names
    names += map(stimuli.truth, (*stimuli.constellations, *stimuli.truths))
    return [name for name in names if name]


def _distinct(names: Iterable[str]) -> list[str]:
    """The first spelling of each, and no plural beside its singular."""
    spellings: dict[str, str] = {}
    for name in names:
        key = answer_key(name)
        if key and name.casefold() not in MISSING:
            spellings.setdefault(key, key if key.isdecimal() else name)
    for reserved in (OTHER, NO_ANSWER):
        spellings.pop(answer_key(reserved), None)
    plurals = {key for key in spellings if len(key) >= SHORTEST_PLURAL and key.endswith("s") and key[:-1] in spellings}
    return [name for key, name in spellings.items() if key not in plurals]


def _numbers_by_value(name: str) -> str:
    return name.zfill(9) if name.isdecimal() else name.casefold()
