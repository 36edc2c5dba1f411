"""Numbers as people type them: decimal commas, thousands marks, units, feet and inches."""

import re
from collections.abc import Iterable, Mapping

import numpy as np

from sk_egoheight.io._tables.names import name_key, spelling

_NO_VALUE = {"", "na", "n/a", "n.a.", "nan", "-nan", "<na>", "null", "none", "-", "--", "#n/a"}
_NUMBER = re.compile(r"([+-]?(?:\d+[.,]?\d*|[.,]\d+)(?:e[+-]?\d+)?) ?((?:[^\d\s.,:+-][^.,]*)?)\.?")
_GROUPED = re.compile(r"[+-]?[1-9]\d{0,2}(?P<mark>[., '])\d{3}((?P=mark)\d{3})*(?!(?P=mark)|\d)")
_MAYBE_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2}([.,])\d{3}")
_FEET_AND_INCHES = re.compile(
    r"(\d+) ?(?:'|ft\.?|feet|foot)[ -]*(\d+(?:[.,]\d+)?) ?(?:\"|''|in\.?|inch|inches)?"
)
_MINUTES_AND_SECONDS = re.compile(r"(?:(\d+):)?(\d+):([0-5]\d(?:[.,]\d+)?)")
_TYPOGRAPHY = str.maketrans("\u2212\u2013\u2014\u2018\u2019\u2032\u201c\u201d", "---'''\"\"")
_SIGNS = {"'": "ft", '"': "in", "''": "in"}
# What capture software writes for "no value": -999, ±9999 and so on, or a huge number.
_GAP_CODES = [-999, -999.9, -999.99] + [
    sign * round(10**digits - step, 3)
    for sign in (1, -1)
    for digits in range(4, 10)
    for step in (1, 0.1, 0.01, 0.001)
]
_HUGE = 1e9


def has_value(cell: str) -> bool:
    return _plain(cell) not in _NO_VALUE


def is_gap_code(values: np.ndarray) -> np.ndarray:
    is_code = np.abs(values) >= -_GAP_CODES[0]  # Only these few need looking up.
    is_code[is_code] = np.isin(values[is_code], _GAP_CODES)
    return is_code | (np.abs(values) >= _HUGE)


def decimal_marks(cells: Iterable[str]) -> set[str]:
    """Return the marks that some cell uses in a way that can only be decimal."""
    matches = (_NUMBER.fullmatch(_ungrouped(_plain(cell))) for cell in cells)
    sure = "".join(m[1] for m in matches if m and not _MAYBE_THOUSANDS.fullmatch(m[1]))
    return {mark for mark in ".," if mark in sure}


def parse_number(cell: str, units: Mapping[str, float], marks: set[str]) -> float:
    """Read one cell, or raise ValueError with the end of a sentence about it.

    `units` gives the factor for each suffix, "" for none. `1,234` and `1.234` are read only if
    theirs is the one decimal mark in `marks`.
    """
    plain = _plain(cell)
    if plain in _NO_VALUE:
        return np.nan
    text = _ungrouped(plain)
    if "ft" in units and (parts := _FEET_AND_INCHES.fullmatch(text)) and to_float(parts[2]) < 12:
        return int(parts[1]) * units["ft"] + to_float(parts[2]) * units["in"]
    if "min" in units and (parts := _MINUTES_AND_SECONDS.fullmatch(text)):
        minutes = 60 * int(parts[1] or 0) + int(parts[2])
        return minutes * units["min"] + to_float(parts[3]) * units["s"]
    match = _NUMBER.fullmatch(text)
    unit = match and (_SIGNS.get(match[2]) or spelling(match[2]) or match[2])
    if match is None or unit is None or unit not in units or np.isinf(to_float(match[1])):
        raise ValueError(f"is {cell!r}, which is not a number")
    if (unsure := _MAYBE_THOUSANDS.fullmatch(match[1])) and marks != {unsure[1]}:
        raise ValueError(
            f"{cell!r} is ambiguous: {unsure[1]!r} may mark thousands. "
            "Use one decimal mark in the whole table, and no thousands mark"
        )
    return to_float(match[1]) * units[unit]


def _plain(cell: str) -> str:
    return cell.lower() if cell.isascii() else name_key(cell).translate(_TYPOGRAPHY)


def to_float(number: str) -> float:
    """Read a number with either decimal mark, and no thousands mark."""
    return float(number.replace(",", "."))


def _ungrouped(text: str) -> str:
    """Drop the thousands marks that can be nothing else, as in `1 234` and `1.234,5`."""
    if not (match := _GROUPED.match(text)):
        return text
    rest = text[match.end() :]
    if match["mark"] in ".," and not match[2] and not re.match(r"[.,]\d", rest):
        return text
    return match[0].replace(match["mark"], "") + rest
