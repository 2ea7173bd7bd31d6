"""Which of a trial's responses is the answer. If two could be, the user must say."""

import itertools
import re
from collections.abc import Callable
from dataclasses import dataclass

from gensearch_core.errors import InputError
from gensearch_study.importing.cells import listed, picture_in, plain
from gensearch_study.importing.columns import two_readings
from gensearch_study.importing.folding import Folding, answer_key
from gensearch_study.importing.layout import Response
from gensearch_study.importing.settings import JOINER
from gensearch_study.importing.tables import Row, Table
from gensearch_study.stimuli import stimulus_name
from gensearch_study.trials import NO_ANSWER, OTHER

_MOVES_ON = re.compile(r"(space(bar)?|return|enter|ok|(.*(continue|next|done|submit|finish|proceed).*))?(button)?")
_CONFIDENCE_COLUMN = re.compile(r"confiden|\bconf\b|\bsure\b|certain")
# This leaves out a question for the answer, such as "guess if not sure".
_CONFIDENCE_PROMPT = re.compile(r"confidence|certainty|\b(how|are you) (sure|certain|confident)")
_ENOUGH_TO_BE_CONSTANT = 5  # trials
_FAR_MORE_RIGHT = 0.4  # of the trials


@dataclass(frozen=True)
class Choice:
    """The part that each response plays."""

    answers: list[Response]  # several if each trial fills just one, as when blocks have their own components
    confidence: Response | None = None
    moving_on: Response | None = None  # the key or button that ended the trial


def given(row: Row, response: Response) -> str:
    """Return a response as one text. Of a list of keys, those that only move on are left out."""
    cell = row.cells.get(response.column, "")
    if response.kind == "typed":
        return cell
    if picture_on_button := picture_in(cell):
        return stimulus_name(picture_on_button)

    keys: list[str] = []
    for key in listed(cell):
        if key.casefold() == "backspace":
            del keys[-1:]
        else:
            keys.append(key)
    keys = [key for key in keys if not _MOVES_ON.fullmatch(plain(key))] or keys
    spells_a_word = len(keys) > 1 and all(len(key) == 1 and key.isalpha() for key in keys)
    return "".join(keys) if spells_a_word else " ".join(dict.fromkeys(keys))


def choose(trials: Table, responses: list[Response], stated: str, fold: Folding, truths: list[str | None]) -> Choice:
    """Decide which response is the answer, which the confidence, and which ended the trial.

    Args:
        trials: Only the rows that count.
        responses: Every column in which participants responded.
        stated: The answer's column as the user named it, or "".
        fold: Turns an answer into a class.
        truths: The true class of each row, where it is known.

    Raises:
        InputError: If the user has to say which column is the answer.
    """
    named = _named(trials, responses, stated)
    evidence = _Evidence(trials, [*responses, *named], fold, truths)
    filled = [each for each in responses if evidence.texts[each]]
    moving_on = [each for each in filled if evidence.only_moves_on(each)]
    confidences = [each for each in filled if _asks_confidence(each)]

    # Start from every response that has no other part.
    candidates = [each for each in filled if each not in moving_on + confidences]
    if named:
        candidates = [each for each in named if each in candidates] or named
    if not candidates:  # a session in which nobody answered still has its trials
        candidates = [each for each in responses if each not in filled][:1]
    if not candidates:  # the first button may have been the answer every time
        candidates = [each for each in moving_on if each.kind == "index"][:1]

    # Narrow them down, first by what they hold and then by their kind.
    plausible = evidence.plausible(candidates)
    preferred = _prefer(plausible, lambda each: each.kind != "rating")
    if any(each.kind == "typed" for each in preferred):
        preferred = [each for each in preferred if each.kind != "index"]
    answers = evidence.as_one_answer(preferred)

    # A question for the answer may speak of confidence too, so those responses are rivals as well.
    rivals = plausible if named else plausible + confidences
    evidence.check_none_is_far_more_right([each for each in rivals if each not in preferred], answers)
    _check_usable(answers, is_named=bool(named))

    ratings = [each for each in filled if each.kind == "rating" and evidence.is_in_most_trials(each)]
    confidences = [each for each in confidences or ratings if each not in answers]
    endings = [each for each in moving_on if each.time_column and evidence.is_in_most_trials(each)]
    return Choice(answers, _only(confidences), _only(endings))


