"""Makes trials from many files agree on their stimuli, classes and truths."""

from collections import defaultdict

from gensearch_core.outline import covered_dots
from gensearch_study.importing.folding import Folding, answer_key
from gensearch_study.importing.intake import Intake
from gensearch_study.importing.tables import MISSING
from gensearch_study.trials import NO_ANSWER, OTHER, Trial, line_of


def align_names(trials: list[Trial], intake: Intake) -> None:
    """One spelling for each stimulus, and the level in its name where one picture was shown at several."""
    names = {name.casefold(): name for name in intake.stimuli.constellations}
    levels = defaultdict(set)
    for trial in trials:
        if trial.stimulus not in intake.stimuli.constellations:
            trial.stimulus = names.setdefault(trial.stimulus.casefold(), trial.stimulus)
            levels[trial.stimulus].add(trial.level)
    for trial in trials:
        if len(levels[trial.stimulus]) > 1 and None not in levels[trial.stimulus]:
            trial.stimulus += f" ({trial.level})"


def label_set(people: list[Trial], model: list[Trial], intake: Intake) -> tuple[str, ...]:
    """As stated, or the model's; or else every true class, and every answer that was picked from a list."""
    if stated := intake.settings.classes or intake.stimuli.class_names:
        return tuple(stated)
    names = [trial.truth for trial in (*model, *people)] + [trial.typed for trial in model] + sorted(intake.offered)
    names += map(intake.stimuli.truth, intake.stimuli.constellations)
    spellings = {answer_key(name): name for name in reversed(names) if name and name.casefold() not in MISSING}
    classes = (key if key.isdecimal() else name for key, name in spellings.items() if key)
    return tuple(sorted(classes, key=lambda name: (name.zfill(9) if name.isdecimal() else name).casefold()))


def score(trials: list[Trial], classes: tuple[str, ...], intake: Intake) -> None:
    """Fills in each trial's answer, truth, level and covered dots."""
    fold = Folding(classes, intake.settings.synonyms, numbered=classes == intake.stimuli.class_names)
    for name in fold.unknown_targets:
        intake.note("warning", "[synonyms]", f"{name} is not one of the classes")
    stimuli = intake.stimuli
    truths = {name: fold(known) for name in stimuli.constellations if (known := stimuli.truth(name))}
    stated: dict[str, str] = {}
    for trial in trials:
        if trial.level and stated.setdefault(trial.stimulus, trial.level) != trial.level:
            intake.note("level", trial.source, f"says {trial.level}; an earlier row says {stated[trial.stimulus]}")
        if trial.truth and (truth := fold(trial.truth)) in (OTHER, NO_ANSWER):
            intake.note("truth", trial.source, f"{trial.truth} is not one of the classes")
        elif trial.truth and truths.setdefault(trial.stimulus, truth) != truth:
            intake.note("truth", trial.source, f"says {truth}, but {trial.stimulus} is {truths[trial.stimulus]}")
    levels = stated | stimuli.levels
    for trial in trials:
        trial.truth = truths.get(trial.stimulus) if truths.get(trial.stimulus) in classes else None
        trial.level = levels.get(trial.stimulus)
        if trial.answer is None and trial.typed is not None:
            trial.answer = fold(trial.typed)
            if trial.answer == OTHER:
                intake.note("answer", trial.source, trial.typed)
        if trial.covered is None and trial.drawing is not None and trial.stimulus in stimuli.constellations:
            trial.covered = covered_dots(line_of(trial.drawing), stimuli.constellations[trial.stimulus].dots)


def first_showings(trials: list[Trial], intake: Intake) -> list[Trial]:
    """One trial for each observer and stimulus. A drawing without an answer joins the answer without a drawing."""
    firsts: dict[tuple[str, str], Trial] = {}
    for trial in sorted(trials, key=lambda trial: trial.typed is None):
        first = firsts.setdefault((trial.observer, trial.stimulus), trial)
        if first is trial:
            continue
        if trial.typed is None and first.drawing is None:
            first.drawing = trial.drawing
        else:
            intake.note("repeat", trial.source, f"{trial.observer} saw {trial.stimulus} before, in {first.source}")
    return list(firsts.values())
