"""Users' own priors, fitnesses and methods: finding those that are installed, and blaming them for their faults."""

from collections.abc import Callable, Iterable
from functools import cache
from importlib.metadata import EntryPoint, entry_points
from typing import Any

import torch

from gensearch_core.errors import InputError, PluginError
from gensearch_core.own_code import described_failure
from gensearch_core.setting_values import OwnPart

GROUPS = {"model": "gensearch.priors", "fitness": "gensearch.fitnesses", "method": "gensearch.methods"}


@cache
def installed(setting: str) -> dict[str, EntryPoint]:
    """The installed plug-ins for "model", "fitness" or "method", by name. None of them is imported yet."""
    return {entry.name: entry for entry in entry_points(group=GROUPS[setting])}


def find_plugin(setting: str, name: str, built_in: Iterable[str]) -> "Plugin":
    """Find the object that was given in place of a name, or import the one that is installed under it.

    Args:
        setting: "model", "fitness" or "method".
        name: The setting's value.
        built_in: The setting's other names, for the error to list.

    Raises:
        InputError: Nothing is installed under that name.
        PluginError: Importing it failed.
    """
    title = f"{setting}: {name}"
    if isinstance(name, OwnPart):
        return Plugin(title, name.value)
    entries = installed(setting)
    if name not in entries:
        raise InputError(f"{setting}: must be one of {', '.join([*built_in, *entries])}, got {name!r:.40}")
    loaded = Plugin(title, None).call(entries[name].load)
    return Plugin(title, loaded)


def plugin_versions(**names: str) -> dict[str, str]:
    """The version of each package that provides one of these plug-ins, which are given as in `method="annealing"`."""
    entries = (installed(setting).get(name) for setting, name in names.items() if not isinstance(name, OwnPart))
    return {entry.dist.name: entry.dist.version for entry in entries if entry and entry.dist}


class Plugin:
    """A user's object. Whatever goes wrong in a call to it is a PluginError that names it.

    Attributes:
        title: How errors name it, such as "method: annealing".
        value: The user's class or object.
    """

    def __init__(self, title: str, value: Any) -> None:
        self.title = title
        self.value = value

    def call(self, function: Callable[..., Any], *arguments: Any) -> Any:
        """Give `function(*arguments)`, and raise PluginError if the function raises or exits."""
        try:
            return function(*arguments)
        except PluginError:  # This plug-in called another, which the error names already.
            raise
        except (Exception, SystemExit) as error:
            raise self.error(f"raised {described_failure(error)}") from error

    def numbers(self, what: str, given: Any, shape: tuple[int, ...], device: torch.device) -> torch.Tensor:
        """Turn the plug-in's result into a float32 tensor on a device.

        Args:
            what: What the error calls the result, such as "fitnesses".
            given: A tensor or an array.
            shape: The shape that it must have.
            device: Where it is needed.

        Raises:
            PluginError: It has another shape, or holds anything but finite numbers.
        """
        tensor = self.tensor(what, given).to(device, torch.float32)
        if tensor.shape != shape:
            raise self.error(f"gave {what} of shape {tuple(tensor.shape)}, where {tuple(shape)} is needed")
        if not tensor.isfinite().all():
            raise self.error(f"gave {what} that are not finite")
        return tensor

    def tensor(self, what: str, given: Any) -> torch.Tensor:
        """Turn the plug-in's result into a tensor, or raise a PluginError that calls it `what`."""
        try:
            return torch.as_tensor(given).detach()
        except (RuntimeError, TypeError, ValueError):
            raise self.error(f"gave {what} as {type(given).__name__}, where a tensor or an array is needed") from None

    def error(self, cause: str) -> PluginError:
        """Make the error to raise. `cause` continues a sentence that starts with the plug-in's title."""
        return PluginError(f"{self.title} {cause}")
