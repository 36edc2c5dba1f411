"""Tables with one pose a row."""

import re
from collections.abc import Sequence

import numpy as np

from sk_egoheight._utils.faults import raise_together
from sk_egoheight.io._motion.record import METRES_PER_UNIT, FilePath, Motion, MotionError
from sk_egoheight.io._tables.table import Table, read_table
from sk_egoheight.pose._rotations import wrap_degrees
from sk_egoheight.pose._skeleton import ANGLE_NAMES

_SECONDS_PER_UNIT = {"": 1.0, "_s": 1.0, "_sec": 1.0, "_seconds": 1.0, "_ms": 0.001}
_SECONDS = {
    clock + unit: factor
    for clock in ("time", "t", "timestamp")
    for unit, factor in _SECONDS_PER_UNIT.items()
} | {"seconds": 1.0}
_FRAMES = ("frame", "frame_index", "frame_number", "frame_no", "frame_id")
_IMAGES = ("image", "filename", "file")
_BOX = ("left", "top", "right", "bottom")
_NOTES = {"video", "person", "subject", "action", "sequence", "trial", "note", "notes", "index"}
_NUMERIC = re.compile(r"\W*\d")
_DEGREES_PER_UNIT = {"deg": 1.0, "degrees": 1.0, "rad": 180 / np.pi, "radians": 180 / np.pi}
_ANGLE_WORD = re.compile(r"angle|rotation|euler|flexion|duction|(^|_)(rot|yaw|pitch|roll|twist)")


def read_pose_table(path: FilePath, *, angular: bool | None = None) -> Motion:
    """Read a CSV, TSV or .xlsx table with one pose a row.

    A column ``time`` (seconds), ``frame`` or ``image`` places each row; with none of them, the
    rows are the video's frames in order. ``left``, ``top``, ``right`` and ``bottom`` give the
    person's window. The other columns of numbers are the targets, and an empty cell is a gap.

    Parameters
    ----------
    path : path-like
        The table.
    angular : bool, optional
        Whether the targets are angles. By default the headers say: ``knee (deg)`` and
        ``knee_flexion`` are angles, and ``knee_x``, ``knee_y``, ``knee_z`` are positions.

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
    table = _read(path)
    has_boxes = all(side in table for side in _BOX)
    reserved = {*_SECONDS, *_FRAMES, *_IMAGES, *_NOTES, *(_BOX if has_boxes else ())}
    columns = [
        key
        for key, cells in table.cells.items()
        if key not in reserved and not key.endswith("_std") and any(map(_NUMERIC.match, cells))
    ]
    if not columns:
        raise MotionError(f"{table.path}: no column holds an angle or a position")
    if clocks := [key for key in columns if key.startswith(("time_", "timestamp_"))]:
        raise MotionError(f"{table.path}: give {table.headers[clocks[0]]} as time, in seconds")
    names, units = zip(*map(_split_unit, columns), strict=True)
    if len(set(names)) < len(names):
        raise MotionError(f"{table.path}: a target appears twice, in different units")
    unit, factors = _common_unit(table, names, units, angular)

    faults: list[Exception] = []
    marks = {"\N{DEGREE SIGN}": 1.0, **_DEGREES_PER_UNIT} if unit == "deg" else {}
    poses = np.column_stack(
        [
            table.numbers(column, units=marks | {"": factor}, faults=faults)
            for column, factor in zip(columns, factors, strict=True)
        ]
    )
    boxes = [table.numbers(side, faults=faults) for side in _BOX] if has_boxes else None
    raise_together(faults)
    times, frames = _times(table), _frames(table)
    rows = np.arange(len(table)) if times is None else np.argsort(times)
    if unit == "deg":
        _check_angles(table, columns, poses, rows)
    order = _target_order(names, unit)
    return Motion(
        None if times is None else times[rows],
        (wrap_degrees(poses) if unit == "deg" else poses)[rows][:, order],
        tuple(names[column] for column in order),
        unit,
        frames=None if frames is None else frames[rows],
        boxes=None if boxes is None else np.column_stack(boxes)[rows],
    )


def _read(path: FilePath) -> Table:
    try:
        return read_table(path, [(*_SECONDS, *_FRAMES, *_IMAGES)])
    except ValueError as error:
        if "no header row" not in str(error):
            raise
        table = read_table(path, ())
        if any(key[0].isdigit() for key in table.headers):
            raise
        return table


def _split_unit(column: str) -> tuple[str, str]:
    name, _, unit = column.rpartition("_")
    known = name and (unit in _DEGREES_PER_UNIT or unit in METRES_PER_UNIT)
    return (name, unit) if known else (column, "")


def _common_unit(
    table: Table, names: Sequence[str], units: Sequence[str], angular: bool | None
) -> tuple[str, list[float]]:
    """Return the unit of the result, and each column's factor to it."""
    if angular is None:
        angles = [
            unit in _DEGREES_PER_UNIT
            or "\N{DEGREE SIGN}" in table.headers.get(name, "")
            or (not unit and bool(_ANGLE_WORD.search(name)))
            for name, unit in zip(names, units, strict=True)
        ]
        angular = all(angles)
        if not angular and (any(angles) or not point_names(names)):
            raise MotionError(
                f"{table.path}: cannot tell whether {names[angles.index(False)]} is an angle. "
                "End every target's header in _deg, or give points as _x, _y and _z"
            )
    factors = _DEGREES_PER_UNIT if angular else METRES_PER_UNIT
    if angular or any(units):
        allowed = {*factors, ""} if angular else set(factors)
        if odd := [name for name, unit in zip(names, units, strict=True) if unit not in allowed]:
            raise MotionError(f"{table.path}: {odd[0]} needs a unit out of {', '.join(factors)}")
    unit = "deg" if angular else "m" if any(units) else ""
    return unit, [factors.get(each, 1.0) for each in units]


