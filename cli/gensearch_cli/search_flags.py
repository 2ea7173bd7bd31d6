"""The flags that choose a search and where it runs, for every command that starts one."""

import argparse
from contextlib import suppress
from pathlib import Path
from typing import Any

from gensearch_core.errors import InputError
from gensearch_core.spec import PRESETS, SETTINGS, SearchSpec
from gensearch_core.sweeps import NOTHING

# Any other setting goes through --set.
OWN_FLAG: dict[str, dict[str, Any]] = {
    "method": {"metavar": "NAME", "help": "genetic, pygad, gradient or an installed plug-in"},
    "fitness": {"metavar": "NAME", "help": "likelihood, chain, count or an installed plug-in"},
    "pose": {"choices": SETTINGS["pose"].metadata["choices"], "help": "whether to search position, scale and turn"},
    "classes": {"metavar": "A,B|A:0.8,B:0.2", "help": "consider only these classes, with these weights"},
    "population": {"type": int, "metavar": "N"},
    "generations": {"type": int, "metavar": "N"},
}


def add_search_flags(parser: argparse.ArgumentParser) -> None:
    """Add the flags that `spec_from` reads, and --seed."""
    group = parser.add_argument_group("search", "Flags override the preset.")
    group.add_argument("--preset", choices=PRESETS, default="default")
    for name, options in OWN_FLAG.items():
        group.add_argument(f"--{name}", **options)
    group.add_argument(
        "--names", type=Path, metavar="FILE", help="for the model open: what to choose among, one a line"
    )
    others = ", ".join(name for name in SETTINGS if name not in (*OWN_FLAG, "start", "names"))
    group.add_argument("--set", action="append", default=[], metavar="NAME=VALUE", help=f"repeatable, for: {others}")
    group.add_argument(
        "--seed", type=int, default=0, metavar="N", help="the same seed gives the same answer (default: 0)"
    )


def add_device_flag(parser: argparse._ActionsContainer) -> None:
    """Add --device."""
    parser.add_argument(
        "--device", choices=("auto", "cpu", "cuda"), default="auto", help="(default: the GPU if there is one)"
    )


def add_place_flags(parser: argparse.ArgumentParser, server_help: str) -> None:
    """Add --server and --device, of which a command takes only one, since a server chooses its own device."""
    place = parser.add_mutually_exclusive_group()
    place.add_argument("--server", metavar="HOST:PORT", help=server_help)
    add_device_flag(place)


def add_input_flags(parser: argparse.ArgumentParser) -> None:
    """Add the files to solve, and --crop."""
    parser.add_argument(
        "inputs", nargs="+", metavar="INPUT", help="a picture, a CSV of dots, an .npz set, or a folder of these"
    )
    parser.add_argument("--crop", metavar="X,Y,W,H", help="where the stimulus lies in each picture, in pixels")


def spec_from(args: argparse.Namespace) -> SearchSpec:
    """The search that the flags ask for.

    Raises:
        InputError: A setting is unknown, has a bad value, or is given twice with different values.
    """
    return PRESETS[args.preset].with_settings(**settings_from(args))


def settings_from(args: argparse.Namespace) -> dict[str, Any]:
    """The settings that the flags state, by name. Whether they exist and suit their values is for a spec to say.

    Raises:
        InputError: --set is not NAME=VALUE, or a setting is given twice with different values.
    """
    settings = {name: getattr(args, name) for name in OWN_FLAG if getattr(args, name) is not None}
    if args.names:
        from gensearch_core.reading.names import read_names

        settings["names"] = read_names(args.names)
    for assignment in args.set:
        name, _, text = (part.strip() for part in assignment.partition("="))
        if not name or not text:
            raise InputError(f"--set: must be NAME=VALUE, got {assignment!r:.40}")
        name = name.replace("-", "_")
        value = _value(name, text)
        if settings.setdefault(name, value) != value:
            raise InputError(f"{name}: is given twice, as {settings[name]} and as {text}")
    return settings


def grid_from(flag: str, assignments: list[str]) -> dict[str, list[Any]]:
    """The values to try for each setting, from a flag's NAME=A,B. Values that hold commas have ; between them.

    Raises:
        InputError: One is not of that form, or two name the same setting.
    """
    grid = {}
    for assignment in assignments:
        name, _, listed = assignment.partition("=")
        name = name.strip().replace("-", "_")
        texts = [text.strip() for text in listed.split(";" if ";" in listed else ",")]
        if not name or not all(texts):
            raise InputError(f"{flag}: must be NAME=A,B,..., got {assignment!r:.40}")
        if name in grid:
            raise InputError(f"{flag}: names {name} twice; give all its values at once")
        grid[name] = [_value(name, text) for text in texts]
    return grid


def _value(name: str, text: str) -> Any:
    """A number or a truth value if it reads as one, else the text. The spec says whether that suits the setting."""
    if text == NOTHING and name in SETTINGS and SETTINGS[name].default == ():
        return ()
    for parse in (int, float):
        with suppress(ValueError):
            return parse(text)
    return {"true": True, "false": False}.get(text.lower(), text)
