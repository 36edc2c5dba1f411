"""Tables of acceleration, as phone loggers and research glasses export them."""

import os
import re
from contextlib import suppress

import numpy as np
import pandas as pd
from scipy.constants import g

from sk_egoheight._utils.faults import raise_together
from sk_egoheight.io._tables.names import MEANINGS, SECONDS
from sk_egoheight.io._tables.numbers import is_gap_code
from sk_egoheight.io._tables.read import table_from_frame, table_in
from sk_egoheight.io._tables.rows import MAX_TABLE_BYTES, read_sheets
from sk_egoheight.io._tables.table import Table
from sk_egoheight.io._video.limits import MAX_HOURS

# Best first: one that has gravity also tells which way is down.
_ACCELEROMETERS = [[name + axis for axis in "xyz"] for name in ("accel_", "a", "linear_accel_", "")]
_GYROSCOPE = ["gyro_x", "gyro_y", "gyro_z"]
_TIME_OF_DAY = re.compile(r"(\d+):(\d\d):(\d\d)[:.,](\d+)")  # Physics Toolbox writes 14:03:59:127.
_LARGE_BYTES = 2**22  # Read as text, a table takes 25 times its size in memory.
_MIN_RATE = 10.0  # Hz: over three samples to a running step
# Hz. Units of time are 1000 apart, so just one puts the rate between this and 1000 times this.
_SLOWEST_LOGGER = 4.0
_MIN_SECONDS = 2.0  # a few steps
_GRAVITY_IN_G = (0.7, 1.4)  # An acceleration that stays this large is gravity, in units of g.
_GRAVITY_WINDOW_ROWS = 200  # Some steps at any usual rate, over which all but gravity averages out.
_MAX_ACCELERATION = 5 * g  # in the median, for anything that is carried
# rad/s, in the median. A runner's camera stays below it, and a walker's in deg/s lies above it.
_MAX_ANGULAR_SPEED = 3.0
_CLOCK_TOLERANCE = 0.05  # of the log's span; a time of arrival lags the sensor's far less


def read_imu_table(path: str) -> np.ndarray:
    """Return rows of seconds, acceleration in m/s^2 and, if the table has it, rotation in rad/s."""
    if os.path.isfile(path) and _LARGE_BYTES < os.path.getsize(path) <= MAX_TABLE_BYTES:
        with suppress(ValueError):  # Unless it is all plain numbers, the careful reader takes over.
            return imu_from_frame(pd.read_csv(path, dtype=float, index_col=False), path)
    meanings = ["time", *(axis for axes in _ACCELEROMETERS for axis in axes)]
    return _samples(table_in(read_sheets(path), meanings))


def imu_from_frame(frame: pd.DataFrame, name: str) -> np.ndarray:
    """Return what `read_imu_table` does, for a table in memory. Its index may be the time."""
    return _samples(table_from_frame(frame, name))


def _samples(table: Table) -> np.ndarray:
    axes, gyro = _find_sensors(table)
    faults: list[Exception] = []
    columns = [table.numbers(table.columns[name], faults=faults) for name in (*axes, *gyro)]
    clock, times = _clock(table, faults)
    raise_together(faults)
    samples = np.column_stack([times, *columns])
    samples[:, 1:][is_gap_code(samples[:, 1:])] = np.nan
    # Loggers leave cells empty where only another sensor had news, and repeat or swap rows.
    samples = samples[np.isfinite(samples[:, :4]).all(1)]
    samples = samples[np.unique(samples[:, 0], return_index=True)[1]]
    if len(samples) < _MIN_RATE * _MIN_SECONDS:
        raise ValueError(f"{table.path}: only {len(samples)} rows have a time and an acceleration")
    samples[:, 0] -= samples[0, 0]
    samples[:, 0] *= _time_factor(table, clock, samples[:, 0])
    samples[:, 1:4] *= _acceleration_factor(table, axes, samples[:, 1:4])
    if gyro:
        samples[:, 4:] *= _rotation_factor(table, samples[:, 4:])
    return samples


def _find_sensors(table: Table) -> tuple[list[str], list[str]]:
    """Return the meanings of the accelerometer's axes, and the gyroscope's if there is one."""
    present = [axes for axes in _ACCELEROMETERS if any(map(table.candidates, axes))]
    whole = [axes for axes in present if all(map(table.candidates, axes))]
    axes = (whole or present or _ACCELEROMETERS)[0]
    gyro = _GYROSCOPE if any(map(table.candidates, _GYROSCOPE)) else []
    needed = [*axes, *gyro] if table.candidates("time") else ["time", *axes, *gyro]
    table.find(needed, [] if gyro else _GYROSCOPE[:1])
    spare = [column for others in whole[1:] for name in others for column in table.candidates(name)]
    table.note(spare, f"{table.headers[table.columns[axes[0]]]} gives the acceleration")
    return axes, gyro


