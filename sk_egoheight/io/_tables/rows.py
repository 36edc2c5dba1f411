"""From a file to rows of text, and from the rows on top to one name a column."""

import csv
import io
import math
import os
import re
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain, islice, zip_longest
from pathlib import Path

import numpy as np
import pandas as pd

from sk_egoheight.io._tables.names import OTHER_UNITS, UNITS, column_key, meanings_of, spelling

MAX_TABLE_ROWS = 1_000_000
MAX_TABLE_BYTES = 512 * 2**20
_TOP_ROWS = 50  # The header is among these.
is_numeric = re.compile(r"\W*\d").match


@dataclass
class Sheet:
    """One way to split a file into cells. A workbook has no `separator` and no `text`."""

    path: Path
    separator: str
    top: list[list[str]]
    rest: Iterator[list[str]]
    text: str

    def rows(self, start: int = 0) -> Iterator[tuple[int, list[str]]]:
        """Skip `start` rows, and give each other one once, with its number in a spreadsheet."""
        return islice(enumerate(chain(self.top, self.rest), 1), start, None)

    def plain_numbers(self, start: int, width: int) -> np.ndarray | None:
        """The quick way to those rows, if each is `width` numbers with decimal points."""
        lines = list(filter(None, self.text.split("\n")[start:]))
        if '"' not in self.text and 0 < len(lines) <= MAX_TABLE_ROWS:  # Then a line is a row.
            with suppress(ValueError):
                values = np.loadtxt(lines, delimiter=self.separator, comments=None, ndmin=2)
                if values.shape[1] == width and not np.isinf(values).any():
                    return values
        return None


def read_sheets(path: str | os.PathLike[str], required: Sequence[str] = ()) -> list[Sheet]:
    """Read UTF-8 text with each separator that it might have, or one sheet of a workbook.

    That is the first with a column for every `required` meaning, or else the very first.
    """
    path = Path(path).expanduser()
    if not path.is_file():
        raise FileNotFoundError(f"{path}: no such file")
    if path.stat().st_size > MAX_TABLE_BYTES:
        raise ValueError(f"{path}: a table may have at most {MAX_TABLE_BYTES // 2**20} MiB")
    if path.suffix.lower() in (".xlsx", ".xlsm"):
        text, readings = "", {"": _workbook_rows(path, required)}
    else:
        text = _text(path)
        marks = [mark for mark in ",;\t|" if mark == "," or mark in text]
        readings = {mark: _text_rows(path, text, mark) for mark in marks}
    return [
        Sheet(path, mark, list(islice(rows, _TOP_ROWS)), rows, text)
        for mark, rows in readings.items()
    ]


def _workbook_rows(path: Path, required: Sequence[str]) -> Iterator[list[str]]:
    def read(name: str, limit: int) -> list[list[str]]:
        sheet = pd.read_excel(book, name, header=None, dtype=object, na_filter=False, nrows=limit)
        return [list(map(_as_text, row)) for row in sheet.to_numpy()]

    def has_header(name: str) -> bool:
        given = ({m for cell in row for m in meanings_of(cell)} for row in read(name, _TOP_ROWS))
        return any(meanings >= set(required) for meanings in given)

    try:
        with pd.ExcelFile(path, engine="openpyxl") as book:
            names = book.sheet_names
            name = next(filter(has_header, names), names[0]) if required else names[0]
            return iter(read(name, MAX_TABLE_ROWS + _TOP_ROWS + 1))
    except (zipfile.BadZipFile, zlib.error, LookupError, SyntaxError) as error:
        raise ValueError(f"{path}: not a readable .xlsx workbook") from error


def _as_text(cell: object) -> str:
    """A workbook's own 1.234 gets a fourth decimal, so that its point cannot mark thousands."""
    if not isinstance(cell, float):
        return str(cell).strip()
    return "#error" if math.isnan(cell) else str(cell) + "0" * (str(cell)[-4:-3] == ".")


def _text(path: Path) -> str:
    advice = f'{path}: not UTF-8 text. Save it as "CSV UTF-8" or as .xlsx'
    try:
        text = path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        raise ValueError(advice) from error
    if "\0" in text:
        raise ValueError(advice)
    return text + "\n\n"  # The last row is now empty, unless an open quotation mark swallows it.


def _text_rows(path: Path, text: str, separator: str) -> Iterator[list[str]]:
    try:
        for row in csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True):
            yield list(map(str.strip, row))
    except csv.Error as error:
        raise ValueError(f"{path}: not a readable table ({error})") from error


def join_header(rows: Sequence[list[str]], place: int) -> tuple[list[str], int]:
    """Return the names of the header in `rows[place]`, and the place of the first row of data.

    A row that repeats x and y takes the points' names from the row above it. A row of units under
    the header joins the names.
    """
    header, end = rows[place], place + 1
    for axes in (place, place + 1):
        if 0 < axes < len(rows) and list(map(spelling, rows[axes])).count("x") > 1:
            header, end = name_axes(rows[axes - 1], rows[axes]), axes + 1
    if end < len(rows) and _is_units_row(rows[end]):
        pairs = zip_longest(header, rows[end], fillvalue="")
        return [_with_unit(name, unit) for name, unit in pairs], end + 1
    return header, end


def _is_units_row(row: list[str]) -> bool:
    filled = [cell for cell in map(spelling, row) if cell]
    n_units = sum(cell in UNITS or cell in OTHER_UNITS for cell in filled)
    return any(row) and (2 * n_units > len(filled) or not filled) and not any(map(is_numeric, row))


def _with_unit(name: str, unit: str) -> str:
    is_new = not column_key(name).endswith(f"_{column_key(unit)}") and column_key(name) != unit
    return f"{name} ({unit})" if name and spelling(unit) and is_new else name


def name_axes(names: Sequence[str], axes: Sequence[str]) -> list[str]:
    """Join each axis to the name above it, or to the last name on its left."""
    first = next((i for i, axis in enumerate(axes) if spelling(axis) in ("x", "rx", "tx")), 0)
    header, point = [], ""
    for position, (name, axis) in enumerate(zip_longest(names, axes, fillvalue="")):
        point = name or point
        header.append(f"{point}_{axis}" if axis and position >= first else axis or name)
    return header
