"""A table's cells, and the columns that a reader asks of it."""

import os
import warnings
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd

from sk_egoheight._utils.faults import UnusedColumnWarning, raise_together
from sk_egoheight.io._tables.names import (
    MEANINGS,
    has_unknown_unit,
    looks_like,
    meanings_of,
    name_key,
)
from sk_egoheight.io._tables.numbers import decimal_marks, has_value, parse_number
from sk_egoheight.io._tables.rows import is_numeric

_UNIT_NAMES = {"s": "seconds", "ms": "m/s", "ms2": "m/s^2", "rads": "rad/s"}


class RowError(ValueError):
    """A fault in one row of a table."""

    row = 0

    @classmethod
    def at(cls, path: Path, row: int, cause: object) -> "RowError":
        error = cls(f"{path}, row {row}: {cause}")
        error.row = row
        return error


class Table:
    """A table's cells as stripped text, indexed by the row numbers that a spreadsheet shows.

    Columns are named by `column_key`; `headers` maps those back to what the file says, and
    `columns` maps each meaning that `find` has found to one of them.
    The methods raise for all bad cells at once, or add the errors to `faults` if it is given.

    Splitting cells as text is most of the cost. So a table of plain numbers comes with their
    `values`, and `read_cells` is called only if a message quotes one.
    """

    def __init__(
        self,
        path: Path,
        headers: dict[str, str],
        read_cells: Callable[[], pd.DataFrame],
        separator: str = "",
        values: dict[str, np.ndarray] | None = None,
    ) -> None:
        self.path, self.headers, self.separator = path, headers, separator
        self._read_cells, self._values = read_cells, values
        self._meanings = {column: meanings_of(header) for column, header in headers.items()}
        self.columns: dict[str, str] = {}

    @cached_property
    def cells(self) -> pd.DataFrame:
        return self._read_cells()

    def __len__(self) -> int:
        return len(next(iter(self._values.values())) if self._values else self.cells)

    def fault(self, row: int, cause: object) -> ValueError:
        return RowError.at(self.path, row, cause)

    def refuse(self, column: str, is_bad: np.ndarray, cause: str) -> None:
        """Raise for the cells of a column that are marked, if there are any."""
        cells = self.cells[column][is_bad].items() if is_bad.any() else ()
        raise_together([self.fault(row, f"{column} {cell!r} {cause}") for row, cell in cells])

    def note(self, columns: Sequence[str], why: str) -> None:
        """Tell the user of columns that are not used."""
        if columns:
            more = f" and {len(columns) - 3} more" if len(columns) > 3 else ""
            names = ", ".join(self.headers[column] for column in columns[:3]) + more
            message = f"{self.path}: not using {names}: {why}"
            warnings.warn(message, UnusedColumnWarning, stacklevel=2)

    def candidates(self, meaning: str) -> list[str]:
        """Return the columns whose header gives this meaning."""
        return [column for column, given in self._meanings.items() if meaning in given]

    def lookalikes(self, meaning: str) -> list[str]:
        """Return the columns whose header gives nothing, but is close to this meaning."""
        unknown = (column for column, given in self._meanings.items() if not given)
        return [column for column in unknown if looks_like(self.headers[column], meaning)]

    def find(self, required: Sequence[str], optional: Sequence[str] = ()) -> None:
        """Fill in `columns`, and name each other column that looks like one of these meanings."""
        faults: list[Exception] = []
        notes: dict[str, list[str]] = {}
        for name in (*required, *optional):
            found, alike = self._narrowed(name), self.lookalikes(name)
            unnoted = [c for c in alike if not any(c in noted for noted in notes.values())]
            unknown_unit = [
                column for column in alike if has_unknown_unit(self.headers[column], name)
            ]
            if len(found) > 1:
                both = " and ".join(self.headers[column] for column in found[:2])
                cause = f"both {both} give {name}. Remove or rename the one that does not"
            elif found:
                self.columns[name] = found[0]
                notes[f"{self.headers[found[0]]} gives {name}"] = unnoted
                continue
            elif unknown_unit:
                cause = f"the unit of {self.headers[unknown_unit[0]]} is not known. {_advice(name)}"
            elif alike and (name in required or MEANINGS[name].is_critical):
                cause = f"is {self.headers[alike[0]]} the {name}? {_advice(name)}, or rename it"
            elif name in required:
                cause = f"no header row with every needed column. Missing: {name}"
            else:
                notes[f"if it is the {name}, call it so"] = unnoted
                continue
            faults.append(ValueError(f"{self.path}: {cause}"))
        raise_together(faults)
        for why, columns in notes.items():
            self.note(columns, why)

    def _narrowed(self, name: str) -> list[str]:
        """Of several candidates, drop the empty ones, and columns of paths that name no file."""
        found = self.candidates(name)
        if len(found) > 1:
            found = [c for c in found if any(map(has_value, self.text(c)))] or found[:1]
        if len(found) > 1 and MEANINGS[name].is_path:
            real = [c for c in found if any(map(os.path.exists, self.paths(c)))] or found
            self.note([column for column in found if column not in real], "it names no file")
            return real
        return found

    def unit(self, meaning: str, column: str | None = None) -> str:
        """Return the unit that the header of a meaning's column names, or ""."""
        return self._meanings[column or self.columns[meaning]][meaning]

    def quantity(self, meaning: str, faults: list[Exception] | None = None) -> np.ndarray:
        """A meaning's numbers in the package's own unit, NaN where empty."""
        units = MEANINGS[meaning].units
        units = units | {"": units.get(self.unit(meaning), 1.0)}
        return self.numbers(self.columns[meaning], units=units, faults=faults)

    def keys(self, meaning: str) -> np.ndarray | None:
        """The "time" or the "frame" of every row, or None if the table gives none."""
        if meaning not in self.columns or np.isnan(keys := self.quantity(meaning)).all():
            return None
        is_whole = (keys >= 0) & (keys < 2**31) & (keys == np.rint(keys))
        is_bad = ~is_whole if meaning == "frame" else np.isnan(keys)
        self.refuse(self.columns[meaning], is_bad, "cannot place a pose")
        return keys.astype(int) if meaning == "frame" else keys

    def has_numbers(self, column: str) -> bool:
        if self._values:
            return not np.isnan(self._values[column]).all()
        return any(map(is_numeric, self.text(column)))

    def numbers(
        self,
        column: str,
        *,
        units: Mapping[str, float] | None = None,
        faults: list[Exception] | None = None,
    ) -> np.ndarray:
        """Floats, NaN where empty. `units` gives the factor for each suffix, "" for none."""
        units = {"": 1.0, **(units or {})}
        if (plain := self._plain_numbers(column)) is not None:
            return plain * units[""]
        cells = self.text(column)
        marks = decimal_marks(cells) or self._decimal_marks
        values = np.full(len(cells), np.nan)
        found: list[Exception] = []
        for position, cell in enumerate(cells):
            try:
                values[position] = parse_number(cell, units, marks)
            except ValueError as error:
                cause = f"{self.headers[column]} {error}"
                found.append(self.fault(self.cells.index[position], cause))
        raise_together(found) if faults is None else faults.extend(found)
        return values

    def _plain_numbers(self, column: str) -> np.ndarray | None:
        """The fast way, for a column of bare numbers with the one decimal mark of its table."""
        if self._values:
            return self._values[column]
        cells = self.cells[column].to_numpy()
        if cells.dtype == object:
            if self._decimal_marks == {","} and "." not in "".join(cells):
                cells = np.array([cell.replace(",", ".") for cell in cells], object)
            elif self._decimal_marks != {"."}:
                return None
        for fill_gaps in (False, True):
            with suppress(ValueError):
                values = (np.where(cells == "", "nan", cells) if fill_gaps else cells).astype(float)
                return None if np.isinf(values).any() else values
        return None

    @cached_property
    def _decimal_marks(self) -> set[str]:
        """The marks that the table's cells prove to be decimal, or else the likely one."""
        texts = [cells.to_numpy() for _, cells in self.cells.items() if cells.dtype == object]
        commas = [cell for cells in texts if "," in "".join(cells) for cell in cells if "," in cell]
        if not any(map(is_numeric, commas)):
            return {"."}
        points = (cell for cells in texts if "." in "".join(cells) for cell in cells)
        marks = set()
        for mark, cells in ((",", commas), (".", points)):
            if any(mark in decimal_marks([cell]) for cell in cells):
                marks.add(mark)
        return marks or {"," if self.separator == ";" else "."}

    def text(self, column: str) -> np.ndarray:
        cells = self.cells[column].to_numpy()
        return cells if cells.dtype == object else cells.astype(str).astype(object)

    def names(self, column: str) -> np.ndarray:
        """Text, with spellings that differ only in case, spacing or encoding made the first one."""
        first: dict[str, str] = {}
        return np.array([first.setdefault(name_key(c), c) for c in self.text(column)], object)

    def paths(self, column: str) -> list[str]:
        """Paths with either kind of separator, taken as relative to the table; "" where empty."""
        folder = self.path.absolute().parent
        return [
            str(folder / os.path.expanduser(cell.replace("\\", "/")))
            if cell and "://" not in cell
            else cell
            for cell in self.text(column)
        ]

    def empty_cells(self, *meanings: str) -> list[Exception]:
        return [
            self.fault(row, f"{self.headers[column]} is empty")
            for column in filter(None, map(self.columns.get, meanings))
            for row in self.cells.index[self.cells[column] == ""]
        ]


def _advice(name: str) -> str:
    units = MEANINGS[name].units
    own = [unit for unit, factor in units.items() if factor == 1]
    return f"Give it as {name}" + (f", in {_UNIT_NAMES.get(own[0], own[0])}" if own else "")
