"""What the user states about their files: columns, geometry, synonyms and exclusion rules."""

from collections import Counter
from os import PathLike
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import Field, PositiveFloat, field_validator, model_validator

from gensearch_study.files import Checked, read_settings
from gensearch_study.trials import NO_ANSWER, OTHER

Role = Literal["observer", "stimulus", "answer", "truth", "level", "rt", "confidence", "drawing", "practice", "mouse"]
TimeUnit = Literal["s", "ms"]
Units = Literal["height", "norm", "pix"]
Size = tuple[PositiveFloat, PositiveFloat]

JOINER = " + "  # between several columns that play one role
EACH_FILE = "(file)"  # as the observer's column: each file, or each session in it, is one participant


class PsychoPyGeometry(Checked):
    """Where PsychoPy showed the image, which it does not save."""

    units: Units
    size: PositiveFloat | Size  # one number is the height of a square image
    centre: tuple[float, float] = (0, 0)
    window: Size | None = None  # pixels
    mouse_units: Units | None = None  # the window's units, if they are not the image's

    @model_validator(mode="after")
    def _window_known(self) -> Self:
        needs_window = self.units == "norm" or self.mouse_units not in (None, self.units)
        if needs_window and self.window is None:
            raise ValueError("these units need window = [width, height], in pixels")
        return self


class JsPsychGeometry(Checked):
    """What jsPsych showed and does not save."""

    size: PositiveFloat | Size | None = None  # of the background image in pixels; by default that of the solved file
    choices: list[str] = Field(default_factory=list)  # the buttons' labels, if the files do not hold them


class FileSettings(Checked):
    """Settings that hold for some files only."""

    names: list[str] = Field(default_factory=list)  # each a file's name, or the end of its path
    rt_unit: TimeUnit | None = None
    columns: dict[Role, str] = Field(default_factory=dict)


class Exclusions(Checked):
    """The rules that leave trials or participants out. `exclusions.py` applies them."""

    participants: list[str] = Field(default_factory=list)
    stimuli: list[str] = Field(default_factory=list)
    min_rt: float | None = None
    max_rt: float | None = None
    min_trials: int | None = None
    min_accuracy: Annotated[float, Field(ge=0, le=1)] | None = None
    shrunk: bool = False
    interrupted: bool = False
    timed_out: bool = False


class ImportSettings(Checked):
    """How to read people's files. The fields are those of the TOML file for `--settings`, and all are optional.

    Args:
        simulated: Whether to label the participants as simulated.
        classes: The classes that answers are sorted into. By default they are the model's or the set's.
        rt_unit: "s" or "ms", the unit of the saved response times.
        columns: The column for each role, such as `{"answer": "key_resp.keys"}`.
        psychopy: Where PsychoPy showed the image, such as `{"units": "height", "size": 0.8}`.
        jspsych: The `size` of a sketchpad's image, and the `choices` on buttons.
        synonyms: For a class, the answers that always mean it.
        accept: For a true class, further answers that count as right on its own stimuli.
        exclude: The rules that leave trials or participants out, such as `{"min_rt": 0.3}`.
        truths: The true class of each stimulus whose file does not say what it shows.
        truths_from_names: Whether a name like `OBJECT_LEVEL` gives a true class and a level that are not stated.
        files: `rt_unit` and `columns` for the files with certain `names`.

    Raises:
        pydantic.ValidationError: If a field is unknown or has a wrong value.
    """

    simulated: bool = False
    classes: list[str] = Field(default_factory=list)
    rt_unit: TimeUnit | None = None
    columns: dict[Role, str] = Field(default_factory=dict)
    psychopy: PsychoPyGeometry | None = None
    jspsych: JsPsychGeometry = JsPsychGeometry()
    synonyms: dict[str, list[str]] = Field(default_factory=dict)
    accept: dict[str, list[str]] = Field(default_factory=dict)
    exclude: Exclusions = Exclusions()
    truths: dict[str, str] = Field(default_factory=dict)
    truths_from_names: bool = False
    files: list[FileSettings] = Field(default_factory=list)

    def for_file(self, path: Path) -> FileSettings:
        """Return the first of `files` that names this path or an end of it, or else empty settings."""
        endings = {"/".join(path.parts[start:]) for start in range(len(path.parts))}
        endings.add(path.as_posix())
        return next((each for each in self.files if endings.intersection(each.names)), FileSettings())

    @field_validator("classes")
    @classmethod
    def _distinct(cls, classes: list[str]) -> list[str]:
        for name, count in Counter([*classes, OTHER, NO_ANSWER]).items():
            if count > 1:
                raise ValueError(f"{name} is already there; name it once")
        return classes


def settings_from(given: str | PathLike[str] | ImportSettings | None) -> ImportSettings:
    """Return the settings that were given as an object, as the path of a TOML file, or not at all."""
    if given is None:
        return ImportSettings()
    if isinstance(given, ImportSettings):
        return given
    return read_settings(ImportSettings, Path(given))
