"""A sweep on a server, which is one job, or several if it has more combinations than a job may have."""

import logging
from collections.abc import Container, Generator, Sequence
from contextlib import closing
from dataclasses import replace

from gensearch_client.jobs import Jobs
from gensearch_core.api import SweepResult
from gensearch_core.constellation import Constellation
from gensearch_core.errors import GenSearchError
from gensearch_core.limits import MAX_SPECS
from gensearch_core.solution import Failure, Solution
from gensearch_core.sweeps import Sweep

log = logging.getLogger(__name__)

JOB_NAME = "sweep"


def sweep_as_jobs(
    jobs: Jobs, items: Sequence[Constellation | Failure], model: str, sweep: Sweep, skipped: Container[int]
) -> Generator[SweepResult, None, None]:
    """Submit a sweep, and give its results in order. The same submission finds the same jobs, so this resumes.

    Raises:
        GenSearchError: A job was cancelled.
    """
    # All jobs are submitted before any is awaited, so that the server finishes the sweep if this client leaves.
    searches_per_spec = len(sweep.seeds) * len(items)
    submitted = []
    for first_spec in range(0, len(sweep.specs), MAX_SPECS):
        specs = sweep.specs[first_spec : first_spec + MAX_SPECS]
        numbers = range(first_spec * searches_per_spec, (first_spec + len(specs)) * searches_per_spec)
        first_wanted = next((number for number in numbers if number not in skipped), None)
        if first_wanted is not None:
            job = jobs.submit(items, model, presets=specs, seeds=sweep.seeds, name=JOB_NAME)
            log.info("Job %s has %s searches, and goes on if you leave", job.id, f"{job.total:,}")
            submitted.append((job.id, numbers, numbers.index(first_wanted)))

    for job_id, numbers, start in submitted:
        with closing(jobs.fetch(job_id, start, wait=True)) as results:
            for number in numbers[start:]:
                result = next(results, None)
                if result is None:
                    raise GenSearchError(f"job {job_id}: was cancelled; to run this sweep again, delete that job")
                if number not in skipped:
                    run, place = divmod(number, len(items))
                    yield SweepResult(run, place, _with_own_stimulus(result, items[place]))


def _with_own_stimulus(result: Solution | Failure, item: Constellation | Failure) -> Solution | Failure:
    """A job does not keep all that is known of a stimulus, such as its level."""
    if isinstance(result, Solution) and isinstance(item, Constellation):
        return replace(result, constellation=item)
    return result
