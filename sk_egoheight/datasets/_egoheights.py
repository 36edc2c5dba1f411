"""A table of walks and their heights."""

import os
import re
from collections.abc import Sequence

import numpy as np
import pandas as pd
from sklearn.utils import Bunch

from sk_egoheight._core.rows import ragged
from sk_egoheight._utils.faults import raise_together
from sk_egoheight.io._tables.listed_videos import repeated_videos
from sk_egoheight.io._tables.names import name_key
from sk_egoheight.io._tables.numbers import has_value
from sk_egoheight.io._tables.read import read_table
from sk_egoheight.io._tables.table import RowError, Table
from sk_egoheight.io._video.probe import check_video
from sk_egoheight.io._video.source import Video

_PLAUSIBLE = {
    "height": (20, 260, "cm"),
    "fov": (10, 179, "degrees"),
    "fps": (0.01, 10000, "fps"),
    "speed": (0.01, 15, "m/s"),
    "distance": (0.01, 10**6, "m"),
}
_SCALE_FACTS = ("speed", "distance")
_SIZES = ("step_length", "ceiling", "path_width")
_DECIMAL = re.compile(r"\d+[.,](\d+) ?(ft|feet|')?\.?")
_INCHES = re.compile(r"0?[1-9]|1[01]")


def load_egoheights(
    path: str | os.PathLike[str], *, min_seconds: float = 0.0, use: Sequence[str] | None = None
) -> Bunch:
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
    use : sequence of {"speed", "distance"}, optional
        Give these columns to the estimators too. Either one fixes the scale, and so would give a
        test's answer away. By default they are only kept in ``frame``, and a warning says so;
        ``use=()`` does the same in silence.

    Returns
    -------
    Bunch
        ``videos`` (paths, or `Video` rows where the table gives facts such as ``fov``),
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
    asked = [use] if isinstance(use, str) else list(use or ())
    if not set(asked) <= set(_SCALE_FACTS):
        raise ValueError(f"use takes speed and distance, not {use!r}")
    optional = ["fov", "fps", "imu", "mount", "background"]
    table = read_table(path, ["video", "height", "person", *asked], optional)
    columns = table.columns
    _note_unused(table, quietly=use is not None)

    faults = table.empty_cells("video", "person") + _ambiguous_feet(table)
    heights = _plausible(table, "height", faults)
    facts = {
        fact: _plausible(table, fact, faults) for fact in ("fov", "fps", *asked) if fact in columns
    }
    if "imu" in columns:
        facts["imu"] = _imu_paths(table, faults)
    paths = table.paths(columns["video"])
    videos = [
        Video(path, **{fact: values.item(position) for fact, values in facts.items()})
        for position, path in enumerate(paths)
    ]
    raise_together(faults + _video_faults(table, videos, min_seconds) + repeated_videos(table))

    people = table.names(columns["person"])
    known = {"video": paths, "height_cm": heights, "person": people, **facts}
    for name in ("mount", "background"):
        if name in columns:
            known[name] = ragged(map(name_key, table.text(columns[name])))
    kept = {
        header: _numbers_or_text(table, column)
        for column, header in table.headers.items()
        if column not in (*columns.values(), *known)
    }
    return Bunch(
        videos=ragged(video if video.facts else video.source for video in videos),
        heights=heights,
        groups=known["person"],
        mounts=known.get("mount"),
        backgrounds=known.get("background"),
        frame=pd.DataFrame(known | kept),
    )


def _note_unused(table: Table, quietly: bool) -> None:
    def given(*meanings: str) -> list[str]:
        return [column for meaning in meanings for column in table.candidates(meaning)]

    table.note(given("start", "end"), "a labelled video is used whole, so cut it to the walk")
    if not quietly:
        advice = "it would give the scale away. To allow that, name it with use= or --use"
        table.note(given(*_SCALE_FACTS), advice)
        table.note(given(*_SIZES), "known sizes serve only predictions without a model")


def _ambiguous_feet(table: Table) -> list[Exception]:
    """People write 5.9 for 5'9". Only a fraction such as .75 shows that a column is decimal."""
    column, in_feet = table.columns["height"], table.unit("height") in ("ft", "feet", "ftin")
    fractions = {
        row: match[1]
        for row, cell in table.cells[column].items()
        if (match := _DECIMAL.fullmatch(name_key(cell))) and (in_feet or match[2]) and int(match[1])
    }
    if not all(map(_INCHES.fullmatch, fractions.values())):
        return []
    cause = "is ambiguous: decimal feet, or feet and inches? Write it as 5'9\", or in cm"
    header, cells = table.headers[column], table.cells[column]
    return [table.fault(row, f"{header} {cells[row]!r} {cause}") for row in fractions]


def _plausible(table: Table, meaning: str, faults: list[Exception]) -> np.ndarray:
    unreadable: list[Exception] = []
    values = table.quantity(meaning, unreadable).round(9)
    faults += unreadable
    reported = {fault.row for fault in unreadable if isinstance(fault, RowError)}
    low, high, unit = _PLAUSIBLE[meaning]
    column = table.columns[meaning]
    for position, (row, cell) in enumerate(table.cells[column].items()):
        header, value = table.headers[column], values[position]
        if np.isnan(value):
            if meaning == "height" and row not in reported:
                faults.append(table.fault(row, f"{header} has no value"))
        elif not low <= value <= high:
            cause = f"{header} {cell!r} means {value:g} {unit}, outside {low:g} to {high:g}"
            hint = ". Name another unit in the header or the cell" if meaning == "height" else ""
            faults.append(table.fault(row, cause + hint))
            values[position] = np.nan
    return values


def _imu_paths(table: Table, faults: list[Exception]) -> np.ndarray:
    column = table.columns["imu"]
    paths = ragged(table.paths(column))
    paths[[not has_value(cell) for cell in table.text(column)]] = None
    faults += [
        FileNotFoundError(str(table.fault(row, f"{path}: no such file")))
        for row, path in zip(table.cells.index, paths, strict=True)
        if path and not os.path.isfile(path)
    ]
    return paths


def _video_faults(table: Table, videos: list[Video], min_seconds: float) -> list[Exception]:
    faults: list[Exception] = []
    for row, video in zip(table.cells.index, videos, strict=True):
        try:
            if video.name:
                check_video(video, min_seconds)
        except (ValueError, OSError) as error:
            faults.append(type(error)(str(table.fault(row, error))))
    return faults


def _numbers_or_text(table: Table, column: str) -> np.ndarray:
    cells = table.cells[column].to_numpy()
    not_numbers: list[Exception] = []
    values = table.numbers(column, faults=not_numbers)
    is_code = any(re.fullmatch(r"0\d+|\d{16,}", cell) for cell in cells)
    return cells if not_numbers or is_code or (np.isnan(values) != (cells == "")).any() else values
