"""How often intervals hold the truth, and how wide they are."""

from typing import Any

import numpy as np
from sklearn.utils.validation import check_array


def interval_coverage(y_true: Any, intervals: Any) -> float:
    """The share of true values that lie inside their interval.

    Parameters
    ----------
    y_true : array-like of shape (n,) or (n, n_outputs)
        The true values.
    intervals : array-like of shape (n, 2) or (n, n_outputs, 2)
        Lower and upper ends, as `predict(X, return_interval=True)` gives them. A refused row,
        with NaN at both ends, counts as a miss.

    Returns
    -------
    float
        From 0 to 1. Good 90 % intervals score about 0.9.

    Examples
    --------
    >>> from sk_egoheight import interval_coverage
    >>> interval_coverage([150, 170], [[140, 160], [150, 165]])
    0.5
    """
    truth = check_array(y_true, ensure_2d=False, input_name="y_true")
    low, high = _ends(intervals)
    if truth.shape != low.shape:
        raise ValueError(f"y_true has shape {truth.shape}, but the intervals are for {low.shape}")
    return float(np.mean((low <= truth) & (truth <= high)))


def interval_width(intervals: Any) -> float:
    """The mean width of intervals of shape (..., 2), in their own unit, refused rows aside.

    Examples
    --------
    >>> from sk_egoheight import interval_width
    >>> interval_width([[140, 160], [150, 160]])
    15.0
    """
    low, high = _ends(intervals)
    widths = (high - low)[~np.isnan(low)]
    return float(widths.mean()) if widths.size else float("nan")


def interval_coverage_scorer(estimator: Any, X: Any, y: Any) -> float:
    """Score an estimator by `interval_coverage`. Pass this function as `scoring=`.

    Wider intervals always score higher, so report this score rather than search on it.

    Examples
    --------
    >>> from sk_egoheight import interval_coverage_scorer
    >>> class Guess:
    ...     def predict(self, X, return_interval):
    ...         return [150] * len(X), [[100, 160]] * len(X)
    >>> interval_coverage_scorer(Guess(), ["a.mp4", "b.mp4"], [120, 170])
    0.5
    """
    return interval_coverage(y, estimator.predict(X, return_interval=True)[1])


def _ends(intervals: Any) -> tuple[np.ndarray, np.ndarray]:
    ends = np.asarray(intervals, float)
    is_paired = ends.ndim >= 2 and ends.shape[-1] == 2
    if not (is_paired and ((ends[..., 0] <= ends[..., 1]) | np.isnan(ends).all(-1)).all()):
        raise ValueError(
            "intervals must have shape (..., 2), the lower end first, and NaN at both ends or none"
        )
    return ends[..., 0], ends[..., 1]
