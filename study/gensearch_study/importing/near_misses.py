"""Wrong answers that the user may want to count as right: slips, whole sentences, and wider or narrower names.

Nothing here changes a score. The user rules on each one, in a table that `synonyms.py` reads back.
"""

from difflib import SequenceMatcher

import pandas as pd

from gensearch_study.importing.cells import words_in
from gensearch_study.importing.classes import stated_classes
from gensearch_study.importing.folding import answer_key
from gensearch_study.importing.intake import Intake
from gensearch_study.trials import NO_ANSWER

_ALIKE = 0.75  # the share of letters that two spellings have in common
_SHORTEST_PART = 3  # letters; a shorter word is inside another by chance
_LONGEST_ANSWER = 200  # characters that are compared


def near_miss_table(people: pd.DataFrame) -> pd.DataFrame:
    """List each wrong answer in words with its true class, the likeliest near misses first.

    A wider name, such as "dog" for a puppy, shares no letters with the truth. So all wrong answers are listed, and
    `hint` is empty where the spelling gives no reason.

    Args:
        people: A trial table.

    Returns:
        The columns `typed`, `truth`, `trials`, `hint`, and an empty `accept` for the user to fill in.
    """
    wrong = _wrong_words(people)
    table = wrong.value_counts(["typed", "truth"]).reset_index(name="trials")
    table["hint"] = [_hint(typed, truth) for typed, truth in zip(table.typed, table.truth, strict=True)]
    table["accept"] = ""
    return table.sort_values("hint", key=lambda hints: hints == "", kind="stable")


def note_near_misses(people: pd.DataFrame, intake: Intake) -> None:
    """Note each wrong answer whose spelling is close to the truth's. Another of the stated classes is no near miss."""
    classes = {*stated_classes(intake), *intake.offered}
    for trial in _wrong_words(people).itertuples():
        if trial.typed not in classes and (hint := _hint(trial.typed, trial.truth)):
            intake.note("near", trial.source, f'"{trial.typed}" for {trial.truth} {hint}')


def _wrong_words(people: pd.DataFrame) -> pd.DataFrame:
    wrong = people.loc[(people.correct == 0) & (people.answer != NO_ANSWER), ["typed", "truth", "source"]].dropna()
    wrong["typed"] = [typed.strip() for typed in wrong.typed]
    has_letters = [bool(words_in(answer_key(typed))) for typed in wrong.typed]
    return wrong.loc[has_letters]


def _hint(typed: str, truth: str) -> str:
    """Why an answer may mean the truth, or ""."""
    typed = typed[:_LONGEST_ANSWER]
    answer = answer_key(typed)
    name = answer_key(truth)
    typed_words = words_in(typed)
    if name in typed.casefold().split() or (len(name) >= _SHORTEST_PART and name in answer):
        return "holds the true name"
    if len(answer) >= _SHORTEST_PART and answer in name:
        return "is part of the true name"
    if any(SequenceMatcher(None, word, name).ratio() >= _ALIKE for word in (answer, *typed_words)):
        return "is spelt nearly alike"
    if any(len(word) >= _SHORTEST_PART for word in typed_words & words_in(truth)):
        return "shares a word"
    return ""
