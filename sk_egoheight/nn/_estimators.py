"""The two-stream network as a regressor and as a classifier."""

from typing import Any

import numpy as np
from scipy.special import softmax
from sklearn.base import ClassifierMixin

from sk_egoheight.aggregation._refusing import RefusingRegressorMixin, withhold
from sk_egoheight.nn._base import BaseTwoStream


class TwoStreamRegressor(RefusingRegressorMixin, BaseTwoStream):
    """Estimate camera height from clips of grey and flow, with the two-stream network.

    It follows `OpticalFlowStacker` in a pipeline. A video's estimate is the mean over its clips.
    It is NaN for a video that the stacker refuses, and :meth:`refusals` says why.

    Parameters
    ----------
    streams : {"both", "temporal", "spatial"}, default="both"
        The temporal stream sees flow, and the spatial stream grey frames.
    fusion : {50, 1}, default=50
        Join both streams at their 50-unit layers, or at their outputs.
    epochs : int, default=30
        Passes over the clips, for each stream and for the joining layer.
    batch_size : int, default=8
        The most clips in a step.
    learning_rate : float, default=0.002
        The peak rate of AdamW for the streams.
    augment : bool, default=True
        Train on randomly aimed, mirrored and paced views of the clips.
    early_stopping : bool, default=False
        Hold out whole groups, and keep each stream's weights from its best epoch on them.
    validation_fraction : float, default=0.2
        The share of groups that early stopping holds out, at least one.
    patience : int, default=10
        Epochs without a better validation loss before a stream stops.
    device : str, default="auto"
        A torch device. "auto" is CUDA when present, and otherwise the CPU.
    random_state : int or RandomState, optional
        Decides the first weights, the order, the augmentation and the held-out groups. With an
        int, a process trains each stream once for the same data and settings, whatever
        `streams` and `fusion` are.

    Attributes
    ----------
    net_ : skorch.NeuralNet
        Its ``module_`` is a :class:`TwoStreamNetwork`, or the one stream.
    history_ : dict
        For each stream, a list by epoch of ``train_loss`` and, if validated, ``valid_loss``.
    held_out_ : ndarray of shape (n_videos,)
        Which videos early stopping validated on.
    y_mean_, y_scale_ : float
        The network's output is in units of `y_scale_`, from `y_mean_`.

    Examples
    --------
    >>> import numpy as np
    >>> from sk_egoheight import TwoStreamRegressor
    >>> clips = np.random.default_rng(0).random((2, 3, 3, 60, 32, 32), np.float32)
    >>> model = TwoStreamRegressor(epochs=1, random_state=0).fit(clips, [95, 170])
    >>> model.predict(clips).shape, model.predict_clips(clips)[0].shape
    ((2,), (3,))
    """

    def _encode_targets(self, y: Any) -> tuple[np.ndarray, int]:
        y = y.astype(float)
        self.y_mean_, self.y_scale_ = float(y.mean()), float(y.std())
        return ((y[:, None] - self.y_mean_) / (self.y_scale_ or 1)).astype(np.float32), 1

    def predict_clips(self, X: Any) -> np.ndarray:
        """Return an object array of shape (n_videos,) with the estimate from each clip."""
        videos, outputs = self._per_clip(X)
        heights = self.y_mean_ + self.y_scale_ * outputs[:, 0].astype(float)
        return videos.split(withhold(heights, videos.repeat(self.refusals(X))))

    def predict(self, X: Any) -> np.ndarray:
        """Return the mean over each video's clips, of shape (n_videos,), in the units of `y`."""
        return np.array([clips.mean() for clips in self.predict_clips(X)])


class TwoStreamClassifier(ClassifierMixin, BaseTwoStream):
    """Classify videos by height or mount, with the softmax form of the two-stream network.

    It follows `OpticalFlowStacker` in a pipeline. Probabilities are averaged over a video's clips.
    Its parameters, and `net_`, `history_` and `held_out_`, are those of
    :class:`TwoStreamRegressor`. A refused video is treated as by :class:`VideoClassifier`.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The classes seen in `fit`.

    Examples
    --------
    >>> import numpy as np
    >>> from sk_egoheight import TwoStreamClassifier
    >>> clips = np.random.default_rng(0).random((2, 3, 3, 60, 32, 32), np.float32)
    >>> model = TwoStreamClassifier(streams="spatial", epochs=1).fit(clips, ["waist", "head"])
    >>> model.predict_proba(clips).shape, model.transform(clips)[0].shape
    ((2, 2), (3, 50))
    """

    def _encode_targets(self, y: Any) -> tuple[np.ndarray, int]:
        self.classes_, codes = np.unique(y, return_inverse=True)
        if len(self.classes_) < 2:
            raise ValueError(f"y holds only one class, {self.classes_[0]}, and two are needed")
        return codes.astype(np.int64), len(self.classes_)

    def predict_clips(self, X: Any) -> np.ndarray:
        """Return an object array of shape (n_videos,) with the class of each clip."""
        videos, outputs = self._per_clip(X)
        classes = self.classes_[outputs.argmax(axis=1)]
        return videos.split(withhold(classes, videos.repeat(self.refusals(X)), self.classes_))

    def predict_proba(self, X: Any) -> np.ndarray:
        """Return the mean probabilities over each video's clips, (n_videos, n_classes)."""
        videos, outputs = self._per_clip(X)
        return withhold(videos.pool(softmax(outputs.astype(float), axis=1)), self.refusals(X))

    def predict(self, X: Any) -> np.ndarray:
        """Return the most probable class of each video, of shape (n_videos,)."""
        best = self.predict_proba(X).argmax(axis=1)
        return withhold(self.classes_[best], self.refusals(X), self.classes_)
