"""Results as a table for people, a row at a time."""

from rich.cells import set_cell_size
from rich.console import Console
from rich.text import Text

from gensearch_cli.brief import Brief, Step
from gensearch_cli.output import printable
from gensearch_core.statistics import wilson_interval

MOST_NAME_WIDTH = 40
LEAST_CLASS_WIDTH = 8
UNKNOWN_CLASS_WIDTH = 18  # for when the model of later rows is not known yet
ELLIPSIS = "..."
FIGURES = ("verdict", "confidence", "evidence", "covered", " IOU")


class ResultsTable:
    """Prints each result as it comes, and the accuracy at the end.

    Args:
        longest_name: The length of the longest name of a stimulus, which sets the width of the first column.
    """

    def __init__(self, longest_name: int) -> None:
        self._console = Console(soft_wrap=True)
        self._name_width = min(max(longest_name, len("name")), MOST_NAME_WIDTH)
        self._class_width = 0  # until the first row sets it
        self._right = 0
        self._scored = 0
        self._unscored = 0  # those that have a true label, which is not one of the model's

    def add(self, brief: Brief) -> None:
        """Print one result's row, after the headings if it is the first."""
        item = brief.description
        true_name = item["true_name"] or "-"
        correct = item["correct"]
        if not self._class_width:
            widest = brief.longest_class or UNKNOWN_CLASS_WIDTH
            self._class_width = min(max(widest, len(true_name), LEAST_CLASS_WIDTH), MOST_NAME_WIDTH)
            self._print_row("name", "answer", "truth", FIGURES, "bold")

        figures = (
            item["verdict"] or "-",
            "-" if item["confidence"] is None else f"{item['confidence']:.0%}",
            f"{item['evidence']:.1f}",
            f"{len(item['covered'])}/{len(item['dots'])}",
            _iou(item["iou_dots"]),
        )
        self._print_row(item["name"], item["label_name"], true_name, figures, "red" if correct is False else "")
        if brief.steps:
            self._print_generations(brief.steps)

        if correct is not None:
            self._scored += 1
            self._right += correct
        elif item["true_label"] is not None:
            self._unscored += 1

    def finish(self) -> None:
        """Print the accuracy, if any true class was known."""
        if self._scored:
            low, high = wilson_interval(self._right, self._scored)
            counts = f"{self._right} of {self._scored}"
            print(f"\nAccuracy: {self._right / self._scored:.1%} ({counts}; 95% interval {low:.1%} to {high:.1%})")
        if self._unscored:
            print(f"Not scored: {self._unscored:,}, which seem to be of another kind and have only a class's number")

    def _print_row(self, name: str, answer: str, truth: str, figures: tuple[str, ...], style: str) -> None:
        cells = [_fitted(name, self._name_width), _fitted(answer, self._class_width), _fitted(truth, self._class_width)]
        cells += [figure.rjust(len(title)) for figure, title in zip(figures, FIGURES, strict=True)]
        if style:
            self._console.print(Text("  ".join(cells), style))
        else:  # A plain row skips rich, which takes several times as long.
            print("  ".join(cells), flush=True)

    def _print_generations(self, steps: list[Step]) -> None:
        self._console.print(Text("\ngeneration  fitness  IOU(dots)  IOU(mistakes)  class", "bold"))
        for step in steps:
            dots = _iou(step.overlap.iou_dots)
            mistakes = _iou(step.overlap.iou_mistakes)
            print(f"{step.number:10}  {step.fitness:7.1f}  {dots:>9}  {mistakes:>13}  {printable(step.class_name)}")


def _fitted(text: str, width: int) -> str:
    """A long name keeps its end, which is where the items of a set differ."""
    shown = printable(text)
    if len(shown) > width:
        kept = width - len(ELLIPSIS)
        shown = ELLIPSIS + shown[-kept:]
    return set_cell_size(shown, width)


def _iou(value: float | None) -> str:
    return "-" if value is None else f"{value:.2f}"
