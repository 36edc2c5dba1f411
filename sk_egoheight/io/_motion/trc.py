"""Track Row Column (TRC) files."""

import csv
import io
import re
from contextlib import suppress
from itertools import islice

import numpy as np

from sk_egoheight.io._motion.record import (
    FilePath,
    Motion,
    check_positive,
    open_text,
    point_motion,
    reading,
)
from sk_egoheight.io._tables.numbers import to_float

# A Time column is rounded to hundredths of a second at worst.
_LARGEST_ROUNDING_SECONDS = 0.006
_AXIS = re.compile(r"[\W_]?[xyz]$", re.I)


def read_trc(path: FilePath) -> Motion:
    """Read the points of a TRC file.

    Times are the file's own. Cells may be separated by tabs, commas, semicolons or spaces.

    Parameters
    ----------
    path : path-like
        The file.

    Returns
    -------
    Motion
        Positions in metres, on the file's axes. Empty cells and points at (0, 0, 0) are NaN.
        Points are named as by :func:`read_c3d`.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> lines = ["PathFileType 4", "DataRate NumFrames NumMarkers Units", "60 1 1 mm"]
    >>> lines += ["Frame# Time Knee", "X1 Y1 Z1", "1 0.0 100 500 250"]
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = pathlib.Path(folder, "knee.trc")
    ...     _ = path.write_text("\\n".join(lines))
    ...     motion = read_trc(path)
    >>> motion.target_names, motion.poses.tolist()
    (('Knee_x', 'Knee_y', 'Knee_z'), [[0.1, 0.5, 0.25]])
    """
    with reading(path, "TRC") as file:
        with open_text(file) as stream:
            lines = list(islice((line for line in stream if line.strip("\t\n ,;")), 5))
            # Some scripts leave out the fifth line, which only says X1, Y1 and so on.
            body = lines[4] * lines[4].lstrip()[0].isdigit() + stream.read()
        separator = _separator(lines[1])
        keys, cells = (
            _cells(line, None if separator == "\t" else separator) for line in lines[1:3]
        )
        facts = dict(zip(map(str.lower, keys), cells, strict=False))
        rate = check_positive(to_float(facts["datarate"]), "DataRate")
        names = _marker_names(lines[3], int(to_float(facts["nummarkers"])))
        values = _parse_rows(body, 2 + 3 * len(names), separator)
        if len(values) < max(to_float(facts["numframes"]), 1):
            raise ValueError(f"it holds {len(values)} of its {facts['numframes']} frames")
        times = _times(values[:, 0], values[:, 1], rate)
        return point_motion(times, values[:, 2:].reshape(len(times), -1, 3), names, facts["units"])


def _separator(line: str) -> str | None:
    """Return what separates the cells of `line`, or None for spaces."""
    return next((mark for mark in "\t;," if mark in line), None)


def _cells(line: str, separator: str | None) -> list[str]:
    cells = next(csv.reader([line], delimiter=separator)) if separator else line.split()
    return [cell.strip() for cell in cells]


def _marker_names(line: str, count: int) -> list[str]:
    """Return a name for every three columns. Cortex leaves its virtual markers out of `count`."""
    cells = _cells(line, _separator(line))[2:]
    names = [cell for cell in cells if cell]
    if len(names) == 3 * count and all(map(_AXIS.search, names)):  # Each column has its own.
        return [_AXIS.sub("", name) for name in names[::3]]
    if len(names) == sum(map(bool, cells[::3])) and len(names) != count:
        # Each name stands over its x, so an empty one is a marker with no label.
        names = cells[::3]
        while len(names) > count and not names[-1]:
            names.pop()
    if len(names) < count:
        raise ValueError(f"it names {len(names)} markers but counts {count}")
    if len(names) > count and not _separator(line):
        raise ValueError("its marker names hold spaces, so separate them with tabs")
    return names


def _times(numbers: np.ndarray, times: np.ndarray, rate: float) -> np.ndarray:
    """Return the Time column, with the digits that it lost if it was rounded."""
    if np.isnan(times).any():
        raise ValueError("every row needs a time")
    if len(times) > 1 and np.isclose(np.median(np.diff(times)) * rate, 1000, rtol=0.1):
        times = times / 1000  # They are milliseconds.
    regular = times[0] + (numbers - numbers[0]) / rate
    decimals = next((d for d in range(9) if (times.round(d) == times).all()), 9)
    if np.abs(regular - times).max() <= min(10.0**-decimals, _LARGEST_ROUNDING_SECONDS):
        times = regular
    if (np.diff(times) <= 0).any():
        raise ValueError("its times do not increase")
    return times


def _parse_rows(text: str, n_columns: int, separator: str | None) -> np.ndarray:
    text = text if separator == "," else text.replace(",", ".")
    text = text.replace("(ind)", "")  # Windows spells a gap -nan(ind).
    lines, columns = text.split("\n"), range(n_columns)
    first = next(filter(None, map(str.strip, lines)), "")
    # Some programs write the header with tabs and the numbers with spaces, or the reverse.
    separator = _separator(first)
    if first:
        with suppress(ValueError):  # Only the slower pandas reads empty cells.
            return np.loadtxt(lines, delimiter=separator, usecols=columns, ndmin=2)
    import pandas as pd

    # The line of zeros fixes the width, since rows end early when their last markers are lost.
    rows = pd.read_csv(
        io.StringIO((separator or " ").join("0" * n_columns) + "\n" + text),
        sep=separator or r"\s+",
        header=None,
        usecols=columns,
        dtype=float,
        skipinitialspace=True,
    )
    return rows.dropna(how="all").to_numpy()[1:]
