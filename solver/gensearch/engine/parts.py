"""A search's model, fitness and method, found by their names and checked against its settings."""

from dataclasses import replace
from typing import NamedTuple

from gensearch.cues.classes import cued_bonuses
from gensearch.fitness import FoundFitness, find_fitness
from gensearch.methods import FoundMethod, find_method
from gensearch.models import AnyModel
from gensearch.models.built_in import Auto, Tracer
from gensearch.models.own import OwnModel
from gensearch.models.shapes import Everyday, ShapeModel, setting_without_effect
from gensearch.pose.genes import POSE_GENES
from gensearch.priors.shapes import SHAPE_GENES
from gensearch_core.errors import InputError
from gensearch_core.pose import USUAL_POSE
from gensearch_core.spec import PRESETS, SETTINGS, SearchSpec
from gensearch_models.matching import shipped_names
from gensearch_models.model import Model

NEW_NAME_SECONDS = 0.3  # of one core, for SigLIP to embed a name that is not shipped
TRACER_SETTINGS = ("level", "tracer")


class Parts(NamedTuple):
    """What runs a search.

    Attributes:
        model: As it was found by its name.
        fitness: Likewise.
        method: Likewise.
        spec: The settings as the search follows them, which for some methods have the pose fixed.
        class_names: The model's, or those of the setting `names`.
    """

    model: AnyModel
    fitness: FoundFitness
    method: FoundMethod
    spec: SearchSpec
    class_names: tuple[str, ...]

    @property
    def has_plugin(self) -> bool:
        """A search with a plug-in shares no batch, so whatever the plug-in does to it, it does to no other."""
        return isinstance(self.model, OwnModel) or self.fitness.is_plugin or self.method.is_plugin

    @property
    def is_foreign(self) -> bool:
        """Whether it runs code that is not ours, and so may never allow an interruption."""
        return self.has_plugin or self.method.is_foreign

    @property
    def genes(self) -> int:
        """Of a candidate, without its pose."""
        return _genes_of(self.model, self.spec)

    @property
    def may_name_objects(self) -> bool:
        """Whether it may run SigLIP, which is slow and may need a download."""
        return isinstance(self.model, Everyday | Auto) and _unsuited_to_shapes(self) is None

    @property
    def step_seconds(self) -> float:
        """A rough guess at its longest step, on one core."""
        new_names = set(map(str.casefold, self.spec.names)).difference(shipped_names()) if self.spec.names else ()
        return self.method.step_seconds(self.spec) + NEW_NAME_SECONDS * len(new_names)


def find_parts(model: AnyModel, spec: SearchSpec) -> Parts:
    """Find the fitness and the method that a spec names, and check that they and the model can follow it.

    Raises:
        InputError: One of them does not exist, or a setting cannot apply.
        PluginError: A plug-in could not be loaded.
    """
    method = find_method(spec.method)
    # Another library's operators would move a centred object's pose at random, which only spoils its fit.
    if method.is_foreign and spec.pose == "auto" and not _start_has_poses(spec, model):
        spec = replace(spec, pose="fixed")
    # The cues give one name such a lead that a search of shapes would settle before its rivals had been bred.
    if isinstance(model, ShapeModel) and spec.settle == "auto":
        spec = replace(spec, settle="off")
    parts = Parts(model, find_fitness(spec.fitness), method, spec, spec.names or model.class_names)

    if spec.names and not isinstance(model, Everyday):
        raise InputError("names: only the model open takes them, so name that model; for another, use `classes`")
    if isinstance(model, Tracer):
        _check_tracing(spec)
    elif isinstance(model, Auto):
        _check_auto(parts)
    else:
        _check_search(parts)
    method.step_seconds(spec)  # a plug-in's own guess may fail
    return parts


def _check_tracing(spec: SearchSpec) -> None:
    for name in SETTINGS:
        if name not in TRACER_SETTINGS and getattr(spec, name) != getattr(PRESETS["default"], name):
            raise InputError(f"{name}: the model tracer does not search, and takes only the settings level and tracer")


def _check_auto(parts: Parts) -> None:
    for name in ("classes", "start"):
        if getattr(parts.spec, name):
            raise InputError(f"{name}: belongs to one model, so name that model, such as mnist, in place of auto")


def _check_search(parts: Parts) -> None:
    model = parts.model
    spec = parts.spec
    genes = parts.genes
    cued_bonuses(spec, parts.class_names)
    if isinstance(model, ShapeModel) and (name := _unsuited_to_shapes(parts)):
        value = getattr(spec, name)
        raise InputError(f"{name}: {value!r:.40} does not apply to {model.name}, which searches a library of shapes")
    if parts.method.needs_gradients and isinstance(model, OwnModel) and not model.prior.has_gradients:
        raise InputError(f"method: {spec.method} needs gradients, and {model.name} has no `draw_smoothly`")
    if spec.start and len(spec.start[0]) not in (genes, genes + POSE_GENES):
        raise InputError(
            f"start: needs rows of {genes} genes, which a pose may follow; got {len(spec.start[0])} numbers"
        )
    if spec.pose == "fixed" and _start_has_poses(spec, model):
        raise InputError("start: has poses, but the setting `pose` is fixed")


def _unsuited_to_shapes(parts: Parts) -> str | None:
    """The name of a setting that a library of shapes cannot follow, if there is one."""
    return setting_without_effect(parts.spec) or ("fitness" if parts.fitness.needs_walk else None)


def _genes_of(model: AnyModel, spec: SearchSpec) -> int:
    if isinstance(model, Model):
        return model.genes(spec.generator)
    return model.prior.genes if isinstance(model, OwnModel) else SHAPE_GENES


def _start_has_poses(spec: SearchSpec, model: AnyModel) -> bool:
    return any(row[_genes_of(model, spec) :] not in ((), USUAL_POSE) for row in spec.start)
