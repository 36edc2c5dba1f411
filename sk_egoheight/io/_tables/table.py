"""Tables as people and spreadsheets really save them."""

import csv
import io
import os
import re
import unicodedata
import zipfile
import zlib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import numpy as np
import pandas as pd

from sk_egoheight._utils.atomic import atomic_path
from sk_egoheight._utils.faults import raise_together
from sk_egoheight._utils.text import printable
from sk_egoheight.io._video.limits import MAX_TABLE_BYTES, MAX_TABLE_ROWS

_ROWS_ABOVE_HEADER = 50
_NO_VALUE = {"", "na", "n/a", "nan", "null", "none", "-", "#n/a"}
_NUMBER = re.compile(r"([+-]?(?:\d+[.,]?\d*|[.,]\d+)(?:e[+-]?\d+)?)\s*([^\d\s.,]*)\.?")
_MAYBE_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2},\d{3}")
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


class RowError(ValueError):
    """A fault in one row of a table."""

    row = 0

    @classmethod
    def at(cls, path: Path, row: int, cause: object) -> "RowError":
        error = cls(f"{path}, row {row}: {cause}")
        error.row = row
        return error


@dataclass
class Table:
    """A table's cells as stripped text, indexed by the row numbers that a spreadsheet shows.

    Columns are named by `column_key`; `headers` maps those back to what the file says.
    The methods raise for all bad cells at once, or add the errors to `faults` if it is given.
    """

    path: Path
    cells: pd.DataFrame
    headers: dict[str, str]
    semicolons: bool = False

    def __contains__(self, column: str) -> bool:
        return column in self.headers

    def __len__(self) -> int:
        return len(self.cells)

    def fault(self, row: int, cause: object) -> ValueError:
        return RowError.at(self.path, row, cause)

    def numbers(
        self,
        column: str,
        *,
        units: Mapping[str, float] | None = None,
        faults: list[Exception] | None = None,
    ) -> np.ndarray:
        """Floats, NaN where empty. `units` gives the factor for each suffix, "" for none."""
        cells = self.cells[column]
        units = {"": 1.0, **(units or {})}
        try:
            plain = cells.to_numpy().astype(float)
            if not np.isinf(plain).any():
                return plain * units[""]
        except ValueError:
            pass
        texts = [unicodedata.normalize("NFKC", c).lower().replace("\u2212", "-") for c in cells]
        matches = [_NUMBER.fullmatch(text) for text in texts]
        written = [match[1] for match in matches if match]
        comma_is_decimal = any("," in n and not _MAYBE_THOUSANDS.fullmatch(n) for n in written) or (
            self.semicolons and not any("." in number for number in written)
        )
        values = np.full(len(cells), np.nan)
        found = []
        for position, (row, cell) in enumerate(cells.items()):
            match = matches[position]
            if match is None or match[2] not in units:
                if texts[position] not in _NO_VALUE:
                    found.append(self.fault(row, f"{column} is {cell!r}, which is not a number"))
            elif _MAYBE_THOUSANDS.fullmatch(match[1]) and not comma_is_decimal:
                advice = "write it with a decimal point and no thousands mark"
                found.append(self.fault(row, f"{column} {cell!r} is ambiguous: {advice}"))
            else:
                values[position] = float(match[1].replace(",", ".")) * units[match[2]]
        raise_together(found) if faults is None else faults.extend(found)
        return values

    def names(self, column: str) -> np.ndarray:
        """Text, with spellings that differ only in case, spacing or encoding made the first one."""
        first: dict[str, str] = {}
        return np.array([first.setdefault(name_key(c), c) for c in self.cells[column]], object)

    def paths(self, column: str) -> list[str]:
        """Paths with either kind of separator, taken as relative to the table."""
        folder = self.path.absolute().parent
        return [
            cell if "://" in cell else str(folder / os.path.expanduser(cell.replace("\\", "/")))
            for cell in self.cells[column]
        ]


def has_value(cell: str) -> bool:
    return name_key(cell) not in _NO_VALUE


def name_key(text: str) -> str:
    visible = "".join(c for c in text if unicodedata.category(c) != "Cf")
    return " ".join(unicodedata.normalize("NFKC", visible).casefold().split())


def column_key(header: str) -> str:
    """`Height (cm)` becomes `height_cm`."""
    return re.sub(r"[\W_]+", "_", name_key(header)).strip("_")


