"""From files to a Study."""

from os import PathLike
from pathlib import Path

import pandas as pd

from gensearch_core.errors import InputError
from gensearch_core.results.folder import RUN_FILE, SUMMARY_FILE
from gensearch_core.solution import Solution
from gensearch_study.importing import matching
from gensearch_study.importing.classes import label_set
from gensearch_study.importing.exclusions import exclude
from gensearch_study.importing.intake import Intake
from gensearch_study.importing.near_misses import note_near_misses
from gensearch_study.importing.participants import check_shared_ids
from gensearch_study.importing.settings import ImportSettings, settings_from
from gensearch_study.importing.solved import read_runs, solved_trials
from gensearch_study.importing.sources import data_files, read_file
from gensearch_study.importing.synonyms import with_synonyms
from gensearch_study.stimuli import Paths, Stimuli, as_paths, read_stimuli, stimulus_name
from gensearch_study.study import Study
from gensearch_study.trials import Trial, trial_table


def load_study(
    humans: Paths,
    against: Paths = (),
    *,
    stimuli: Paths | Stimuli = (),
    settings: str | PathLike[str] | ImportSettings | None = None,
    synonyms: Paths | None = None,
) -> Study:
    """Read people's data, and a model's answers to the same stimuli, and score both.

    Args:
        humans: Files or folders, from the drawing task, PsychoPy, jsPsych, JATOS, Gorilla, OpenSesame or lab.js, or
            plain tables, or pictures of drawings.
        against: Results folders of `gensearch solve`, one for each seed, or tables of another model's answers.
            Without it, the study's model has no trials.
        stimuli: The sets, folders or pictures that were shown, for their dots, classes and levels. A results folder
            brings its own.
        settings: Columns, geometry, synonyms and exclusion rules, or the path of a TOML file with them.
        synonyms: The tables `synonyms.csv` and `near_misses.csv`, in which you have ruled on typed answers.

    Returns:
        A `Study`. Its `people` and `model` are trial tables, and `unmatched` lists all that was skipped or doubtful.

    Raises:
        InputError: If a file cannot be read, a column could mean two things, or no trial is left. The message is one
            line, which names the file and the setting that would help.
    """
    # Read every file.
    settings = with_synonyms(settings_from(settings), synonyms)
    intake = Intake(settings, stimuli if isinstance(stimuli, Stimuli) else read_stimuli(stimuli))
    runs, model = _read_model(as_paths(against), intake)
    people = _read_people(as_paths(humans), intake)

    # Agree on who saw what.
    matching.align_names(model + people, intake)
    matching.warn_of_similar_ids(people, intake)
    people = matching.first_showings(people, intake)
    model = matching.first_showings(model, intake)
    if settings.truths_from_names:
        matching.take_truths_from_names(model + people, intake)
    classes = label_set(people, model, intake)
    if model:
        people = _on_known_stimuli(people, {trial.stimulus for trial in model}, "the model's results", intake)
    elif intake.stimuli.constellations:
        people = _on_known_stimuli(people, set(intake.stimuli.constellations), "the stimuli", intake)

    # Score.
    matching.score(people + model, classes, intake)
    matching.warn_of_missing_truths(people, intake)
    matching.warn_if_never_right(people, "the people", intake)
    matching.warn_if_never_right(model, "the model", intake)

    # Leave out what the user's rules exclude, and the model's trials on stimuli that nobody saw.
    kept, exclusions = exclude(trial_table(people), intake)
    if kept.empty:
        raise InputError("[exclude]: the rules leave no trial")
    note_near_misses(kept, intake)
    seen = set(kept.stimulus)
    for name in dict.fromkeys(trial.stimulus for trial in model if trial.stimulus not in seen):
        intake.note("stimulus", "the model", f"no participant has a trial of {name}")

    return Study(
        people=kept,
        model=trial_table(trial for trial in model if trial.stimulus in seen),
        classes=classes,
        stimuli=intake.stimuli,
        unmatched=pd.DataFrame(intake.notes, columns=["kind", "source", "detail"]),
        exclusions=exclusions,
        runs=runs,
        procedure=intake.procedure,
        simulated=intake.simulated or settings.simulated,
        readings=intake.readings,
    )


def _read_model(paths: list[Path], intake: Intake) -> tuple[dict[str, list[Solution]], list[Trial]]:
    """The solutions of each run, which tables do not have, and the model's trials."""
    paths = [_results_folder(path) for path in paths]
    runs = read_runs([path for path in paths if path.is_dir()], intake)
    # The user's truths come after those that the results bring, and so replace them.
    intake.stimuli.truths |= {stimulus_name(name): truth for name, truth in intake.settings.truths.items()}
    intake.model_tables = [path for path in paths if not path.is_dir()]
    if runs and intake.model_tables:
        raise InputError("--against: give results folders or tables, not both")

    trials = []
    for name, solutions in runs.items():
        trials += solved_trials(name, solutions)
    for path in intake.model_tables:
        trials += read_file(path, intake)
    if paths and not trials:
        raise InputError(f"{paths[0]}: holds no answer of a model{_last_note(intake)}")
    return runs, trials


def _read_people(paths: list[Path], intake: Intake) -> list[Trial]:
    model_tables = {path.resolve() for path in intake.model_tables}
    trials = []
    for path in data_files(paths, intake):
        if path.resolve() in model_tables:
            intake.note("file", path, "is the model's, so it is not counted among the people")
        else:
            trials += read_file(path, intake)
    if not trials:
        raise InputError(f"{', '.join(map(str, paths)):.200}: no trial was found{_last_note(intake)}")
    check_shared_ids(intake)
    return trials


def _on_known_stimuli(people: list[Trial], known: set[str], where: str, intake: Intake) -> list[Trial]:
    matched = []
    for trial in people:
        if trial.stimulus in known:
            matched.append(trial)
        else:
            intake.note("stimulus", trial.source, f"{trial.stimulus} is not in {where}")
    if not matched:
        theirs = f"which have names like {min(known)}"
        raise InputError(f"no stimulus matches: {people[0].stimulus} ({people[0].source}) is not in {where}, {theirs}")
    return matched


def _results_folder(path: Path) -> Path:
    """A run's summary stands for the run."""
    is_summary = path.name == SUMMARY_FILE and path.with_name(RUN_FILE).exists()
    return path.parent if is_summary else path


def _last_note(intake: Intake) -> str:
    """The likeliest reason why nothing was found, to end an error with."""
    if not intake.notes:
        return ""
    _, source, detail = intake.notes[-1]
    return f"; {source} {detail}"
