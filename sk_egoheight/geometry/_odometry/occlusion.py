"""What travels with the camera, and hides its motion: a cap's brim, a caption, an inset."""

import math
from typing import NamedTuple

import cv2
import numpy as np

from sk_egoheight.geometry._camera import Floats, Images, Mask
from sk_egoheight.geometry._odometry.insets import MAX_AREA, find_insets

_SAMPLED_FRAMES = 20
_MIN_FRAMES = 10  # In fewer, the scene has had no time to move.
_PATCH = (7, 7)  # half-size pixels, a little more than a template
_MIN_CORRELATION = 0.6  # with the usual patch, in all but the two least like it of those frames
_NOISE_VARIANCE = 0.5  # square grey levels. This keeps a plain patch from correlating.
_MIN_SHARE = 0.08  # of the frame. Less is outvoted, and may be the far end of a very steady view.
_MAX_SHARE = 0.5  # of the detailed patches. If more stay in place, so does the camera.


class Occlusion(NamedTuple):
    hidden: Mask  # the pixels of the half-size frame that do not show the scene
    is_split: bool = False  # into several videos, none of which is clearly the largest


def find_occlusion(images: Images) -> Occlusion:
    """Find the detail that stays in place throughout, and any other video in the frame."""
    step = math.ceil(len(images) / _SAMPLED_FRAMES)
    halves = [cv2.pyrDown(image) for image in images[::step]]
    if len(halves) < _MIN_FRAMES:
        return Occlusion(np.zeros(halves[0].shape, bool))
    details = np.array([half - cv2.blur(half.astype(np.float32), (5, 5)) for half in halves])
    usual = details.mean(0)
    energies = [_local_mean(detail**2) + _NOISE_VARIANCE for detail in details]
    correlations = [_local_mean(detail * usual) for detail in details] / np.sqrt(energies)
    correlations /= np.sqrt(_local_mean(usual**2) + _NOISE_VARIANCE)
    fixed = np.partition(correlations, 2, axis=0)[2] > _MIN_CORRELATION
    if fixed.sum() > _MAX_SHARE * (np.mean(energies, axis=0) > 2 * _NOISE_VARIANCE).sum():
        return Occlusion(np.zeros_like(fixed))
    fixed, insets = _widened(fixed), _widened(find_insets(images, step)[::2, ::2])
    return Occlusion(insets | (fixed & (fixed.mean() > _MIN_SHARE)), insets.mean() > MAX_AREA)


def _widened(mask: Mask) -> Mask:
    return cv2.dilate(mask.astype(np.uint8), np.ones(_PATCH, np.uint8)) > 0


def _local_mean(values: Floats) -> Floats:
    return cv2.blur(values, _PATCH)