def read_table(
    path: str | os.PathLike[str],
    required: Iterable[str | Sequence[str]],
    *,
    row_faults: list[Exception] | None = None,
) -> Table:
    """Read UTF-8 text with commas, semicolons or tabs, or the first sheet of an .xlsx file.

    The header is the first row with every `required` column; a sequence lists alternatives.
    With `row_faults`, a row with too many cells is kept, and its fault is added there.
    """
    path = Path(path).expanduser()
    if not path.is_file():
        raise FileNotFoundError(f"{path}: no such file")
    if path.stat().st_size > MAX_TABLE_BYTES:
        raise ValueError(f"{path}: a table may have at most {MAX_TABLE_BYTES // 2**20} MiB")
    choices = [[need] if isinstance(need, str) else list(need) for need in required]
    fewest_missing = choices
    try:
        for separator, rows in _readings(path):
            for number, row in enumerate(islice(rows, _ROWS_ABOVE_HEADER), 1):
                keys = set(map(column_key, row))
                missing = [names for names in choices if keys.isdisjoint(names)]
                if not missing and len(keys - {""}) >= min(2, len(choices) or 2):
                    return _table(path, row, enumerate(rows, number + 1), separator, row_faults)
                fewest_missing = min(fewest_missing, missing, key=len)
    except csv.Error as error:
        raise ValueError(f"{path}: not a readable table ({error})") from error
    wanted = ", ".join(names[0] for names in fewest_missing)
    needs = f"every needed column. Missing: {wanted}" if wanted else "two or more column names"
    raise ValueError(f"{path}: no header row with {needs}")


def _readings(path: Path) -> list[tuple[str, Iterable[Sequence[str]]]]:
    if path.suffix.lower() in (".xlsx", ".xlsm"):
        try:
            sheet = pd.read_excel(
                path,
                header=None,
                dtype=str,
                na_filter=False,
                engine="openpyxl",
                nrows=MAX_TABLE_ROWS + _ROWS_ABOVE_HEADER + 1,
            )
        except (zipfile.BadZipFile, zlib.error, KeyError, SyntaxError) as error:
            raise ValueError(f"{path}: not a readable .xlsx workbook") from error
        return [("", iter(sheet.to_numpy().tolist()))]
    advice = f'{path}: not UTF-8 text. Save it as "CSV UTF-8" or as .xlsx'
    try:
        text = path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        raise ValueError(advice) from error
    if "\0" in text:
        raise ValueError(advice)
    text += "\n\n"  # The last row is now empty, unless an open quotation mark swallows it.
    return [
        (mark, csv.reader(io.StringIO(text), delimiter=mark, skipinitialspace=True))
        for mark in ",;\t|"
    ]


def _table(
    path: Path,
    header: Sequence[str],
    body: Iterable[tuple[int, Sequence[str]]],
    separator: str,
    row_faults: list[Exception] | None,
) -> Table:
    keys = [column_key(name) for name in header]
    while not keys[-1]:
        keys.pop()
    named = [position for position, key in enumerate(keys) if key]
    faults: list[Exception] = [
        ValueError(f"{path}: the column {key} appears twice")
        for key in dict.fromkeys(keys)
        if key and keys.count(key) > 1
    ]
    stripped_header = [name.strip() for name in header]
    rows = {}
    number, row = 1, header
    for number, row in body:
        cells = list(map(str.strip, row))
        if any(cells[len(keys) :]):
            cause = "more cells than the header has. Quote a cell that holds the separator"
            (faults if row_faults is None else row_faults).append(RowError.at(path, number, cause))
        if any(cells) and cells != stripped_header:
            rows[number] = cells[: len(keys)] + [""] * (len(keys) - len(cells))
        if len(rows) > MAX_TABLE_ROWS:
            raise ValueError(f"{path}: a table may have at most {MAX_TABLE_ROWS:,} rows")
    if separator and row:
        faults.append(ValueError(f"{path}, row {number}: a quotation mark is never closed"))
    raise_together(faults)
    if not rows:
        raise ValueError(f"{path}: the table has no rows under its header")
    headers = {keys[position]: stripped_header[position] for position in named}
    grid = np.array(list(rows.values()), object)[:, named]
    frame = pd.DataFrame(grid, list(rows), list(headers), dtype=object, copy=False)
    return Table(path, frame, headers, separator == ";")


def write_table(frame: pd.DataFrame, path: str | os.PathLike[str]) -> None:
    """Write .xlsx, .tsv or else CSV, atomically, so that no text is run as a formula."""
    with atomic_path(path) as scratch:
        if scratch.suffix.lower() == ".xlsx":
            with pd.ExcelWriter(scratch, engine="openpyxl") as workbook:
                frame.map(_without_controls).to_excel(workbook, index=False)
                for row in workbook.book.active.iter_rows():
                    for cell in row:
                        if isinstance(cell.value, str):
                            cell.data_type = "s"
        else:
            separator = "\t" if scratch.suffix.lower() == ".tsv" else ","
            safe = frame.map(_as_text).rename(columns=_as_text)
            safe.to_csv(scratch, sep=separator, index=False, encoding="utf-8")


def _as_text(cell: object) -> object:
    return f"'{cell}" if isinstance(cell, str) and cell.startswith(_FORMULA_STARTS) else cell


def _without_controls(cell: object) -> object:
    """A workbook cannot hold control characters."""
    return printable(cell) if isinstance(cell, str) else cell
