"""Every measure that a study supports, and the reason for each that it does not."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import pandas as pd

from gensearch_core.errors import InputError
from gensearch_core.spec import checked_seed
from gensearch_study.statistics import accuracy, confusion, overlap, rsa, timing
from gensearch_study.statistics.bootstrap import Sample
from gensearch_study.statistics.by_stimulus import by_stimulus
from gensearch_study.statistics.conclusions import Conclusion, conclusions
from gensearch_study.statistics.findings import Findings, Unsupported
from gensearch_study.study import Study

MAX_RESAMPLES = 20_000
SHOWN_HASH_LENGTH = 12
# Each family is left out under its title if the data cannot support it.
FAMILIES: dict[str, Callable[[Sample, Findings], None]] = {
    "Accuracy": accuracy.accuracy,
    "Confusion correlation": confusion.confusion,
    "Error consistency": accuracy.error_consistency,
    "IOU": overlap.overlap,
    "RSA of answers": rsa.rsa_answers,
    "RSA of outlines": rsa.rsa_outlines,
    "Response time against convergence": timing.convergence,
    "Time course": timing.time_course,
    "Switches of hypothesis": timing.switches,
}
# `describe` gives these keys even where they have no value, so that a program can rely on them.
ALWAYS_DESCRIBED = (
    "human_accuracy",
    "model_accuracy",
    "error_consistency",
    "human_error_consistency",
    "confusion_correlation",
)


@dataclass(frozen=True, eq=False)
class Comparison:
    """What `compare` found.

    Attributes:
        study: What was compared.
        summary: A row for each measure, indexed by its key. It has the `title`, the `value`, the `low` and `high`
            ends of the 95% interval, the spread over the model's runs (`seed_sd`, `seed_min`, `seed_max`), and the
            `definition`. A number that cannot be given is NaN.
        tables: The tables behind the report's figures, by name, such as "accuracy_by_level" and "stimuli".
        left_out: For each measure that the data cannot support, its title and the reason.
        resamples: How many resamples the bootstrap drew.
        seed: The bootstrap's seed.
    """

    study: Study
    summary: pd.DataFrame
    tables: dict[str, pd.DataFrame]
    left_out: dict[str, str]
    resamples: int
    seed: int

    @property
    def conclusions(self) -> list[Conclusion]:
        """Whether the model is as accurate as the people, makes their errors, and draws what they draw."""
        return conclusions(self.summary, self.left_out, self.study.people_name.lower())

    @property
    def origin(self) -> dict[str, Any]:
        """What every number here depends on besides the people's data: the model, its weights and the seeds."""
        runs = self.study.runs.values()
        sources = [solution.answer.provenance for run in runs for solution in run]
        models = sorted({(source.model, source.weights_hash) for source in sources})
        return {
            "model_name": " ".join(name for name, _ in models) or self.study.model_name,
            "model_weights": " ".join(weights[:SHOWN_HASH_LENGTH] for _, weights in models),
            "seeds": " ".join(str(run[0].seed) for run in runs),
            "bootstrap_seed": str(self.seed),
        }

    def describe(self) -> dict[str, Any]:
        """The comparison as plain values, as `gensearch study compare --json` prints them."""
        people = self.study.people
        return {
            **dict.fromkeys(ALWAYS_DESCRIBED),
            **self.summary.value.to_dict(),
            "participants": people.observer.nunique(),
            "stimuli": people.stimulus.nunique(),
            "trials": len(people),
            "model_runs": self.study.model.observer.nunique(),
            "simulated": self.study.simulated,
            "intervals": {key: [row.low, row.high] for key, row in self.summary.iterrows()},
            "seed_sd": self.summary.seed_sd.dropna().to_dict(),
            **self.origin,
            "conclusions": [conclusion._asdict() for conclusion in self.conclusions],
            "left_out": self.left_out,
            "exclusions": self.study.exclusions.to_dict("records"),
            "unmatched": self.study.unmatched.to_dict("records"),
        }


def compare(study: Study, resamples: int = 1000, seed: int = 0) -> Comparison:
    """Measure how far a model agrees with people.

    Args:
        study: The people's and the model's trials, as `load_study` gives them.
        resamples: How often the bootstrap resamples the stimuli and the people, up to 20,000. With fewer than 20,
            there are no intervals.
        seed: Chooses the resamples.

    Returns:
        Every measure that the data supports, and the reason for each that it does not.

    Raises:
        InputError: If the study has no model, or `resamples` or `seed` is out of range.

    Example:
        Two simulated participants and another model name the same four stimuli.

        >>> import pandas as pd
        >>> from gensearch_study import compare, load_study
        >>> shown = pd.DataFrame({"stimulus": ["a", "b", "c", "d"], "truth": ["cup", "cup", "hat", "hat"]})
        >>> first = shown.assign(participant="simulated 1", answer=["cup", "hat", "hat", "hat"])
        >>> second = shown.assign(participant="simulated 2", answer=["cup", "hat", "hat", "cup"])
        >>> pd.concat([first, second]).to_csv("people.csv", index=False)
        >>> shown.assign(answer=["cup", "hat", "hat", "hat"]).to_csv("model.csv", index=False)
        >>> summary = compare(load_study("people.csv", against="model.csv")).summary
        >>> summary.value[["human_accuracy", "model_accuracy"]].tolist()
        [0.625, 0.75]
    """
    if not 0 <= resamples <= MAX_RESAMPLES:
        raise InputError(f"resamples: must be from 0 to {MAX_RESAMPLES:,}, got {resamples}")
    if study.model.empty:
        raise InputError("against: there is no model to compare with")

    findings = find_all(Sample(study, resamples, checked_seed(seed)))
    if study.model.observer.nunique() == 1:
        findings.left_out["Spread over the model's seeds"] = "there is one run; give --against one for each seed"
    findings.tables["stimuli"] = by_stimulus(study.people, study.model, study.runs)
    return Comparison(study, findings.summary(), findings.tables, findings.left_out, resamples, seed)


def find_all(sample: Sample) -> Findings:
    """Run every family of measures."""
    findings = Findings()
    for title, family in FAMILIES.items():
        try:
            family(sample, findings)
        except Unsupported as reason:
            findings.left_out[title] = str(reason)
    return findings
