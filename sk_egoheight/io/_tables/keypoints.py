"""Tables of the 17 COCO keypoints that another detector found, in pixels."""

import os
import re
from collections.abc import Iterable
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from sk_egoheight.io._tables.names import spelling, words
from sk_egoheight.io._tables.numbers import is_gap_code
from sk_egoheight.io._tables.read import table_from_frame, table_in
from sk_egoheight.io._tables.rows import read_sheets
from sk_egoheight.io._tables.table import Table
from sk_egoheight.io._tables.targets import CONFIDENCE_WORDS
from sk_egoheight.pose._capture.joint_names import sided_spellings
from sk_egoheight.pose._stick_figure import KEYPOINT_NAMES, LIMB_KEYPOINTS

_SPELLINGS = {"nose": 0} | {
    spelt: index
    for index, name in enumerate(KEYPOINT_NAMES[1:], 1)
    for spelt in sided_spellings(*name.split("_"))
}
_NUMBERED = re.compile(r"(?:k|kp|kpt|keypoints?|joint|j|p|pt|point|landmark|lm)?(\d+)")
_CHANNELS = {"x": 0, "y": 1} | dict.fromkeys((*CONFIDENCE_WORDS, "probability", *"cspv"), 2)
_CHANNEL_NAMES = ("x", "y", "confidence")
_POINT_COLUMN = re.compile(
    r"(keypoint|kpt?|joint|landmark|bodypart|part|point)s?(name|id|index|idx)?|name"
)
_KEYS = ("frame", "time")
# A detector puts joints that are out of view a little beyond 0 to 1, and a few of them far beyond.
_LARGEST_NORMALISED, _NORMALISED_SHARE = 2.0, 0.9
_LEAST_PER_CENT = 10  # A median score over this is in per cent. Heat maps pass 1 only a little.
_ONE_PERSON = "Keep the keypoints of one person"

_Read = tuple[np.ndarray, np.ndarray | None, np.ndarray | None]


def read_keypoint_table(source: Any) -> _Read:
    """Read one person's keypoints from a CSV, TSV, .xlsx or .npy file, a DataFrame or an array.

    Returns (n, 17, 3) x, y and confidence from 0 to 1, in COCO's order; the frame numbers, or
    None; and the seconds, or None. The rows are in order of frame or time. A missing point has a
    position of NaN and a confidence of 0.
    """
    is_path = isinstance(source, str | os.PathLike)
    if isinstance(source, pd.DataFrame) or (is_path and Path(source).suffix.lower() != ".npy"):
        table = _read_table(source)
        path, (keypoints, frames, times) = table.path, _from_table(table)
    else:
        path = Path(source).expanduser() if is_path else Path("keypoints")
        keypoints, frames, times = _from_array(path if is_path else source, path), None, None
    position, confidence = keypoints[..., :2], keypoints[..., 2]
    missing = (~np.isfinite(position) | is_gap_code(position)).any(axis=2)
    missing |= (position == 0).all(axis=2) | (position == -1).all(axis=2)
    if missing.all():
        raise ValueError(f"{path}: it holds no keypoint")
    if np.quantile(np.abs(position[~missing]), _NORMALISED_SHARE) <= _LARGEST_NORMALISED:
        raise ValueError(
            f"{path}: the coordinates are normalised to 0..1, and pixels are needed. "
            "Multiply x by the frame's width and y by its height"
        )
    confidence[:] = np.where(missing, 0, np.nan_to_num(confidence, nan=1.0))
    if np.median(confidence[~missing]) > _LEAST_PER_CENT:
        confidence /= 100
    np.clip(confidence, 0, 1, out=confidence)
    position[missing] = np.nan
    return keypoints, frames, times


def _from_array(source: Any, path: Path) -> np.ndarray:
    try:
        array = np.array(np.load(source) if source is path else source, float)
    except (ValueError, EOFError, TypeError) as error:
        raise ValueError(f"{path}: not a NumPy array of numbers") from error
    if array.ndim == 2 and array.shape[1] in (34, 51):
        array = array.reshape(len(array), 17, -1)
    if array.ndim not in (3, 4) or array.shape[-2:] not in ((17, 2), (17, 3)):
        raise ValueError(f"{path}: its shape is {array.shape}, not (frames, 17, 2 or 3)")
    if array.ndim == 4:
        if 1 not in array.shape[:2]:
            raise ValueError(f"{path}: its shape {array.shape} holds several people. {_ONE_PERSON}")
        array = array.reshape(-1, *array.shape[2:])
    return array if array.shape[2] == 3 else np.dstack([array, np.ones(array.shape[:2])])


def _read_table(source: str | os.PathLike[str] | pd.DataFrame) -> Table:
    """Read it, and join DeepLabCut's levels of scorer, individuals, bodyparts and coords."""
    if isinstance(source, pd.DataFrame):
        if "individuals" in source.columns.names:
            _check_individuals("the DataFrame", source.columns.get_level_values("individuals"))
        outer = list(range(source.columns.nlevels - 2))
        return table_from_frame(source.droplevel(outer, axis=1), "the DataFrame")
    sheets = read_sheets(source)
    for row in (row for sheet in sheets for row in sheet.top if row):
        if row[0] == "individuals":
            _check_individuals(source, row[1:])
    return table_in(sheets, (*_KEYS, "x", "y"))


def _check_individuals(path: object, individuals: Iterable[str]) -> None:
    if len(set(individuals) - {"", "single"}) > 1:
        raise ValueError(f"{path}: it holds several people. {_ONE_PERSON}")


