"""The text exports of motion capture systems, each brought to a table with a one-row header."""

import re
from collections.abc import Iterable
from itertools import chain, dropwhile, pairwise, takewhile

import numpy as np

from sk_egoheight.io._motion.record import UNLABELLED, MotionError, without_subject
from sk_egoheight.io._tables.names import DEGREES, METRES, spelling
from sk_egoheight.io._tables.numbers import has_value, to_float
from sk_egoheight.io._tables.read import build_table
from sk_egoheight.io._tables.rows import Sheet, is_numeric, name_axes
from sk_egoheight.io._tables.table import Table

_Rows = Iterable[tuple[int, list[str]]]
_Label = tuple[str, str]  # A column's name and unit.

# The sections of a Nexus export and the types of a Motive column, best first.
_NEXUS_POSITIONS = ("trajectories", "segments", "objects", "modeloutputs")
_NEXUS_ANGLES = ("modeloutputs", "joints", "segments", "objects")
_MOTIVE_TYPES = ("marker", "bone", "rigidbody", "bonemarker", "rigidbodymarker")
_NEXUS_SECTIONS = {*_NEXUS_POSITIONS, *_NEXUS_ANGLES, "devices", "events", "gaitcycleparameters"}
_AXIS = re.compile("_R?[XYZ]$", re.IGNORECASE)


def read_export(sheets: list[Sheet], angular: bool | None) -> Table | None:
    """Return the table of a Nexus, Motive or Qualisys export, or None for any other file."""
    for sheet in sheets:
        filled = [cells for row in sheet.top if (cells := list(filter(None, row)))]
        for cells, below in pairwise(filled):
            title, is_alone = spelling(cells[0]), len(cells) == 1
            try:
                if title in _NEXUS_SECTIONS and is_alone and is_numeric(below[0]):
                    if any({"frame", "subject"} & set(map(spelling, row)) for row in sheet.top):
                        return _nexus(sheet, angular)
                elif title == "formatversion" and not is_alone:
                    return _motive(sheet, cells[0])
                elif title == "noofframes" and not is_alone:
                    return _qualisys(sheet)
                elif below[0] == "ITEM" and title in ("original", "processed"):
                    raise MotionError(
                        f"{sheet.path}: a Visual3D export has no times or units. Export a C3D file"
                    )
            except (LookupError, StopIteration) as error:
                cause = f"the header under {cells[0]!r} is cut short or of an unknown layout"
                raise MotionError(f"{sheet.path}: {cause}") from error
    return None


def _nexus(sheet: Sheet, angular: bool | None) -> Table:
    """Each section has a title, a rate, names, axes and units, and ends at an empty row."""
    wanted = _NEXUS_ANGLES if angular else (*_NEXUS_POSITIONS, "joints")
    sections: dict[str, list[tuple[int, list[str]]]] = {}
    section = None
    for number, row in sheet.rows():
        if row and not any(row[1:]) and (title := spelling(row[0])) in _NEXUS_SECTIONS:
            section = sections.setdefault(title, []) if title in wanted else None
        elif section is not None and any(row):
            section.append((number, row))
    if not (title := next(filter(sections.get, wanted), "")):
        needed = "Model Outputs" if angular else "Trajectories"
        raise MotionError(f"{sheet.path}: this Nexus export has no {needed}")
    rate, names, axes, units = (sections[title][place][1] for place in range(4))
    if spelling(axes[0]) != "frame":
        raise LookupError
    axes = [re.sub("^T(?=[XYZ]$)", "", axis) for axis in axes]
    # A segment's rotation is a turn about one axis in the room, and no joint's angle.
    wanted_units = METRES if title in ("segments", "objects") and not angular else METRES | DEGREES
    labels = {
        position: (name, unit)
        for position, (name, unit) in enumerate(zip(name_axes(names, axes), units, strict=False))
        if spelling(unit) in wanted_units
    }
    table = _table(sheet, 0, labels, sections[title][4:])
    table.cells["time_s"] = (table.numbers("time_s") - 1) / _rate(sheet, rate[0])
    return table


