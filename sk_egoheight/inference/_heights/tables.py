"""A table of videos without labels, in which a bad cell costs only its own row."""

import math
from typing import Any

import pandas as pd

from sk_egoheight.inference._heights.request import Request
from sk_egoheight.io._tables.names import name_key
from sk_egoheight.io._tables.numbers import has_value
from sk_egoheight.io._tables.read import read_table, table_from_frame
from sk_egoheight.io._tables.table import RowError, Table

_SIZES = ("speed", "distance", "step_length", "ceiling", "path_width")
_NUMBERS = ("fov", "fps", *_SIZES, "start", "end")
_OPTIONAL = (*_NUMBERS, "mount", "imu")


def requests_in_file(path: str, known: dict[str, Any]) -> list[Request]:
    faults: list[Exception] = []
    table = read_table(path, ["video"], _OPTIONAL, row_faults=faults)
    return _requests(table, table.paths(table.columns["video"]), known, faults)


def requests_in_frame(frame: pd.DataFrame, known: dict[str, Any]) -> list[Request]:
    """Rows are numbered from 0, and paths are relative to the working folder."""
    frame = frame.reset_index(drop=True).rename(columns=str)
    table = table_from_frame(frame, "the DataFrame")
    table.find(["video"], _OPTIONAL)
    return _requests(table, list(frame[table.headers[table.columns["video"]]]), known, [])


def _requests(
    table: Table, sources: list[Any], known: dict[str, Any], faults: list[Exception]
) -> list[Request]:
    if "rests_on" in table.headers:  # Its estimated speeds would be taken for measurements.
        raise ValueError(f"{table.path}: this is a table of results, not of videos to measure")
    columns = _columns(table, faults)
    causes: dict[int, list[str]] = {}
    for fault in faults:
        if isinstance(fault, RowError):
            causes.setdefault(fault.row, []).append(str(fault))
    requests = []
    for position, (row, cell) in enumerate(table.cells[table.columns["video"]].items()):
        source = sources[position]
        if not cell or pd.isna(cell):
            requests.append(Request.failed("", table.fault(row, "video is empty")))
        elif row in causes:
            path = source if isinstance(source, str) else str(cell)
            requests.append(Request.failed(path, "; ".join(causes[row]), str(cell)))
        else:
            own = {k: v[position] for k, v in columns.items() if v[position] is not None}
            name = cell if isinstance(source, str) else None
            requests.append(Request.of(source, known | own, name))
    return requests


def _columns(table: Table, faults: list[Exception]) -> dict[str, list[Any]]:
    """Return each fact's values, with None in the empty cells."""
    columns: dict[str, list[Any]] = {}
    for fact in filter(table.columns.get, _NUMBERS):
        values = table.quantity(fact, faults).tolist()
        columns[fact] = [None if math.isnan(value) else value for value in values]
    if column := table.columns.get("mount"):
        columns["mount"] = [name_key(c) if has_value(c) else None for c in table.text(column)]
    if column := table.columns.get("imu"):
        cells = zip(table.text(column), table.paths(column), strict=True)
        columns["imu"] = [path if has_value(cell) else None for cell, path in cells]
    return columns
