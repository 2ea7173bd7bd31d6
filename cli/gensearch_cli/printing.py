"""What `solve`, `trace` and `jobs fetch` print of their results: a table or JSON, the progress and any failures."""

from collections.abc import Generator, Iterable

from gensearch_cli.brief import Brief
from gensearch_cli.output import print_json, printable, say
from gensearch_cli.progress import ProgressBar
from gensearch_cli.table import ResultsTable
from gensearch_core.results import describe
from gensearch_core.solution import Failure


def counted(results: Iterable[Brief | Failure], count: int) -> Generator[Brief | Failure, None, None]:
    """Pass results on, with a progress bar that leaves the screen while the caller prints each."""
    with ProgressBar("constellations", count) as bar:
        for done, result in enumerate(results, 1):
            bar.update(done)
            with bar.paused():
                yield result


def _report_failure(failure: Failure) -> None:
    if failure.name in failure.error:
        say(f"gensearch: {failure.error}")
    else:
        say(f"gensearch: {failure.name}: {failure.error}")


def print_all(
    results: Iterable[Brief | Failure], count: int, longest_name: int, as_json: bool, also: dict[str, int] | None = None
) -> bool:
    """Print each result as it arrives, and report each failure on standard error.

    Args:
        results: The outcome of each item.
        count: How many items there are.
        longest_name: The length of their longest name, which sets the width of a column.
        as_json: Whether to print a JSON object for each, in place of a table.
        also: Fields to add to every JSON object.

    Returns:
        Whether none failed.
    """
    table = ResultsTable(longest_name)
    failures = 0
    for result in results:
        if as_json:
            description = describe(result) if isinstance(result, Failure) else result.description
            print_json(description | (also or {}))
        if isinstance(result, Failure):
            failures += 1
            _report_failure(result)
        elif not as_json:
            table.add(result)
    table.finish()
    if failures and count > 1:
        say(f"gensearch: {failures:,} of {count:,} items failed")
    return not failures


def print_traces(results: Iterable[Brief | Failure], count: int, longest_name: int, as_json: bool) -> bool:
    """As `print_all`, but print what the tracer found in each constellation. Gives whether none failed."""
    width = max(longest_name, len("name"))
    failures = 0
    if not as_json:
        print(f"{'name':{width}}  verdict  level   dots  the object's")
    for result in results:
        if isinstance(result, Failure):
            failures += 1
            if as_json:
                print_json(vars(result))
            _report_failure(result)
            continue
        trace = result.trace
        assert trace is not None
        if as_json:
            print_json(trace.described())
        else:
            object_dots = (trace.chances > 0.5).sum()
            figures = f"{trace.level:5}  {len(trace.dots):5}  {object_dots:12}"
            print(f"{printable(trace.name):{width}}  {trace.verdict:>7}  {figures}")
    return not failures
