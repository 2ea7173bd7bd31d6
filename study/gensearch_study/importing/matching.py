"""Makes trials from many files agree on their stimuli, classes, truths and levels, and scores them."""

import re
import unicodedata
from collections import defaultdict

from gensearch_core.outline import covered_dots
from gensearch_core.reading.truth import truth_in_name
from gensearch_study.importing.folding import Folding, answer_key
from gensearch_study.importing.intake import Intake
from gensearch_study.trials import NO_ANSWER, OTHER, Trial, line_of

_ENOUGH_TRIALS = 20  # for not one right answer to be a sign of mismatched names
_IDLE_ZEROS = re.compile(r"(?<!\d)0+(?=\d)|\.0$")


def align_names(trials: list[Trial], intake: Intake) -> None:
    """Give each stimulus one spelling, and put the level in its name where one picture was shown at several."""
    known = intake.stimuli.constellations
    spellings = {_folded(name): name for name in known}
    levels = defaultdict(set)
    for trial in trials:
        if trial.stimulus not in known:
            trial.stimulus = spellings.setdefault(_folded(trial.stimulus), trial.stimulus)
            levels[trial.stimulus].add(trial.level)
    for trial in trials:
        its_levels = levels[trial.stimulus]
        if len(its_levels) > 1 and None not in its_levels:
            trial.stimulus += f" ({trial.level})"


def take_truths_from_names(trials: list[Trial], intake: Intake) -> None:
    """Take a true class and a level from each name like OBJECT_LEVEL, where nothing else states them."""
    stimuli = intake.stimuli
    with_truth = {trial.stimulus for trial in trials if trial.truth}
    with_level = {trial.stimulus for trial in trials if trial.level}
    for name in dict.fromkeys(trial.stimulus for trial in trials):
        in_name = truth_in_name(name)
        if in_name is None:
            continue
        if name not in with_truth and not stimuli.truth(name):
            stimuli.truths[name] = in_name.name
        if name not in with_level and in_name.level:
            stimuli.levels.setdefault(name, in_name.level)


def first_showings(trials: list[Trial], intake: Intake) -> list[Trial]:
    """Keep one trial for each observer and stimulus. A drawing without an answer joins the answer without a drawing."""
    firsts: dict[tuple[str, str], Trial] = {}
    answers_first = sorted(trials, key=lambda trial: trial.typed is None)
    for trial in answers_first:
        first = firsts.setdefault((trial.observer, trial.stimulus), trial)
        if first is trial:
            continue
        if trial.typed is None and trial.drawing is not None and first.drawing is None:
            first.drawing = trial.drawing
            if first.rt is None:
                first.rt = trial.rt
        else:
            intake.note("repeat", trial.source, f"{trial.observer} saw {trial.stimulus} before, in {first.source}")
    return list(firsts.values())


def score(trials: list[Trial], classes: tuple[str, ...], intake: Intake) -> None:
    """Fill in each trial's truth, level, answer and covered dots."""
    synonyms = intake.settings.synonyms
    by_name = Folding(classes, synonyms)
    by_name_or_number = Folding(classes, synonyms, numbered=classes == intake.stimuli.class_names)
    _warn_of_useless_synonyms(by_name, classes, intake)

    truths = _truths(trials, by_name_or_number, intake)
    levels = _levels(trials, intake)
    accepted = {(by_name(truth), answer_key(word)) for truth, words in intake.settings.accept.items() for word in words}
    # From someone who answers in words, a 7 is what they saw, and not the seventh class.
    answer_in_numbers = _observers_who_answer_in_numbers(trials, by_name)

    for trial in trials:
        truth = truths.get(trial.stimulus)
        trial.truth = truth if truth in classes else None
        trial.level = levels.get(trial.stimulus)
        if trial.typed is not None and (trial.truth, answer_key(trial.typed)) in accepted:
            trial.answer = trial.truth
        elif trial.typed is not None and trial.answer not in classes:
            fold = by_name_or_number if trial.observer in answer_in_numbers else by_name
            trial.answer = fold(trial.typed)
            if trial.answer == OTHER:
                intake.note("answer", trial.source, trial.typed)
        stimulus = intake.stimuli.constellations.get(trial.stimulus)
        if stimulus and trial.drawing is not None and trial.covered is None:
            trial.covered = covered_dots(line_of(trial.drawing), stimulus.dots)


def warn_of_similar_ids(people: list[Trial], intake: Intake) -> None:
    """Warn of ids such as P01 and p1, which stay two participants but may well be one."""
    sources = {trial.observer: trial.source for trial in people}
    first_spellings: dict[str, str] = {}
    for name, source in sources.items():
        first = first_spellings.setdefault(_IDLE_ZEROS.sub("", _folded(name)), name)
        if first != name:
            intake.note("warning", source, f"{name} and {first} count as two participants; if they are one, rename it")


