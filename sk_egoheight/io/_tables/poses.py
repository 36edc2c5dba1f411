"""Tables with one pose a row."""

import re
import warnings
from dataclasses import replace

import numpy as np
import pandas as pd

from sk_egoheight._utils.faults import raise_together
from sk_egoheight.io._motion.record import FilePath, Motion, MotionError, point_names
from sk_egoheight.io._tables.exports import read_export
from sk_egoheight.io._tables.names import DEGREES, METRES, column_key
from sk_egoheight.io._tables.numbers import is_gap_code
from sk_egoheight.io._tables.read import table_in
from sk_egoheight.io._tables.rows import read_sheets
from sk_egoheight.io._tables.table import Table
from sk_egoheight.io._tables.targets import Target, choose_targets
from sk_egoheight.pose._rotations import wrap_degrees
from sk_egoheight.pose._skeleton import ANGLE_NAMES

_KEYS = ("time", "frame", "image")
_LABELS = (*_KEYS, "video", "person", "action", "fps", "rate", "other")
_NOTES = ("sequence", "trial", "note", "notes", "index", "id", "status", "unnamed_0")
_BOX = ("left", "top", "right", "bottom")
_LOST_POINTS = (0, -1, -99, 999)  # Where x, y and z are all one of these, the point was not seen.
# Capture at up to 250 Hz steps by this many milliseconds or more. A few rows show no rate.
_LEAST_MILLISECONDS, _FEWEST_STEPS = 4, 5
# A time that goes up by less for each frame is seconds: as milliseconds it would be over 2 kHz.
_LONGEST_FRAME_SECONDS = 0.5


def read_pose_table(path: FilePath, *, angular: bool | None = None) -> Motion:
    """Read a CSV, TSV or .xlsx table with one pose a row.

    A column ``time`` (seconds), ``frame`` or ``image`` places each row; with none of them, the
    rows are the video's frames in order. ``left``, ``top``, ``right`` and ``bottom`` give the
    person's window. The other columns of numbers are the targets, and an empty cell is a gap.
    The exports of Vicon Nexus, OptiTrack Motive and Qualisys are read as they are.

    Parameters
    ----------
    path : path-like
        The table.
    angular : bool, optional
        Whether the targets are angles. By default the headers say: ``knee (deg)`` and
        ``knee_flexion`` are angles, and ``knee_x``, ``knee_y``, ``knee_z`` are positions.
        Of a table that has both, it chooses which to read; the default is then the angles, if
        every header names its unit.

    Returns
    -------
    Motion
        Degrees, or metres where the headers name a unit of length.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = pathlib.Path(folder, "poses.csv")
    ...     _ = path.write_text("Time;Knee (deg)\\n0;12,5\\n0,5;14\\n")
    ...     motion = read_pose_table(path)
    >>> motion.target_names, motion.poses.tolist()
    (('knee',), [[12.5], [14.0]])
    """
    sheets = read_sheets(path)
    if (export := read_export(sheets, angular)) is None:
        return _motion(table_in(sheets, _KEYS), angular)
    motion = _motion(export, angular)
    # Markers keep their capitals, as they do in the same trial's C3D file.
    labels = [header.rpartition(" (")[0] for header in export.headers.values()]
    spelt = dict(zip(map(column_key, labels), labels, strict=True))
    return replace(motion, target_names=tuple(spelt.get(n, n) for n in motion.target_names))


def _motion(table: Table, angular: bool | None) -> Motion:
    table.find([], _KEYS)
    _check_one_video(table)
    has_boxes = all(side in table.headers for side in _BOX)
    reserved = {column for meaning in _LABELS for column in table.candidates(meaning)}
    reserved |= {column for meaning in _KEYS for column in table.lookalikes(meaning)}
    reserved |= {*_NOTES, *(_BOX if has_boxes else ())}
    columns = [column for column in table.headers if column not in reserved]
    targets, unit = choose_targets(table, columns, angular)
    targets = _in_order(targets, unit)
    names = tuple(target.name for target in targets)

    faults: list[Exception] = []
    units = {"deg": DEGREES, "m": METRES, "": {}}[unit]
    factors = np.array([units.get(target.unit, 1.0) for target in targets])
    poses = np.column_stack(
        [
            table.numbers(target.column, units=units | {"": factor}, faults=faults)
            for target, factor in zip(targets, factors, strict=True)
        ]
    )
    boxes = [table.numbers(side, faults=faults) for side in _BOX] if has_boxes else None
    raise_together(faults)
    frames = _frames(table)
    times = _times(table, frames)
    rows = np.arange(len(table))
    if times is not None and frames is not None:  # Some videos give two frames one timestamp.
        rows = np.lexsort((frames, times))
    elif times is not None:
        rows = np.argsort(_unique(table, "time", times))
    written = (poses / factors).round(6)
    if unit == "deg":
        poses[:, (is_gap_code(written) | np.isnan(poses)).all(axis=0)] = np.nan
        _check_angles(table, [target.column for target in targets], poses, rows)
        poses = wrap_degrees(poses)
    else:
        poses[_lost(written, bool(point_names(names)))] = np.nan
    return Motion(
        None if times is None else times[rows],
        poses[rows],
        names,
        unit,
        frames=None if frames is None else frames[rows],
        boxes=None if boxes is None else np.column_stack(boxes)[rows],
    )


