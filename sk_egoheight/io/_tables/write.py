"""Writing a table that a spreadsheet opens as it was meant."""

import io
import os
from typing import Any

import pandas as pd
from pandas.api.types import is_numeric_dtype

from sk_egoheight._utils.atomic import atomic_path
from sk_egoheight._utils.text import printable

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def write_table(frame: pd.DataFrame, path: str | os.PathLike[str]) -> None:
    """Write .xlsx, .tsv or else CSV, atomically, so that no text is run as a formula."""
    with atomic_path(path) as scratch:
        if scratch.suffix.lower() == ".xlsx":
            scratch.write_bytes(_workbook(frame))
        else:
            separator = "\t" if scratch.suffix.lower() == ".tsv" else ","
            safe = frame.apply(lambda c: c if is_numeric_dtype(c) else c.map(_as_text))
            safe = safe.rename(columns=_as_text)
            safe.to_csv(scratch, sep=separator, index=False, encoding="utf-8")


def _workbook(frame: pd.DataFrame) -> bytes:
    """Build it in memory: a full disk would leave the library's own files half closed."""
    content = io.BytesIO()
    options = {"options": {"in_memory": True}}
    with pd.ExcelWriter(content, engine="xlsxwriter", engine_kwargs=options) as writer:
        writer.book.add_worksheet("Sheet1").add_write_handler(str, _write_text)
        frame.to_excel(writer, index=False)
    return content.getvalue()


def _write_text(sheet: Any, row: int, column: int, text: str, style: Any = None) -> int | None:
    return sheet.write_string(row, column, printable(text), style) if text else None


def _as_text(cell: object) -> object:
    return f"'{cell}" if isinstance(cell, str) and cell.startswith(_FORMULA_STARTS) else cell
