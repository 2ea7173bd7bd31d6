"""Random numbers that depend only on a search's seed, its sorted dots and the generation.

They are counter-based (SplitMix64), so a whole cohort draws at once on its device, with no state to save or share.
"""

import hashlib
import math
from functools import cache

import numpy as np
import torch

LEVELS = 2**16  # a draw has 16 bits
DRAWS_IN_A_WORD = 4
GENERATION_SHIFT = 40  # Each generation has 2 ** 40 words of the sequence to itself.


def _signed(value: int) -> int:
    """Wrap a number into the range of int64, since torch has no arithmetic on uint64."""
    return (value + 2**63) % 2**64 - 2**63


# These are SplitMix64's constants: the step between states, and the shift and multiplier of each round of mixing.
_GOLDEN = _signed(0x9E3779B97F4A7C15)
_MIXERS = (30, _signed(0xBF58476D1CE4E5B9)), (27, _signed(0x94D049BB133111EB)), (31, 1)


def search_key(seed: int, sorted_dots: np.ndarray) -> int:
    """The int64 from which all of one search's random numbers follow."""
    digest = hashlib.sha256(seed.to_bytes(8, "little") + sorted_dots.astype("<i4").tobytes()).digest()
    return int.from_bytes(digest[:8], "little", signed=True)


def keys_at(keys: torch.Tensor, generation: int) -> torch.Tensor:
    """Advance keys to a generation, so that `Draws(keys_at(keys, n))` equals `Draws(keys, n)`.

    A CUDA graph would freeze a plain number, so a step that is replayed gets its generation through these keys.
    """
    if generation == 0:
        return keys
    return keys + _signed((generation << GENERATION_SHIFT) * _GOLDEN)


def words_for(draws: int) -> int:
    """How many random 64-bit words make this many draws."""
    return math.ceil(draws / DRAWS_IN_A_WORD)


def chance_threshold(probability: float) -> int:
    """A draw, as a signed number, lies below this with the given probability."""
    return round((probability - 0.5) * LEVELS)


class Draws:
    """One generation's random numbers. Each call continues the sequence, and gives a (searches, *shape) tensor.

    Args:
        keys: int64 (searches,), from `search_key`.
        generation: Each generation has numbers of its own.
    """

    def __init__(self, keys: torch.Tensor, generation: int = 0) -> None:
        self._keys = keys_at(keys, generation)[:, None]
        self._counter = 0

    def uniform(self, *shape: int) -> torch.Tensor:
        """Draw float32 numbers that are uniform between 0 and 1."""
        return self._shorts(shape).float().add_(LEVELS / 2 + 0.5).div_(LEVELS)

    def normal(self, *shape: int) -> torch.Tensor:
        """Draw float32 numbers from the standard normal distribution."""
        levels = self._shorts(shape).int().add_(LEVELS // 2)
        return normal_quantiles(self._keys.device).index_select(0, levels.flatten()).view(levels.shape)

    def chance(self, probability: float, *shape: int) -> torch.Tensor:
        """Draw booleans, each of which is True with this probability."""
        return self._shorts(shape).int() < chance_threshold(probability)

    def below(self, limit: int, *shape: int) -> torch.Tensor:
        """Draw int64 numbers from 0 to `limit - 1`."""
        return (self.words(math.prod(shape)) % limit).view(-1, *shape)

    def words(self, count: int) -> torch.Tensor:
        """Draw (searches, count) int64 words of 64 random bits."""
        counters = torch.arange(self._counter + 1, self._counter + 1 + count, device=self._keys.device)
        self._counter += count
        words = self._keys + counters.mul_(_GOLDEN)
        for shift, multiplier in _MIXERS:
            words ^= (words >> shift).bitwise_and_(2 ** (64 - shift) - 1)  # The mask clears the copies of the sign bit.
            words *= multiplier
        return words

    def reserve(self, count: int) -> torch.Tensor:
        """Skip `count` words that a kernel makes for itself, and give the keys whose first words they are."""
        keys = self._keys[:, 0] + _signed(self._counter * _GOLDEN)
        self._counter += count
        return keys

    def _shorts(self, shape: tuple[int, ...]) -> torch.Tensor:
        """Draw int16 numbers, from -LEVELS / 2 to LEVELS / 2 - 1."""
        count = math.prod(shape)
        return self.words(words_for(count)).view(torch.int16)[:, :count].reshape(-1, *shape)


@cache
def normal_quantiles(device: torch.device) -> torch.Tensor:
    """The normal number that each of the LEVELS draws stands for."""
    return torch.special.ndtri((torch.arange(LEVELS, dtype=torch.float64) + 0.5) / LEVELS).float().to(device)
