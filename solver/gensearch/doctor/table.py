"""The doctor's timings as the Markdown table that the manual shows."""

from typing import Any, NamedTuple

from gensearch.doctor.timing import Timing

HEADING = "<!-- Written by gensearch doctor -->"
NAMED_VERSIONS = ("gensearch", "python", "torch", "triton", "numba", "ray")


class Cell(NamedTuple):
    """One workload in one place: its timing, or else why there is none."""

    place: str  # the column, such as "In process"
    workload: str  # the row
    timing: Timing | None
    problem: str | None = None

    def __str__(self) -> str:
        return described(self.timing) if self.timing else str(self.problem)


def described(timing: Timing) -> str:
    """For example "2.20 ms, 455 a second (3 runs of 4,096: 2.10 to 2.31)"."""
    figure = f"{_milliseconds(timing.median)} ms"
    sample = f"{len(timing.seconds)} run{'s' * (len(timing.seconds) > 1)}"
    if timing.set_size > 1:
        figure += f", {_three_digits(1 / timing.median)} a second"
        sample += f" of {timing.set_size:,}"
    if len(timing.seconds) > 1:
        sample += f": {_milliseconds(min(timing.seconds))} to {_milliseconds(max(timing.seconds))}"
    if timing.is_cut_short:
        sample += "; cut short"
    return f"{figure} ({sample})"


def markdown_table(cells: list[Cell], machine: dict[str, Any], gpu_names: list[str], date: str) -> str:
    """A table with a row for each workload and a column for each place, under a sentence that gives the method.

    Args:
        cells: Every workload in every place.
        machine: As `described_machine` gives it.
        gpu_names: The GPUs that work, or none if the CPU was timed.
        date: The day of the measurement.
    """
    places = list(dict.fromkeys(cell.place for cell in cells))
    rows = [["Time for each search", *places], ["---"] * (len(places) + 1)]
    texts = {(cell.workload, cell.place): str(cell).replace("|", r"\|") for cell in cells}
    for workload in dict.fromkeys(cell.workload for cell in cells):
        rows.append([workload, *(texts[workload, place] for place in places)])

    versions = ", ".join(
        f"{name} {machine['versions'][name]}" for name in NAMED_VERSIONS if name in machine["versions"]
    )
    lines = [
        HEADING,
        f"Measured on {date}, on {_hardware(machine, gpu_names)}.",
        f"Versions: {versions}.",
        "Each figure is the median by the clock, after a warm-up, for generated digits at level 11.",
        "",
        *(f"| {' | '.join(row)} |" for row in rows),
    ]
    return "\n".join(lines) + "\n"


def _hardware(machine: dict[str, Any], gpu_names: list[str]) -> str:
    processor = f"{machine['cores']} core{'s' * (machine['cores'] > 1)} of {machine['processor']}"
    if not gpu_names:
        return f"{processor}, with no GPU"
    drivers = [gpu["driver_version"] for gpu in machine["gpus"] if "driver_version" in gpu]
    driver = f" with driver {drivers[0]}" if drivers else ""
    gpus = f"{gpu_names[0]}{driver}"
    if len(gpu_names) > 1:
        gpus += f" (the first of {len(gpu_names)} GPUs, all of which the server may use)"
    return f"{gpus}, and {processor}"


def _milliseconds(seconds: float) -> str:
    return _three_digits(1_000 * seconds)


def _three_digits(number: float) -> str:
    return f"{number:,.0f}" if number >= 99.95 else f"{number:#.3g}"
