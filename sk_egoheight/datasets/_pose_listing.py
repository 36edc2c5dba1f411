"""The table that lists a user's recordings."""

import os
from dataclasses import dataclass
from typing import Any

import numpy as np

from sk_egoheight._utils.faults import raise_together
from sk_egoheight.io._motion.record import FilePath
from sk_egoheight.io._tables.table import Table, read_table

_VIDEO = ("video", "frames", "path", "file")
_MOTION = ("motion", "poses", "mocap")
_PERSON = ("person", "subject", "person_id", "subject_id", "participant", "actor")
_ACTION = ("action", "activity")
_NUMBERS = {
    "fps": (("fps", "frame_rate"), {"fps": 1.0, "hz": 1.0}),
    "rate": (("rate", "rate_hz"), {"fps": 1.0, "hz": 1.0}),
    "offset": (("offset", "offset_s", "offset_seconds"), {"s": 1.0, "ms": 0.001}),
}


@dataclass
class Entry:
    """One video beside one motion file. `place` says where it was listed, for messages."""

    video: Any
    motion: FilePath
    sequence: str
    person: str = ""
    action: str = ""
    fps: float | None = None
    rate: float | None = None
    offset: float | None = None
    place: str = ""


def read_listing(path: FilePath, defaults: dict[str, Any]) -> list[Entry]:
    """Read the table. `defaults` give the fps, rate and offset of rows that have none."""
    table = read_table(path, [_VIDEO, _MOTION])
    faults: list[Exception] = []
    video, motion, person, action = (
        _column(table, names) for names in (_VIDEO, _MOTION, _PERSON, _ACTION)
    )
    for column in filter(None, (video, motion, person)):
        empty = table.cells.index[table.cells[column] == ""]
        faults += [table.fault(row, f"{column} is empty") for row in empty]
    for key in table.headers:
        if key.startswith("offset") and key not in _NUMBERS["offset"][0]:
            faults.append(ValueError(f"{table.path}: give {key} as offset, in seconds"))
    numbers = {
        name: table.numbers(column, units=units, faults=faults)
        for name, (names, units) in _NUMBERS.items()
        if (column := _column(table, names))
    }
    people, actions = (table.names(key) if key else [""] * len(table) for key in (person, action))
    videos, motions = table.paths(video), table.paths(motion)
    first_rows: dict[str, int] = {}
    entries = []
    for i, (row, cell) in enumerate(table.cells[video].items()):
        if cell and (first := first_rows.setdefault(os.path.realpath(videos[i]), row)) != row:
            faults.append(table.fault(row, f"{cell} is already listed in row {first}"))
        given: dict[str, Any] = {
            name: float(v[i]) for name, v in numbers.items() if not np.isnan(v[i])
        }
        names = cell.replace("\\", "/"), people[i], actions[i]
        place = f"{table.path}, row {row}: "
        entries.append(Entry(videos[i], motions[i], *names, **defaults | given, place=place))
    raise_together(faults)
    return entries


def _column(table: Table, names: tuple[str, ...]) -> str:
    return next(filter(table.__contains__, names), "")
