"""Puts the report together, and writes it with its figures and tables."""

import base64
import math
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from gensearch_core.errors import InputError
from gensearch_core.results import load_results
from gensearch_core.sets import check_unused
from gensearch_core.solution import Failure
from gensearch_core.storage import write_atomically
from gensearch_study.files import write_table
from gensearch_study.report.figures import plates
from gensearch_study.report.methods import counted, methods, search_methods, search_settings
from gensearch_study.report.scenes import scenes
from gensearch_study.statistics.compare import Comparison
from gensearch_study.stimuli import Stimuli
from gensearch_study.study import NOTE_KINDS
from gensearch_study.trials import flat, trial_table

MARK = b'<meta name="generator" content="gensearch-report">'
WRITTEN = ".written"  # in the folder of figures: the files that the last report put there


def check_destination(path: Path) -> None:
    """A report replaces only an earlier report, and its files only that report's files."""
    if path.is_dir():
        raise InputError(f"{path}: is a folder; name an .html file")
    if path.exists():
        with path.open("rb") as file:
            if MARK not in file.read(500):
                raise InputError(f"{path}: exists and is not a GenSearch report; choose another name")
    if not (_files_folder(path) / WRITTEN).exists():
        check_unused(_files_folder(path))


def write_report(comparison: Comparison, path: str | PathLike[str]) -> Path:
    """Returns the folder beside the report that holds its figures as SVG and its tables as CSV."""
    path, study = Path(path), comparison.study
    check_destination(path)
    figures, paragraph = list(plates(comparison)), methods(comparison)
    tables = {"summary": comparison.summary.reset_index(), **comparison.tables}
    tables |= {"trials_people": flat(study.people), "trials_model": flat(study.model)}
    tables |= {"unmatched": study.unmatched, "exclusions": study.exclusions}
    files = {f"{plate.name}.svg": plate.svg for plate in figures} | {"methods.txt": f"{paragraph}\n".encode()}
    folder = _renewed_folder(path, [*files, *(f"{name}.csv" for name in tables)])
    for name, content in files.items():
        write_atomically(folder / name, content)
    for name, table in tables.items():
        write_table(table, folder / f"{name}.csv")
    _write_page(
        path,
        title=f"{study.people_name} and {study.model_name}",
        comparison=comparison,
        figures=figures,
        folder=folder.name,
        methods=paragraph,
        settings=search_settings(study.runs),
        scenes=list(scenes(study.stimuli, next(iter(study.runs.values()), []), study.people)),
        run=next(iter(study.runs), ""),
        kinds=NOTE_KINDS,
        unmatched=dict(list(study.unmatched.groupby("kind"))),
    )
    return folder


def write_viewer(results: str | PathLike[str], path: str | PathLike[str]) -> None:
    """The viewer alone, for a results folder without any people."""
    check_destination(Path(path))
    stimuli, solutions, notes = Stimuli(), [], []
    for place, result in enumerate(load_results(results)):
        if isinstance(result, Failure):
            notes.append(f"Not solved: {result.error}")
            continue
        name = f"{result.name} (item {place})" if result.name in stimuli.constellations else result.name
        solutions.append(replace(result, constellation=replace(result.constellation, name=name)))
        stimuli.add(solutions[-1].constellation)
    if not solutions:
        raise InputError(f"{results}: holds no solved constellation")
    stimuli.class_names, run = solutions[0].answer.provenance.class_names, f"seed {solutions[0].seed}"
    runs = {run: solutions}
    _write_page(
        Path(path),
        title="GenSearch results",
        comparison=None,
        methods=search_methods(runs),
        settings=search_settings(runs),
        scenes=list(scenes(stimuli, solutions, trial_table([]))),
        run=run,
        notes=notes,
    )


def _files_folder(path: Path) -> Path:
    return path.with_name(f"{path.stem}_files")


def _renewed_folder(path: Path, names: list[str]) -> Path:
    """Without the earlier report's files, of which a figure that is no longer drawn would mislead."""
    folder = _files_folder(path)
    folder.mkdir(parents=True, exist_ok=True)
    earlier = (folder / WRITTEN).read_text().split() if (folder / WRITTEN).exists() else []
    for file in folder.iterdir():
        if file.name in earlier and file.name not in names:
            file.unlink()
    write_atomically(folder / WRITTEN, "\n".join(names).encode())
    return folder


def _write_page(path: Path, **fields: Any) -> None:
    pages = Environment(loader=PackageLoader(__package__, "web"), autoescape=True, undefined=StrictUndefined)
    pages.globals["counted"] = counted
    pages.filters["figure"] = lambda value: "" if math.isnan(value) else f"{value:z.3f}".replace("-", "\N{MINUS SIGN}")
    pages.filters["base64"] = lambda content: base64.b64encode(content).decode()
    path.parent.mkdir(parents=True, exist_ok=True)
    write_atomically(path, pages.get_template("report.html").render(fields).encode(errors="backslashreplace"))
