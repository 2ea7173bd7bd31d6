"""The report's build time, size and opening time: python -m benchmarks.study_report RESULTS_DIR

Each simulated participant traces the given results with a hand of its own, which costs the report what real strokes
of that length would.
"""

import argparse
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from gensearch_core.results import load_results
from gensearch_study import compare, load_study
from gensearch_study.fitting.simulating import acted
from gensearch_study.report.page import write_report
from gensearch_study.stimuli import Stimuli
from gensearch_study.task.records import Record, write_record
from tests.study.browsing import chromium

AGREEMENT = 0.7  # how often a participant gives the model's answer


@contextmanager
def timed(title: str, processor_clock: Callable[[], float] = time.process_time) -> Iterator[None]:
    """Print how long a `with` block took, by the wall clock and by the processor's."""
    wall = time.perf_counter()
    processor = processor_clock()
    yield
    print(f"{title}: {time.perf_counter() - wall:.2f} s ({processor_clock() - processor:.2f} s of processor time)")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", type=Path)
    parser.add_argument("--participants", type=int, default=50)
    args = parser.parse_args()
    solutions = list(load_results(args.results).solutions())
    rng = np.random.default_rng(0)
    with tempfile.TemporaryDirectory() as scratch:
        data = Path(scratch, "data")
        report = Path(scratch, "report.html")
        data.mkdir()
        for number in range(args.participants):
            trials = [acted(solution, Stimuli(), rng) for solution in solutions]
            for index, trial in enumerate(trials):
                if rng.random() >= AGREEMENT:
                    trials[index] = trial.model_copy(update={"answer": "0"})
            write_record(data, Record(participant=f"simulated-{number}", number=number, simulated=True, trials=trials))
        print(f"{len(solutions)} stimuli, {args.participants} simulated participants")
        with timed("import"):
            study = load_study(data, args.results)
        with timed("statistics"):
            comparison = compare(study)
        with timed("figures and page"):
            write_report(comparison, report)
        print(f"size: {report.stat().st_size / 1e6:.1f} MB")
        with chromium() as browser:
            page = browser.new_page()
            tools = page.context.new_cdp_session(page)
            tools.send("Performance.enable")

            def page_seconds() -> float:
                metrics = tools.send("Performance.getMetrics")["metrics"]
                return next(metric["value"] for metric in metrics if metric["name"] == "ProcessTime")

            with timed("opening, until the first stimulus is drawn", page_seconds):
                page.goto(report.as_uri())
                page.wait_for_selector("#viewer[data-shown='0']")
            page.locator("#people").scroll_into_view_if_needed()
            with timed("ten further stimuli", page_seconds):
                for index in range(1, 11):
                    page.evaluate("index => choose(index).then(() => new Promise(requestAnimationFrame))", index)


if __name__ == "__main__":
    main()
