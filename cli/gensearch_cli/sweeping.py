"""The work of `gensearch sweep`: a results folder for each run, and one table of them all."""

import argparse
import hashlib
import itertools
import json
import math
from collections.abc import Iterable
from contextlib import ExitStack, closing
from pathlib import Path

from gensearch_cli.connecting import connect
from gensearch_cli.output import print_json, say
from gensearch_cli.progress import ProgressBar, compilation_notice, waiting
from gensearch_cli.solving import read_inputs, weights_on_server
from gensearch_cli.sweep_summary import print_summary
from gensearch_core.api import SolverApi, SweepResult
from gensearch_core.results import Run, open_results
from gensearch_core.results.summary import write_summary
from gensearch_core.shelf import Shelf
from gensearch_core.solution import Failure
from gensearch_core.storage import claimed_folder
from gensearch_core.sweep_table import Row, sweep_columns, sweep_row
from gensearch_core.sweeps import Sweep

FORMAT = "gensearch-sweep"
VERSION = 1
MANIFEST_FILE = "sweep.json"
TABLE_FILE = "sweep.csv"


def sweep_inputs(args: argparse.Namespace, sweep: Sweep) -> bool:
    """Solve what --out does not yet hold of a sweep, write its table, and print it. Returns whether none failed."""
    with ExitStack() as stack:
        inputs = stack.enter_context(closing(read_inputs(args)))
        unreadable = [item.error for item in inputs if isinstance(item, Failure)]
        for error in unreadable:
            say(f"gensearch: {error}")
        if not inputs.readable:
            return False

        # This checks every run against the model, so a mistake leaves --out alone. No search starts yet.
        solver, weights = _start_solver(stack, args)
        folder = SweepFolder(args.out, sweep, inputs.sha256, len(inputs), weights)
        results = solver.stream_sweep(inputs, args.model, sweep, skipped=folder.rows)
        stack.enter_context(closing(results))

        stack.enter_context(claimed_folder(args.out / MANIFEST_FILE, FORMAT, VERSION, folder.manifest()))
        with waiting("Checking the records"):
            folder.read_solved()
        if folder.rows:
            say(f"Resuming: {len(folder.rows):,} of {folder.searches:,} are already solved")
        try:
            folder.keep(results)
        finally:
            folder.write_table()

    if args.json:
        for row in folder.rows.values():
            print_json(row)
    else:
        print_summary(sweep, folder.rows.values())
    errors = [row["error"] for row in folder.rows.values() if row["error"]]
    if errors:
        say(f"gensearch: {len(errors):,} of {folder.searches:,} searches failed; the column `error` says why")
    say(f"The table is {args.out / TABLE_FILE}")
    return not errors


def _start_solver(stack: ExitStack, args: argparse.Namespace) -> tuple[SolverApi, str]:
    """A solver or a client, and the hash of the weights of --model there."""
    if args.server:
        client = stack.enter_context(connect(args, patience=math.inf))  # a job outlasts its server's restarts
        return client, weights_on_server(client, args.model)

    with waiting("Loading the solver"):
        from gensearch import Solver
        from gensearch.models import find_model

        weights = find_model(args.model).weights_hash
        stack.enter_context(compilation_notice())
        solver = stack.enter_context(Solver(device=args.device))
    say(f"Device: {solver.device}")
    return solver, weights


class SweepFolder:
    """The folder of a sweep, in which each run has an ordinary results folder.

    Attributes:
        rows: The table's rows so far, by the number `run * items + index`.
        searches: How many rows the whole table has.
    """

    def __init__(self, path: Path, sweep: Sweep, inputs_hash: str, items: int, weights: str) -> None:
        self.rows = Shelf[Row]()
        self.searches = len(sweep.runs) * items
        self._path = path
        self._sweep = sweep
        self._items = items
        self._runs = [Run(inputs_hash, items, run.spec, run.seed, weights) for run in sweep.runs]

    def manifest(self) -> dict[str, object]:
        """What makes two sweeps the same. Each run's own run.json spells its settings out."""
        settings = json.dumps([vars(spec) for spec in self._sweep.specs], sort_keys=True)
        return {
            "inputs": self._runs[0].inputs,
            "weights": self._runs[0].weights,
            "settings": hashlib.sha256(settings.encode()).hexdigest(),
            "seeds": self._sweep.seeds,
        }

    def read_solved(self) -> None:
        """Take the rows of the solutions that an earlier command has kept."""
        for number, run in enumerate(self._runs):
            if not self._run_folder(number).exists():
                continue
            with open_results(self._run_folder(number), run, pictures=False) as writer:
                for index in writer.indices():
                    if solution := writer.solved(index):
                        self._add_row(SweepResult(number, index, solution))

    def keep(self, results: Iterable[SweepResult]) -> None:
        """Write each result to its run's folder as it arrives."""
        with ProgressBar("searches", self.searches, len(self.rows)) as bar:
            for number, results_of_run in itertools.groupby(results, key=lambda each: each.run):
                with open_results(self._run_folder(number), self._runs[number], pictures=False) as writer:
                    for each in results_of_run:
                        writer.add(each.item, each.result)
                        self._add_row(each)
                        bar.update(len(self.rows))

    def write_table(self) -> None:
        """Write the rows so far. Without any, the folder stays free for another sweep."""
        if self.rows:
            write_summary(self._path / TABLE_FILE, self.rows.values(), sweep_columns(self._sweep))

    def _add_row(self, each: SweepResult) -> None:
        self.rows.put(each.run * self._items + each.item, sweep_row(self._sweep, *each))

    def _run_folder(self, number: int) -> Path:
        return self._path / f"run-{number:03d}"
