"""Solve constellation images: `Solver().solve("seven.png").label_name`.

To follow a search, start at `solver.py`, which hands it to the `engine/`. The engine reads the `dots/` for `cues/`,
makes one of the `priors/` from one of the `models/`, and takes a first population from the `warm_start/`. One of the
`methods/` then breeds it, in a `pose/`, against a `fitness/`, with the `kernels/` doing the work. Last, the `belief/`
says how far to trust the answer.
"""

from gensearch.dots.scene import Scene
from gensearch.fitness.fitness import Fitness
from gensearch.kernels.outlines.measurement import Measurement
from gensearch.methods.method import Method
from gensearch.methods.population import Population
from gensearch.methods.space import SearchSpace
from gensearch.priors.prior import Prior
from gensearch.solver import Solver
from gensearch.training.calibration import calibrate
from gensearch_core import __version__
from gensearch_core.constellation import Constellation
from gensearch_core.errors import GenSearchError, InputError, PluginError
from gensearch_core.iou import iou_dots, iou_mistakes
from gensearch_core.making import make_constellation
from gensearch_core.pose import Pose
from gensearch_core.reading import read, read_all
from gensearch_core.results import load_results
from gensearch_core.samples import samples
from gensearch_core.showing.frames import to_frame
from gensearch_core.solution import Candidate, Candidates, Failure, Generation, Solution, Solutions
from gensearch_core.spec import PRESETS, SearchSpec
from gensearch_core.trace import Trace

__all__ = [
    "PRESETS",
    "Candidate",
    "Candidates",
    "Constellation",
    "Failure",
    "Fitness",
    "GenSearchError",
    "Generation",
    "InputError",
    "Measurement",
    "Method",
    "PluginError",
    "Population",
    "Pose",
    "Prior",
    "Scene",
    "SearchSpace",
    "SearchSpec",
    "Solution",
    "Solutions",
    "Solver",
    "Trace",
    "__version__",
    "calibrate",
    "iou_dots",
    "iou_mistakes",
    "load_results",
    "make_constellation",
    "read",
    "read_all",
    "samples",
    "to_frame",
]
