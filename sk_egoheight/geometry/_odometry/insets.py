"""Other videos in the same frame, as insets or in a split screen. They move with another camera."""

from itertools import combinations, product

import cv2
import numpy as np
from scipy.signal import find_peaks

from sk_egoheight.geometry._camera import Images, Mask

_ODD_FRAMES = 2  # in which a seam need not show, since two videos can be equally bright by chance
_STRIDE = 3  # pixels between the samples along a seam
_PATCH = (7, 1)  # samples over which a step is averaged
_BESIDE = 3  # pixels from a seam, which resizing and compression spread over two
_SEAM_CONTRAST = 2.0  # times the step beside it
_NOISE = 1.0  # grey levels between neighbours on a plain surface
_SEAM_SHARE = 0.6  # of a side. Along the rest, two floors may be equally grey.
_MIN_SIDE = 0.12  # of the frame's. The corners of a smaller inset are outvoted.
_MAX_AREA = (
    0.55  # of the frame. The clearly larger part of a split screen is the one that is meant.
)
_MAX_LINES = 6  # in each direction: enough for three insets


def find_insets(frames: Images) -> Mask:
    """Tell which pixels lie in a rectangle whose sides are seams, or borders of the frame.

    A seam is a straight edge that stays on the same pixels, so the camera must move.
    """
    insets = np.zeros(frames.shape[1:], bool)
    level, upright = _seams(frames), _seams(frames.swapaxes(1, 2))
    for (top, bottom), (left, right) in product(_spans(level), _spans(upright)):
        sides = [*level[[top, bottom], left:right], *upright[[left, right], top:bottom]]
        is_small = (bottom - top) * (right - left) < _MAX_AREA * insets.size
        if is_small and min(side.mean() for side in sides) > _SEAM_SHARE:
            insets[top : bottom + 1, left : right + 1] = True
    return insets


def _seams(frames: Images) -> Mask:
    """Mark the level seams, and the first and last row."""
    columns = np.ascontiguousarray(frames[..., ::_STRIDE])
    steps = np.zeros_like(columns)
    steps[:, 1:-1] = [cv2.blur(cv2.absdiff(each[2:], each[:-2]), _PATCH) for each in columns]
    lasting = np.sort(steps, axis=0, kind="stable")[_ODD_FRAMES]
    # The quieter side counts, since a border drawn round an inset has two edges.
    beside = np.minimum(np.roll(lasting, _BESIDE, 0), np.roll(lasting, -_BESIDE, 0))
    seams = lasting > _SEAM_CONTRAST * (beside + _NOISE)
    seams[[0, -1]] = True
    return seams.repeat(_STRIDE, axis=1)


def _spans(seams: Mask) -> list[tuple[int, int]]:
    """Return the pairs of rows that could be an inset's top and bottom."""
    lengths = seams.mean(axis=1)
    rows = find_peaks(lengths, height=_SEAM_SHARE * _MIN_SIDE, distance=_BESIDE)[0]
    rows = sorted([0, *rows[np.argsort(-lengths[rows])[:_MAX_LINES]].tolist(), len(seams) - 1])
    return [(a, b) for a, b in combinations(rows, 2) if b - a > _MIN_SIDE * len(seams)]
