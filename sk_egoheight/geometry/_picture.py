"""The part of a frame that shows the scene once, inside whatever an editor put around it."""

import math

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from sk_egoheight.geometry._camera import Floats, Images, Mask

_SAMPLED_FRAMES = 30
_STRIDE = 8  # pixels between the samples along a line
_SEAM_CONTRAST = 4.0  # times the gradient beside it. Compression rings at up to a tenth of a seam.
# Grey levels between neighbours in a bar that compression has roughened: as a rule, and at most.
_USUAL_NOISE, _PEAK_NOISE = 1.0, 2.0
_SEAM_SHARE = 0.75  # of a line, along which a seam shows at some time. A caption has more gaps.
_SEAM_WIDTH = 2  # pixels over which resizing spreads a seam
_QUIET_WIDTH = 5  # pixels beside it that must be plain; further out, a caption may stand
_EYE_SIZE, _MAX_DISPARITY = 48, 6  # pixels at which two halves are compared, and may be shifted
_STEREO_CORRELATION = 0.35  # The halves of real clips have up to 0.11, and a real stereo pair 0.59.
_STEREO_FRAMES = 5
_PANORAMA_SHAPE = 1.7  # width over height. It is 2, or 16:9 after a video site.
_WRAP_DISTANCE, _WRAP_SHARE = 16, 0.6  # pixels, and the share of their difference across the wrap


def find_picture(images: list[Images], min_side: int) -> tuple[slice, slice]:
    """Return the rows and columns inside any bars: black, coloured, or a blurred copy of the scene.

    Of a stereo pair, it is the first. Both its sides are even, so that it can be halved.
    """
    sampled = _first_eye(np.stack(images[:: math.ceil(len(images) / _SAMPLED_FRAMES)]), min_side)
    bounds = []
    for frames in (sampled, sampled.swapaxes(1, 2)):
        steps = np.abs(np.diff(frames[..., ::_STRIDE].astype(np.int16), axis=1))
        usual = np.median(np.median(steps, axis=0), axis=1)
        peak = np.quantile(steps.max(0), 1 - _SEAM_SHARE, axis=1)
        before, after = _bar_width(usual, peak), _bar_width(usual[::-1], peak[::-1])
        size = frames.shape[1]
        length = (size - before - after) // 2 * 2
        bounds.append(slice(before, before + length) if length >= min_side else slice(0, size))
    return bounds[0], bounds[1]


def wraps_around(images: Images) -> bool:
    """Tell whether the left edge continues the right one, as in 360-degree video."""
    first, inner, last = (images[..., i].astype(np.int16) for i in (0, _WRAP_DISTANCE, -1))
    is_wide = images.shape[2] > _PANORAMA_SHAPE * images.shape[1]
    return is_wide and np.abs(first - last).mean() < _WRAP_SHARE * np.abs(first - inner).mean()


def _first_eye(frames: Images, min_side: int) -> Images:
    """Return the left or upper half of frames whose halves show one scene, or else all of them."""
    for axis in (1, 2):
        if (half := frames.shape[axis] // 4 * 2) >= min_side:
            first, second = np.split(frames, [half], axis)
            step = math.ceil(len(frames) / _STEREO_FRAMES)
            correlations = list(map(_correlation, first[::step], second[::step]))
            if np.median(correlations) > _STEREO_CORRELATION:
                return first
    return frames


def _correlation(*eyes: Images) -> float:
    """Compare corners, since the horizon and the walls continue from one half into the other."""
    small = (cv2.resize(eye, (_EYE_SIZE,) * 2, interpolation=cv2.INTER_AREA) for eye in eyes)
    one, other = (cv2.Sobel(eye, cv2.CV_32F, 1, 1) for eye in small)
    middle = one[1:-1, _MAX_DISPARITY:-_MAX_DISPARITY]
    return float(cv2.matchTemplate(other, middle, cv2.TM_CCORR_NORMED).max())


def _bar_width(usual: Floats, peak: Floats) -> int:
    """Return how many lines lie before the innermost seam, given the gradients after each line.

    An edge of the scene does not stay on one line, and the scene is not plain in every frame.
    """
    seams = np.flatnonzero(_ends_plain(usual, _USUAL_NOISE) & _ends_plain(peak, _PEAK_NOISE))
    if not len(seams):
        return 0
    first = max(seams[-1] - _SEAM_WIDTH, 0)
    return int(first + usual[first : seams[-1] + _SEAM_WIDTH].argmax()) + 1


def _ends_plain(gradients: Floats, noise: float) -> Mask:
    """Tell which lines of the first half stand out from all that lies before them."""
    half = gradients[: len(gradients) // 2]
    padded = np.pad(half, (_QUIET_WIDTH + _SEAM_WIDTH, 0), mode="edge")
    beside = sliding_window_view(padded, _QUIET_WIDTH).max(1)[: len(half)]
    stands_out = half > _SEAM_CONTRAST * np.maximum(beside, noise)
    for line in np.flatnonzero(stands_out):
        stands_out[line] = half[line] > _SEAM_CONTRAST * np.median(half[:line])
    return stands_out
