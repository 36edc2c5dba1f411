"""Any regressor or classifier of frames, as one of videos."""

from numbers import Integral
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, MetaEstimatorMixin, clone, is_regressor
from sklearn.utils import Tags, check_random_state, get_tags
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_consistent_length, check_is_fitted

from sk_egoheight._core.metadata import fit_with_metadata, routes_to
from sk_egoheight._core.models import steps_of
from sk_egoheight._core.rows import check_sequences
from sk_egoheight.aggregation._refusing import RefusingMixin, RefusingRegressorMixin, withhold
from sk_egoheight.aggregation._unroll import Unrolled, check_targets

_BYTES_PER_BATCH = 2**27  # Rows may lie on disk, so only this much of them is copied at once.


class _VideoEstimator(RefusingMixin, MetaEstimatorMixin, BaseEstimator):
    __metadata_request__fit = {"groups": True}  # noqa: RUF012

    def __init__(
        self, estimator: Any, *, frames_per_video: int | None = None, random_state: Any = None
    ) -> None:
        self.estimator = estimator
        self.frames_per_video = frames_per_video
        self.random_state = random_state

    def fit(self, X: Any, y: Any, groups: Any = None, sample_weight: Any = None) -> Self:
        """Fit the estimator on frames, each labelled like its video.

        Parameters
        ----------
        X : array-like of shape (n_videos,)
            Rows of shape (n_frames, ...). In a 2-D `X`, each video is a single frame.
        y : array-like of shape (n_videos,)
            One target a video.
        groups : array-like of shape (n_videos,), optional
            Passed on, frame by frame, to an estimator that validates by group.
            Without it, each video is a group.
        sample_weight : array-like of shape (n_videos,), optional
            Each frame gets the weight of its video.
        """
        rows = check_sequences(X, self, reset=True)
        y = check_targets(self, y)
        check_consistent_length(rows, y, groups, sample_weight)
        if is_regressor(self):
            self.y_mean_ = y.mean(axis=0)
        frames = Unrolled(self._training_frames(rows))
        metadata = {"groups": frames.row_indices if groups is None else frames.repeat(groups)}
        if sample_weight is not None:
            if not routes_to(last := steps_of(self.estimator)[-1], "sample_weight"):
                raise ValueError(f"{type(last).__name__} takes no sample_weight")
            metadata["sample_weight"] = frames.repeat(sample_weight)
        self.estimator_ = fit_with_metadata(
            clone(self.estimator), np.concatenate(frames.rows), frames.repeat(y), **metadata
        )
        return self

    def predict_frames(self, X: Any) -> np.ndarray:
        """Return an object array of shape (n_videos,) with the prediction for each frame."""
        frames, predictions = self._per_frame("predict", X)
        is_refused, classes = frames.repeat(self.refusals(X)), getattr(self, "classes_", None)
        return frames.split(withhold(predictions, is_refused, classes))

    def _training_frames(self, rows: list[np.ndarray]) -> list[np.ndarray]:
        count = self.frames_per_video
        if count is None:
            return rows
        if not isinstance(count, Integral) or count < 1:
            raise ValueError(f"frames_per_video must be a positive whole number, not {count!r}")
        random = check_random_state(self.random_state)
        return [row[np.sort(random.permutation(len(row))[:count])] for row in rows]

    def _per_frame(self, method: str, X: Any) -> tuple[Unrolled, np.ndarray]:
        check_is_fitted(self)
        frames = Unrolled(check_sequences(X, self))
        outputs = map(getattr(self.estimator_, method), frames.batches(_BYTES_PER_BATCH))
        return frames, np.concatenate(list(outputs))

    def _pooled(self, method: str, X: Any) -> np.ndarray:
        frames, values = self._per_frame(method, X)
        return withhold(frames.pool(values), self.refusals(X))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.three_d_array = True
        return tags


class VideoRegressor(RefusingRegressorMixin, _VideoEstimator):
    """Learn from frames, and predict each video as the mean over its frames.

    A video that the first step refuses gets NaN, and :meth:`refusals` says why.

    Parameters
    ----------
    estimator : regressor
        It sees one row a frame.
    frames_per_video : int, optional
        Train on this many random frames of each video (on all of a shorter one).
    random_state : int or RandomState, optional
        Chooses those frames.

    Attributes
    ----------
    estimator_ : regressor
        The fitted clone.

    Examples
    --------
    >>> import numpy as np
    >>> from sklearn.linear_model import LinearRegression
    >>> from sk_egoheight import VideoRegressor
    >>> videos = [np.array([[1.0], [1.0]]), np.array([[2.0], [2.0], [2.0]])]
    >>> model = VideoRegressor(LinearRegression()).fit(videos, [100, 180])
    >>> model.predict([np.array([[1.0], [2.0]])]).round()
    array([140.])
    """

    def predict(self, X: Any) -> np.ndarray:
        """Return one prediction a video."""
        return self._pooled("predict", X)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = get_tags(self.estimator).target_tags.multi_output
        return tags


def _delegated(method: str) -> Any:
    return available_if(lambda self: hasattr(getattr(self, "estimator_", self.estimator), method))


class VideoClassifier(ClassifierMixin, _VideoEstimator):
    """Learn from frames, and classify each video by all of its frames.

    The frames' probabilities are averaged; failing those, their decision values; failing those,
    they vote. A video that the first step refuses gets NaN for those, and a label that is no class:
    -1 among numbers from 0, and "refused" among text. :meth:`refusals` says why.

    Parameters
    ----------
    estimator : classifier
        It sees one row a frame.
    frames_per_video : int, optional
        Train on this many random frames of each video (on all of a shorter one).
    random_state : int or RandomState, optional
        Chooses those frames.

    Attributes
    ----------
    estimator_ : classifier
        The fitted clone.

    Examples
    --------
    >>> import numpy as np
    >>> from sklearn.svm import LinearSVC
    >>> from sk_egoheight import VideoClassifier
    >>> videos = [np.full((3, 2), -1.0), np.full((4, 2), 1.0)]
    >>> model = VideoClassifier(LinearSVC()).fit(videos, ["waist", "head"])
    >>> model.predict([np.array([[1.0, 1.0], [1.0, 1.0], [-1.0, -1.0]])]).tolist()
    ['head']
    """

    @property
    def classes_(self) -> np.ndarray:
        """The classes seen in `fit`."""
        return self.estimator_.classes_

    def predict(self, X: Any) -> np.ndarray:
        """Return one class a video."""
        check_is_fitted(self)
        # One-against-one values score pairs of classes, so their largest names no class.
        params = self.estimator_.get_params().values()
        by_class = not any(isinstance(value, str) and value == "ovo" for value in params)
        if hasattr(self, "predict_proba"):
            scores = self.predict_proba(X)
        elif hasattr(self, "decision_function") and by_class:
            scores = self.decision_function(X)
        else:
            frames, votes = self._per_frame("predict", X)
            scores = frames.pool(votes[:, None] == self.classes_)
        best = (scores > 0).astype(int) if scores.ndim == 1 else scores.argmax(1)
        return withhold(self.classes_[best], self.refusals(X), self.classes_)

    @_delegated("predict_proba")
    def predict_proba(self, X: Any) -> np.ndarray:
        """Return the mean probabilities, of shape (n_videos, n_classes)."""
        return self._pooled("predict_proba", X)

    @_delegated("decision_function")
    def decision_function(self, X: Any) -> np.ndarray:
        """Return the mean decision values of each video."""
        return self._pooled("decision_function", X)
