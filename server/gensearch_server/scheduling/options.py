"""Makes the options of a call's searches, which includes choosing the kind of process that they run in."""

import itertools
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from gensearch.engine.parts import find_parts
from gensearch.models import AnyModel
from gensearch_core.errors import InputError
from gensearch_core.spec import PRESETS, SearchSpec
from gensearch_proto.jobs import JobRun
from gensearch_server.scheduling.messages import ProcessKind, TaskOptions
from gensearch_server.scheduling.pace import JOB_REPORT_SECONDS, Pace

LONG_STEP_SECONDS = 0.5  # a search whose steps take so long would hold up any others in its process

_call_ids = itertools.count()


def new_call_id() -> int:
    """A number that no other call has."""
    return next(_call_ids)


def options_for_call(
    name: str, model: AnyModel, spec: SearchSpec, seed: int, *, is_packed: bool, is_single: bool
) -> TaskOptions:
    """The options of a single request, or of all the searches of a set.

    Args:
        name: The name under which `model` is served.
        model: The model itself.
        spec: The settings.
        seed: The seed.
        is_packed: Whether replies are packed, and not readable.
        is_single: Whether the call is a single request.

    Raises:
        InputError: The model, the fitness or the method cannot run these settings.
    """
    parts = find_parts(model, spec)
    step_seconds = parts.step_seconds
    if parts.is_foreign or step_seconds >= LONG_STEP_SECONDS:
        kind = ProcessKind.ISOLATED
    elif not is_single:
        kind = ProcessKind.SETS
    elif spec == PRESETS["default"]:
        kind = ProcessKind.DEFAULT_REQUEST
    else:
        kind = ProcessKind.SINGLE_REQUESTS
    return TaskOptions(name, spec, seed, is_packed, is_single, kind, new_call_id(), step_seconds)


def options_for_job(name: str, model: AnyModel, runs: Sequence[JobRun]) -> list[TaskOptions]:
    """The options of each of a job's runs.

    The runs that need the same kind of process count as one call, so more runs win a job no larger share of a worker.

    Args:
        name: The name under which `model` is served.
        model: The model itself.
        runs: The spec and the seed of each run.
    """
    call_ids: dict[ProcessKind, int] = defaultdict(new_call_id)
    by_spec = {}
    for spec in {run.spec for run in runs}:
        options = _options_for_stored_spec(name, model, spec)
        by_spec[spec] = replace(options, call_id=call_ids[options.process_kind], pace=Pace(JOB_REPORT_SECONDS))
    return [replace(by_spec[run.spec], seed=run.seed) for run in runs]


def _options_for_stored_spec(name: str, model: AnyModel, spec: SearchSpec) -> TaskOptions:
    try:
        return options_for_call(name, model, spec, seed=0, is_packed=True, is_single=False)
    except InputError:
        # A plug-in may have been removed since the job was submitted. The worker reports that for each search.
        kind = ProcessKind.ISOLATED
        return TaskOptions(name, spec, 0, is_packed=True, is_single=False, process_kind=kind, call_id=0, step_seconds=0)
