"""Histograms of a frame's texture and tone, which hardly follow the camera's height or exposure."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from sk_egoheight.io._video.images import resize

_SIDE = 32  # pixels, which is all that the networks' clips keep
_VIEWS = np.s_[:, :], np.s_[:, :22], np.s_[:, 8:]  # the whole frame, and as if aimed up or down
_FLOOR = np.s_[:, -5:, 8:24]  # what lies just ahead of the feet
_CENSUS_MARGIN = 0.01  # of the frame's mean brightness; a smaller difference is noise
# Edges of the bins, in log brightness: of gradients, second differences, and tone over the floor's.
_GRADIENTS = 0.01 * 2.0 ** np.arange(7)
_CURVATURES = (-0.32, -0.12, -0.04, -0.012, 0.012, 0.04, 0.12, 0.32)
_TONES = 0.12 * np.arange(-5.5, 13)
_N_DIRECTIONS = 9  # from straight up to straight down
# Weights against the gradients' histogram: those that best told ten simulated hallways apart.
_CENSUS_WEIGHT, _TONE_WEIGHT = 2.0, 0.6

# A census pattern shares its bin with its mirror image, as the two ways along a hallway should.
_BITS = np.unpackbits(np.arange(256, dtype=np.uint8)[:, None], axis=1)
_MIRRORED = np.packbits(_BITS[:, [2, 1, 0, 4, 3, 7, 6, 5]], axis=1)[:, 0]
_PATTERNS, _CENSUS_BINS = np.unique(np.minimum(np.arange(256), _MIRRORED), return_inverse=True)


def describe_frames(frames: np.ndarray) -> np.ndarray:
    """Return histograms of shape (n_views, n_frames, n_bins). The first view is the whole frame."""
    images = _thumbnails(frames)
    logs = np.log(images)
    centre = logs[:, 1:-1, 1:-1]
    left, right = logs[:, 1:-1, :-2], logs[:, 1:-1, 2:]
    above, below = logs[:, :-2, 1:-1], logs[:, 2:, 1:-1]
    across, down = np.abs(right - left), below - above
    directions = np.rint((np.arctan2(down, across) / np.pi + 0.5) * (_N_DIRECTIONS - 1)).astype(int)
    gradients = directions + _N_DIRECTIONS * np.digitize(np.hypot(across, down), _GRADIENTS)
    n_curvatures = len(_CURVATURES) + 1
    curvatures = np.digitize(2 * centre - left - right, _CURVATURES)
    curvatures += n_curvatures * np.digitize(2 * centre - above - below, _CURVATURES)
    tones = np.digitize(centre - np.median(logs[_FLOOR], axis=(1, 2), keepdims=True), _TONES)
    parts = [
        (1.0, gradients, _N_DIRECTIONS * (len(_GRADIENTS) + 1)),
        (1.0, curvatures, n_curvatures**2),
        (_CENSUS_WEIGHT, _CENSUS_BINS[_census(images)], len(_PATTERNS)),
        (_TONE_WEIGHT, tones, len(_TONES) + 1),
    ]
    views = [[weight * _histograms(bins[view], n) for weight, bins, n in parts] for view in _VIEWS]
    return np.array([np.hstack(histograms) for histograms in views], np.float32)


def describe_as_first_saved(frames: np.ndarray) -> np.ndarray:
    """Return the one vector a video by which a model with `appearance_` knows its place."""
    images = _thumbnails(frames)
    pixels = images[:, 1:, 1:]
    gradients = np.abs(pixels - images[:, :-1, 1:]) + np.abs(pixels - images[:, 1:, :-1])
    levels = np.minimum((pixels * 16 / 2.3).astype(int), 15)
    halves = np.array_split(levels + 16 * np.digitize(gradients, _GRADIENTS[1:-1]), 2, axis=1)
    tones = [_histograms(half, 96) for half in halves]
    return np.hstack([*tones, 1.5 * _histograms(_census(images), 256)]).mean(axis=0)


def _thumbnails(frames: np.ndarray) -> np.ndarray:
    images = np.array([resize(frame, (_SIDE, _SIDE)) for frame in frames], np.float32) + 1
    return images / images.mean(axis=(1, 2), keepdims=True)


def _census(images: np.ndarray) -> np.ndarray:
    """Return a byte for each inner pixel, whose bits say which of its neighbours are brighter."""
    patches = sliding_window_view(images, (3, 3), axis=(1, 2))
    patches = patches.reshape(*patches.shape[:3], 9)
    is_brighter = np.delete(patches, 4, axis=3) > patches[..., [4]] + _CENSUS_MARGIN
    return np.packbits(is_brighter, axis=3)[..., 0]


def _histograms(bins: np.ndarray, n_bins: int) -> np.ndarray:
    """Return the square roots of each frame's shares, so that rare bins count too."""
    return np.sqrt([np.bincount(frame.ravel(), minlength=n_bins) / frame.size for frame in bins])
