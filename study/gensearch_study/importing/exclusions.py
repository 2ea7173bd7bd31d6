"""The user's exclusion rules, applied in a fixed order and counted."""

from collections.abc import Callable
from typing import Any

import pandas as pd

from gensearch_study.importing.intake import Intake
from gensearch_study.stimuli import stimulus_name

# For each setting, in the order of application: which rows of a trial table it takes, given the setting's value.
_RULES: dict[str, Callable[[pd.DataFrame, Any], pd.Series]] = {
    "participants": lambda table, names: table.observer.isin(names),
    "stimuli": lambda table, names: table.stimulus.isin(list(map(stimulus_name, names))),
    "shrunk": lambda table, _: table.shrunk.eq(True),
    "interrupted": lambda table, _: table.interrupted.eq(True),
    "timed_out": lambda table, _: table.timed_out.eq(True),
    "min_rt": lambda table, least: table.rt < least,
    "max_rt": lambda table, most: table.rt > most,
    "min_trials": lambda table, least: table.groupby("observer").stimulus.transform("size") < least,
    "min_accuracy": lambda table, least: table.groupby("observer").correct.transform("mean") < least,
}


def exclude(people: pd.DataFrame, intake: Intake) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Apply the rules under `[exclude]` to a trial table.

    Returns:
        The trials that stay, and a table of the trials and the whole participants that each rule took.
    """
    rules = intake.settings.exclude
    unknown_participants = set(rules.participants) - set(people.observer)
    unknown_stimuli = set(map(stimulus_name, rules.stimuli)) - set(people.stimulus)
    for name in (*sorted(unknown_participants), *sorted(unknown_stimuli)):
        intake.note("warning", "[exclude]", f"{name} is not in the data")

    stated = rules.model_dump(exclude_defaults=True)
    counts = []
    for name, takes in _RULES.items():
        if name in stated:
            kept = people[~takes(people, stated[name])]
            lost_participants = people.observer.nunique() - kept.observer.nunique()
            counts.append((f"{name} = {_in_words(stated[name])}", lost_participants, len(people) - len(kept)))
            people = kept
    return people.reset_index(drop=True), pd.DataFrame(counts, columns=["rule", "participants", "trials"])


def _in_words(value: list[str] | bool | float) -> str:
    if isinstance(value, list):
        return ", ".join(value)
    return "true" if value is True else f"{value:g}"
