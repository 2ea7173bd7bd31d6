"""Find the damage in a server's state folder, a results folder or a model's folder, and repair it."""

import argparse
from pathlib import Path
from typing import TYPE_CHECKING

from gensearch_cli.output import printable, say
from gensearch_core.errors import InputError

if TYPE_CHECKING:
    from gensearch_core.results import Finding

_STATE_FILES = ("jobs.sqlite", "jobs.reserve", "server.lock", "ray-logs.tar.gz")  # Any one marks a state folder.


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", type=Path, metavar="FOLDER")
    repair = "rebuild what can be rebuilt; a damaged job database is kept under another name"
    parser.add_argument("--repair", action="store_true", help=repair)


def run(args: argparse.Namespace) -> int:
    findings, can_repair = _checked(args.folder, args.repair)
    for finding in findings:
        state = "repaired" if finding.repaired else "DAMAGED"
        print(printable(f"{state:10}{finding.message}"), flush=True)
    if all(finding.repaired for finding in findings):
        print(printable(f"{args.folder} is {'repaired' if findings else 'sound'}"))
        return 0
    if can_repair and not args.repair:
        say("Nothing was changed. Add --repair to rebuild what can be rebuilt")
    return 1


def _checked(folder: Path, repair: bool) -> tuple[list["Finding"], bool]:
    """The findings, and whether a folder of this kind can be repaired."""
    from gensearch_cli.sweeping import MANIFEST_FILE as SWEEP_FILE
    from gensearch_core.results import check_results
    from gensearch_core.results.folder import RUN_FILE

    if not folder.is_dir():
        raise InputError(f"{folder}: {'is not a folder' if folder.exists() else 'does not exist'}")
    if any((folder / name).exists() for name in _STATE_FILES):
        from gensearch_server.jobs.checking import check_state

        return check_state(folder, repair), True
    if (folder / RUN_FILE).exists() or (folder / "records").is_dir():
        return check_results(folder, repair), True

    if (folder / SWEEP_FILE).exists():
        runs = sorted(run for run in folder.glob("run-*") if (run / RUN_FILE).exists())
        return [finding for run in runs for finding in check_results(run, repair)], True

    from gensearch_models.checking import check_model, is_model_folder

    if not is_model_folder(folder):
        raise InputError(f"{folder}: is not a state folder, a results folder or a model's folder")
    return check_model(folder), False