def _check_angles(table: Table, columns: list[str], poses: np.ndarray, rows: np.ndarray) -> None:
    """Refuse a code such as -999, which wrapping would hide. A heading may wind up gradually."""
    faults: list[Exception] = []
    for column in np.flatnonzero((np.abs(poses) > 360).any(axis=0)):
        known = rows[np.isfinite(poses[rows, column])]
        angles, cells = poses[known, column], table.cells[columns[column]]
        leaps = np.flatnonzero(np.abs(np.diff(angles)) > 360)
        wild = np.unique(leaps + (np.abs(angles[leaps + 1]) > np.abs(angles[leaps])))
        faults += [
            table.fault(row, f"{cells.name} is {cell!r}, beyond a full turn; leave a gap empty")
            for row, cell in cells.iloc[known[wild[np.abs(angles[wild]) > 360]]].items()
        ]
    raise_together(faults)


def point_names(target_names: Sequence[str]) -> list[str]:
    """Return the points if each target is the x, y or z of a whole one, and else nothing."""
    points = list(dict.fromkeys(name[:-2] for name in target_names))
    whole = {f"{point}_{axis}" for point in points for axis in "xyz"} == set(target_names)
    return points if whole else []


def _target_order(names: Sequence[str], unit: str) -> list[int]:
    """Put the body's 30 angles, or the coordinates of points, in their usual order."""
    if unit == "deg" and set(names) == set(ANGLE_NAMES):
        return [names.index(name) for name in ANGLE_NAMES]
    ordered = [f"{point}_{axis}" for point in point_names(names) for axis in "xyz"]
    return [names.index(name) for name in ordered or names]


def _times(table: Table) -> np.ndarray | None:
    for column, factor in _SECONDS.items():
        if column in table and any(table.cells[column]):
            times = table.numbers(column, units={"": factor, "s": 1.0, "ms": 0.001})
            return _check_keys(table, column, times, np.isnan(times))
    return None


def _frames(table: Table) -> np.ndarray | None:
    for column in filter(table.__contains__, _IMAGES):
        names = np.array([re.split(r"[\\/]", cell)[-1] for cell in table.cells[column]])
        return _check_keys(table, column, names, names == "")
    for column in filter(table.__contains__, _FRAMES):
        numbers = table.numbers(column)
        usable = (numbers >= 0) & (numbers < 2**31) & (numbers == np.rint(numbers))
        return _check_keys(table, column, numbers, ~usable).astype(int)
    return None


def _check_keys(table: Table, column: str, keys: np.ndarray, bad: np.ndarray) -> np.ndarray:
    """Return `keys`, which place the rows, if each is usable and unique."""
    repeated = np.ones(len(keys), bool)
    repeated[np.unique(keys, return_index=True)[1]] = False
    cells = table.cells[column]
    for mask, cause in ((bad, "cannot place a pose"), (repeated, "is listed twice")):
        raise_together(
            [table.fault(row, f"{column} {cell!r} {cause}") for row, cell in cells[mask].items()]
        )
    return keys
