"""The one description of each measure.

The summary table, the methods paragraph, the figures and the table in docs/studies.md are all made from these.
A family of measures computes the values, and hands them to `Findings` with the description from here.
"""

from dataclasses import dataclass
from typing import Literal

from gensearch_study.statistics.intervals import CORRELATION, GENERAL, KAPPA, NOT_NEGATIVE, SHARE, Rule

OVER_PAIRS = "its mean over all pairs of participants"
AGAINST_THE_REST = "the mean of each participant against all the others pooled"
RSA_MOST_STIMULI = 300  # the work of RSA grows with the square of the stimuli
RSA_MOST_RESAMPLES = 200


@dataclass(frozen=True)
class Measure:
    """A number that a comparison reports."""

    key: str  # in `Comparison.summary` and in --json
    title: str  # in tables and figures
    definition: str  # whole sentences, from which a reader could compute it again
    rule: Rule  # for its interval
    side: Literal["model", "people", "control"] = "model"  # whose performance it shows
    is_agreement: bool = False  # 0 means no agreement and 1 the most, so that all such measures can share an axis


@dataclass(frozen=True)
class Gap:
    """A measure of the model, less the same measure of the people."""

    key: str
    title: str
    model: Measure
    people: Measure

    @property
    def definition(self) -> str:
        return f'This is "{self.model.title}" less "{self.people.title}".'


def _ceiling(measure: Measure, name: str, recipe: str) -> Measure:
    """How well the participants agree among themselves, by the same measure as the model agrees with them."""
    who = "people to each other" if recipe == OVER_PAIRS else "person to the others"
    title = f"{measure.title.partition(',')[0]}, {who} (ceiling)"
    definition = f"The ceiling of {name} is {recipe}."
    return Measure(f"human_{measure.key}", title, definition, measure.rule, "people", is_agreement=True)


HUMAN_ACCURACY = Measure(
    "human_accuracy",
    "Accuracy, people",
    "The participants' accuracy is the share of all their trials that were answered rightly.",
    SHARE,
    "people",
)
MODEL_ACCURACY = Measure(
    "model_accuracy",
    "Accuracy, model",
    "The model's accuracy is the share of the stimuli that it answered rightly.",
    SHARE,
)
ACCURACY_GAP = Gap("accuracy_gap", "Accuracy, model less people", MODEL_ACCURACY, HUMAN_ACCURACY)

CONFUSION = Measure(
    "confusion_correlation",
    "Confusion correlation, model to people",
    "The confusion correlation is Pearson's correlation of the model's confusion counts with the participants' pooled "
    "counts, without other or missing answers, and without cells that are empty on both sides. It rises with the "
    "number of trials, so its interval is for studies of the same size.",
    CORRELATION,
    is_agreement=True,
)
CONFUSION_PERFECT = Measure(
    "confusion_correlation_perfect",
    "Confusion correlation, control: a perfect classifier",
    "One control of the confusion correlation puts a perfect classifier in the model's place.",
    CORRELATION,
    "control",
    is_agreement=True,
)
CONFUSION_OF_ERRORS = Measure(
    "confusion_correlation_off_diagonal",
    "Confusion correlation, control: errors only",
    "Another control of the confusion correlation uses only the cells of wrong answers.",
    CORRELATION,
    "control",
    is_agreement=True,
)
CONFUSION_CEILING = _ceiling(CONFUSION, "the confusion correlation", AGAINST_THE_REST)

CONSISTENCY = Measure(
    "error_consistency",
    "Error consistency, model to people",
    "Error consistency is Cohen's kappa of the model and one participant on which stimuli were right and wrong, "
    "averaged over the participants. Each resample adds a random part of a trial to each of its four counts.",
    KAPPA,
    is_agreement=True,
)
CONSISTENCY_CEILING = _ceiling(CONSISTENCY, "error consistency", OVER_PAIRS)
CONSISTENCY_GAP = Gap(
    "error_consistency_gap", "Error consistency, model less ceiling", CONSISTENCY, CONSISTENCY_CEILING
)

