"""Serve the drawing task to participants' browsers."""

import argparse
from pathlib import Path

from gensearch_cli.output import printable, say
from gensearch_core.errors import InputError

_HIGHEST_PORT = 65_535


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("settings", type=Path, metavar="TASK.toml", help="the texts, stimuli, size and time limits")
    add("--init", action="store_true", help="write TASK.toml to start from, and stop")
    add(
        "--out",
        type=Path,
        metavar="DIR",
        help="for the participants' files (default: data beside TASK.toml, or data-TASK if another task has that)",
    )
    add("--host", default="127.0.0.1", help="(default: 127.0.0.1, which only this computer reaches)")
    add("--port", type=int, default=8000, metavar="P", help="0 takes a free one (default: 8000)")
    add(
        "--allow-origin",
        action="append",
        default=[],
        metavar="URL",
        help="an address under which participants reach the task, such as your proxy's https://lab.example.org",
    )


def run(args: argparse.Namespace) -> int:
    if args.init:
        _write_template(args.settings)
    else:
        _serve(args)
    return 0


def _write_template(path: Path) -> None:
    from importlib import resources

    template = resources.files("gensearch_study.task").joinpath("template.toml")
    with path.open("xb") as file:
        file.write(template.read_bytes())
    print(printable(f"Wrote {path}. Put your own consent text in it."))


def _serve(args: argparse.Namespace) -> None:
    import asyncio
    from contextlib import suppress

    from gensearch_study.task.folder import default_folder
    from gensearch_study.task.origins import Origins
    from gensearch_study.task.server import serve
    from gensearch_study.task.sessions import Sessions
    from gensearch_study.task.starter import NO_CONSENT_YET

    if not args.settings.is_file():
        raise InputError(f"{args.settings}: does not exist; add --init to write one")
    if not 0 <= args.port <= _HIGHEST_PORT:
        raise InputError(f"--port: must be from 0 to {_HIGHEST_PORT}, got {args.port}")
    origins = Origins(args.host, args.allow_origin)
    sessions = Sessions(args.settings, args.out or default_folder(args.settings))
    if NO_CONSENT_YET in sessions.settings.consent:
        say(f"Warning: {args.settings} has no consent text of yours yet. Put it in before people take part.")

    def print_link(port: int) -> None:
        is_ipv6 = ":" in args.host
        host = f"[{args.host}]" if is_ipv6 else args.host
        print(printable(f"http://{host}:{port}/?{sessions.settings.id_parameters[0]}=ID"), flush=True)
        say(f"Give each participant this link with their own ID. Trials are saved in {sessions.folder}. Ctrl-C stops.")

    with sessions.claimed(), suppress(KeyboardInterrupt):
        asyncio.run(serve(sessions, origins, args.host, args.port, print_link))
