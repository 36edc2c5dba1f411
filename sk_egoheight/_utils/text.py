"""Numbers and names as the reports and the command line show them."""

from collections.abc import Sequence


def number(value: float | None, digits: int = 1) -> str:
    return "-" if value is None else f"{value:z.{digits}f}"


def span(ends: Sequence[float] | None, digits: int = 1) -> str:
    return "-" if ends is None else " to ".join(number(end, digits) for end in ends)


def printable(text: object) -> str:
    """Spell out control characters, which a terminal would obey."""
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in str(text))
