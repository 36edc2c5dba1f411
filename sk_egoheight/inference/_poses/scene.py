"""A thumbnail of what a fixed camera sees behind the person, by which the camera is known again."""

import warnings

import cv2
import numpy as np

from sk_egoheight.io._video.frames import read_frames
from sk_egoheight.io._video.probe import probe_video

_SIDE = 48
_HIDDEN = 0  # The grey level of a cell that the person always covers.
_N_SAMPLES = 5
# Cells by which a camera may have been nudged: 6 % of the frame, which hardly changes the view.
_REACH = 3
# A step in log brightness that counts as half an edge. Noise and shading stay well below it.
_HALF_EDGE = 0.04
# The mean squared edge strength below which a backdrop is too plain to tell cameras apart.
_PLAIN = 0.05


def scene_of(frames: np.ndarray, boxes: np.ndarray) -> np.ndarray:
    """Return a grey thumbnail of one video's `frames`, without the person's `boxes`."""
    info = probe_video(frames[0].video)
    rows = np.unique(np.linspace(0, len(frames) - 1, _N_SAMPLES).round().astype(int))
    indices = [frame.index for frame in frames[rows]]
    images = read_frames(frames[0].video, indices=indices, size=(_SIDE, _SIDE))[0].astype(float)
    # A cell's margin takes in the blurred outline.
    cells = (boxes[rows] * _SIDE / ([info.width, info.height] * 2) + (-1, -1, 2, 2)).clip(0)
    for image, (left, top, right, bottom) in zip(images, cells.astype(int), strict=True):
        image[top:bottom, left:right] = np.nan
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
        levels = np.nanmedian(images, axis=0).clip(_HIDDEN + 1)
    return np.nan_to_num(levels, nan=_HIDDEN).astype(np.uint8)


def _edges(scene: np.ndarray) -> np.ndarray:
    """Return gradients of length up to 1, which the light hardly changes."""
    # The offset keeps the noise of dark cells from passing for edges.
    levels = np.log(np.where(scene == _HIDDEN, np.nan, scene + 16.0))
    gradients = np.dstack([np.gradient(levels, axis=axis) for axis in (0, 1)])
    return gradients / (np.linalg.norm(gradients, axis=-1, keepdims=True) + _HALF_EDGE)


def is_plain(scene: np.ndarray) -> bool:
    """Whether too little shows to know the camera by."""
    return bool(2 * np.mean(np.nan_to_num(_edges(scene)) ** 2) < _PLAIN)


def similarity(scene: np.ndarray, other: np.ndarray) -> float:
    """Return the correlation of two scenes' edges at their best shift: 1 for the same view."""
    edges = [_edges(scene), _edges(other)[_REACH:-_REACH, _REACH:-_REACH]]
    (a, b), (sees_a, sees_b) = (
        [convert(each).astype(np.float32) for each in edges]
        for convert in (np.nan_to_num, np.isfinite)
    )
    product, power_a, power_b = (
        cv2.matchTemplate(*pair, cv2.TM_CCORR)
        for pair in ((a, b), (a * a, sees_b), (sees_a, b * b))
    )
    return float((product / np.sqrt(np.maximum(power_a * power_b, 1))).max())
