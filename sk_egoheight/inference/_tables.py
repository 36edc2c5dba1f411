"""A table of videos without labels, in which a bad cell costs only its own row."""

import math
from pathlib import Path
from typing import Any

import pandas as pd

from sk_egoheight.inference._request import Request
from sk_egoheight.io._tables.table import (
    RowError,
    Table,
    column_key,
    has_value,
    name_key,
    read_table,
)

_METRES = {"m": 1.0, "metres": 1.0, "meters": 1.0, "cm": 0.01, "mm": 0.001, "km": 1000.0}
_METRES |= {"ft": 0.3048, "feet": 0.3048, "in": 0.0254, "inches": 0.0254}
_SECONDS = {"s": 1.0, "sec": 1.0, "seconds": 1.0, "time": 1.0, "ms": 0.001, "min": 60.0}
_SPEEDS = {"m/s": 1.0, "mps": 1.0, "km/h": 1 / 3.6, "kmh": 1 / 3.6, "kph": 1 / 3.6, "mph": 0.44704}
# The factor from each unit that a header or a cell may name to that of `estimate_height`.
_UNITS = {
    "fov": {"°": 1.0, "deg": 1.0, "degrees": 1.0},
    "fps": {"fps": 1.0, "hz": 1.0},
    "speed": _SPEEDS,
    "distance": _METRES,
    "step_length": _METRES,
    "ceiling": {unit: 100 * factor for unit, factor in _METRES.items()},
    "path_width": _METRES,
    "start": _SECONDS,
    "end": _SECONDS,
}


def requests_in_file(path: str, known: dict[str, Any]) -> list[Request]:
    faults: list[Exception] = []
    table = read_table(path, required=["video"], row_faults=faults)
    return _requests(table, table.paths("video"), known, faults)


def requests_in_frame(frame: pd.DataFrame, known: dict[str, Any]) -> list[Request]:
    """Rows are numbered from 0, and paths are relative to the working folder."""
    headers = {column_key(str(header)): str(header) for header in frame.columns}
    if "video" not in headers or len(headers) < frame.shape[1]:
        raise ValueError("the DataFrame needs a column named video, and no column twice")
    frame = frame.set_axis(list(headers), axis=1).reset_index(drop=True).astype(object)
    cells = frame.where(frame.notna(), "").map(lambda cell: str(cell).strip())
    return _requests(Table(Path("the DataFrame"), cells, headers), list(frame.video), known, [])


def _requests(
    table: Table, sources: list[Any], known: dict[str, Any], faults: list[Exception]
) -> list[Request]:
    if "rests_on" in table:  # Its speeds are estimates, and would be taken for measurements.
        raise ValueError(f"{table.path}: this is a table of results, not of videos to measure")
    columns = _columns(table, faults)
    causes: dict[int, list[str]] = {}
    for fault in faults:
        if isinstance(fault, RowError):
            causes.setdefault(fault.row, []).append(str(fault))
    requests = []
    for position, (row, cell) in enumerate(table.cells["video"].items()):
        source = sources[position]
        if not cell:
            requests.append(Request.failed("", table.fault(row, "video is empty")))
        elif row in causes:
            path = source if isinstance(source, str) else cell
            requests.append(Request.failed(path, "; ".join(causes[row]), cell))
        else:
            own = {k: v[position] for k, v in columns.items() if v[position] is not None}
            name = cell if isinstance(source, str) else None
            requests.append(Request.of(source, known | own, name))
    return requests


def _columns(table: Table, faults: list[Exception]) -> dict[str, list[Any]]:
    """Return each fact's values, with None in the empty cells."""
    columns: dict[str, list[Any]] = {}
    for fact, units in _UNITS.items():
        spellings = {column_key(f"{fact} {unit}"): by for unit, by in {"": 1.0, **units}.items()}
        given = [column for column in spellings if column in table]
        if len(given) > 1:
            raise ValueError(f"{table.path}: both {given[0]} and {given[1]} give {fact}. Keep one")
        if given:
            values = table.numbers(
                given[0], units={"": spellings[given[0]], **units}, faults=faults
            )
            columns[fact] = [None if math.isnan(value) else value for value in values.tolist()]
    if "mount" in table:
        columns["mount"] = [name_key(c) if has_value(c) else None for c in table.cells["mount"]]
    if "imu" in table:
        cells = zip(table.cells["imu"], table.paths("imu"), strict=True)
        columns["imu"] = [path if has_value(cell) else None for cell, path in cells]
    return columns
