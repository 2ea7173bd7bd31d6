"""The three questions that a study is run for, answered in words.

A verdict claims a difference only where the interval of that difference excludes 0. An interval that holds 0 is never
worded as sameness, or as the absence of an effect.
"""

import math
from typing import NamedTuple

import pandas as pd

from gensearch_study.statistics.measures import ACCURACY_GAP, CONSISTENCY_GAP, IOU_DOTS_GAP, MODEL_ACCURACY, Gap

CANNOT_TELL = "This study cannot tell."
NO_CEILING = "There is no ceiling to judge by."
NO_INTERVAL = "There is no interval to judge by."
LESS_ACCURATE = "No, it is less accurate."
MORE_ACCURATE = "It is more accurate."
NO_DIFFERENCE_FOUND = "No difference was found."
ABOVE_CEILING = "Yes, even more than they match each other."
AT_CEILING = "It could not be told from one of them."
SOME_ERRORS_SHARED = "Partly: less than they share each other's."
FEW_ERRORS_SHARED = "Less than they share each other's, and not clearly more than chance would give."
NO_ERRORS = "This study cannot tell: the model made no errors."
ONLY_ERRORS = "This study cannot tell: the model was never right."
DRAWS_OTHERWISE = "Less than they draw what the others draw."


class Conclusion(NamedTuple):
    """A question, its answer in a few words, and the numbers that the answer rests on."""

    question: str
    verdict: str
    evidence: str


def conclusions(summary: pd.DataFrame, left_out: dict[str, str], who: str) -> list[Conclusion]:
    """Whether the model is as accurate as the people, makes their errors, and draws what they draw.

    Args:
        summary: A comparison's table of measures.
        left_out: The reason for each measure, or family of measures, that it lacks.
        who: What to call the participants: "people" or "simulated participants".
    """
    questions = (
        (f"Is the model as accurate as the {who}?", ACCURACY_GAP, "Accuracy", _accuracy),
        ("Does it make their errors?", CONSISTENCY_GAP, "Error consistency", _errors),
        ("Does it draw what they draw?", IOU_DOTS_GAP, "IOU", _drawings),
    )
    answers = []
    for question, gap, family, answer in questions:
        if gap.model.key in summary.index:
            verdict, evidence = answer(summary, who)
        else:
            verdict = CANNOT_TELL
            reason = left_out.get(gap.model.title) or left_out.get(family, "it has no value")
            evidence = f"The measure is left out: {reason}."
        answers.append(Conclusion(question, verdict, evidence))
    return answers


def _accuracy(summary: pd.DataFrame, who: str) -> tuple[str, str]:
    gap = summary.loc[ACCURACY_GAP.key]
    model = summary.value[ACCURACY_GAP.model.key]
    people = summary.value[ACCURACY_GAP.people.key]
    verdict = _by_interval(gap, below=LESS_ACCURATE, above=MORE_ACCURATE, unclear=NO_DIFFERENCE_FOUND)
    points = _with_interval(gap[["value", "low", "high"]] * 100, "+z.1f", " percentage points")
    evidence = f"The model was right in {model:.1%} of trials and the {who} in {people:.1%}: a difference of {points}."
    return verdict, evidence


def _errors(summary: pd.DataFrame, who: str) -> tuple[str, str]:
    opening = "Its error consistency with them (kappa: 0 by chance, 1 for the same errors) is"
    evidence = _agreement_evidence(summary, CONSISTENCY_GAP, opening, who)
    # Kappa is 0 for a model whose answers are all right or all wrong, whatever the people did.
    accuracy = summary.value.get(MODEL_ACCURACY.key)
    if accuracy == 1:
        return NO_ERRORS, evidence
    if accuracy == 0:
        return ONLY_ERRORS, evidence
    if CONSISTENCY_GAP.key not in summary.index:
        return NO_CEILING, evidence

    gap = summary.loc[CONSISTENCY_GAP.key]
    is_above_chance = summary.low[CONSISTENCY_GAP.model.key] > 0
    if is_above_chance:
        return _by_interval(gap, below=SOME_ERRORS_SHARED, above=ABOVE_CEILING, unclear=AT_CEILING), evidence
    return _by_interval(gap, below=FEW_ERRORS_SHARED, above=CANNOT_TELL, unclear=CANNOT_TELL), evidence


def _drawings(summary: pd.DataFrame, who: str) -> tuple[str, str]:
    opening = "Its IOU(dots) with them (the share of covered dots that two drawings have in common) is"
    evidence = _agreement_evidence(summary, IOU_DOTS_GAP, opening, who)
    if IOU_DOTS_GAP.key not in summary.index:
        return NO_CEILING, evidence
    gap = summary.loc[IOU_DOTS_GAP.key]
    return _by_interval(gap, below=DRAWS_OTHERWISE, above=ABOVE_CEILING, unclear=AT_CEILING), evidence


def _agreement_evidence(summary: pd.DataFrame, gap: Gap, opening: str, who: str) -> str:
    of_model = f"{opening} {_with_interval(summary.loc[gap.model.key], 'z.3f')}."
    if gap.key not in summary.index:
        return f"{of_model} A ceiling needs two participants who can be compared."
    ceiling = _number(summary.value[gap.people.key], "z.3f")
    distance = _with_interval(summary.loc[gap.key], "+z.3f")
    return f"{of_model} Among the {who} it is {ceiling}, so the model's distance from that ceiling is {distance}."


def _by_interval(gap: pd.Series, below: str, above: str, unclear: str) -> str:
    """The verdict for an interval that lies below 0, lies above it, or holds it."""
    if math.isnan(gap.low):
        return NO_INTERVAL
    if gap.high < 0:
        return below
    if gap.low > 0:
        return above
    return unclear


def _with_interval(row: pd.Series, number_format: str, unit: str = "") -> str:
    value = _number(row.value, number_format) + unit
    if math.isnan(row.low):
        return value
    return f"{value} (95% interval {_number(row.low, number_format)} to {_number(row.high, number_format)})"


def _number(value: float, number_format: str) -> str:
    return format(value, number_format).replace("-", "\N{MINUS SIGN}")
