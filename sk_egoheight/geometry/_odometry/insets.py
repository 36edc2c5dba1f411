"""Other videos in the same frame, as insets or in a split screen. They move with another camera."""

from itertools import combinations, product
from typing import NamedTuple

import cv2
import numpy as np
from scipy.signal import find_peaks

from sk_egoheight.geometry._camera import Floats, Images, Mask

_ODD_FRAMES = 2  # in which a seam need not show, since two videos can be equally bright by chance
_STRIDE = 3  # pixels between the samples along a seam
_PATCH = (7, 1)  # samples over which a step is averaged
_BESIDE = 3  # pixels from a seam, which resizing and compression spread over two
_SEAM_CONTRAST = 2.0  # times the step beside it
_NOISE = 1.0  # grey levels between neighbours on a plain surface
_SEAM_SHARE = 0.6  # of a side. Along the rest, two floors may be equally grey.
_SAME_SCENE = 0.5  # correlation of the changes on a line's two sides. Two videos have none.
_MIN_SIDE = 0.12  # of the frame's. The corners of a smaller inset are outvoted.
MAX_AREA = 0.55  # of the frame. The clearly larger part of a split screen is the one that is meant.
_MAX_LINES = 6  # in each direction: enough for three insets
_MAX_CORNERS, _WEAKEST_CORNER, _SPACING = 400, 0.005, 10  # few, faint and spread over every part
_FLOW_WINDOW = 21  # pixels, as OpenCV has it. A corner with a seam in its window sticks to that.
_ROUND_TRIP = 1.0  # pixels. Noise in a dim part of the picture ends further off.
_MIN_CORNERS = 5  # on each side of the seams, for a median
_MIN_SPEED = 0.5  # pixels a frame. A slower corner may be of a caption, a backdrop or the sky.
_SAME_CAMERA = 0.4  # correlation of two parts' shaking


class _Motion(NamedTuple):
    """Of the corners in one frame, from the frames before and after it."""

    pixels: Floats
    speeds: Floats
    accelerations: Floats


def find_insets(images: Images, step: int) -> Mask:
    """Tell which pixels lie in a rectangle of seams that moves with another camera than the rest.

    A seam is a straight edge that stays on the same pixels. Every `step`th frame is looked at.
    """
    insets = np.zeros(images.shape[1:], bool)
    if not (rectangles := _rectangles(images[::step])):
        return insets
    clear = np.ones_like(insets, np.uint8)
    for rows, columns in rectangles:
        corners = (columns.start, rows.start), (columns.stop, rows.stop)
        cv2.rectangle(clear, *corners, (0,), _FLOW_WINDOW)
    motions = [_motion(images[at - 1 : at + 2], clear) for at in range(1, len(images) - 1, step)]
    for rectangle in rectangles:
        inside = np.zeros_like(insets)
        inside[rectangle] = True
        insets |= inside & _moves_apart(inside, motions)
    return insets


def _rectangles(frames: Images) -> list[tuple[slice, slice]]:
    """Return those whose sides are seams, or borders of the frame."""
    level, upright, found = _seams(frames), _seams(frames.swapaxes(1, 2)), []
    for (top, bottom), (left, right) in product(_spans(level), _spans(upright)):
        sides = [*level[[top, bottom], left:right], *upright[[left, right], top:bottom]]
        is_small = (bottom - top) * (right - left) < MAX_AREA * frames[0].size
        if is_small and min(side.mean() for side in sides) > _SEAM_SHARE:
            found.append((slice(top, bottom + 1), slice(left, right + 1)))
    return found


def _motion(frames: Images, clear: Images) -> _Motion:
    before, frame, after = frames
    pixels = cv2.goodFeaturesToTrack(frame, _MAX_CORNERS, _WEAKEST_CORNER, _SPACING, mask=clear)
    if pixels is None:
        return _Motion(np.empty((0, 2)), np.empty(0), np.empty((0, 2)))
    back, ahead = (_flow(frame, other, pixels[:, 0]) for other in (before, after))
    found = np.isfinite(back + ahead).all(axis=1)
    return _Motion(pixels[found, 0], np.hypot(*ahead[found].T), (ahead + back)[found])


def _flow(frame: Images, other: Images, pixels: Floats) -> Floats:
    """Return each corner's shift, or NaN if following it back does not lead to the start."""
    there = cv2.calcOpticalFlowPyrLK(frame, other, pixels, pixels.copy())[0]
    again = cv2.calcOpticalFlowPyrLK(other, frame, there, there.copy())[0]
    return np.where(np.hypot(*(again - pixels).T)[:, None] < _ROUND_TRIP, there - pixels, np.nan)


def _moves_apart(inside: Mask, motions: list[_Motion]) -> bool:
    """Tell another video from the scene beyond a caption's band, a pole or the horizon.

    Travel moves each part of a picture in its own way, but the camera's shaking moves all alike.
    """
    own, rest = [], []
    for motion in motions:
        is_inside = inside[tuple(motion.pixels.astype(int).T[::-1])]
        is_main = ~is_inside & (motion.speeds > _MIN_SPEED)
        if min(is_inside.sum(), is_main.sum()) >= _MIN_CORNERS:
            own.append(np.median(motion.accelerations[is_inside], axis=0))
            rest.append(np.median(motion.accelerations[is_main], axis=0))
    if len(own) < len(motions) / 2:
        return False
    a, b = np.array(own), np.array(rest)
    sizes = np.hypot(*a.T) * np.hypot(*b.T)
    correlation = np.mean((a * b).sum(axis=1) / (sizes + 1e-9))
    return bool(correlation < _SAME_CAMERA)


def _seams(frames: Images) -> Mask:
    """Mark the level seams, and the first and last row."""
    columns = np.ascontiguousarray(frames[..., ::_STRIDE])
    steps = np.zeros_like(columns)
    steps[:, 1:-1] = [cv2.blur(cv2.absdiff(each[2:], each[:-2]), _PATCH) for each in columns]
    lasting = np.sort(steps, axis=0, kind="stable")[_ODD_FRAMES]
    # The quieter side counts, since a border drawn round an inset has two edges.
    beside = np.minimum(np.roll(lasting, _BESIDE, 0), np.roll(lasting, -_BESIDE, 0))
    seams = lasting > _SEAM_CONTRAST * (beside + _NOISE)
    for row in np.flatnonzero(seams[_BESIDE:-_BESIDE].mean(axis=1) > _SEAM_SHARE * _MIN_SIDE):
        along = seams[row + _BESIDE]
        along &= not _change_alike(columns[:, row, along], columns[:, row + 2 * _BESIDE, along])
    seams[[0, -1]] = True
    return seams.repeat(_STRIDE, axis=1)


def _change_alike(above: Images, below: Images) -> bool:
    """Whether one scene goes on across a line, as under a grid or a translucent band."""
    a, b = (np.diff(side.astype(float), axis=0).ravel() for side in (above, below))
    return bool(a @ b > _SAME_SCENE * np.sqrt((a @ a) * (b @ b)))


def _spans(seams: Mask) -> list[tuple[int, int]]:
    """Return the pairs of rows that could be an inset's top and bottom."""
    lengths = seams.mean(axis=1)
    rows = find_peaks(lengths, height=_SEAM_SHARE * _MIN_SIDE, distance=_BESIDE)[0]
    rows = sorted([0, *rows[np.argsort(-lengths[rows])[:_MAX_LINES]].tolist(), len(seams) - 1])
    return [(a, b) for a, b in combinations(rows, 2) if b - a > _MIN_SIDE * len(seams)]
