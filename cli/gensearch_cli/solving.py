"""The work of `gensearch solve`: read, choose a solver, solve what is not yet solved, and keep it."""

import argparse
from collections.abc import Callable, Generator, Iterable
from contextlib import ExitStack, closing
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from gensearch_cli.brief import Brief, in_brief
from gensearch_cli.connecting import connect
from gensearch_cli.inputs import Inputs
from gensearch_cli.output import say
from gensearch_cli.printing import counted
from gensearch_cli.progress import ProgressBar, compilation_notice, waiting
from gensearch_core.api import SolverApi
from gensearch_core.constellation import Constellation
from gensearch_core.errors import InputError
from gensearch_core.iou import covered_by
from gensearch_core.reading import parse_crop, read_all
from gensearch_core.results import ResultsWriter, Run, open_results
from gensearch_core.shelf import Shelf
from gensearch_core.solution import Failure, Solution
from gensearch_core.spec import SearchSpec

if TYPE_CHECKING:
    from gensearch_client import Client

Result = Solution | Failure
Printer = Callable[[Iterable[Brief | Failure], int, int, bool], bool]  # such as `printing.print_all`


def read_inputs(args: argparse.Namespace) -> Inputs:
    """Read the files that the flags name. The caller closes the result."""
    return Inputs(read_all(args.inputs, crop=parse_crop(args.crop) if args.crop else None))


def solve_inputs(args: argparse.Namespace, spec: SearchSpec, seed: int, show: Printer) -> bool:
    """Solve the files that the flags name, in this process or on a server, and print the results.

    Args:
        args: The flags of `solve` or `trace`.
        spec: The settings of every search.
        seed: The seed of every search.
        show: Prints the results as they arrive.

    Returns:
        Whether every item was solved.
    """
    with ExitStack() as stack:
        inputs = stack.enter_context(closing(read_inputs(args)))
        if not inputs.readable:  # There is nothing to start a solver for, or to keep.
            return show((item for item in inputs if isinstance(item, Failure)), len(inputs), 0, args.json)
        reference = _reference(args, inputs)
        model = args.model
        solver, weights = _remote(stack, args) if args.server else _local(stack, args, spec)

        # Open the results folder, which may hold the work of an earlier run.
        writer = None
        if args.out:
            covered = None if reference is None else tuple(reference.tolist())
            run = Run(inputs.sha256, len(inputs), spec, seed, weights, covered)
            writer = stack.enter_context(open_results(args.out, run, pictures=not args.no_pictures))
        done = _already_solved(writer, reference)
        if done:
            say(f"Resuming: {len(done):,} of {len(inputs):,} are already solved")

        # Set up the searches. They run only as the results are printed.
        unsolved = (item for index, item in enumerate(inputs) if index not in done)
        if len(inputs) == 1:
            fresh = _watched(solver, unsolved, model, spec, seed, args.reference)
        else:
            fresh = solver.solve_set(unsolved, model, preset=spec, seed=seed)
        stack.enter_context(closing(fresh))
        results = _kept(fresh, done, len(inputs), writer, reference)
        if len(inputs) > 1:
            results = counted(results, len(inputs))
        shown = stack.enter_context(closing(results))
        all_solved = show(shown, len(inputs), inputs.longest_name, args.json)
    say(f"Results are in {args.out}" if args.out else "Add --out DIR to keep the results, with pictures")
    return all_solved


def _reference(args: argparse.Namespace, inputs: Inputs) -> np.ndarray | None:
    """The indices of the dots that the drawing of --reference covers, or None without that flag."""
    if args.reference is None:
        return None
    if len(inputs) > 1:
        raise InputError(f"--reference: a drawing belongs to one constellation, and there are {len(inputs):,}")
    (constellation,) = inputs
    assert isinstance(constellation, Constellation)
    return covered_by(args.reference, constellation)


def _local(stack: ExitStack, args: argparse.Namespace, spec: SearchSpec) -> tuple[SolverApi, str]:
    """A solver, and the hash of the weights of --model."""
    with waiting("Loading the solver"):
        from gensearch import Solver
        from gensearch.engine.parts import find_parts
        from gensearch.models import find_model

    stack.enter_context(compilation_notice())
    find_parts(find_model(args.model), spec)  # This refuses a bad name before --out is claimed.
    weights = find_model(args.model).weights_hash
    with waiting("Checking the device"):  # On a GPU, this compiles the outline kernels.
        solver = stack.enter_context(Solver(device=args.device))
    say(f"Device: {solver.device}")
    return solver, weights


def _remote(stack: ExitStack, args: argparse.Namespace) -> tuple[SolverApi, str]:
    """A client of the server, and the hash of the weights of --model there."""
    client = stack.enter_context(connect(args))
    weights = weights_on_server(client, args.model)
    say(f"Server: {args.server}")
    return client, weights


def weights_on_server(client: "Client", needed: str) -> str:
    """The hash of a model's weights on a server.

    Raises:
        InputError: The server has no model of that name.
    """
    weights = {model.name: model.weights_hash for model in client.list_models()}
    if needed not in weights:
        raise InputError(f"model: the server has {', '.join(weights)}, and no {needed!r}")
    return weights[needed]


def _watched(
    solver: SolverApi,
    items: Iterable[Constellation | Failure],
    model: str,
    spec: SearchSpec,
    seed: int,
    reference: Path | None,
) -> Generator[Result, None, None]:
    """Solves a lone constellation, with its generations as the progress."""
    (item,) = items
    assert isinstance(item, Constellation)
    events = solver.stream(item, model, preset=spec, seed=seed, reference=reference)
    with closing(events), ProgressBar("generation", spec.generations) as bar:
        for event in events:
            if isinstance(event, Solution):
                solution = event
            else:
                bar.update(event.number, f"{len(event.best.covered)} dots covered, fitness {event.best.fitness:.1f}")
    yield solution


def _already_solved(writer: ResultsWriter | None, reference: np.ndarray | None) -> Shelf[Brief | Failure]:
    """What will be printed of each item that an earlier run solved, so that its record is read only once."""
    done = Shelf[Brief | Failure]()
    if not writer:
        return done
    indices = [index for index in writer.indices() if index < writer.run.items]
    if not indices:
        return done
    with ProgressBar("records checked", len(indices)) as bar:
        for number, index in enumerate(indices, 1):
            if solution := writer.solved(index):
                done.put(index, in_brief(solution, reference))
            bar.update(number)
    return done


def _kept(
    fresh: Generator[Result, None, None],
    done: Shelf[Brief | Failure],
    count: int,
    writer: ResultsWriter | None,
    reference: np.ndarray | None,
) -> Generator[Brief | Failure, None, None]:
    """Every item in input order. A new result is on the disk before it is passed on."""
    for index in range(count):
        if index in done:
            yield done[index]
            continue
        result = next(fresh)
        if writer:
            writer.add(index, result)
        yield in_brief(result, reference)
