"""Carrying the reason why a video is refused from a pipeline's first step to its last."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from sk_egoheight._core.rows import is_table, list_rows, ragged


class RefusedRow(np.ndarray):
    """A row on which no prediction may rest. Slices and arithmetic keep its `refusal`."""

    refusal: str | None

    def __array_finalize__(self, source: Any) -> None:
        self.refusal = getattr(source, "refusal", None)

    def __array_wrap__(self, array: np.ndarray, *context: Any) -> Any:
        return super().__array_wrap__(array, *context) if array.ndim else array[()]

    def __reduce__(self) -> Any:
        return _marked, (np.asarray(self), self.refusal)


def mark_refused(rows: Iterable[Any], reasons: Iterable[str | None] | None) -> np.ndarray:
    """Return an object array of the rows, in which those with a reason carry it."""
    return ragged(rows if reasons is None else map(_marked, rows, reasons))


def refusals_of(X: Any) -> np.ndarray:
    """Return an object array with each row's reason, or None."""
    if is_table(X):
        return np.full(len(np.asarray(X)), None)
    return ragged(getattr(row, "refusal", None) for row in list_rows(X))


def keep_refusals(X: Any, result: np.ndarray) -> np.ndarray:
    """Mark a transformer's result for videos as its input was marked."""
    return mark_refused(result, refusals_of(X)) if result.dtype == object else result


def _marked(row: Any, reason: str | None) -> Any:
    if reason and isinstance(row, np.ndarray):
        row = row.view(RefusedRow)
        row.refusal = reason
    return row
