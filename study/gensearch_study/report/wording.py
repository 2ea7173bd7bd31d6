"""Small pieces of text that the pages and figures share."""

import math

VERDICT_WORDS = {"noise": "only noise"}  # the other verdicts need no other words


def counted(count: int, noun: str, plural: str = "") -> str:
    """Such as "1 trial" and "2,000 trials"."""
    if count == 1:
        return f"1 {noun}"
    return f"{count:,} {plural or noun + 's'}"


def three_decimals(value: float) -> str:
    """A number for a table, with a real minus sign. NaN gives nothing."""
    if math.isnan(value):
        return ""
    return f"{value:z.3f}".replace("-", "\N{MINUS SIGN}")


def verdict_words(verdict: object) -> str:
    """A search's verdict for a reader, and nothing where a model gives none."""
    if not isinstance(verdict, str):
        return ""
    return VERDICT_WORDS.get(verdict, verdict)


def short(text: object, length: int = 22) -> str:
    """A user's text, cut to fit on an axis, and without the control characters that XML forbids."""
    shown = "".join(filter(str.isprintable, str(text)))
    if len(shown) <= length:
        return shown
    return f"{shown[: length - 1]}…"
