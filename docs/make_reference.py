"""Writes docs/reference.md from the command's parser, the settings' classes and the Python API's docstrings."""

import argparse
import ast
import importlib
import inspect
import re
import textwrap
from collections import Counter
from collections.abc import Callable, Iterator
from functools import cached_property
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple

import platformdirs

from gensearch_cli.connecting import add_connection_flags
from gensearch_cli.main import build_parser
from gensearch_cli.search_flags import add_search_flags
from gensearch_core.spec import SETTINGS, SearchSpec
from gensearch_study.task.settings import TaskSettings

PAGE = Path(__file__).with_name("reference.md")
OPENING = """# Reference

```sh
gensearch solve --help
```

This page lists the [commands](#commands), the [search settings](#search-settings), the
[task settings](#task-settings) and the [Python API](#python). `make reference` writes it from the code. The
[glossary](glossary.md) explains its terms.
"""
FLAG_GROUPS = {"search flags": add_search_flags, "connection flags": add_connection_flags}

# Every name in the `__all__` of these is public.
PACKAGES = ("gensearch", "gensearch_client", "gensearch_study")
# So are these, which the manual imports from their own modules, or which a public call returns.
OTHER_NAMES = {
    "gensearch_client.jobs": ("Jobs",),
    "gensearch_core.making": ("thin", "noise_dots", "combine", "render", "constellation_from_outline"),
    "gensearch_core.results.folder": ("Results",),
    "gensearch_core.showing.animation": ("Animation",),
    "gensearch_core.solution": ("Answer", "Overlap", "Provenance", "Tracing"),
    "gensearch_models.datasets": ("load_dataset", "Dataset"),
    "gensearch_models.model": ("load_model",),
    "gensearch_study.experiments.design": ("Display", "Experiment", "Source"),
    "gensearch_study.experiments.running": ("prepared", "PreparedExperiment", "Outcome"),
    "gensearch_study.observers": ("Search",),
    "gensearch_study.report.page": ("write_report",),
}
# These classes also serve the product's own code, so only the listed methods and properties are public.
PUBLIC_MEMBERS = {
    "AsyncClient": (),  # It has those of Client.
    "Constellation": ("file_dots",),
    "Dataset": (),
    "Display": (),
    "Experiment": (),
    "ImportSettings": (),
    "Outcome": ("scores",),
    "Population": ("taking", "first", "joined", "ranked"),
    "PreparedExperiment": ("run",),
    "Scene": ("dots", "tensor"),
    "Search": (),
    "SearchSpace": ("first_latents", "draws", "score"),
    "SearchSpec": ("with_settings",),
    "Study": (),
    "Trace": ("of",),
    "Tracing": (),
}
INTERNAL_MEMBERS = {"stream_sweep"}  # These are left out of any class. Only the commands call them.
LISTED_SECTIONS = {"Args": "Arguments", "Attributes": "Attributes", "Raises": "Errors"}  # and their titles on the page
SECTION_HEADING = re.compile(r"^(Args|Attributes|Returns|Yields|Raises|Example):\n", re.MULTILINE)

Flags = dict[str, str]  # each flag as it is typed, and its help


class Command(NamedTuple):
    """A command that has no subcommands, such as `jobs submit`."""

    name: str
    summary: str
    flags: Flags


class PublicName(NamedTuple):
    """A public function or class, with the public methods and properties of a class by their names."""

    module: str
    name: str
    value: Any
    members: dict[str, Any]


def page() -> str:
    """The whole text of docs/reference.md."""
    text = "\n".join([OPENING, *command_lines(), *search_setting_lines(), *task_setting_lines(), *python_lines()])
    return re.sub(r"\n{3,}", "\n\n", text).rstrip() + "\n"


def _item(name: str, words: str) -> str:
    return f"- `{name}`: {words}".rstrip(": ")


# The commands.


def command_lines() -> Iterator[str]:
    """A flag that several commands have is explained once, before the commands."""
    commands = list(_commands_of(build_parser()))
    groups = {name: _flags_added_by(add) for name, add in FLAG_GROUPS.items()}
    shared = _shared_flags(commands)

    yield "## Commands\n"
    for name, flags in groups.items():
        yield f"These are the *{name}*.\n"
        yield from (_item(flag, words) for flag, words in flags.items())
        yield ""
    yield "These mean the same wherever a command lists them without a description.\n"
    for flag, words in sorted(shared.items()):
        if not any(flags.get(flag) == words for flags in groups.values()):
            yield _item(flag, words)
    for command in commands:
        yield from _lines_of_command(command, groups, shared)


