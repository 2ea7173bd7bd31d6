"""The task's one settings file."""

from typing import Annotated, Self

from pydantic import Field, PositiveFloat, model_validator

from gensearch_study.files import Checked

Text = Annotated[str, Field(pattern=r"\S")]
_DAY = 86_400  # seconds

# The settings that shape a trial. They may not change once data has been collected, while texts and links may.
PROCEDURE = {
    "matched",
    "seed",
    "size_degrees",
    "size_pixels",
    "distance_cm",
    "choices",
    "confidence_steps",
    "fixation_seconds",
    "drawing",
    "drawing_seconds",
    "answer_seconds",
}


class TaskSettings(Checked):
    """The fields of a task's TOML file. Paths start from the file's own folder."""

    title: Text = "Constellations"
    """Heads the consent page."""
    consent: Text
    """Plain text, as are `instructions` and `debrief`."""
    instructions: Text
    """Shown before the first picture."""
    debrief: Text
    """Shown after the last picture."""
    completion_url: Annotated[str, Field(pattern=r"^https?://\S+$")] | None = None
    """Shown at the end; `{id}` becomes the id."""
    id_parameters: list[str] = Field(["participant", "PROLIFIC_PID", "workerId", "id"], min_length=1)
    """The first of these in the address is the id."""

    stimuli: list[str] = Field(min_length=1)
    """Sets, folders or pictures."""
    practice: list[str] = Field(default_factory=list)
    """Shown first, without feedback."""
    matched: bool = False
    """Each participant sees each row's object in just one set."""
    seed: int = Field(0, ge=0)
    """Shuffles the stimuli."""
    simulated: bool = False
    """Labels the data as simulated."""

    size_degrees: float | None = Field(None, gt=0, lt=90)
    """Participants then measure their screen."""
    distance_cm: PositiveFloat | None = None
    """From the eyes; asked if not set."""
    size_pixels: int = Field(480, ge=160)
    """The size without that measurement."""
    fixation_seconds: float = Field(0.5, ge=0, le=60)
    """How long a cross is shown before each picture."""
    drawing: bool = True
    """Without it, the question stands under the stimulus."""
    drawing_seconds: float | None = Field(None, gt=0, le=_DAY)
    """The limit for looking and drawing."""
    answer_seconds: float | None = Field(None, gt=0, le=_DAY)
    """The limit for answering."""
    question: Text = "What is the object?"
    """Asked about each picture."""
    choices: list[Text] = Field(default_factory=list)
    """Buttons in place of a typed answer."""
    confidence_steps: int = Field(5, ge=2, le=10)
    """The number of buttons from Guessing to Certain."""

    @model_validator(mode="after")
    def _one_size(self) -> Self:
        if {"size_degrees", "size_pixels"} <= self.model_fields_set:
            raise ValueError("give size_degrees or size_pixels, not both")
        return self
