"""Jobs as people and programs see them."""

from collections.abc import Iterable
from dataclasses import asdict
from datetime import datetime
from typing import Any

from gensearch_cli.output import print_json, printable, say
from gensearch_client import Job
from gensearch_core.spec import PRESETS, SETTINGS

_HEADINGS = ("id", "state", "done", "failed", "submitted", "model", "name")
_MOST_RUNS_SHOWN = 20


def as_json_object(job: Job) -> dict[str, Any]:
    """What --json prints of a job."""
    return vars(job) | {
        "runs": [{"spec": asdict(spec), "seed": seed} for spec, seed in job.runs],
        "submitted_at": job.submitted_at.isoformat(),
        "ended_at": job.ended_at.isoformat() if job.ended_at else None,
    }


def print_jobs(jobs: Iterable[Job], as_json: bool) -> None:
    """A line for each job, as a table or as JSON."""
    if as_json:
        for job in jobs:
            print_json(as_json_object(job))
        return
    rows = [_table_row(job) for job in jobs]
    if not rows:
        say("The server has no jobs")
        return
    table = [_HEADINGS, *rows]
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    for row in table:
        line = "  ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True))
        print(printable(line.rstrip()))


def print_job(job: Job, as_json: bool) -> None:
    """All about one job, with a line for each thing that it has."""
    if as_json:
        print_json(as_json_object(job))
        return
    lines = {
        "id": job.id,
        "name": job.name,
        "state": _state(job),
        "problem": job.problem,
        "done": f"{job.done:,} of {job.total:,}, of which {job.failed:,} failed",
        "items": f"{job.items:,}",
        "model": f"{job.model} (weights {job.weights_hash[:12]})",
        "submitted": _local_time(job.submitted_at),
        "ended": _local_time(job.ended_at) if job.ended_at else "",
    }
    for number in range(min(len(job.runs), _MOST_RUNS_SHOWN)):
        lines[f"run {number}"] = run_in_words(job, number)
    if len(job.runs) > _MOST_RUNS_SHOWN:
        lines["and"] = f"{len(job.runs) - _MOST_RUNS_SHOWN} more runs"
    for title, text in lines.items():
        if text:
            print(printable(f"{title:<10} {text}"))


def run_in_words(job: Job, number: int) -> str:
    """The nearest preset, what differs from it, and the seed."""
    spec, seed = job.runs[number]
    changes = {
        preset: [f"{name} {getattr(spec, name)}" for name in SETTINGS if getattr(spec, name) != getattr(usual, name)]
        for preset, usual in PRESETS.items()
    }
    nearest = min(changes, key=lambda preset: len(changes[preset]))
    return ", ".join([f"preset {nearest}", *changes[nearest], f"seed {seed}"])


def _table_row(job: Job) -> tuple[str, ...]:
    done = f"{job.done:,}/{job.total:,}"
    return job.id, _state(job), done, f"{job.failed:,}", _local_time(job.submitted_at), job.model, job.name


def _state(job: Job) -> str:
    return "blocked" if job.problem else job.state


def _local_time(moment: datetime) -> str:
    return f"{moment.astimezone():%Y-%m-%d %H:%M}"