class _Evidence:
    """What each response holds, over all trials."""

    def __init__(self, trials: Table, responses: list[Response], fold: Folding, truths: list[str | None]) -> None:
        self._trial_count = len(trials.rows)
        self._fold = fold
        self._truths = truths
        self.texts: dict[Response, dict[int, str]] = {}  # by the index of each trial that fills it
        for response in responses:
            rows = enumerate(trials.rows)
            self.texts[response] = {index: given(row, response) for index, row in rows if row.get(response.column)}

    def is_in_most_trials(self, response: Response) -> bool:
        return len(self.texts[response]) > self._trial_count / 2

    def only_moves_on(self, response: Response) -> bool:
        texts = self.texts[response].values()
        if response.kind == "index":
            return set(texts) == {"0"}
        return response.kind != "typed" and all(_MOVES_ON.fullmatch(plain(text)) and text != "?" for text in texts)

    def plausible(self, candidates: list[Response]) -> list[Response]:
        """Leave out a closing survey, a value left over from the start, and what seldom names a class."""
        if len(candidates) < 2:
            return candidates
        regular = _prefer(candidates, lambda each: not self._is_occasional(each, candidates))
        varying = _prefer(regular, lambda each: not self._is_constant(each))
        # A rating's numbers look like digits, and must not push out typed words.
        best = max((self._share_of_classes(each) for each in varying if each.kind != "rating"), default=0)
        return _prefer(varying, lambda each: each.kind == "index" or self._share_of_classes(each) >= best / 2)

    def as_one_answer(self, candidates: list[Response]) -> list[Response]:
        """Join responses that never disagree about a trial, and count copies once."""
        for one, other in itertools.combinations(candidates, 2):
            for index in self.texts[one].keys() & self.texts[other].keys():
                if answer_key(self.texts[one][index]) != answer_key(self.texts[other][index]):
                    raise two_readings("answer", one.column, other.column)
        answers: list[Response] = []
        answered: set[int] = set()
        for candidate in candidates:
            if not answers or self.texts[candidate].keys() - answered:
                answers.append(candidate)
                answered.update(self.texts[candidate])
        return answers

    def check_none_is_far_more_right(self, rivals: list[Response], answers: list[Response]) -> None:
        """Being right never chooses the answer, since a column may hold the key. It only raises the question."""
        for rival in rivals if answers else []:
            if self._share_right(rival) > max(map(self._share_right, answers)) + _FAR_MORE_RIGHT:
                raise two_readings("answer", answers[0].column, rival.column)

    def _is_occasional(self, response: Response, others: list[Response]) -> bool:
        """Whether another response fills all of this one's trials, and more than as many again."""
        own = self.texts[response].keys()
        return any(len(self.texts[other]) > 2 * len(own) and own <= self.texts[other].keys() for other in others)

    def _is_constant(self, response: Response) -> bool:
        texts = self.texts[response].values()
        return len(texts) >= _ENOUGH_TO_BE_CONSTANT and len(set(texts)) == 1

    def _share_of_classes(self, response: Response) -> float:
        texts = self.texts[response].values()
        return sum(self._fold(text) not in (OTHER, NO_ANSWER) for text in texts) / max(len(texts), 1)

    def _share_right(self, response: Response) -> float:
        marks = []
        for index, text in self.texts[response].items():
            if truth := self._truths[index]:
                answer = self._fold(text)
                marks.append(answer != OTHER and answer == self._fold(truth))
        return sum(marks) / max(len(marks), 1)


def _named(trials: Table, responses: list[Response], stated: str) -> list[Response]:
    """The responses that the user named. `Q0` stands for `Q0 of survey-text` too, and any column may be named."""
    named = []
    for name in filter(None, stated.split(JOINER)):
        exact = [each for each in responses if plain(each.column) == plain(name)]
        on_any_screen = [each for each in responses if plain(each.column.partition(" of ")[0]) == plain(name)]
        if exact or on_any_screen:
            named += exact or on_any_screen
        elif column := trials.find(name):
            named.append(Response(column, "typed"))
    return named


def _check_usable(answers: list[Response], is_named: bool) -> None:
    for answer in answers:
        if answer.kind == "index":
            raise InputError(
                f'"{answer.column}" holds the places of buttons whose labels were not saved; '
                "list them as choices under [jspsych] in --settings"
            )
        if answer.doubt and not is_named:
            raise InputError(
                f'"{answer.column}" {answer.doubt}; if it is the answer, name it under [columns] in --settings'
            )


def _asks_confidence(response: Response) -> bool:
    name = response.column.casefold().replace("_", " ")
    return bool(_CONFIDENCE_COLUMN.search(name) or _CONFIDENCE_PROMPT.search(response.prompt.casefold()))


def _prefer(responses: list[Response], test: Callable[[Response], bool]) -> list[Response]:
    """Those that pass the test, or all if none does."""
    return list(filter(test, responses)) or responses


def _only(responses: list[Response]) -> Response | None:
    return responses[0] if len(responses) == 1 else None
