"""What a last step answers for the rows that the first step has refused."""

from typing import Any

import numpy as np
from sklearn.base import RegressorMixin
from sklearn.metrics import r2_score

from sk_egoheight._core.refusals import refusals_of

_NO_CLASS = "refused"


class RefusingMixin:
    """For estimators that follow `FrameSampler` or `OpticalFlowStacker`."""

    def refusals(self, X: Any) -> np.ndarray:
        """Return an object array of shape (n_videos,): why a row gets no answer, or None."""
        return refusals_of(X)


class RefusingRegressorMixin(RegressorMixin):
    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Return R squared. A refused row counts as if it were given the training set's mean."""
        found = self.predict(X)
        mean = getattr(self, "y_mean_", np.mean(np.asarray(y), axis=0))  # Older files hold none.
        is_refused = refusals_of(X).astype(bool)
        found[is_refused] = mean
        return float(r2_score(y, found, sample_weight=sample_weight))


def withhold(values: np.ndarray, is_refused: np.ndarray, classes: Any = None) -> np.ndarray:
    """Put NaN in the refused rows, or among `classes` a label that is none of them."""
    if not (is_refused := is_refused.astype(bool)).any():
        return values
    blank: Any = np.nan
    if classes is not None:
        blank = np.int64(min(classes.min(), 0)) - 1 if classes.dtype.kind in "biuf" else _NO_CLASS
    values = values.astype(np.result_type(values.dtype, np.asarray(blank).dtype))
    values[is_refused] = blank
    return values
