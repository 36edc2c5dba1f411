"""Knowing again the place and the lens of the training videos, for which alone a model holds."""

import math
from typing import Any, Self

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from sk_egoheight._core.base import VideoTransformer, is_built_in
from sk_egoheight._core.cache import map_cached
from sk_egoheight._core.novelty import fit_novelty, novelty_scores
from sk_egoheight._core.rows import list_rows
from sk_egoheight.io._video.errors import Refusal
from sk_egoheight.io._video.images import resize

_SIDE = 32  # pixels, which is all that the networks' clips keep
_N_FRAMES = 24  # of a video, at most
_N_LEVELS, _BRIGHTEST = 16, 2.3  # bins of brightness, up to this many times the frame's mean
_GRADIENTS = (0.02, 0.04, 0.08, 0.16, 0.32)  # edges of their bins, in the frame's mean brightness
_CENSUS_MARGIN = 0.01  # in the same unit; a smaller difference is noise
_TEXTURE_WEIGHT = 1.5  # The one histogram of texture then counts as much as the two of tone.
# Tables list a person's walks together, so runs of rows stand in for the groups that no
# transformer is given.
_N_FOLDS = 5
# Chosen on six simulated hallways: 2 % of new people's walks score more, and 6 % of those in other
# hallways less.
_MAX_NOVELTY = 1.15
_OTHER_PLACE = Refusal(
    "the footage does not look like the training videos, and this model holds only for their "
    "place and light. Leave out the model, or fit one on walks in this place",
    "Leave out --model, or fit a model on walks in this place. The method auto carries further.",
)


class PlaceAwareTransformer(VideoTransformer):
    """Base of the transformers whose rows hold grey frames, for a model to learn from.

    Fitting notes what the videos look like in `appearance_`, and their stated fields of view in
    `fovs_`. `predict_heights` refuses other footage by them; `transform` takes any.
    """

    def fit(self, X: Any, y: Any = None) -> Self:
        """Note the place and the lens of the videos in `X`, one a row."""
        self._note_camera(X)
        if is_built_in(type(self)):  # A user's subclass may give rows of any kind.
            self._note_place(self.transform(X))
        return self

    def fit_transform(self, X: Any, y: Any = None, **fit_params: Any) -> np.ndarray:
        """Fit, and return what `transform` does, with one pass over the videos."""
        if not is_built_in(type(self)):  # It may have a `fit` of its own.
            return super().fit_transform(X, y, **fit_params)
        self._note_camera(X)
        rows = self.transform(X)
        self._note_place(rows)
        return rows

    def _note_camera(self, X: Any) -> None:
        super().fit(X)
        self.fovs_ = sorted({float(video.fov) for video in self._check(X) if video.fov})

    def _note_place(self, rows: Any) -> None:
        features = self._appearances(list_rows(rows))
        folds = np.arange(len(features)) * _N_FOLDS // len(features)
        self.appearance_ = fit_novelty(features, folds)

    def _grey_frames(self, row: np.ndarray) -> np.ndarray:
        """Return frames from all through one row of the result, with white at 255."""
        raise NotImplementedError

    def _refusal(self, row: np.ndarray) -> str | None:
        """Why no height can rest on one row of the result, if none can."""
        raise NotImplementedError

    def _other_place(self, row: np.ndarray) -> Refusal | None:
        if not hasattr(self, "appearance_"):  # Files before format 3 hold none.
            return None
        [score] = novelty_scores(self.appearance_, self._appearances([row]))
        return _OTHER_PLACE if score > _MAX_NOVELTY else None

    def _appearances(self, rows: list[np.ndarray]) -> np.ndarray:
        samples = [
            frames[:: math.ceil(len(frames) / _N_FRAMES)] for frames in map(self._grey_frames, rows)
        ]
        return np.array(map_cached(_describe_place, samples, n_jobs=1))


def _describe_place(frames: np.ndarray) -> np.ndarray:
    """Return histograms of tone and texture, which hardly follow the camera's height or aim."""
    # Relative to the frame's mean, so that the exposure does not count.
    images = np.array([resize(frame, (_SIDE, _SIDE)) for frame in frames], np.float32) + 1
    images /= images.mean(axis=(1, 2), keepdims=True)
    pixels = images[:, 1:, 1:]
    gradients = np.abs(pixels - images[:, :-1, 1:]) + np.abs(pixels - images[:, 1:, :-1])
    levels = np.minimum((pixels * _N_LEVELS / _BRIGHTEST).astype(int), _N_LEVELS - 1)
    tones = levels + _N_LEVELS * np.digitize(gradients, _GRADIENTS)
    n_tones = _N_LEVELS * (len(_GRADIENTS) + 1)
    upper, lower = (_histogram(half, n_tones) for half in np.array_split(tones, 2, axis=1))
    return np.concatenate([upper, lower, _TEXTURE_WEIGHT * _histogram(_census(images), 256)])


def _census(images: np.ndarray) -> np.ndarray:
    """Return a byte for each inner pixel, whose bits say which of its neighbours are brighter."""
    patches = sliding_window_view(images, (3, 3), axis=(1, 2)).reshape(len(images), -1, 9)
    is_brighter = np.delete(patches, 4, axis=2) > patches[..., [4]] + _CENSUS_MARGIN
    return np.packbits(is_brighter, axis=2)


def _histogram(bins: np.ndarray, n_bins: int) -> np.ndarray:
    """Average the square roots of each frame's shares, so that rare bins count too."""
    shares = [np.bincount(frame.ravel(), minlength=n_bins) / frame.size for frame in bins]
    return np.sqrt(shares).mean(axis=0)