def _check_one_video(table: Table) -> None:
    """`egoheight pose predict` puts all of its videos in one table."""
    if {"video", "status"} <= set(table.headers) and len(videos := set(table.text("video"))) > 1:
        raise MotionError(
            f"{table.path}: it holds the poses of {len(videos)} videos. Keep the rows of one"
        )


def _lost(written: np.ndarray, are_points: bool) -> np.ndarray:
    """Mark the positions that are a code for a gap. A point that never leaves 0 is the origin."""
    if not are_points:
        return is_gap_code(written)
    points = written.reshape(len(written), -1, 3)
    x, y, z = np.moveaxis(points, 2, 0)
    lost = (x == y) & (y == z) & np.isin(x, _LOST_POINTS)
    if lost.any():
        lost &= np.nan_to_num(points).any(axis=(0, 2))
    return np.repeat(lost | is_gap_code(x) | is_gap_code(y) | is_gap_code(z), 3, axis=1)


def _check_angles(table: Table, columns: list[str], poses: np.ndarray, rows: np.ndarray) -> None:
    """Refuse a code such as -999, which wrapping would hide. A heading may wind up gradually."""
    faults: list[Exception] = []
    for column in np.flatnonzero((np.abs(poses) > 360).any(axis=0)):
        known = rows[np.isfinite(poses[rows, column])]
        angles, cells = poses[known, column], table.cells[columns[column]]
        jumps = np.flatnonzero(np.abs(np.diff(angles)) > 360)
        outliers = np.unique(jumps + (np.abs(angles[jumps + 1]) > np.abs(angles[jumps])))
        faults += [
            table.fault(row, f"{cells.name} is {cell!r}, beyond a full turn; leave a gap empty")
            for row, cell in cells.iloc[known[outliers[np.abs(angles[outliers]) > 360]]].items()
        ]
    raise_together(faults)


def _in_order(targets: list[Target], unit: str) -> list[Target]:
    """Put the body's 30 angles, or the coordinates of points, in their usual order."""
    named = {target.name: target for target in targets}
    if unit == "deg" and set(named) == set(ANGLE_NAMES):
        return [named[name] for name in ANGLE_NAMES]
    ordered = [f"{point}_{axis}" for point in point_names(list(named)) for axis in "xyz"]
    return [named[name] for name in ordered or named]


def _times(table: Table, frames: np.ndarray | None) -> np.ndarray | None:
    """Return seconds. With no unit named, refuse numbers whose steps suggest a smaller one."""
    times = table.keys("time")
    if times is None or len(steps := np.diff(np.unique(times))) < _FEWEST_STEPS:
        return times
    column, step = table.columns["time"], np.median(steps)
    is_stated = table.unit("time") or "seconds" in column
    if step < _LEAST_MILLISECONDS or is_stated or re.search("[:sm]", table.text(column)[0]):
        return times
    message = (
        f"{table.path}: {table.headers[column]} goes up by {step:g} a row, which is long for "
        "seconds. Name its unit in the header: time_ms, time_us, time_ns or time_s"
    )
    if frames is not None and frames.dtype.kind == "U":  # Rows are paired by name, not by time.
        warnings.warn(f"{message}. It is read as seconds", stacklevel=2)
    elif frames is None or np.ptp(times) >= _LONGEST_FRAME_SECONDS * np.ptp(frames):
        raise MotionError(message)
    return times


def _frames(table: Table) -> np.ndarray | None:
    """Return the name of each row's image, or else its frame number."""
    if column := table.columns.get("image"):
        names = np.array([re.split(r"[\\/]", cell)[-1] for cell in table.text(column)])
        # A `file` column that never changes names the video or the trial.
        if len(set(names)) > 1 or len(table.columns) == 1 or len(table) == 1:
            table.refuse(column, names == "", "cannot place a pose")
            return _unique(table, "image", names)
    numbers = table.keys("frame")
    return None if numbers is None else _unique(table, "frame", numbers)


def _unique(table: Table, meaning: str, keys: np.ndarray) -> np.ndarray:
    table.refuse(table.columns[meaning], pd.Index(keys).duplicated(), "is listed twice")
    return keys
