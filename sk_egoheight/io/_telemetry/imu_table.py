"""Tables of acceleration, as phone loggers and research glasses export them."""

import os
import re
from contextlib import suppress
from itertools import product

import numpy as np
import pandas as pd
from scipy.constants import g

from sk_egoheight._utils.faults import raise_together
from sk_egoheight.io._tables.table import Table, column_key, read_table
from sk_egoheight.io._video.limits import MAX_HOURS, MAX_TABLE_BYTES

_SECONDS = {"s": 1.0, "sec": 1.0, "seconds": 1.0, "ms": 1e-3, "us": 1e-6, "μs": 1e-6, "ns": 1e-9}
_CLOCKS = ("canonical_timestamp", "capture_timestamp", "tracking_timestamp", "timestamp", "time")
# Column names in order of preference, with the factor to SI units. NaN leaves it to the values.
_TIMES = {
    "time": np.nan,
    "seconds_elapsed": 1.0,
    **{f"{name}_{unit}": f for name in (*_CLOCKS, "t") for unit, f in _SECONDS.items()},
    **dict.fromkeys((*_CLOCKS, "t"), np.nan),
}
_ACCELEROMETERS = (
    *("accel", "accl", "acc", "acceleration", "accelerometer", "total_acceleration", "a_rs_s"),
    *("gf", "a", "linear_acceleration", "user_acceleration", ""),
)
_ACCELERATION_UNITS = {"": np.nan, "m_s_2": 1.0, "m_s2": 1.0, "msec2": 1.0, "g": g}
_GYROSCOPES = ("gyro", "gyr", "gyroscope", "angular_velocity", "w_rs_s", "w")
_ROTATION_UNITS = {"": 1.0, "rad_s": 1.0, "rad_s_1": 1.0, "radsec": 1.0, "deg_s": np.pi / 180}
_TIME_OF_DAY = re.compile(r"(\d+):(\d\d):(\d\d)[:.,](\d+)")  # Physics Toolbox writes 14:03:59:127.
_LARGE_BYTES = 2**22  # Read as text, a table takes 25 times its size in memory.
_MIN_RATE = 10.0  # Hz: over three samples to a running step
# Hz. Units of time are 1000 apart, so just one puts the rate between this and 1000 times this.
_SLOWEST_LOGGER = 4.0
_MIN_SECONDS = 2.0  # a few steps
_GRAVITY_IN_G = (0.7, 1.4)  # An acceleration that stays this large is gravity, in units of g.
_MAX_ACCELERATION = 5 * g  # in the median, for anything that is carried


def _axis_columns(names: tuple[str, ...], units: dict[str, float]) -> dict[tuple[str, ...], float]:
    return {
        tuple(column_key(f"{name}{joint}{axis} {unit}") for axis in "xyz"): factor
        for name, joint, (unit, factor) in product(names, ("_", ""), units.items())
    }


_ACCELERATIONS = _axis_columns(_ACCELEROMETERS, _ACCELERATION_UNITS)
_ROTATION_RATES = _axis_columns(_GYROSCOPES, _ROTATION_UNITS)


def read_imu_table(path: str) -> np.ndarray:
    """Return rows of seconds, acceleration in m/s^2 and, if the table has it, rotation in rad/s."""
    if os.path.isfile(path) and _LARGE_BYTES < os.path.getsize(path) <= MAX_TABLE_BYTES:
        with suppress(ValueError):  # Unless it is all plain numbers, the careful reader takes over.
            return imu_from_frame(pd.read_csv(path, dtype=float, index_col=False), path)
    table = read_table(path, required=[list(_TIMES), *zip(*_ACCELERATIONS, strict=True)])
    return _samples(table)


def imu_from_frame(frame: pd.DataFrame, name: str) -> np.ndarray:
    """Return what `read_imu_table` does, for a table in memory. Its index may be the time."""
    frame = frame.reset_index(drop=frame.index.name is None or frame.index.name in frame)
    cells = frame.rename(columns=lambda header: column_key(str(header)))
    cells = cells.loc[:, ~cells.columns.duplicated()].replace([np.inf, -np.inf], np.nan)
    for column, kind in cells.dtypes.items():
        if kind.kind == "m":
            cells[column] = cells[column].dt.total_seconds()
        elif kind.kind in "iuf":
            cells[column] = cells[column].astype(float)
        else:
            cells[column] = cells[column].astype(str).fillna("").astype(object)
    return _samples(Table(name, cells, {key: key for key in cells}))  # type: ignore[arg-type]


