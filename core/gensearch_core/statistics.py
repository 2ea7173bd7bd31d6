"""How sure a measured share is."""

import math
from statistics import NormalDist


def wilson_interval(successes: float, trials: float, confidence: float = 0.95) -> tuple[float, float]:
    """The Wilson score interval of a proportion.

    SciPy has this interval too, but the light client does not install SciPy, and SciPy's takes only whole counts.

    Args:
        successes: How many of the trials succeeded.
        trials: How many independent trials there were. An effective number need not be whole.
        confidence: The share of such intervals that should hold the true proportion.

    Returns:
        The lower and the upper end. With no trials, they are 0 and 1.
    """
    z = NormalDist().inv_cdf((1 + confidence) / 2)
    count_variance = successes * (trials - successes) / trials if trials else 0
    centre = successes + z**2 / 2
    half_width = z * math.sqrt(count_variance + z**2 / 4)
    low = (centre - half_width) / (trials + z**2)
    high = (centre + half_width) / (trials + z**2)
    return max(0.0, low), min(1.0, high)
