"""A fitness turns measurements into one number for each candidate; the higher, the better."""

from collections.abc import Callable

from gensearch.fitness.chain import Chain
from gensearch.fitness.count import Count
from gensearch.fitness.likelihood import Likelihood
from gensearch.fitness.scene import Fitness, Scene

FITNESSES: dict[str, Callable[[Scene], Fitness]] = {"likelihood": Likelihood, "chain": Chain, "count": Count}