def _motive(sheet: Sheet, title: str) -> Table:
    """Settings in pairs, then rows of types, names and so on above the axes."""
    filled = [(place, row) for place, row in enumerate(sheet.top) if any(row)]
    filled = list(dropwhile(lambda each: each[1][0] != title, filled))
    first = filled[0][1]
    settings = dict(zip(map(spelling, first[::2]), map(spelling, first[1::2]), strict=False))
    end = next(i for i, (_, row) in enumerate(filled) if spelling(row[0]) == "frame")
    types, names, quantities, axes = (filled[i][1] for i in (1, 2, end - 1, end))
    unit = settings.get("lengthunits", "m")
    if unit not in METRES:
        raise MotionError(f"{sheet.path}: the unit {unit!r} is not known")
    by_type: dict[str, dict[int, _Label]] = {}
    columns = zip(name_axes(names, axes), quantities, strict=False)
    for position, (name, quantity) in enumerate(columns):
        if spelling(quantity) == "position" and not _is_unlabelled(name):
            by_type.setdefault(spelling(types[position]), {})[position] = name, unit
    kind = next(filter(by_type.get, _MOTIVE_TYPES), "")
    if kind == "bone" and settings.get("coordinatespace") == "local":
        raise MotionError(f"{sheet.path}: each bone is relative to its parent. Export as Global")
    return _table(sheet, 1, by_type.get(kind, {}), sheet.rows(filled[end][0] + 1))


def _qualisys(sheet: Sheet) -> Table:
    """A setting a row, then millimetres. The frame, the time and column names are optional."""
    # A blank line is no frame. One with every marker lost still has its separators.
    rows: _Rows = ((number, row) for number, row in sheet.rows() if len(row) > 1)
    settings: dict[str, list[str]] = {}
    empty: list[tuple[int, list[str]]] = []  # The rows since the last setting.
    row: list[str] = []
    for number, row in rows:
        if not any(row):
            empty.append((number, row))
        # A lost marker is zeros, a word such as NULL, or nothing.
        elif is_numeric(row[0]) or ("markernames" in settings and not has_value(row[0])):
            rows = chain(empty, [(number, row)], rows)
            break
        else:
            settings[spelling(row[0])] = list(takewhile(bool, row[1:]))
            empty.clear()
    if spelling(kind := " ".join(settings.get("dataincluded", []))) not in ("", "3d"):
        raise MotionError(f"{sheet.path}: this Qualisys export holds {kind} data. Export as 3D")
    names = [f"{marker}_{axis}" for marker in settings["markernames"] for axis in "xyz"]
    width = len(list(takewhile(bool, row)))
    has_clock = "frame" in settings or width % 3 == 2
    labels = {i: (name, "mm") for i, name in enumerate(names, 2 if has_clock else 1)}
    if "residual" in spelling("".join(settings.get("frame", []))) or width > len(names) + 2:
        raise MotionError(f"{sheet.path}: export the markers' x, y and z only")
    if has_clock:
        return _table(sheet, 1, labels, rows)
    rows = list(rows)
    declared = "".join(settings.get("noofframes", []))
    if declared.isdecimal() and len(rows) < int(declared):
        raise MotionError(
            f"{sheet.path}: it has {len(rows)} of its {declared} frames, and no times to tell "
            "which. Export it again, or correct NO_OF_FRAMES if only the last are missing"
        )
    counted = ((n, [str(frame), *row]) for frame, (n, row) in enumerate(rows) if any(row))
    table = _table(sheet, 0, labels, counted)
    # If no frame is missing, the empty rows were blank lines that a spreadsheet has padded.
    is_whole = declared == str(len(table))
    frames = np.arange(len(table)) if is_whole else table.numbers("time_s")
    table.cells["time_s"] = frames / _rate(sheet, settings["frequency"][0])
    return table


def _rate(sheet: Sheet, cell: str) -> float:
    if not re.fullmatch(r"[1-9]\d*([.,]\d*)?", cell):
        raise MotionError(f"{sheet.path}: {cell!r} is not a frame rate")
    return to_float(cell)


def _table(sheet: Sheet, clock: int, labels: dict[int, _Label], body: _Rows) -> Table:
    """Keep the column `clock`, as seconds, and those of the labelled markers."""
    labels = {i: label for i, label in labels.items() if not _is_unlabelled(label[0])}
    names = without_subject([name for name, _ in labels.values()])
    header = [
        f"{_AXIS.sub(lambda axis: axis[0].lower(), name)} ({unit})"
        for name, (_, unit) in zip(names, labels.values(), strict=True)
    ]
    columns = [clock, *labels]
    kept = ((n, [row[i] if i < len(row) else "" for i in columns]) for n, row in body if row)
    return build_table(sheet, ["time (s)", *header], chain(kept, [(0, [])]))


def _is_unlabelled(name: str) -> bool:
    return bool(UNLABELLED.fullmatch(_AXIS.sub("", name)))
