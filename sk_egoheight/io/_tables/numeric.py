"""The quick way through a long table that holds nothing but plain numbers."""

from collections.abc import Callable
from functools import cached_property

import numpy as np
import pandas as pd

from sk_egoheight.io._tables.rows import MAX_TABLE_ROWS, Sheet
from sk_egoheight.io._tables.table import Table


def numeric_body(sheet: Sheet, first_row: int, width: int) -> np.ndarray | None:
    """Return the rows from `first_row` on, if each is `width` numbers with decimal points."""
    if '"' in sheet.text:  # A line may then not be a row.
        return None
    lines = list(filter(None, sheet.text.split("\n")[first_row:]))
    if not 0 < len(lines) <= MAX_TABLE_ROWS:
        return None
    try:
        values = np.loadtxt(lines, delimiter=sheet.separator, comments=None, ndmin=2)
    except ValueError:
        return None
    return values if values.shape[1] == width and not np.isinf(values).any() else None


class NumericTable(Table):
    """Splitting cells as text is most of the cost, so it waits until a message quotes one."""

    def __init__(
        self,
        sheet: Sheet,
        headers: dict[str, str],
        values: dict[str, np.ndarray],
        as_text: Callable[[], Table],
    ) -> None:
        self.path, self.separator, self.headers = sheet.path, sheet.separator, headers
        self.columns, self._values, self._as_text = {}, values, as_text

    @cached_property
    def cells(self) -> pd.DataFrame:
        return self._as_text().cells

    def __len__(self) -> int:
        return len(next(iter(self._values.values())))

    def has_numbers(self, column: str) -> bool:
        return not np.isnan(self._values[column]).all()

    def _plain_numbers(self, column: str) -> np.ndarray:
        return self._values[column]
