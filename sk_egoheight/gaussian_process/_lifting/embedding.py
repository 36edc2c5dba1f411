"""Features of keypoints in which nearness means a like pose in space."""

import warnings
from numbers import Integral
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import Tags, check_random_state, check_scalar, gen_batches
from sklearn.utils.validation import check_is_fitted, validate_data

from sk_egoheight.pose._stick_figure import (
    ADULT_BONES,
    KEYPOINT_NAMES,
    LIMB_KEYPOINTS,
    TO_BONES,
    has_a_pose,
    with_gaps_at_zero,
)

_BATCH_ROWS, _ROWS_AT_ONCE = 512, 2**15
_FIRST_LEARNING_RATE = 2e-3
# The errors matter less than the targets, of which they only tell how far to trust them.
_ERROR_WEIGHT = 0.5


def check_keypoint_rows(estimator: BaseEstimator, X: Any, reset: bool) -> np.ndarray:
    """Return `X`, a table of 51 columns or an array of keypoints, in the shape (n, 17, 3)."""
    if getattr(X, "dtype", None) == np.dtype(object) and X.ndim == 1:
        raise ValueError(
            "this step takes a row for each frame. For a whole video, use estimate_pose"
        )
    table = np.reshape(X, (len(X), -1)) if np.ndim(X) == 3 else X
    dtypes = np.float64, np.float32
    rows = validate_data(estimator, table, reset=reset, dtype=dtypes, ensure_all_finite="allow-nan")
    if rows.shape[1] != 3 * len(KEYPOINT_NAMES):
        raise ValueError(
            f"X must hold x, y and confidence of 17 keypoints, not {rows.shape[1]} values"
        )
    return rows.reshape(len(rows), -1, 3)


def _normalised(X: np.ndarray) -> np.ndarray:
    """Describe the limb joints by their bones and places, whatever the person's place and size."""
    limbs = with_gaps_at_zero(X)[:, LIMB_KEYPOINTS]
    points, confidence = limbs[..., :2], limbs[..., 2]
    is_seen = confidence[..., None] > 0
    count = np.maximum(is_seen.sum(axis=1, keepdims=True), 1)
    points = (points - points.sum(axis=1, keepdims=True) / count) * is_seen
    points /= np.maximum(np.sqrt((points**2).sum(axis=(1, 2), keepdims=True) / count), 1e-9)
    # In their own lengths, so that the foreshortening of a short bone counts as much.
    bones = (TO_BONES / (2 * ADULT_BONES[:, None])) @ points
    bones *= np.abs(TO_BONES) @ ~is_seen == 0
    lengths = np.linalg.norm(bones, axis=2) - 0.8
    # The offsets and the factors give each kind of input about zero mean and unit spread.
    points, bones = points.reshape(len(X), -1), bones.reshape(len(X), -1)
    return np.hstack([points, 2 * bones, 4 * lengths, 2 - 2 * confidence], dtype=np.float32)


class KeypointEmbedding(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):
    """The last hidden layer of a perceptron that learns targets and their errors from keypoints.

    A Gaussian process on these features is a deep kernel. On the keypoints themselves, its few
    hundred inducing points cannot cover every pose from every side.

    A row of `X` holds x, y and the confidence of the 17 COCO keypoints, of which the twelve on
    the limbs are used. A row with fewer than four of them gives zeros.

    Parameters
    ----------
    hidden_layer_sizes : tuple of int, default=(256, 256, 96)
        The last is the number of features.
    n_epochs : int, default=6
        Passes over the rows, with a falling learning rate.
    random_state : int, RandomState or None, default=0
        Seeds the weights and the order of the rows.

    Attributes
    ----------
    coefs_, intercepts_ : list of ndarray
        The weights of the hidden layers.

    Examples
    --------
    >>> import numpy as np
    >>> from sk_egoheight import KeypointEmbedding
    >>> X = np.random.default_rng(0).random((20, 51))
    >>> KeypointEmbedding((16, 4)).fit_transform(X, X[:, 15]).shape
    (20, 4)
    """

    def __init__(
        self,
        hidden_layer_sizes: tuple[int, ...] = (256, 256, 96),
        *,
        n_epochs: int = 6,
        random_state: int | np.random.RandomState | None = 0,
    ) -> None:
        self.hidden_layer_sizes = hidden_layer_sizes
        self.n_epochs = n_epochs
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Train on keypoints `X` (n, 51) or (n, 17, 3), and targets `y` of comparable scales."""
        from sklearn.neural_network import MLPRegressor  # Slow to import, and only fits.

        check_scalar(self.n_epochs, "n_epochs", Integral, min_val=1)
        rows = check_keypoint_rows(self, X, reset=True)
        targets = np.asarray(y, np.float32).reshape(len(rows), -1)
        targets = (targets - targets.mean(axis=0)) / (np.sqrt(targets.var(axis=0).mean()) or 1)
        batches = list(gen_batches(len(rows), _ROWS_AT_ONCE))
        inputs = np.vstack([_normalised(rows[part]) for part in batches])
        network = MLPRegressor(
            hidden_layer_sizes=self.hidden_layer_sizes,
            batch_size=min(_BATCH_ROWS, len(rows)),
            max_iter=1,
            warm_start=True,
            random_state=check_random_state(self.random_state),
        )
        wanted, width = np.hstack([targets, np.zeros_like(targets)]), targets.shape[1]
        for epoch in range(self.n_epochs):
            for part in batches if epoch else ():
                errors = network.predict(inputs[part])[:, :width] - targets[part]
                wanted[part, width:] = _ERROR_WEIGHT * np.abs(errors)
            network.set_params(
                learning_rate_init=_FIRST_LEARNING_RATE * (1 - epoch / self.n_epochs) ** 2
            )
            with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
                network.fit(inputs, wanted)
        # Weights that have decayed this far make the arithmetic many times slower.
        self.coefs_ = [np.where(np.abs(each) > 1e-12, each, 0) for each in network.coefs_[:-1]]
        self.intercepts_ = network.intercepts_[:-1]
        return self

    def transform(self, X: ArrayLike) -> np.ndarray:
        """Return the features of each row of keypoints."""
        check_is_fitted(self)
        rows = check_keypoint_rows(self, X, reset=False)
        features = _normalised(rows)
        for coefs, intercepts in zip(self.coefs_, self.intercepts_, strict=True):
            features = np.maximum(features @ coefs + intercepts, 0)
        return features * has_a_pose(rows)[:, None]

    @property
    def _n_features_out(self) -> int:
        return len(self.intercepts_[-1])

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.two_d_array = False  # No table will do but one of keypoints.
        tags.input_tags.three_d_array = tags.input_tags.allow_nan = tags.target_tags.required = True
        tags.transformer_tags.preserves_dtype = []
        return tags
