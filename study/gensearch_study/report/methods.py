"""The methods paragraph, from what was really done."""

import statistics
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import asdict
from importlib.metadata import version
from pathlib import Path
from typing import Any

from gensearch_core import __version__
from gensearch_core.constellation import CANVAS
from gensearch_core.solution import OPEN, SHIPPED_MODELS, TRACER, Solution
from gensearch_core.spec import SearchSpec
from gensearch_models.datasets import PUBLIC_SETS
from gensearch_study.report.wording import counted
from gensearch_study.statistics.compare import SHOWN_HASH_LENGTH, Comparison
from gensearch_study.statistics.intervals import DIFFERENCE_DESCRIPTION
from gensearch_study.statistics.measures import MEASURES, RSA_MOST_RESAMPLES, RSA_MOST_STIMULI, Gap, Measure
from gensearch_study.study import Study
from gensearch_study.trials import NO_ANSWER, OTHER

# The settings that the account of a search puts into words. It lists any other that is not at its default.
SETTINGS_IN_WORDS = (
    "generator",
    "method",
    "fitness",
    "population",
    "generations",
    "warm_start",
    "pose",
    "start",
    "tracer",
    "settle",
    "recogniser",
)
TRACING = "A small network, trained on constellations, gave each dot a chance of being the object's."
RECOGNISING = "A second network, trained on constellations with their classes, proposed the class and the pose."
CALIBRATED = "The model was calibrated for these settings, on constellations of images that it had not learnt from."
UNCALIBRATED = "The search was not calibrated, so it gave no confidence and no verdict."
POSES = {
    "fixed": "The object was taken to be upright and centred.",
    "auto": "Position, scale and turn were searched too, with a preference for upright and centred.",
    "free": "Position, scale and turn were searched too.",
    "any": "Position, scale and turn were searched too, with every turn equally likely.",
}
ANALYSIS_LIBRARIES = ("numpy", "pandas", "scipy")


def methods(comparison: Comparison) -> str:
    """Paragraphs on the study, the model, the measures and the intervals, with blank lines between them."""
    study = comparison.study
    model = search_methods(study.runs) if study.runs else f"They were compared with {study.model_name}'s answers."
    paragraphs = [
        [*_participants(study), *_stimuli(study), *_procedure(study.procedure)],
        [model, *study.remarks],
        list(_definitions(comparison)),
        list(_intervals(comparison)),
    ]
    return "\n\n".join(" ".join(sentences) for sentences in paragraphs if sentences)


def search_methods(runs: dict[str, list[Solution]]) -> str:
    """How GenSearch was run, with one account for each model that gave an answer in the first run."""
    by_model = defaultdict(list)
    for solution in next(iter(runs.values())):
        by_model[solution.answer.provenance.model].append(solution)
    sentences: list[str] = []
    for solutions in by_model.values():
        which = "each stimulus" if len(by_model) == 1 else f"{len(solutions):,} of the stimuli"
        example = solutions[0]
        # Results of 0.2.0, which have no `comparisons`, come from models of lines that did not search.
        if example.answer.tracing and (example.comparisons is None or example.answer.provenance.model == TRACER):
            sentences += _tracing(example, which)
        else:
            sentences += _search(example, which, seeds=", ".join(runs))
        sentences.append(_hardware(example))
    return " ".join(sentences)


def search_settings(runs: dict[str, list[Solution]]) -> dict[str, Any]:
    """Every setting of the search, or nothing for a model that came as a table."""
    if not runs:
        return {}
    first_run = next(iter(runs.values()))
    return asdict(first_run[0].spec)


def _tracing(solution: Solution, which: str) -> Iterator[str]:
    source = solution.answer.provenance
    weights = source.weights_hash[:SHOWN_HASH_LENGTH]
    classes = len(source.class_names)
    yield f"GenSearch {source.version} solved {which} with its {source.model} model (weights {weights})."
    yield TRACING
    if source.model == TRACER:
        yield "The likely dots were joined."
    elif source.model == OPEN:
        yield f"The likely dots were joined, and SigLIP ranked {classes:,} names for pictures of the joined dots."
    else:
        yield f"The likely dots were joined, and drawings of {classes:,} classes were ranked and bent onto them."


