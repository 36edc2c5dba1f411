"""A thumbnail of what a fixed camera sees behind the person, by which the camera is known again."""

from collections.abc import Iterable, Sequence

import cv2
import numpy as np

from sk_egoheight.preprocessing._person.silhouette import Background, Box

_SIDE = 48
_HIDDEN = 0  # The grey level of a cell that the person covers.
# Real cameras set up again in one place have a similarity of 0.55 or more, and other views 0.26
# or less. Above the second value, two scenes are not both worth keeping.
_SAME_VIEW, _SAME_SCENE = 0.4, 0.7
# A recording with more scenes than this, or than one for this many images, is not from a fixed
# camera. Single images count as one recording, and may come from a few.
_MOST_SCENES = _IMAGES_PER_SCENE = 8
# Cells by which a camera may have been nudged: 6 % of the frame, which hardly changes the view.
_REACH = 3
# A step in log brightness that counts as half an edge. Noise and shading stay well below it.
_HALF_EDGE = 0.04
# The mean squared edge strength below which a backdrop is too plain to tell cameras apart.
_PLAIN = 0.05


def scene_of(background: Background) -> np.ndarray:
    """Return a grey thumbnail of `background`, without what the person always covers."""
    hidden = cv2.resize(background["hidden"], (_SIDE, _SIDE), interpolation=cv2.INTER_AREA)
    return np.where(hidden, _HIDDEN, scene_around(background["colours"], None))


def scene_around(image: np.ndarray, box: Box | None) -> np.ndarray:
    """Return a grey thumbnail of an RGB image, without the person's `box`."""
    # Averaging 8 x 8 samples a cell is as good as averaging all, and quicker.
    grey = cv2.cvtColor(cv2.resize(image, (8 * _SIDE, 8 * _SIDE)), cv2.COLOR_RGB2GRAY)
    scene = cv2.resize(grey, (_SIDE, _SIDE), interpolation=cv2.INTER_AREA).clip(_HIDDEN + 1)
    if box:
        corners = (np.reshape(box, (2, 2)) * _SIDE / image.shape[1::-1]).clip(0, _SIDE)
        (left, top), (right, bottom) = corners.astype(int)
        scene[top : bottom + 1, left : right + 1] = _HIDDEN
    return scene


def fixed_scenes(recordings: Iterable[list[np.ndarray]]) -> list[np.ndarray]:
    """Return the different scenes of the recordings' images, or none if any camera moves."""
    kept: list[np.ndarray] = []
    for scenes in recordings:
        room = min(max(len(scenes) // _IMAGES_PER_SCENE, 1), _MOST_SCENES)
        for scene in {id(scene): scene for scene in scenes}.values():
            if is_known(scene, kept[::-1], _SAME_SCENE) is False or not kept:
                room -= not is_known(scene, kept)
                kept.append(scene)
            if room < 0:
                return []
    return kept


def is_known(
    scene: np.ndarray, known: Sequence[np.ndarray], least: float = _SAME_VIEW
) -> bool | None:
    """Whether `scene` is from the camera of a `known` one, or None if too little shows to tell."""
    if any(_similarity(scene, other) >= least for other in known):
        return True
    return None if not known or (is_plain(scene) and any(map(is_plain, known))) else False


def _edges(scene: np.ndarray) -> np.ndarray:
    """Return gradients of length up to 1, which the light hardly changes."""
    # The offset keeps the noise of dark cells from passing for edges.
    levels = np.log(np.where(scene == _HIDDEN, np.nan, scene + np.float32(16)))
    gradients = np.dstack([np.gradient(levels, axis=axis) for axis in (0, 1)])
    return gradients / (np.linalg.norm(gradients, axis=-1, keepdims=True) + _HALF_EDGE)


def is_plain(scene: np.ndarray) -> bool:
    """Whether too little shows to know the camera by."""
    return bool(2 * np.mean(np.nan_to_num(_edges(scene)) ** 2) < _PLAIN)


def _similarity(scene: np.ndarray, other: np.ndarray) -> float:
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
