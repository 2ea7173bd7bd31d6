"""What a program's reader makes of a table: one row for each trial, and each place where someone responded."""

import re
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Literal

from gensearch_core.errors import InputError
from gensearch_study.importing.cells import plain
from gensearch_study.importing.settings import Role, TimeUnit
from gensearch_study.importing.tables import Row, Table
from gensearch_study.trials import Drawing

# An "index" is a button's place in a list that was not saved.
Kind = Literal["typed", "key", "choice", "index", "rating"]


@dataclass(frozen=True)
class Response:
    """A column in which participants responded. It may hold the answer, a confidence, or a key that only moves on."""

    column: str
    kind: Kind
    time_column: str | None = None
    prompt: str = ""  # what was asked, if the file says
    doubt: str = ""  # why it is the answer only if the user names it


@dataclass(frozen=True)
class Layout:
    """A program's table, in the form that `rows.read_trials` takes."""

    table: Table
    responses: list[Response]
    columns: dict[Role, str | None] = field(default_factory=dict)  # those that the program's reader has decided
    rt_unit: TimeUnit | None = None
    fallback_time_column: str | None = None  # for an answer that has no time of its own
    drawing: Callable[[Row, str], Drawing | None] | None = None  # from a row and its stimulus's name
    is_hand_made: bool = False  # so nothing says that its rows are one person's


class NoTrialsError(InputError):
    """The file has no trial, as when a session ended before its first one."""


class Screens:
    """Joins the rows of a program that writes one for each screen. A screen's cells get names like `rt of survey`."""

    def __init__(self) -> None:
        self.rows: list[Row] = []
        self._responses: dict[str, Response] = {}
        self._spellings: dict[str, str] = {}  # of each new column, by its name without case and punctuation
        self._trial: object = None
        self._screen_counts: Counter[str] = Counter()

    @property
    def responses(self) -> list[Response]:
        """Every response that any trial had."""
        return list(self._responses.values())

    def enter(self, trial: object, row: Row) -> None:
        """Add a screen's row to its trial, which keeps the first value that it is given for each column.

        Args:
            trial: Any value that is equal for the screens of one trial. A new trial starts whenever it changes.
            row: The screen's cells.
        """
        if trial != self._trial or not self.rows:
            self.rows.append(Row(row.place, {}, row.session))
            self._trial = trial
            self._screen_counts.clear()
        self.rows[-1].fill_from(row.cells)

    def numbered(self, screen: str) -> str:
        """Return a screen's name, with a number if this trial has had a screen of that name before."""
        self._screen_counts[screen] += 1
        count = self._screen_counts[screen]
        return screen if count == 1 else f"{screen} {count}"

    def put(self, column: str, screen: str, cell: str | None) -> str:
        """Keep one screen's cell in the current trial, and return the name of its new column."""
        name = f"{column} of {screen}"
        name = self._spellings.setdefault(plain(name), name)
        self.rows[-1].cells[name] = cell or ""
        return name

    def respond(
        self,
        column: str,
        screen: str,
        cell: str | None,
        kind: Kind,
        time_column: str,
        prompt: str = "",
        doubt: str = "",
    ) -> None:
        """Keep a cell as `put` does, and note its column as a `Response`. `prompt` may be HTML."""
        name = self.put(column, screen, cell)
        if name not in self._responses:
            self._responses[name] = Response(name, kind, time_column, re.sub(r"<[^<>]*>", " ", prompt), doubt)
