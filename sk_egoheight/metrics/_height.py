"""Scores of heights, some of which may have been refused."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.metrics import make_scorer
from sklearn.utils.validation import check_array, check_consistent_length, column_or_1d

# cm: about twice the error of guessing the mean for cameras from the waist to the head.
_REFUSAL_CM = 50.0


def height_error(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    *,
    refusal_cm: float = _REFUSAL_CM,
    sample_weight: ArrayLike | None = None,
) -> float:
    """Mean absolute error of heights, in which a refusal costs as much as the worst answer.

    A refused row costs `refusal_cm`, and no answer costs more, so refusing never lowers the error.
    ``height_error_scorer`` is its negative, for ``scoring=``.

    Parameters
    ----------
    y_true, y_pred : array-like of shape (n_videos,)
        Heights in cm. A refused video is NaN in `y_pred`.
    refusal_cm : float, default=50
        The cost of a refusal, and the cap on each error.
    sample_weight : array-like of shape (n_videos,), optional
        The weight of each row.

    Returns
    -------
    float
        In cm. With no refusal and no error past the cap, it is the mean absolute error.

    Examples
    --------
    >>> from sk_egoheight import height_error
    >>> height_error([100, 170], [104, 168]), height_error([100, 170], [104, float("nan")])
    (3.0, 27.0)
    """
    if not 0 < refusal_cm < np.inf:
        raise ValueError(f"refusal_cm must be a positive number, not {refusal_cm!r}")
    truth = column_or_1d(check_array(y_true, ensure_2d=False, dtype=float, input_name="y_true"))
    predicted = column_or_1d(y_pred, dtype=float)
    check_consistent_length(truth, predicted, sample_weight)
    weights = None if sample_weight is None else np.asarray(sample_weight, dtype=float)
    return float(np.average(np.fmin(np.abs(truth - predicted), refusal_cm), weights=weights))


def answer_rate_scorer(estimator: Any, X: Any, y: Any = None) -> float:
    """Score an estimator by the share of rows that it answers. Pass this function as `scoring=`.

    Examples
    --------
    >>> from sk_egoheight import answer_rate_scorer
    >>> class Guess:
    ...     def predict(self, X):
    ...         return [150, float("nan")]
    >>> answer_rate_scorer(Guess(), ["walk.mp4", "black.mp4"])
    0.5
    """
    predicted = np.asarray(estimator.predict(X), dtype=float)
    return float(np.isfinite(predicted.reshape(len(predicted), -1)).all(axis=1).mean())


height_error_scorer = make_scorer(height_error, greater_is_better=False)
