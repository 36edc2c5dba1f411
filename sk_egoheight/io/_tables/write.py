"""Writing a table that a spreadsheet opens as it was meant."""

import io
import os
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from sk_egoheight._utils.atomic import atomic_path
from sk_egoheight._utils.text import printable

if TYPE_CHECKING:
    import pandas as pd

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def write_table(frame: "pd.DataFrame", path: str | os.PathLike[str]) -> None:
    """Write .xlsx, .tsv or else CSV, atomically, so that no text is run as a formula."""
    from pandas.api.types import is_numeric_dtype

    with atomic_path(path) as scratch:
        if scratch.suffix.lower() == ".xlsx":
            scratch.write_bytes(_workbook(frame))
        else:
            safe = frame.apply(lambda c: c if is_numeric_dtype(c) else c.map(_as_text))
            safe = safe.rename(columns=_as_text)
            safe.to_csv(scratch, sep=_separator(scratch), index=False, encoding="utf-8")


def write_columns(columns: Mapping[str, np.ndarray], path: str | os.PathLike[str]) -> None:
    """As `write_table`, but plain numbers as text need no pandas, which is slow to import."""
    if str(path).lower().endswith(".xlsx") or any(c.dtype.kind == "U" for c in columns.values()):
        import pandas as pd

        write_table(pd.DataFrame(columns), path)
        return
    line = _separator(path).join(["%s"] * len(columns)) + "\n"
    rows = zip(*(column.tolist() for column in columns.values()), strict=True)
    body = "".join(map(line.__mod__, rows)).replace("nan", "")
    with atomic_path(path) as scratch:
        scratch.write_text(line % tuple(columns) + body, encoding="utf-8")


def _separator(path: str | os.PathLike[str]) -> str:
    return "\t" if str(path).lower().endswith(".tsv") else ","


def _workbook(frame: "pd.DataFrame") -> bytes:
    """Build it in memory: a full disk would leave the library's own files half closed."""
    import pandas as pd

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