IOU_DOTS = Measure(
    "iou_dots",
    "IOU(dots), model to people",
    "A drawing covers the dots that are closer than 3 pixels to its line on the 160 x 160 canvas. IOU(dots) is the "
    "number of dots that both the model's and a participant's drawing cover, over the number that either covers, "
    "averaged over the stimuli and then over the participants.",
    SHARE,
    is_agreement=True,
)
IOU_DOTS_CEILING = _ceiling(IOU_DOTS, "IOU(dots)", OVER_PAIRS)
IOU_DOTS_GAP = Gap("iou_dots_gap", "IOU(dots), model less ceiling", IOU_DOTS, IOU_DOTS_CEILING)
HUMAN_IOU_TRUTH = Measure(
    "human_iou_truth",
    "IOU(dots), people to truth",
    "The participants' IOU(dots) with the truth compares the dots that they covered with the object's own.",
    SHARE,
    "people",
    is_agreement=True,
)
MODEL_IOU_TRUTH = Measure(
    "model_iou_truth",
    "IOU(dots), model to truth",
    "The model's IOU(dots) with the truth compares the dots that it covered with the object's own.",
    SHARE,
    is_agreement=True,
)
IOU_MISTAKES = Measure(
    "iou_mistakes",
    "IOU(mistakes), model to people",
    "IOU(mistakes) is IOU(dots) of the noise dots alone, on the stimuli where either drawing covers one.",
    SHARE,
    is_agreement=True,
)
IOU_MISTAKES_CEILING = _ceiling(IOU_MISTAKES, "IOU(mistakes)", OVER_PAIRS)

RSA_ANSWERS = Measure(
    "rsa_answers",
    "RSA of answers, model to people",
    "RSA of answers is Spearman's correlation, over pairs of stimuli, of the model's dissimilarities with the pooled "
    "participants'. A dissimilarity is the total variation distance between two stimuli's shares of answers.",
    CORRELATION,
    is_agreement=True,
)
RSA_ANSWERS_CEILING = _ceiling(RSA_ANSWERS, "RSA of answers", AGAINST_THE_REST)
RSA_OUTLINES = Measure(
    "rsa_outlines",
    "RSA of outlines, model to people",
    "RSA of outlines is Spearman's correlation, over pairs of stimuli, of the model's dissimilarities with the "
    "participants' mean. A dissimilarity is 1 less the IOU of one observer's two outlines, each widened to 7 pixels.",
    CORRELATION,
    is_agreement=True,
)
RSA_OUTLINES_CEILING = _ceiling(RSA_OUTLINES, "RSA of outlines", AGAINST_THE_REST)

CONVERGENCE_PEARSON = Measure(
    "rt_convergence_pearson",
    "Response time against convergence, Pearson",
    "Pearson's correlation, over the stimuli, relates the participants' mean response time to the generation from "
    "which the model's answer no longer changed.",
    CORRELATION,
)
CONVERGENCE_SPEARMAN = Measure(
    "rt_convergence_spearman",
    "Response time against convergence, Spearman",
    "Spearman's correlation relates the ranks of those response times and generations.",
    CORRELATION,
)
TIME_COURSE_SHIFT = Measure(
    "time_course_shift",
    "Time course: nearest generation, late minus early",
    "At each tenth of a drawing's time, its ink is matched to the generation whose best candidate has the highest "
    "IOU(dots) with it. The shift of the time course is the mean of the last five such generations less that of the "
    "first five, averaged over the trials.",
    GENERAL,
)
HUMAN_SWITCHES = Measure(
    "human_switches",
    "Switches of hypothesis a trial, people",
    "A participant's switch of hypothesis is a run of erasures with no new stroke between them.",
    NOT_NEGATIVE,
    "people",
)
MODEL_SWITCHES = Measure(
    "model_switches",
    "Switches of hypothesis a trial, model",
    "The model's switch of hypothesis is a change in the class of its best candidate.",
    NOT_NEGATIVE,
)
SWITCHES_SPEARMAN = Measure(
    "switches_spearman",
    "Switches of hypothesis, Spearman over stimuli",
    "Spearman's correlation, over the stimuli, relates the model's switches to the participants' mean.",
    CORRELATION,
)

# Every measure by its key, in the order of the summary table.
MEASURES: dict[str, Measure | Gap] = {
    measure.key: measure
    for measure in (
        HUMAN_ACCURACY,
        MODEL_ACCURACY,
        ACCURACY_GAP,
        CONFUSION,
        CONFUSION_PERFECT,
        CONFUSION_OF_ERRORS,
        CONFUSION_CEILING,
        CONSISTENCY,
        CONSISTENCY_CEILING,
        CONSISTENCY_GAP,
        IOU_DOTS,
        IOU_DOTS_CEILING,
        IOU_DOTS_GAP,
        HUMAN_IOU_TRUTH,
        MODEL_IOU_TRUTH,
        IOU_MISTAKES,
        IOU_MISTAKES_CEILING,
        RSA_ANSWERS,
        RSA_ANSWERS_CEILING,
        RSA_OUTLINES,
        RSA_OUTLINES_CEILING,
        CONVERGENCE_PEARSON,
        CONVERGENCE_SPEARMAN,
        TIME_COURSE_SHIFT,
        HUMAN_SWITCHES,
        MODEL_SWITCHES,
        SWITCHES_SPEARMAN,
    )
}