def _lines_of_command(command: Command, groups: dict[str, Flags], shared: Flags) -> Iterator[str]:
    whole_groups = {name: flags for name, flags in groups.items() if flags.items() <= command.flags.items()}
    explained_above = [f"the {name}" for name in whole_groups]
    own_lines = []
    for flag, words in command.flags.items():
        if any(flag in flags for flags in whole_groups.values()):
            continue
        if shared.get(flag) == words:
            explained_above.append(f"`{flag.split()[0]}`")
        else:
            own_lines.append(_item(flag, words))
    takes = f" It takes {', '.join(explained_above)}." if explained_above else ""
    yield f"\n### {command.name}\n\n{command.summary}{takes}\n"
    yield from own_lines


def _shared_flags(commands: list[Command]) -> Flags:
    """Of each flag that means the same in several commands, the commonest meaning."""
    uses = Counter(flag_and_words for command in commands for flag_and_words in command.flags.items())
    shared: Flags = {}
    for (flag, words), count in uses.most_common():
        is_new = all(flag.split()[0] != other.split()[0] for other in shared)
        if count > 1 and flag.startswith("-") and is_new:
            shared[flag] = words
    return shared


def _commands_of(parser: argparse.ArgumentParser, name: str = "", summary: str = "") -> Iterator[Command]:
    groups = [action for action in parser._actions if isinstance(action, argparse._SubParsersAction)]
    if not groups:
        yield Command(name, summary[0].upper() + summary[1:].rstrip(".") + ".", _flags_of(parser))
    for group in groups:
        for choice in group._choices_actions:
            yield from _commands_of(group.choices[choice.dest], f"{name} {choice.dest}".strip(), str(choice.help))


def _flags_added_by(add: Callable[[argparse.ArgumentParser], None]) -> Flags:
    parser = argparse.ArgumentParser()
    add(parser)
    return _flags_of(parser)


def _flags_of(parser: argparse.ArgumentParser) -> Flags:
    return {_as_typed(action): _help_of(action) for action in parser._actions if action.dest != "help"}


def _as_typed(action: argparse.Action) -> str:
    """Such as `--seed N`."""
    words = list(action.option_strings[:1])
    if isinstance(action.metavar, tuple):
        words += action.metavar
    elif action.nargs != 0:
        words.append(action.metavar or "|".join(map(str, action.choices or ())) or action.dest.upper())
    return " ".join(words)


def _help_of(action: argparse.Action) -> str:
    if "--set" in action.option_strings:
        return "any [search setting](#search-settings); may be repeated"
    words = (action.help or "") % vars(action)
    return words.replace(str(platformdirs.user_state_path("gensearch")), "yours")  # The page is the same for everyone.


# The settings.


def search_setting_lines() -> Iterator[str]:
    """Each setting with its default, its range and its meaning."""
    yield "\n## Search settings\n\nGive them as keywords, as `--set NAME=VALUE`, or in a request's `settings`.\n"
    meanings = setting_meanings(SearchSpec)
    for name, field in SETTINGS.items():
        values = "|".join(field.metadata.get("choices", ())) or field.default
        typed = name if values == () else f"{name}={values}"
        limits = " ({:,} to {:,})".format(*field.metadata["range"]) if "range" in field.metadata else ""
        yield f"- `{typed}`{limits}: {meanings.get(name, '')}".rstrip(": ")
    yield "\nOf several choices, the first is the default."


def task_setting_lines() -> Iterator[str]:
    """Each setting with its default, as TOML writes it, and its meaning."""
    yield "\n## Task settings\n"
    meanings = setting_meanings(TaskSettings)
    for name, field in TaskSettings.model_fields.items():
        default = None if field.is_required() else field.get_default(call_default_factory=True)
        if default in (None, []):
            typed = name
        elif isinstance(default, bool):
            typed = f"{name}={str(default).lower()}"
        else:
            typed = f"{name}={default!r}"
        remark = " (required)" if field.is_required() else ""
        yield f"- `{typed}`{remark}: {meanings.get(name, '')}".rstrip(": ")


def setting_meanings(settings: type) -> dict[str, str]:
    """The string under each field of a class, by the field's name."""
    (tree,) = ast.parse(inspect.getsource(settings)).body
    return {
        field.target.id: " ".join(under.value.value.split())
        for field, under in pairwise(tree.body)
        if isinstance(field, ast.AnnAssign) and isinstance(under, ast.Expr)
    }


# The Python API.


