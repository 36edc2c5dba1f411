"""The table that lists a user's recordings."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from sk_egoheight._utils.faults import raise_together
from sk_egoheight.io._motion.record import FilePath
from sk_egoheight.io._tables.listed_videos import repeated_videos
from sk_egoheight.io._tables.read import read_table

_NUMBERS = ("fps", "rate", "offset")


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
    table = read_table(path, ["video", "motion"], ["person", "action", *_NUMBERS])
    columns = table.columns
    faults = table.empty_cells("video", "motion", "person") + repeated_videos(table)
    numbers = {name: table.quantity(name, faults) for name in _NUMBERS if name in columns}
    raise_together(faults)
    people, actions = (
        table.names(columns[name]) if name in columns else [""] * len(table)
        for name in ("person", "action")
    )
    videos, motions = table.paths(columns["video"]), table.paths(columns["motion"])
    entries = []
    for i, (row, cell) in enumerate(table.cells[columns["video"]].items()):
        given: dict[str, Any] = {
            name: float(v[i]) for name, v in numbers.items() if not np.isnan(v[i])
        }
        names = cell.replace("\\", "/"), people[i], actions[i]
        place = f"{table.path}, row {row}: "
        entries.append(Entry(videos[i], motions[i], *names, **defaults | given, place=place))
    return entries