def _from_table(table: Table) -> _Read:
    table.find([], _KEYS)
    frames, times = map(table.keys, _KEYS)
    keys = frames if frames is not None else times
    parsed = {column: _split(header) for column, header in table.headers.items()}
    point_columns = [c for c in table.headers if _POINT_COLUMN.fullmatch(spelling(c))]
    is_long = point_columns and {("", 0), ("", 1)} <= set(parsed.values())
    if keys is None and is_long:
        raise ValueError(f"{table.path}: with one row a keypoint, it needs a frame or time column")
    _, first, rows = np.unique(
        np.arange(len(table)) if keys is None else keys, return_index=True, return_inverse=True
    )
    if is_long:
        values, slots = _long_form(table, parsed, point_columns)
        kept = slots >= 0
        _check_one_person(table, (17 * rows + slots)[kept], table.cells.index[kept])
        keypoints = np.full((len(first), 17, 3), np.nan)
        keypoints[rows[kept], slots[kept]] = values[kept]
    else:
        _check_one_person(table, rows, table.cells.index)
        keypoints = _wide_form(table, parsed)[first]
    frames, times = (None if each is None else each[first] for each in (frames, times))
    return keypoints, frames, times


def _check_one_person(table: Table, slots: np.ndarray, numbers: pd.Index) -> None:
    if len(again := numbers[pd.Index(slots).duplicated()]):
        raise table.fault(again[0], f"several people are in one frame. {_ONE_PERSON}")


def _split(header: str) -> tuple[str, int] | None:
    """Return the point and the channel: `LKnee_x` gives ("lknee", 0)."""
    parts = [word for word in words(header) if word not in ("px", "pixel", "pixels", "pos")]
    for channel, point in ((parts[-1:], parts[:-1]), (parts[:1], parts[1:])):
        if channel and channel[0] in _CHANNELS:
            return "".join(point), _CHANNELS[channel[0]]
    joined = "".join(parts)
    return (joined[:-1], _CHANNELS[joined[-1]]) if joined[-1:] in ("x", "y", "c") else None


def _coco_indices(table: Table, points: set[str]) -> dict[str, int]:
    """Place names by their spelling. Numbers are COCO's only if there are 17, from 0 or from 1."""
    indices = {point: _SPELLINGS[point] for point in points if point in _SPELLINGS}
    numbers = {point: int(match[1]) for point in points if (match := _NUMBERED.fullmatch(point))}
    if numbers and not indices:
        used = set(numbers.values())
        start = int(17 in used and 0 not in used)
        if max(used) - start > 16:
            raise ValueError(
                f"{table.path}: its keypoints are numbered up to {max(used)}, so they are not "
                "COCO's 17. Name them, as in left_knee_x"
            )
        indices = {point: number - start for point, number in numbers.items()}
    placed = {KEYPOINT_NAMES[index] for index in indices.values()}
    if absent := [name for name in KEYPOINT_NAMES[LIMB_KEYPOINTS] if name not in placed]:
        raise ValueError(
            f"{table.path}: it has no x and y for {', '.join(absent)}. "
            "Name the columns as in left_knee_x, left_knee_y and left_knee_confidence"
        )
    return indices


def _channels(
    table: Table, parsed: dict[str, tuple[str, int] | None], points: list[str]
) -> np.ndarray:
    """Return the x, y and confidence of the one keypoint that `points` spell."""
    values = np.full((len(table), 3), np.nan)
    for channel, name in enumerate(_CHANNEL_NAMES):
        found = [c for c, split in parsed.items() if split in [(p, channel) for p in points]]
        if len(found) > 1:
            both = " and ".join(table.headers[column] for column in found[:2])
            raise ValueError(f"{table.path}: both {both} give one keypoint's {name}. Keep one")
        if found:
            values[:, channel] = table.numbers(found[0], units={"px": 1.0})
    return values


def _wide_form(table: Table, parsed: dict[str, tuple[str, int] | None]) -> np.ndarray:
    splits = set(filter(None, parsed.values()))
    points = {point for point, _ in splits if {(point, 0), (point, 1)} <= splits}
    # A prefix that every point has, such as `pose_`, says nothing; two of them are two people.
    prefixes = {point.removesuffix("leftknee") for point in points if point.endswith("leftknee")}
    if len(prefixes) > 1:
        raise ValueError(f"{table.path}: its columns hold several people. {_ONE_PERSON}")
    prefix = "".join(prefixes)
    indices = _coco_indices(table, {point.removeprefix(prefix) for point in points})
    spelt = ([prefix + point for point, i in indices.items() if i == index] for index in range(17))
    return np.stack([_channels(table, parsed, points) for points in spelt], axis=1)


def _long_form(
    table: Table, parsed: dict[str, tuple[str, int] | None], columns: list[str]
) -> tuple[np.ndarray, np.ndarray]:
    """Return each row's x, y and confidence, and its keypoint's index or -1. Names beat numbers."""
    spelt = cache(lambda cell: spelling(cell.removesuffix(".0")))
    choices = [pd.Series(table.text(column)).map(spelt) for column in columns]
    points = max(choices, key=lambda each: (each.isin(_SPELLINGS).sum(), each.nunique()))
    indices = _coco_indices(table, set(points))
    return _channels(table, parsed, [""]), points.map(indices).fillna(-1).to_numpy(int)
