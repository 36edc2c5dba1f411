"""A thumbnail of what a fixed camera sees behind the person, by which the camera is known again."""

import cv2
import numpy as np

from sk_egoheight.preprocessing._person.silhouette import Background

_SIDE = 48
_HIDDEN = 0  # The grey level of a cell that the person always covers.
_SAME_SCENE = 0.9  # The similarity of two scenes that are not both worth keeping.
# Cells by which a camera may have been nudged: 6 % of the frame, which hardly changes the view.
_REACH = 3
# A step in log brightness that counts as half an edge. Noise and shading stay well below it.
_HALF_EDGE = 0.04
# The mean squared edge strength below which a backdrop is too plain to tell cameras apart.
_PLAIN = 0.05


def scene_of(background: Background) -> np.ndarray:
    """Return a grey thumbnail of `background`, without what the person always covers."""
    grey = cv2.cvtColor(background["colours"], cv2.COLOR_RGB2GRAY)
    levels, hidden = (
        cv2.resize(each, (_SIDE, _SIDE), interpolation=cv2.INTER_AREA)
        for each in (grey, background["hidden"])
    )
    return np.where(hidden, _HIDDEN, levels.clip(_HIDDEN + 1)).astype(np.uint8)


def distinct(scenes: list[np.ndarray]) -> list[np.ndarray]:
    kept: list[np.ndarray] = []
    for scene in scenes:
        if all(similarity(scene, known) < _SAME_SCENE for known in kept):
            kept.append(scene)
    return kept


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
