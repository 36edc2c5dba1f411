"""The colours that a person wears, and how far two sets of them differ."""

import cv2
import numpy as np

from sk_egoheight.features._keypoints.networks import Body
from sk_egoheight.pose._stick_figure import KEYPOINT_NAMES, VISIBLE

# Colours are compared in CIELAB, with lightness at half weight since shade changes it most.
_LAB_WEIGHTS = np.array([0.5 * 100 / 255, 1, 1], np.float32)
_LEAST_SEEN = 1 / 3  # The share of its samples that a part must show.
# Those colours are linear in the cube roots of X, Y and Z, each of which a camera scales.
_FROM_ROOTS = np.array([[0, 500, 0], [58, -500, 200], [0, 0, -200]])
_NO_LIGHT = np.array([-8, 128, 128])
# In the roots' logarithms: two stops of exposure, and daylight against a lamp's white balance.
_MOST_EXPOSURE, _MOST_CAST = 0.46, np.array([0.04, 0, 0.2])
# Samples zigzag about a limb's line by this share of the body's radius.
_ZIGZAG = 0.02 * np.resize([0, 1, -1], 24)


def _sample_weights() -> np.ndarray:
    """Return, for each part, points inside it as weights on the keypoints."""
    point = dict(zip(KEYPOINT_NAMES, np.eye(len(KEYPOINT_NAMES)), strict=True))

    def along(start: str, end: str, first: float, last: float, inset: float = 0) -> np.ndarray:
        shares = np.linspace(first, last, 12)[:, None]
        left, right = (
            (1 - shares) * point[f"{side}_{start}"] + shares * point[f"{side}_{end}"]
            for side in ("left", "right")
        )
        return np.vstack([left + inset * (right - left), right + inset * (left - right)])

    return np.stack(
        [
            along("shoulder", "hip", 0.15, 0.45, inset=0.3),
            along("shoulder", "hip", 0.5, 0.8, inset=0.3),
            along("shoulder", "elbow", 0.2, 0.8),
            along("hip", "knee", 0, 0.3, inset=0.1),
            along("hip", "knee", 0.5, 0.9),
            along("knee", "ankle", 0.1, 0.7),
        ]
    )


_SAMPLES = _sample_weights()


def appearance_of(image: np.ndarray, body: Body) -> np.ndarray:
    """Return colours (parts, samples, 3) from each part of the body; NaN for a hidden part."""
    x, y, confidence = np.moveaxis(_SAMPLES @ body.keypoints, -1, 0)
    x, y = x - _ZIGZAG * body.region.up[1], y + _ZIGZAG * body.region.up[0]
    height, width = image.shape[:2]
    rgb = image[y.clip(0, height - 1).astype(int), x.clip(0, width - 1).astype(int)]
    colours = cv2.cvtColor(rgb, cv2.COLOR_RGB2Lab) * _LAB_WEIGHTS
    for part, is_seen in zip(colours, confidence > VISIBLE, strict=True):
        part[:] = np.resize(part[is_seen], part.shape) if is_seen.mean() > _LEAST_SEEN else np.nan
    return colours


def _in_one_light(known: np.ndarray, appearance: np.ndarray) -> np.ndarray:
    """Adapt each of `known`, and a copy of `appearance`, to their mean colour, by von Kries."""
    new, old = ((each - _NO_LIGHT) @ np.linalg.inv(_FROM_ROOTS) for each in (appearance, known))
    new_sum, old_sum = (np.nansum(each + 0 * new * old, axis=(1, 2)) for each in (new, old))
    logs = np.log((new_sum + 1) / (old_sum + 1))
    exposure = logs[:, 1:2]
    logs = exposure.clip(-_MOST_EXPOSURE, _MOST_EXPOSURE) + np.clip(
        logs - exposure, -_MOST_CAST, _MOST_CAST
    )
    gains = np.exp(logs / 2)[:, None, None]
    return np.array([old * gains, new / gains]) @ _FROM_ROOTS + _NO_LIGHT


def colour_difference(
    gallery: list[np.ndarray], appearance: np.ndarray, across_cameras: bool = False
) -> float:
    """Return the chamfer distance to the nearest in `gallery`, over the parts that both show.

    Each sample is matched to the nearest of its part, so an arm across the chest costs little.
    `across_cameras` first takes out the gains that another exposure or white balance gives.
    """
    known = np.array(gallery)
    if across_cameras:
        known, appearance = _in_one_light(known, appearance)
    squares = (known**2).sum(axis=-1)[..., None] - 2 * known @ appearance.swapaxes(-1, -2)
    squares += (appearance**2).sum(axis=-1)[..., None, :]
    parts = np.mean([np.sqrt(np.abs(squares.min(axis=axis))) for axis in (2, 3)], axis=(0, 3))
    shared = np.isfinite(parts).sum(axis=1)
    return float((np.nansum(parts, axis=1)[shared > 0] / shared[shared > 0]).min(initial=np.inf))