def _search(solution: Solution, which: str, seeds: str) -> Iterator[str]:
    spec = solution.spec
    source = solution.answer.provenance
    if spec.start:
        start = f"{len(spec.start):,} given candidates"
    elif spec.warm_start and solution.answer.tracing:
        start = "the stored shapes that were most like the traced dots"
    elif spec.warm_start:
        start = f"the best of {spec.warm_start:,} stored candidates"
    else:
        start = "random candidates"
    length = f"{spec.gradient_steps:,} steps" if spec.method == "gradient" else counted(spec.generations, "generation")
    searched_shapes = solution.answer.tracing is not None
    if spec.settle == "on" or (spec.settles and not searched_shapes):
        length = f"at most {length}, stopping early once its answer had settled"
    prior = "library of shapes" if searched_shapes else f"{spec.generator} generator"
    yield (
        f"GenSearch {source.version} solved {which} with the {prior} of its {source.model} model "
        f"(weights {source.weights_hash[:SHOWN_HASH_LENGTH]}), the {spec.method} method and the {spec.fitness} "
        f"fitness, with a population of {spec.population:,} for {length}, starting from {start} ({seeds})."
    )
    yield from _guidance(solution)

    defaults = asdict(SearchSpec())
    changed = [
        f"{name} = {value}"
        for name, value in asdict(spec).items()
        if name not in SETTINGS_IN_WORDS and value != defaults[name]
    ]
    exceptions = f", except {', '.join(changed)}" if changed else ""
    yield f"Its other settings were the defaults{exceptions}."


def _guidance(solution: Solution) -> Iterator[str]:
    """What the search assumed of the pose, and which networks guided it."""
    spec = solution.spec
    source = solution.answer.provenance
    yield POSES["fixed" if solution.history[0].poses is None else spec.pose]
    if spec.tracer == "on":
        yield TRACING
    if solution.answer.tracing:
        network = "SigLIP" if source.model == OPEN else "A small network"
        yield f"{network} weighed the {len(source.class_names):,} names by drawings of the joined dots."
    elif spec.tracer == "on" and spec.recogniser == "on" and spec.pose != "any" and _has_recognised_classes(solution):
        yield RECOGNISING
    if solution.confidence is None:
        yield UNCALIBRATED
    elif solution.answer.noise_evidence is not None:
        yield CALIBRATED


def _has_recognised_classes(solution: Solution) -> bool:
    """A result does not say what its model was trained on, but it has the classes of that data set."""
    from gensearch_models.model import load_model  # it imports torch, which the rest of a report does not need

    return solution.answer.provenance.class_names in {load_model(name).class_names for name in SHIPPED_MODELS}


def _hardware(solution: Solution) -> str:
    source = solution.answer.provenance
    libraries = ", ".join(f"{name} {number}" for name, number in source.libraries.items())
    return f"It ran on {source.hardware}, with {libraries}."


def _participants(study: Study) -> Iterator[str]:
    people = study.people
    who = counted(people.observer.nunique(), "simulated participant" if study.simulated else "participant")
    stimuli = counted(people.stimulus.nunique(), "stimulus", "stimuli")
    details = counted(len(study.classes), "class", "classes")
    if levels := sorted(people.level.dropna().unique(), key=lambda level: level.zfill(9)):  # 9 comes before 11
        details += f"; level {', '.join(levels)}"
    yield f"The analysis holds {counted(len(people), 'trial')} by {who} on {stimuli} ({details})."

    for rule in study.exclusions.itertuples():
        whole = f", all those of {counted(rule.participants, 'participant')} among them" if rule.participants else ""
        yield f"The rule {rule.rule} excluded {counted(rule.trials, 'trial')}{whole}."
    if study.exclusions.empty:
        yield "No exclusion rule was applied."
    if shrunk := people.shrunk.eq(True).sum():
        yield f"In {counted(shrunk, 'trial')} that stayed, the stimulus was shrunk to fit a small window."
    if interrupted := people.interrupted.eq(True).sum():
        yield f"In {counted(interrupted, 'trial')} that stayed, the page was reloaded while the clock ran on."
    if people.correct.notna().any():
        unmatched = (people.answer == OTHER).sum()
        missing = (people.answer == NO_ANSWER).sum()
        yield f"Answers that matched no class ({unmatched:,}) and missing answers ({missing:,}) counted as wrong."


