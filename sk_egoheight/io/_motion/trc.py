"""Track Row Column (TRC) files."""

import io
from itertools import islice

import numpy as np
import pandas as pd

from sk_egoheight.io._motion.record import FilePath, Motion, check_positive, point_motion, reading


def read_trc(path: FilePath) -> Motion:
    """Read the points of a TRC file.

    Times are the file's own, except that frame 1, the first of a capture, is always at 0.

    Parameters
    ----------
    path : path-like
        The file.

    Returns
    -------
    Motion
        Positions in metres, on the file's axes. Empty cells and points at (0, 0, 0) are NaN.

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
        with file.open(encoding="utf-8-sig") as stream:
            lines = list(islice(filter(str.strip, stream), 5))
            body = stream.read()
        facts = dict(zip(lines[1].lower().split(), lines[2].split(), strict=False))
        rate = check_positive(_number(facts["datarate"]), "DataRate")
        separator = "\t" if "\t" in lines[3] else None
        names = [name.strip() for name in lines[3].split(separator)[2:] if name.strip()]
        if len(names) != int(facts["nummarkers"]):
            raise ValueError(f"it names {len(names)} markers but counts {facts['nummarkers']}")
        values = _parse_rows(body, 2 + 3 * len(names), separator)
        if len(values) < max(int(facts["numframes"]), 1):
            raise ValueError(f"it holds {len(values)} of its {facts['numframes']} frames")
        numbers, times = values[:, 0], values[:, 1]
        if not (np.diff(numbers, prepend=-np.inf) > 0).all() or np.isnan(times).any():
            raise ValueError("every row needs a time, and a frame number above the one before")
        # The Time column is often rounded to fewer digits than the rate needs.
        regular = times[0] + (numbers - numbers[0]) / rate
        if np.abs(regular - times).max() < 0.006:
            times = regular
        if (np.diff(times) <= 0).any():
            raise ValueError("its times do not increase")
        times = times - (times[0] if numbers[0] == 1 else 0)
        return point_motion(times, values[:, 2:].reshape(len(times), -1, 3), names, facts["units"])


def _number(text: str) -> float:
    return float(text.replace(",", "."))


def _parse_rows(text: str, n_columns: int, separator: str | None) -> np.ndarray:
    text = text.replace(",", ".")
    columns = range(n_columns)
    try:
        if text and not text.isspace():
            return np.loadtxt(text.split("\n"), delimiter=separator, usecols=columns, ndmin=2)
    except ValueError:
        pass  # Some cells are empty, which only the slower pandas reads.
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