def _clock(table: Table, faults: list[Exception]) -> tuple[str, np.ndarray]:
    """Return the steadiest clock's column and times. Loggers write several, which must agree."""
    clocks = {}
    unreadable: list[Exception] = []
    for column in table.candidates("time"):
        before = len(unreadable)
        times = _times(table, column, unreadable)
        if len(unreadable) == before:
            clocks[column] = times
    if not clocks:
        faults += unreadable
        return column, times
    table.note(
        [c for c in table.candidates("time") if c not in clocks], "it cannot be read as time"
    )
    normalised = {column: _normalised(times) for column, times in clocks.items()}
    best = min(clocks, key=lambda column: _jitter(normalised[column]))
    for column, clock in normalised.items():
        if len(gaps := (clock - normalised[best]).abs().dropna()):
            tick = 1 / clock.nunique()  # A coarse clock, of whole seconds say, lags by up to this.
            if gaps.median() > _CLOCK_TOLERANCE + tick:
                names = " and ".join(
                    table.headers[each] for each in clocks if each in (best, column)
                )
                raise ValueError(f"{table.path}: both {names} give time, and they differ. Keep one")
    return best, clocks[best]


def _normalised(times: np.ndarray) -> pd.Series:
    """Return the times from 0 to 1, whatever their origin and unit."""
    elapsed = pd.Series(times) - pd.Series(times).min()
    return elapsed / elapsed.max()


def _jitter(normalised: pd.Series) -> float:
    return np.nan_to_num(normalised.dropna().sort_values().diff().std(), nan=np.inf)


def _times(table: Table, column: str, faults: list[Exception]) -> np.ndarray:
    cells = table.cells[column]
    if not cells.head().astype(str).str.contains(":").any():
        return table.numbers(column, faults=faults)
    cells = cells.str.replace(_TIME_OF_DAY, r"\1:\2:\3.\4", regex=True)
    dated = cells.where(~cells.str.match(r"\d+:"), "2000-01-01 " + cells)
    moments = pd.to_datetime(dated, format="ISO8601", errors="coerce", utc=True)
    unread = cells[moments.isna() & (cells != "")].head(1)
    faults += [table.fault(row, f"{cell!r} is not a time") for row, cell in unread.items()]
    seconds = (moments - moments.min()).dt.total_seconds().to_numpy()
    return seconds / SECONDS.get(table.unit("time", column), 1.0)


def _time_factor(table: Table, column: str, times: np.ndarray) -> float:
    interval, factor = np.median(np.diff(times)), SECONDS.get(table.unit("time", column))
    if factor is None:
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


def _stated_factor(table: Table, axes: list[str]) -> float | None:
    factors = {MEANINGS[axis].units[unit] for axis in axes if (unit := table.unit(axis))}
    if len(factors) > 1:
        names = ", ".join(table.headers[table.columns[axis]] for axis in axes)
        raise ValueError(f"{table.path}: {names} must have one unit")
    return factors.pop() if factors else None


def _rotation_factor(table: Table, values: np.ndarray) -> float:
    rates = np.linalg.norm(values[np.isfinite(values).all(axis=1)], axis=1)
    size = np.median(rates) if len(rates) else 0.0
    factor = _stated_factor(table, _GYROSCOPE) or (
        np.pi / 180 if size > _MAX_ANGULAR_SPEED else 1.0
    )
    if factor * size > _MAX_ANGULAR_SPEED:
        header = table.headers[table.columns[_GYROSCOPE[0]]]
        raise ValueError(f"{table.path}: {header} turns at {size:.0f}. Give it in rad/s or deg/s")
    return factor


def _acceleration_factor(table: Table, axes: list[str], values: np.ndarray) -> float:
    if (factor := _stated_factor(table, axes)) is None:
        windows = np.array_split(values, max(len(values) // _GRAVITY_WINDOW_ROWS, 1))
        steady = np.median([np.linalg.norm(part.mean(0)) for part in windows])
        factor = g if _GRAVITY_IN_G[0] < steady < _GRAVITY_IN_G[1] else 1.0
    if (size := factor * np.median(np.linalg.norm(values, axis=1))) > _MAX_ACCELERATION:
        raise ValueError(f"{table.path}: an acceleration of {size:.0f} is not in m/s^2 or in g")
    return factor
