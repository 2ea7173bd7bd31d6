"""A history that decodes a generation only when it is looked at. Most programs read just the last."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, overload

from gensearch_core.solution import Generation


class LazyHistory(Sequence[Generation]):
    """Behaves as the tuple of its generations. Slices, sums, copies and pickles of it are tuples.

    Args:
        messages: Each generation, encoded.
        decode: Turns one of them into a Generation. It is called when that generation is first looked at.
    """

    def __init__(self, messages: Iterable[bytes], decode: Callable[[bytes], Generation]) -> None:
        self._generations: list[bytes | Generation] = list(messages)
        self._decode = decode

    def __len__(self) -> int:
        return len(self._generations)

    @overload
    def __getitem__(self, at: int) -> Generation: ...

    @overload
    def __getitem__(self, at: slice) -> tuple[Generation, ...]: ...

    def __getitem__(self, at: int | slice) -> Generation | tuple[Generation, ...]:
        if isinstance(at, slice):
            return tuple(self[each] for each in range(len(self))[at])
        generation = self._generations[at]
        if isinstance(generation, bytes):
            generation = self._decode(generation)
            self._generations[at] = generation
        return generation

    def __iter__(self) -> Iterator[Generation]:
        return map(self.__getitem__, range(len(self)))

    def __eq__(self, other: object) -> bool:
        return self[:] == other

    def __hash__(self) -> int:
        return hash(self[:])

    def __add__(self, other: Iterable[Generation]) -> tuple[Generation, ...]:
        return (*self, *other)

    def __radd__(self, other: Iterable[Generation]) -> tuple[Generation, ...]:
        return (*other, *self)

    def __mul__(self, times: int) -> tuple[Generation, ...]:
        return self[:] * times

    __rmul__ = __mul__

    def __reduce__(self) -> tuple[Any, ...]:
        return tuple, (self[:],)

    def __repr__(self) -> str:
        return repr(self[:])
