"""The work of `gensearch jobs`. Each action says whether all went well."""

import argparse
import itertools
import math
import sys
from collections.abc import Generator, Iterable
from contextlib import ExitStack, closing

from gensearch_cli import job_views
from gensearch_cli.brief import in_brief
from gensearch_cli.connecting import PATIENCE_SECONDS, connect
from gensearch_cli.output import PROGRAM, print_json, say
from gensearch_cli.printing import counted, print_all
from gensearch_cli.progress import ProgressBar
from gensearch_cli.search_flags import grid_from, settings_from
from gensearch_cli.solving import Result, read_inputs, weights_on_server
from gensearch_client import Client, Job
from gensearch_core.errors import InputError
from gensearch_core.limits import MAX_RUNS, MAX_SPECS
from gensearch_core.results import ResultsWriter, Run, open_results
from gensearch_core.solution import Failure
from gensearch_core.spec import SearchSpec
from gensearch_core.sweeps import plan_sweep


def perform(args: argparse.Namespace) -> bool:
    """Do what `args.action` names, and return whether all went well."""
    waits_for_the_job = args.action == "watch" or (args.action == "fetch" and args.wait)
    patience = math.inf if waits_for_the_job else PATIENCE_SECONDS
    with connect(args, patience) as client:
        match args.action:
            case "submit":
                return _submit(client, args)
            case "watch":
                return _watch(client, args)
            case "fetch":
                return _fetch(client, args)
            case "list":
                job_views.print_jobs(client.jobs.list(), args.json)
            case "show":
                job_views.print_job(client.jobs.get(args.id), args.json)
            case "cancel":
                job_views.print_job(client.jobs.cancel(args.id), args.json)
            case "delete":
                client.jobs.delete(args.id)
                say(f"Deleted job {args.id}")
    return True


def _submit(client: Client, args: argparse.Namespace) -> bool:
    if not 1 <= args.repeats <= MAX_RUNS:
        raise InputError(f"--repeats: must be from 1 to {MAX_RUNS:,}, got {args.repeats}")
    specs = _specs(args)
    seeds = range(args.seed, args.seed + args.repeats)
    weights_on_server(client, args.model)  # a wrong name is refused before a large set is read
    with closing(read_inputs(args)) as inputs:
        for item in inputs:
            if isinstance(item, Failure):
                say(f"gensearch: {item.error}")
        if not inputs.readable:
            return False
        job = client.jobs.submit(inputs, args.model, presets=specs, seeds=seeds, name=args.name, key=args.key)
    if args.json:
        print_json(job_views.as_json_object(job))
    else:
        print(job.id, flush=True)
    if job.has_ended:
        say(f"This job was submitted before, and is {job.state}. To run it again, delete it or give another --key")
    else:
        say(f"The server has {job.total:,} searches to do, with or without you. Next: {PROGRAM} jobs watch {job.id}")
    return inputs.readable == len(inputs)


def _specs(args: argparse.Namespace) -> list[SearchSpec]:
    """A spec for each combination of the values that --vary lists. A varied setting overrides its own flag."""
    grid = grid_from("--vary", args.vary)
    count = math.prod(map(len, grid.values()))
    if count > MAX_SPECS:
        raise InputError(f"--vary: makes {count:,} specs; the limit is {MAX_SPECS}")
    settings = {name: value for name, value in settings_from(args).items() if name not in grid}
    return list(plan_sweep(grid, [args.seed], args.preset, settings).specs)


def _watch(client: Client, args: argparse.Namespace) -> bool:
    job = client.jobs.get(args.id)
    problem = ""
    with ProgressBar("searches", job.total, job.done) as bar:
        for job in client.jobs.watch(args.id):
            bar.update(job.done, f"{job.failed:,} failed" if job.failed else "")
            if job.problem and job.problem != problem:
                say(f"Blocked: {job.problem}")
            problem = job.problem
            if args.json:
                with bar.paused():
                    print_json(job_views.as_json_object(job))
    if not args.json:
        job_views.print_job(job, as_json=False)
    return job.state == "done" and not job.failed


def _fetch(client: Client, args: argparse.Namespace) -> bool:
    """A job's results come as one stream, run after run. It is cut into runs, which are printed and kept apart."""
    job = client.jobs.get(args.id)
    all_solved = True
    with closing(client.jobs.fetch(job.id, wait=args.wait)) as results:
        for run_number in range(len(job.runs)):
            first = next(results, None)
            if first is None:
                break
            results_of_run = itertools.chain([first], itertools.islice(results, job.items - 1))
            # Later names are not known yet, and mostly differ from the first by a longer number.
            name_width = len(first.name) + len(str(job.items))
            all_solved &= _fetch_run(job, run_number, results_of_run, name_width, args)
            sys.stdout.flush()  # the next heading goes to standard error, and must come after these rows

    job = client.jobs.get(job.id)
    if job.done < job.total:
        say(f"The job is {job.state}, with {job.done:,} of {job.total:,} results. {job.problem}".strip())
    if job.done:
        say(f"Results are in {args.out}" if args.out else "Add --out DIR to keep the results, with pictures")
    ended_early = args.wait and job.state != "done"
    return all_solved and not ended_early


def _fetch_run(job: Job, run_number: int, results: Iterable[Result], name_width: int, args: argparse.Namespace) -> bool:
    """Print one run's results, and keep them with --out. Each of several runs gets a results folder of its own."""
    has_several_runs = len(job.runs) > 1
    if has_several_runs:
        say(f"Run {run_number}: {job_views.run_in_words(job, run_number)}")
    with ExitStack() as stack:
        if args.out:
            folder = args.out / f"run-{run_number:03d}" if has_several_runs else args.out
            spec, seed = job.runs[run_number]
            run = Run(job.items_hash, job.items, spec, seed, job.weights_hash, release=job.release)
            writer = stack.enter_context(open_results(folder, run, pictures=not args.no_pictures))
            results = _written(results, writer)
        shown = stack.enter_context(closing(counted(map(in_brief, results), job.items)))
        return print_all(shown, job.items, name_width, args.json, also={"run": run_number})


def _written(results: Iterable[Result], writer: ResultsWriter) -> Generator[Result, None, None]:
    """Pass each result on, once it is in the folder."""
    for index, result in enumerate(results):
        if not writer.solved(index):
            writer.add(index, result)
        yield result