def _samples(table: Table) -> np.ndarray:
    clock = next((column for column in _TIMES if column in table), None)
    axes, gyro = (
        next((names for names in choices if all(name in table for name in names)), ())
        for choices in (_ACCELERATIONS, _ROTATION_RATES)
    )
    if not (clock and axes):
        raise ValueError(f"{table.path}: it needs the columns time, accel_x, accel_y and accel_z")
    faults: list[Exception] = []
    columns = [table.numbers(name, faults=faults) for name in (*axes, *gyro)]
    samples = np.column_stack([_times(table, clock, faults), *columns])
    raise_together(faults)
    # Loggers leave cells empty where only another sensor had news, and repeat or swap rows.
    samples = samples[np.isfinite(samples[:, :4]).all(1)]
    samples = samples[np.unique(samples[:, 0], return_index=True)[1]]
    if len(samples) < _MIN_RATE * _MIN_SECONDS:
        raise ValueError(f"{table.path}: only {len(samples)} rows have a time and an acceleration")
    samples[:, 0] -= samples[0, 0]
    samples[:, 0] *= _time_factor(table, clock, samples[:, 0])
    samples[:, 1:4] *= _acceleration_factor(table, axes, samples[:, 1:4])
    samples[:, 4:] *= _ROTATION_RATES.get(gyro, 1.0)
    return samples


def _times(table: Table, column: str, faults: list[Exception]) -> np.ndarray:
    cells = table.cells[column]
    if not cells.head().astype(str).str.contains(":").any():
        return table.numbers(column, faults=faults)
    cells = cells.str.replace(_TIME_OF_DAY, r"\1:\2:\3.\4", regex=True)
    dated = cells.where(~cells.str.match(r"\d+:"), "2000-01-01 " + cells)
    moments = pd.to_datetime(dated, format="ISO8601", errors="coerce", utc=True)
    unread = cells[moments.isna() & (cells != "")].head(1)
    faults += [table.fault(row, f"{cell!r} is not a time") for row, cell in unread.items()]
    return (moments - moments.min()).dt.total_seconds().to_numpy()


def _time_factor(table: Table, column: str, times: np.ndarray) -> float:
    interval, factor = np.median(np.diff(times)), _TIMES[column]
    if np.isnan(factor):
        factor = min(1000.0 ** -np.ceil(np.log10(interval * _SLOWEST_LOGGER) / 3), 1.0)
    rate, seconds = 1 / (interval * factor), times[-1] * factor
    if seconds > MAX_HOURS * 3600:
        raise ValueError(f"{table.path}: {column} spans over {MAX_HOURS} hours. Does it jump?")
    if round(rate) < _MIN_RATE or seconds < _MIN_SECONDS:
        raise ValueError(
            f"{table.path}: {column} gives {rate:.3g} samples a second for {seconds:.3g} s, and "
            f"{_MIN_RATE:g} a second for {_MIN_SECONDS:g} s are needed. If the unit is another, "
            "name it in the header: time_s, time_ms, time_us or time_ns"
        )
    return factor


def _acceleration_factor(table: Table, axes: tuple[str, ...], values: np.ndarray) -> float:
    factor = _ACCELERATIONS[axes]
    if np.isnan(factor):
        seconds = np.array_split(values, max(len(values) // 200, 1))  # 200 rows span some steps.
        steady = np.median([np.linalg.norm(part.mean(0)) for part in seconds])
        factor = g if _GRAVITY_IN_G[0] < steady < _GRAVITY_IN_G[1] else 1.0
    if (size := factor * np.median(np.linalg.norm(values, axis=1))) > _MAX_ACCELERATION:
        raise ValueError(f"{table.path}: an acceleration of {size:.0f} is not in m/s^2 or in g")
    return factor