def warn_if_never_right(trials: list[Trial], side: str, intake: Intake) -> None:
    """Warn if not one of many answers is right. `side` is "the people" or "the model"."""
    scored = [trial for trial in trials if trial.truth and trial.typed]
    if len(scored) >= _ENOUGH_TRIALS and not any(trial.answer == trial.truth for trial in scored):
        example = f"{scored[0].typed:.40} for a true {scored[0].truth}"
        intake.note("warning", side, f"no answer is right, as in {example}; do both use the same names for classes?")


def warn_of_missing_truths(people: list[Trial], intake: Intake) -> None:
    """Warn of stimuli without a true class. If their names could give it, or their level, offer that."""
    shown = {trial.stimulus: trial for trial in people if trial.typed is not None}
    no_truth = [name for name, trial in shown.items() if not trial.truth and not intake.stimuli.truth(name)]
    no_level = [name for name, trial in shown.items() if trial.level is None]
    lacking = no_truth or no_level
    if not lacking:
        return
    count = f"{len(lacking):,} of {len(shown):,}"
    problem = "have no true class, so their answers are not scored" if no_truth else "have no level"
    if no_truth and no_truth == no_level:
        problem = "have no true class and no level, so their answers are not scored"

    example = truth_in_name(lacking[0])
    if example and all(map(truth_in_name, lacking)):
        reading = f'to read {lacking[0]} as "{example.name}" at level {example.level}'
        advice = "put truths_from_names = true at the top of --settings"
        intake.note("warning", "the stimuli", f"{count} {problem}; {reading}, {advice}")
    elif no_truth:
        advice = "put a truth.csv beside the pictures, or list them under [truths] in --settings"
        intake.note("warning", "the stimuli", f"{count}, such as {lacking[0]}, {problem}; {advice}")


def _truths(trials: list[Trial], fold: Folding, intake: Intake) -> dict[str, str]:
    """Each stimulus's true class: what its set says, or else what the first trial that states one says."""
    stimuli = intake.stimuli
    truths = {}
    for name in (*stimuli.constellations, *stimuli.truths):
        if stated := stimuli.truth(name):
            truths[name] = fold(stated)
    for name in dict.fromkeys(trial.stimulus for trial in trials):
        if truths.get(name) in (OTHER, NO_ANSWER):
            intake.note("truth", name, f"{stimuli.truth(name)} is not one of the classes")

    for trial in trials:
        if not trial.truth:
            continue
        truth = fold(trial.truth)
        if truth in (OTHER, NO_ANSWER):
            intake.note("truth", trial.source, f"{trial.truth} is not one of the classes")
        elif truths.setdefault(trial.stimulus, truth) != truth:
            intake.note("truth", trial.source, f"says {truth}, but {trial.stimulus} is {truths[trial.stimulus]}")
    return truths


def _levels(trials: list[Trial], intake: Intake) -> dict[str, str]:
    """Each stimulus's level: what its set says, or else what the first trial that states one says."""
    levels: dict[str, str] = {}
    for trial in trials:
        if trial.level and levels.setdefault(trial.stimulus, trial.level) != trial.level:
            intake.note("level", trial.source, f"says {trial.level}; an earlier row says {levels[trial.stimulus]}")
    return levels | intake.stimuli.levels


def _observers_who_answer_in_numbers(trials: list[Trial], fold: Folding) -> set[str]:
    are_numbers: dict[str, list[bool]] = defaultdict(list)
    for trial in trials:
        if trial.typed and fold(trial.typed) != NO_ANSWER:
            are_numbers[trial.observer].append(answer_key(trial.typed).isdecimal())
    return {observer for observer, marks in are_numbers.items() if sum(marks) > len(marks) / 2}


def _warn_of_useless_synonyms(fold: Folding, classes: tuple[str, ...], intake: Intake) -> None:
    for name in fold.unknown_targets:
        intake.note("warning", "[synonyms]", f"{name} is not one of the classes")
    for name in intake.settings.accept:
        if fold(name) not in classes:
            intake.note("warning", "[accept]", f"{name} is not one of the classes")
    for name, words in intake.settings.synonyms.items():
        for word in words:
            if word in classes and word != name:
                intake.note("warning", "[synonyms]", f"{word} is a class itself, so it is not taken to mean {name}")


def _folded(name: str) -> str:
    """Without case, and with accents joined to their letters, which macOS keeps apart in a file's name."""
    return unicodedata.normalize("NFC", name).casefold()
