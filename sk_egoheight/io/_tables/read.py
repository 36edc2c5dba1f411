"""Finding the header in a file or a DataFrame, and gathering the rows under it."""

import os
from collections.abc import Iterable, Sequence
from itertools import filterfalse
from pathlib import Path

import numpy as np
import pandas as pd

from sk_egoheight._utils.faults import raise_together
from sk_egoheight.io._tables.names import column_key, meanings_of
from sk_egoheight.io._tables.rows import MAX_TABLE_ROWS, Sheet, is_numeric, join_header, read_sheets
from sk_egoheight.io._tables.table import RowError, Table


def read_table(
    path: str | os.PathLike[str],
    required: Sequence[str],
    optional: Sequence[str] = (),
    *,
    row_faults: list[Exception] | None = None,
) -> Table:
    """Read a text table or an .xlsx file, and find the columns with these meanings.

    With `row_faults`, a row with too many cells is kept, and its fault is added there.
    """
    table = table_in(read_sheets(path, required), [*required, *optional], row_faults, required)
    table.find(required, optional)
    return table


def table_in(
    sheets: list[Sheet],
    meanings: Sequence[str],
    row_faults: list[Exception] | None = None,
    required: Sequence[str] = (),
) -> Table:
    """Take for the header the row that gives the most of `meanings`, or else has the most names."""
    choices = []
    for sheet in sheets:
        for place, row in enumerate(sheet.top):
            if row[:2] == ["coords", "x"]:  # DeepLabCut's row of axes, above the frame numbers
                row[0] = "frame"
            names = list(filterfalse(is_numeric, filter(None, row)))
            given = {name for cell in names for name in meanings_of(cell) if name in meanings}
            if given or len(names) > 1:
                choices.append(((len(given), len(names)), sheet, place, given))
            if len(given) > 1 and given >= set(required):
                break
    _, sheet, place, given = max(choices, key=lambda c: c[0], default=(0, sheets[0], -1, set()))
    if place < 0 or (required and not given):
        needs = f"every needed column. Missing: {', '.join(required)}"
        raise ValueError(
            f"{sheet.path}: no header row with {needs if required else 'column names'}"
        )
    header, end = join_header(sheet.top, place)
    named = _named_columns(sheet.path, header)
    values = sheet.plain_numbers(end, max(named.values(), default=-1) + 1)
    if values is None:
        return build_table(sheet, header, sheet.rows(end), row_faults)
    return Table(
        sheet.path,
        {key: header[i] for key, i in named.items()},
        lambda: build_table(sheet, header, sheet.rows(end), row_faults).cells,
        sheet.separator,
        {key: values[:, i] for key, i in named.items()},
    )


def build_table(
    sheet: Sheet,
    header: list[str],
    body: Iterable[tuple[int, list[str]]],
    row_faults: list[Exception] | None = None,
) -> Table:
    """Gather numbered rows under a header. Columns with no name are left out."""
    path, width = sheet.path, max(i + 1 for i, name in enumerate(header) if column_key(name))
    named = _named_columns(path, header)
    faults: list[Exception] = []
    rows = {}
    number, cells = 1, header
    for number, cells in body:
        if any(cells[width:]):
            cause = "more cells than the header has. Quote a cell that holds the separator"
            (faults if row_faults is None else row_faults).append(RowError.at(path, number, cause))
        if any(cells) and cells != header:
            rows[number] = cells if len(cells) == width else (cells + [""] * width)[:width]
        if len(rows) > MAX_TABLE_ROWS:
            raise ValueError(f"{path}: a table may have at most {MAX_TABLE_ROWS:,} rows")
    if sheet.separator and cells:
        faults.append(ValueError(f"{path}, row {number}: a quotation mark is never closed"))
    raise_together(faults)
    if not rows:
        raise ValueError(f"{path}: the table has no rows under its header")
    grid = np.array(list(rows.values()), object)[:, list(named.values())]
    frame = pd.DataFrame(grid, list(rows), list(named), dtype=object, copy=False)
    return Table(path, {key: header[i] for key, i in named.items()}, lambda: frame, sheet.separator)


def table_from_frame(frame: pd.DataFrame, name: str) -> Table:
    """Wrap a DataFrame, with its rows numbered from 0. A named index counts as a column."""
    frame = frame.reset_index(drop=frame.index.name is None or frame.index.name in frame)
    header = [" ".join(map(str, c)) if isinstance(c, tuple) else str(c) for c in frame.columns]
    named = _named_columns(Path(name), header)
    cells = {}
    for key, position in named.items():
        column = frame.iloc[:, position]
        if column.dtype.kind == "m":
            cells[key] = column.dt.total_seconds()
        elif column.dtype.kind in "iuf":
            cells[key] = column.astype(float).replace([np.inf, -np.inf], np.nan)
        else:
            texts = [str(cell).strip() for cell in column.astype(object).where(column.notna(), "")]
            cells[key] = pd.Series(texts, dtype=object)
    headers = {key: header[i] for key, i in named.items()}
    return Table(Path(name), headers, lambda: pd.DataFrame(cells))


def _named_columns(path: Path, header: Sequence[str]) -> dict[str, int]:
    named: dict[str, int] = {}
    for position, key in enumerate(map(column_key, header)):
        if key and named.setdefault(key, position) != position:
            raise ValueError(f"{path}: the column {key} appears twice")
    return named
