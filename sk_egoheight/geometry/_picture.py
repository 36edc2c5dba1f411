"""The part of a frame that shows the scene once, inside whatever an editor put around it."""

import math

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from sk_egoheight.geometry._camera import Floats, Images, Mask

_SAMPLED_FRAMES = 30
_STRIDE = 8  # pixels between the samples along a line
_SEAM_CONTRAST = 4.0  # times the gradient beside it. Compression rings at up to a tenth of a seam.
_NOISE = 1.0  # grey levels between neighbours, in a bar that compression has roughened
_MAX_BAR_STEP, _PLAIN_SHARE = 10, 0.9  # grey levels that this share of a blurred bar stays under
_SEAM_SHARE = 0.75  # of a line, along which a seam shows at some time. A caption has more gaps.
_SEAM_WIDTH = 2  # pixels over which resizing spreads a seam
_QUIET_WIDTH = 5  # pixels beside it that must be plain; further out, a caption may stand
_EYE_SIZE, _MAX_DISPARITY = 48, 6  # pixels at which two halves are compared, and may be shifted
_STEREO_CORRELATION = 0.35  # The halves of real clips have up to 0.11, and a real stereo pair 0.59.
_MIRROR_CORRELATION = 0.7  # A corridor's two sides have up to 0.15, and a mirrored copy over 0.9.
_STEREO_FRAMES = 5
_PANORAMA_SHAPE = 1.7  # width over height. It is 2, or 16:9 after a video site.
_WRAP_CORRELATION = 0.5  # Neighbouring columns have more, and unrelated ones none.
_WRAP_DISTANCE, _WRAP_SHARE = 16, 0.6  # pixels, and the share of their difference across the wrap


def find_picture(images: list[Images], min_side: int) -> tuple[slice, slice]:
    """Return the rows and columns inside any bars: black, coloured, or a blurred copy of the scene.

    Of a stereo or mirrored pair, it is the first. Its sides are even, so that it can be halved.
    """
    sampled = _first_eye(np.stack(images[:: math.ceil(len(images) / _SAMPLED_FRAMES)]), min_side)
    bounds = []
    for frames in (sampled, sampled.swapaxes(1, 2)):
        steps = np.abs(np.diff(frames[..., ::_STRIDE].astype(np.int16), axis=1))
        # Samples that lie wholly in the bars of the other two sides cannot show a seam.
        if (in_picture := steps.max((0, 1)) > _SEAM_CONTRAST * _NOISE).any():
            steps = steps[..., in_picture]
        before, after = _bar_width(steps), _bar_width(steps[:, ::-1])
        size = frames.shape[1]
        length = (size - before - after) // 2 * 2
        bounds.append(slice(before, before + length) if length >= min_side else slice(0, size))
    return bounds[0], bounds[1]


def wraps_around(images: Images) -> bool:
    """Tell whether the left edge continues the right one, as in 360-degree video."""
    first, inner, last = (images[..., i].astype(np.int16) for i in (0, _WRAP_DISTANCE, -1))
    is_wide = images.shape[2] > _PANORAMA_SHAPE * images.shape[1]
    if not (is_wide and np.abs(first - last).mean() < _WRAP_SHARE * np.abs(first - inner).mean()):
        return False
    # The edges of a vignette are alike too, but their detail does not move together.
    one, other = (np.diff(np.diff(edge, axis=0)).astype(float) for edge in (first, last))
    return (one * other).sum() > _WRAP_CORRELATION * math.sqrt((one**2).sum() * (other**2).sum())


def _first_eye(frames: Images, min_side: int) -> Images:
    """Return the left or upper half of frames whose halves show one scene, or else all of them."""
    for axis in (1, 2):
        if (half := frames.shape[axis] // 4 * 2) >= min_side:
            first, second = np.split(frames, [half], axis)
            if (
                _median_correlation(first, second) > _STEREO_CORRELATION
                or _median_correlation(first, np.flip(second, axis)) > _MIRROR_CORRELATION
            ):
                return _first_eye(first, min_side)
    return frames


def _median_correlation(first: Images, second: Images) -> float:
    step = math.ceil(len(first) / _STEREO_FRAMES)
    return float(np.median(list(map(_correlation, first[::step], second[::step]))))


def _correlation(*eyes: Images) -> float:
    """Compare corners, since the horizon and the walls continue from one half into the other."""
    small = (cv2.resize(eye, (_EYE_SIZE,) * 2, interpolation=cv2.INTER_AREA) for eye in eyes)
    one, other = (cv2.Sobel(eye, cv2.CV_32F, 1, 1) for eye in small)
    middle = one[1:-1, _MAX_DISPARITY:-_MAX_DISPARITY]
    return float(cv2.matchTemplate(other, middle, cv2.TM_CCORR_NORMED).max())


def _bar_width(steps: Images) -> int:
    """Return how many lines lie before the innermost seam, given the steps from each to the next.

    A seam lasts and spans the frame, unlike an edge of the scene or of a caption.
    """
    steps = steps[:, : steps.shape[1] // 2]
    lasting = np.median(np.median(steps, axis=0), axis=1)
    faintest, roughest = np.quantile(steps.max(0), (1 - _SEAM_SHARE, _PLAIN_SHARE), axis=1)
    for line in np.flatnonzero(_stand_out(lasting) & _stand_out(faintest))[::-1]:
        if np.median(roughest[:line]) < min(_MAX_BAR_STEP, np.median(roughest[line:])):
            first = max(line - _SEAM_WIDTH, 0)
            return int(first + lasting[first : line + _SEAM_WIDTH].argmax()) + 1
    return 0


def _stand_out(steps: Floats) -> Mask:
    """Tell which lines have a far larger step than those just before them."""
    padded = np.pad(steps, (_QUIET_WIDTH + _SEAM_WIDTH, 0), mode="edge")
    before = sliding_window_view(padded, _QUIET_WIDTH).max(1)[: len(steps)]
    return steps > _SEAM_CONTRAST * np.maximum(before, _NOISE)