def python_lines() -> Iterator[str]:
    """The docstring of every public name, under the module from which it is imported."""
    yield "\n## Python\n\n`help` shows the same text for each name, with its types. A name that is not here may change."
    names = public_names()
    for module in sorted({public.module for public in names}):
        in_module = [public for public in names if public.module == module]
        yield f"\n### {module}\n"
        if module in PACKAGES:
            offered = ", ".join(f"`{name}`" for name in importlib.import_module(module).__all__)
            yield f"This package offers {offered}."
        for public in in_module:
            yield f"\n#### {public.name}\n"
            has_constructor = "__init__" in vars(public.value) and "Args" in sections_of(public.value)
            if inspect.isfunction(public.value) or has_constructor:
                yield f"`{public.name}{_parameters(public.value)}`\n"
            yield from _docstring_lines(public.value)
            yield from _member_lines(public)


def public_names() -> list[PublicName]:
    """Every public function and class. One that several modules offer, or a method that is inherited, comes once."""
    names_by_module = {package: importlib.import_module(package).__all__ for package in PACKAGES} | OTHER_NAMES
    found = []
    seen = set()
    for module, names in names_by_module.items():
        for name in names:
            value = getattr(importlib.import_module(module), name)
            if not callable(value) or value in seen:
                continue
            members = {key: member for key, member in _public_members(value).items() if member not in seen}
            seen.update([value, *members.values()])
            found.append(PublicName(module, name, value, members))
    return found


def sections_of(value: Any) -> dict[str, str]:
    """The text under each heading of a docstring, such as "Args". The text before the first is under ""."""
    opening, *parts = SECTION_HEADING.split(inspect.cleandoc(value.__doc__ or ""))
    headings = parts[0::2]
    bodies = [textwrap.dedent(body).strip() for body in parts[1::2]]
    return {"": opening.strip(), **dict(zip(headings, bodies, strict=True))}


def entries_of(section: str) -> dict[str, str]:
    """The meaning of each name in a section such as "Args", where an indented line continues the one before."""
    lines = re.sub(r"\n +", " ", section).splitlines()
    return dict(line.split(": ", 1) for line in lines)


def _public_members(value: Any) -> dict[str, Any]:
    if not inspect.isclass(value):
        return {}
    members = {}
    for owner in reversed(value.__mro__):
        if not owner.__module__.startswith("gensearch"):
            continue
        # A plug-in's author writes the special methods of its protocol, so there they are public.
        special = ("__init__", "__call__") if vars(owner).get("_is_protocol") else ()
        for name, member in vars(owner).items():
            function = getattr(member, "__func__", member)  # A static or class method holds its function.
            is_ours = inspect.isfunction(function) and function.__module__.startswith("gensearch")
            is_named_as_public = not name.startswith("_") or name in special
            if is_named_as_public and (is_ours or isinstance(member, property | cached_property)):
                members[name] = function
    public = PUBLIC_MEMBERS.get(value.__name__, members)
    return {name: members[name] for name in public if name not in INTERNAL_MEMBERS}


def _member_lines(public: PublicName) -> Iterator[str]:
    methods = {name: member for name, member in public.members.items() if inspect.isfunction(member)}
    properties = {name: member for name, member in public.members.items() if name not in methods}
    if properties:
        yield "Properties:\n"
        yield from (_item(name, " ".join(member.__doc__.split())) for name, member in properties.items())
    for name, method in methods.items():
        yield f"\n##### `{public.name}.{name}{_parameters(method)}`\n"
        yield from _docstring_lines(method)


def _docstring_lines(value: Any) -> Iterator[str]:
    for heading, text in sections_of(value).items():
        if heading in LISTED_SECTIONS:
            yield f"{LISTED_SECTIONS[heading]}:\n"
            yield from (_item(name, words) for name, words in entries_of(text).items())
        elif heading == "Example":
            introduction, prompt, code = text.replace("  # doctest: +SKIP", "").partition(">>>")
            yield f"{introduction.strip() or 'Example:'}\n\n```pycon\n{prompt}{code}\n```"
        elif heading:
            yield f"{heading}: {' '.join(text.split())}"
        else:
            yield text
        yield ""


def _parameters(call: Any) -> str:
    """Such as `(source, *, seed=0)`. Types are left out, since the docstring gives them in words."""
    parameters = inspect.signature(call).parameters.values()
    plain = [each.replace(annotation=each.empty) for each in parameters if each.name not in ("self", "cls")]
    # A default that is a function would be shown with its address in memory.
    return re.sub(r"<function .*? at 0x\w+>", "...", str(inspect.Signature(plain)))


if __name__ == "__main__":
    PAGE.write_text(page(), "utf-8")