def _stimuli(study: Study) -> Iterator[str]:
    stimuli = study.stimuli
    seen = set(study.people.stimulus)
    seen_as_dots = seen - stimuli.pictures.keys()
    shown_as_dots = [item for name, item in stimuli.constellations.items() if name in seen_as_dots]
    if shown_as_dots:
        dots = _range_of([len(item.dots) for item in shown_as_dots])
        sentence = f"Each stimulus was a constellation of {dots} dots on a {CANVAS} x {CANVAS} canvas"
        if true_dots := [len(item.true_dots) for item in shown_as_dots if item.true_dots is not None]:
            sentence += f", of which {_range_of(true_dots)} lay on an object's outline and the rest were noise"
        yield f"{sentence}."
    if stimuli.recipes and not seen.isdisjoint(stimuli.levels):
        yield "A level is the spacing of the outline's dots, in pixels."
    yield from dict.fromkeys(map(_recipe, stimuli.recipes))


def _recipe(recipe: dict[str, Any]) -> str:
    """How one set was made."""
    name = Path(str(recipe.get("dataset", ""))).name
    title = PUBLIC_SETS[name].title if name in PUBLIC_SETS else name
    objects = f"the {recipe.get('split')} split of {title}" if name else "pictures"
    noise = f", and each pixel was a noise dot with a chance of {recipe['noise']}" if "noise" in recipe else ""
    seed = f" (seed {recipe['seed']})" if "seed" in recipe else ""
    return f"Objects came from {objects}{noise}{seed}."


def _range_of(counts: list[int]) -> str:
    if min(counts) == max(counts):
        return str(counts[0])
    return f"{min(counts)} to {max(counts)} (median {statistics.median(counts):g})"


def _procedure(task: dict[str, Any]) -> Iterator[str]:
    """Of our own browser task. Other programs' files do not say what participants did."""
    if not task:
        return
    if degrees := task.get("size_degrees"):
        size = f"{degrees} degrees wide after a screen calibration"
    else:
        size = f"{task.get('size_pixels')} pixels wide"
    yield (
        f"In a browser, stimuli were set to be {size}, and their order followed a balanced Latin square "
        f"(seed {task.get('seed')})."
    )
    limit = task.get("drawing_seconds")
    if task.get("drawing", True):
        looking = f"traced the object within {limit} s" if limit else "traced the object without a time limit"
        answering = "chose its name from a list" if task.get("choices") else "typed its name"
    else:
        looking = f"saw each for up to {limit} s" if limit else "saw each until they were done"
        answering = "answered a question"
    yield f"Participants {looking}, {answering} and rated their confidence."


def _definitions(comparison: Comparison) -> Iterator[str]:
    """How each measure that was found is computed."""
    yield from (measure.definition for measure in _found_measures(comparison))
    if _has_rsa(comparison) and comparison.study.people.stimulus.nunique() > RSA_MOST_STIMULI:
        yield f"RSA used a seeded sample of {RSA_MOST_STIMULI} stimuli."
    if comparison.study.model.observer.nunique() > 1:
        yield "The model's values are means over its runs."


def _intervals(comparison: Comparison) -> Iterator[str]:
    """How the intervals were made, and with what software."""
    if comparison.summary.low.notna().any():
        has_fewer = _has_rsa(comparison) and comparison.resamples > RSA_MOST_RESAMPLES
        fewer = f"{RSA_MOST_RESAMPLES} for RSA; " if has_fewer else ""
        yield (
            f"The 95% intervals come from {comparison.resamples:,} bootstrap resamples of both stimuli and "
            f"participants ({fewer}seed {comparison.seed})."
        )
        yield from dict.fromkeys(measure.rule.description for measure in _found_measures(comparison))
        if any(isinstance(MEASURES[key], Gap) for key in comparison.summary.index):
            yield DIFFERENCE_DESCRIPTION
    libraries = ", ".join(f"{name} {version(name)}" for name in ANALYSIS_LIBRARIES)
    yield f"The analysis used GenSearch {__version__}, with {libraries}."


def _found_measures(comparison: Comparison) -> list[Measure]:
    found = [MEASURES[key] for key in comparison.summary.index]
    return [measure for measure in found if isinstance(measure, Measure)]


def _has_rsa(comparison: Comparison) -> bool:
    return any(key.startswith("rsa_") for key in comparison.summary.index)
