"""A user's own prior as a model."""

import hashlib
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any

from gensearch.plugins import Plugin, find_plugin
from gensearch.priors.checked import CheckedPrior
from gensearch_models.calibrations import Calibration, as_bytes


@dataclass(frozen=True, eq=False)
class OwnModel:
    """It has no calibrations unless `gensearch.calibrate` made it."""

    prior: CheckedPrior
    name: str
    calibrations: tuple[Calibration, ...] = ()

    @property
    def class_names(self) -> tuple[str, ...]:
        """The prior's."""
        return tuple(self.prior.class_names)

    @cached_property
    def weights_hash(self) -> str:
        """Of the prior's identity, and of any calibrations."""
        identity = self.prior.identity.encode(errors="backslashreplace")
        return hashlib.sha256(identity + as_bytes(self.calibrations)).hexdigest()


def own_model(value: Any) -> OwnModel:
    """From an object that was given in place of a model's name. Raises PluginError if it is no prior."""
    prior = CheckedPrior(Plugin(f"model: {getattr(value, 'name', type(value).__name__)}", value))
    return OwnModel(prior, prior.name)


@cache
def installed_model(name: str) -> OwnModel:
    """From the entry point of this name, which is called without arguments."""
    entry = find_plugin("model", name, ())
    return OwnModel(CheckedPrior(Plugin(entry.title, entry.call(entry.value))), name)
