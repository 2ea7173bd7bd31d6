"""Which dots are the object's, with no class, in the file's own pixels."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from gensearch_core.constellation import Constellation
from gensearch_core.errors import InputError
from gensearch_core.solution import Answer, Solution


@dataclass(frozen=True, eq=False)
class Trace:
    """Which dots are the object's. All is in the file's own pixels.

    Attributes:
        name: The name of the stimulus.
        level: The spacing of the object's dots.
        dots: (dots, 2), as x and y.
        chances: For each dot, the chance that it is the object's.
        outline: The joined dots, or the answer's outline, as polylines.
        verdict: "found", "unknown" or "noise", as for a Solution.
    """

    name: str
    level: int
    dots: np.ndarray
    chances: np.ndarray
    outline: list[np.ndarray]
    verdict: str | None

    @classmethod
    def of(cls, solution: Solution) -> "Trace":
        """Take the trace out of a solution.

        Args:
            solution: A solution of the model tracer, of open, or of a model of drawings.

        Returns:
            Its trace.

        Raises:
            InputError: The solution is of another model.
        """
        return cls.from_answer(solution.constellation, solution.answer)

    @classmethod
    def from_answer(cls, item: Constellation, answer: Answer) -> "Trace":
        """`of`, for a caller that has no whole solution."""
        tracing = answer.tracing
        if tracing is None:
            raise InputError(f"{item.name}: its solution has no tracing; solve it with the model tracer")
        outline = [item.frame.to_file(line) for line in tracing.lines]
        return cls(item.name, answer.level, item.file_dots, np.array(tracing.chances), outline, answer.verdict)

    def __repr__(self) -> str:
        return f"<Trace {self.name!r:.60}: {(self.chances > 0.5).sum():,} of {len(self.dots):,} dots, {self.verdict}>"

    def described(self) -> dict[str, Any]:
        """What `trace --json` prints."""
        outline = [line.round(2).tolist() for line in self.outline]
        return vars(self) | {"dots": self.dots.round(2).tolist(), "chances": self.chances.tolist(), "outline": outline}
