"""What the engine asks of a method."""

from typing import Protocol

from gensearch.arena import Arena, Population


class Method(Protocol):
    arena: Arena
    evaluations: list[int]  # for each search, so far

    def step(self, generation: int) -> Population:
        """Take every search to this generation, and return the living candidates, fittest first."""

    def keep(self, rows: list[int]) -> None:
        """Drop the other searches."""
