"""From one row a video to one row a frame or clip, and back."""

from collections.abc import Iterator, Sequence
from itertools import compress
from typing import Any

import numpy as np
from sklearn.base import is_classifier
from sklearn.utils import check_array, column_or_1d, get_tags
from sklearn.utils.multiclass import check_classification_targets

from sk_egoheight._core.rows import ragged


class Unrolled:
    """The frames or clips of all rows, numbered in order, and left where they lie."""

    def __init__(self, rows: Sequence[np.ndarray]) -> None:
        self.rows = rows
        self.counts = np.array([len(row) for row in rows])
        self.starts = np.cumsum(self.counts) - self.counts
        self.row_indices = np.repeat(np.arange(len(rows)), self.counts)

    def batches(self, max_bytes: int) -> Iterator[np.ndarray]:
        """Yield the items in order, joining whole rows into arrays of about this size."""
        batch_of_row = np.cumsum([row.nbytes for row in self.rows]) // max_bytes
        for batch in np.unique(batch_of_row):
            yield np.concatenate(list(compress(self.rows, batch_of_row == batch)))

    def repeat(self, per_row: Any) -> np.ndarray:
        """Give each item its row's value."""
        return np.asarray(per_row)[self.row_indices]

    def split(self, per_item: np.ndarray) -> np.ndarray:
        """Return an object array with each row's values."""
        return ragged(np.split(per_item, self.starts[1:]))

    def pool(self, per_item: np.ndarray) -> np.ndarray:
        """Average the values within each row."""
        sums = np.add.reduceat(per_item, self.starts, axis=0, dtype=float)
        return sums / self.counts.reshape(-1, *[1] * (sums.ndim - 1))


def check_targets(estimator: Any, y: Any) -> np.ndarray:
    """Check one class or number a video, or several numbers if the estimator takes them."""
    if y is None:
        name = type(estimator).__name__
        raise ValueError(f"{name} requires y to be passed, but the target y is None")
    classify = is_classifier(estimator)
    y = check_array(y, ensure_2d=False, dtype=None if classify else "numeric", input_name="y")
    y = y if get_tags(estimator).target_tags.multi_output else column_or_1d(y, warn=True)
    if classify:
        check_classification_targets(y)
    return y
