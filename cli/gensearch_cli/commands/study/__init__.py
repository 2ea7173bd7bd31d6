"""Run a study with people, and compare them with the solver."""

import argparse
import importlib
import importlib.util
import pkgutil

from gensearch_core.errors import GenSearchError

# The libraries of the `study` extra.
EXTRA = ("jinja2", "matplotlib", "pandas", "pycocotools", "pydantic", "tomlkit")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """The steps are this package's modules, written as commands are. A name that starts with _ is not a step."""
    steps = parser.add_subparsers(title="steps", metavar="STEP", required=True)
    for found in pkgutil.iter_modules(__path__):
        if found.name.startswith("_"):
            continue
        step = importlib.import_module(f"{__name__}.{found.name}")
        name = found.name.rstrip("_")  # `import` is a keyword, so its module is import_.py
        subparser = steps.add_parser(name, help=step.__doc__, description=step.__doc__)
        step.add_arguments(subparser)
        subparser.set_defaults(step=step.run)


def run(args: argparse.Namespace) -> int:
    # Under the light client this import fails, with its own advice. The advice below, to add an extra, would not help.
    import gensearch_models  # noqa: F401
    from gensearch_core.extras import install_command

    if missing := [name for name in EXTRA if importlib.util.find_spec(name) is None]:
        raise GenSearchError(f"study: needs {', '.join(missing)}; run: {install_command('study')}")
    status: int = args.step(args)
    return status
