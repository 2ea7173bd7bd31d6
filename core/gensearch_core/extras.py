"""Advice on installing the libraries that only some features need."""

import re
from importlib import import_module
from importlib.metadata import requires
from types import ModuleType

from gensearch_core.errors import GenSearchError


def install_command(extra: str) -> str:
    """The pip command that installs one of our extras, such as "study".

    It names the libraries themselves, so it works wherever GenSearch came from: a clone, a wheel or a git URL.
    """
    libraries = []
    for requirement in requires("gensearch") or ():
        library, _, condition = requirement.partition(";")
        if re.search(f"extra == ['\"]{extra}['\"]", condition):
            libraries.append(f'"{library.strip()}"')
    return "pip install " + " ".join(libraries)


def optional(module: str) -> ModuleType:
    """Import a module that only some calls need.

    Raises:
        GenSearchError: Its library is not installed. The message says how to install it.
    """
    try:
        return import_module(module)
    except ModuleNotFoundError:
        library = module.partition(".")[0]
        raise GenSearchError(f"this needs {library}; run: pip install {library}") from None
