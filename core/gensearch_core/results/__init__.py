"""The results folder: everything that a run found, kept item by item. docs/results.md describes it.

Start with `folder`, which reads one, and `writer`, which fills one. `checking` finds and repairs damage. Each kind of
file has a module: `manifest` for run.json, `record` and `archive` for a result, `summary` and `picture_files`.
"""

from gensearch_core.results.checking import Finding, check_results
from gensearch_core.results.folder import Results, load_results
from gensearch_core.results.manifest import Run
from gensearch_core.results.writer import ResultsWriter, open_results
from gensearch_core.showing.describing import describe

__all__ = [
    "Finding",
    "Results",
    "ResultsWriter",
    "Run",
    "check_results",
    "describe",
    "load_results",
    "open_results",
]
