"""A table of walks and their heights."""

import os
import re

import numpy as np
import pandas as pd
from sklearn.utils import Bunch

from sk_egoheight._core.rows import ragged
from sk_egoheight._utils.faults import raise_together
from sk_egoheight.io._tables.table import Table, name_key, read_table
from sk_egoheight.io._video.probe import check_video
from sk_egoheight.io._video.source import Video

_CM_PER_UNIT = {"cm": 1.0, "m": 100.0, "mm": 0.1, "in": 2.54, "inches": 2.54, "ft": 30.48}
_HEIGHT_COLUMNS = {f"height_{unit}": factor for unit, factor in _CM_PER_UNIT.items()}
_HEIGHT_COLUMNS["height"] = 1.0
_PLAUSIBLE = {"height": (20, 260, "cm"), "fov": (10, 179, "degrees"), "fps": (0.01, 10000, "fps")}
_FACT_UNITS = {"fov": {"°": 1.0, "deg": 1.0, "degrees": 1.0}, "fps": {"fps": 1.0, "hz": 1.0}}
_FACT_COLUMNS = {"fov_degrees": "fov", "fov_deg": "fov", "fov": "fov", "fps": "fps"}


def load_egoheights(path: str | os.PathLike[str], *, min_seconds: float = 0.0) -> Bunch:
    """Load a table of first-person walks, and check each of its videos.

    Every fault in the table and its files is listed in one error.

    Parameters
    ----------
    path : path
        A CSV, TSV or .xlsx table with the columns ``video`` (a file or a folder of frames,
        relative to the table), ``height_cm`` (of the camera) and ``person``. The columns
        ``mount``, ``background``, ``fov`` (degrees), ``fps`` and ``imu`` (a table of
        acceleration, relative to this one) are optional.
    min_seconds : float, default=0
        Also list the videos that are shorter than this.

    Returns
    -------
    Bunch
        ``videos`` (paths, or `Video` rows where the table gives ``fov``, ``fps`` or ``imu``),
        ``heights`` in cm, ``groups`` (the people), ``mounts`` and ``backgrounds`` (None without
        the column), each of shape (n_videos,); and ``frame``, the whole table as a DataFrame.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> from PIL import Image
    >>> from sk_egoheight import load_egoheights
    >>> with tempfile.TemporaryDirectory() as name:
    ...     folder = pathlib.Path(name)
    ...     (folder / "walk").mkdir()
    ...     Image.new("L", (27, 48)).save(folder / "walk" / "1.png")
    ...     _ = (folder / "labels.csv").write_text("video;height_m;person\\nwalk;1,5;007\\n")
    ...     data = load_egoheights(folder / "labels.csv")
    >>> data.heights, data.groups
    (array([150.]), array(['007'], dtype=object))
    """
    table = read_table(path, required=["video", list(_HEIGHT_COLUMNS), "person"])
    height_column, *others = (column for column in _HEIGHT_COLUMNS if column in table)
    if others and others != ["height"]:
        raise ValueError(f"{path}: both {height_column} and {others[0]} give the height. Keep one")

    faults: list[Exception] = [
        table.fault(row, f"{column} is empty")
        for column in ("video", "person")
        for row in table.cells.index[table.cells[column] == ""]
    ]
    height_units = {"": _HEIGHT_COLUMNS[height_column], **_CM_PER_UNIT}
    heights = _plausible(table, height_column, height_units, faults, needed=True)
    fact_columns = {column: fact for column, fact in _FACT_COLUMNS.items() if column in table}
    facts = {
        fact: _plausible(table, column, _FACT_UNITS[fact], faults, needed=False)
        for column, fact in fact_columns.items()
    }
    if "imu" in table:
        facts["imu"] = _imu_paths(table, faults)
    paths = table.paths("video")
    videos = [
        Video(path, **{fact: values.item(position) for fact, values in facts.items()})
        for position, path in enumerate(paths)
    ]
    faults += _video_faults(table, videos, min_seconds)
    raise_together(faults)

    known = {"video": paths, "height_cm": heights, "person": table.names("person"), **facts}
    for column in ("mount", "background"):
        if column in table:
            known[column] = ragged(map(name_key, table.cells[column]))
    kept = {
        header: _numbers_or_text(table, column)
        for column, header in table.headers.items()
        if column not in (*known, *fact_columns, height_column)
    }
    return Bunch(
        videos=ragged(video if video.facts else video.source for video in videos),
        heights=heights,
        groups=known["person"],
        mounts=known.get("mount"),
        backgrounds=known.get("background"),
        frame=pd.DataFrame(known | kept),
    )


def _plausible(
    table: Table, column: str, units: dict[str, float], faults: list[Exception], needed: bool
) -> np.ndarray:
    unreadable: list[Exception] = []
    values = table.numbers(column, units=units, faults=unreadable).round(9)
    faults += unreadable
    reported = {str(fault).partition(f": {column} ")[0] for fault in unreadable}
    low, high, unit = _PLAUSIBLE[column.partition("_")[0]]
    for position, (row, cell) in enumerate(table.cells[column].items()):
        value = values[position]
        if np.isnan(value):
            if needed and f"{table.path}, row {row}" not in reported:
                faults.append(table.fault(row, f"{column} has no value"))
        elif not low <= value <= high:
            cause = f"{column} {cell!r} means {value:g} {unit}, outside {low:g} to {high:g}"
            hint = ". Name another unit in the header or the cell" if needed else ""
            faults.append(table.fault(row, cause + hint))
            values[position] = np.nan
    return values


def _imu_paths(table: Table, faults: list[Exception]) -> np.ndarray:
    paths = ragged(table.paths("imu"))
    paths[table.cells["imu"] == ""] = None
    faults += [
        FileNotFoundError(str(table.fault(row, f"{path}: no such file")))
        for row, path in zip(table.cells.index, paths, strict=True)
        if path and not os.path.isfile(path)
    ]
    return paths


def _video_faults(table: Table, videos: list[Video], min_seconds: float) -> list[Exception]:
    faults: list[Exception] = []
    first_rows: dict[tuple[int, int], int] = {}
    for (row, cell), video in zip(table.cells["video"].items(), videos, strict=True):
        if not cell:
            continue
        try:
            check_video(video, min_seconds)
        except (ValueError, OSError) as error:
            faults.append(type(error)(str(table.fault(row, error))))
            continue
        status = os.stat(video)  # The same file under two names would still leak between folds.
        first = first_rows.setdefault((status.st_dev, status.st_ino or hash(video.name)), row)
        if first != row:
            faults.append(table.fault(row, f"{cell} is listed twice, first in row {first}"))
    return faults


def _numbers_or_text(table: Table, column: str) -> np.ndarray:
    cells = table.cells[column].to_numpy()
    not_numbers: list[Exception] = []
    values = table.numbers(column, faults=not_numbers)
    is_code = any(re.fullmatch(r"0\d+|\d{16,}", cell) for cell in cells)
    return cells if not_numbers or is_code or (np.isnan(values) != (cells == "")).any() else values
