"""Straight line segments, found by following edges to a fraction of a pixel."""

import cv2
import numpy as np

from sk_egoheight._utils.jit import kernel

_SHORTEST = 12  # Edge points in a segment.
_FAINTEST = 1.0  # Grey levels per pixel, in an image of ordinary contrast.
_SEED = 2.0  # A segment starts only where the edge is this many times as strong.
_LONGEST_GAP = 3  # Pixels without an edge point, which noise can cause.
_FURTHEST = 0.9  # Pixels between an edge point and the line so far.
_ORDINARY_CONTRAST = 30  # grey levels of deviation; in a flatter image, fainter edges count
_LEAST_FAINTEST = 0.4  # of the usual threshold, below which an edge is noise in any image
_BORDER = 3  # pixels, where the blur and the gradient see past the image
_GUESS_WEIGHT = 3  # squared pixels: the first point's gradient counts like three or four points
_ALIKE = float(np.cos(np.radians(25)))  # between a point's gradient and its segment's


def find_segments(image: np.ndarray) -> np.ndarray:
    """Return the segments in a uint8 image as rows of (x0, y0, x1, y1, mean gradient).

    Seen from the first end to the second, the brighter side is on the right.
    """
    smooth = cv2.GaussianBlur(image.astype(np.float32), (5, 5), 1.0)
    dx = cv2.Sobel(smooth, -1, 1, 0, scale=1 / 8)
    dy = cv2.Sobel(smooth, -1, 0, 1, scale=1 / 8)
    strength = cv2.magnitude(dx, dy)
    segments = np.empty((image.size // _SHORTEST + 1, 5))
    contrast = float(smooth[::8, ::8].std()) / _ORDINARY_CONTRAST
    faintest = _FAINTEST * min(max(contrast, _LEAST_FAINTEST), 1)
    count = _trace(dx, dy, strength, np.zeros(image.shape, np.uint8), faintest, segments)
    return segments[:count].copy()


@kernel()
def _trace(
    dx: np.ndarray,
    dy: np.ndarray,
    strength: np.ndarray,
    used: np.ndarray,
    faintest: float,
    segments: np.ndarray,
) -> int:
    """Grow a segment both ways from each unused crest of the gradient, and count them.

    A segment advances by whole pixels along its main axis, and `offset` is across that.
    """
    height, width = strength.shape
    count = 0
    for row in range(_BORDER, height - _BORDER):
        for column in range(_BORDER, width - _BORDER):
            peak = strength[row, column]
            if peak < _SEED * faintest or used[row, column]:
                continue
            steep = int(abs(dx[row, column]) > abs(dy[row, column]))
            flat = 1 - steep
            sides = strength[row - flat, column - steep], strength[row + flat, column + steep]
            if peak < max(sides):
                continue
            normal_x, normal_y = float(dx[row, column]), float(dy[row, column])
            guess = -normal_y / normal_x if steep else -normal_x / normal_y
            n = sum_t = sum_o = sum_tt = sum_to = total = intercept = 0.0
            slope, first, last = guess, 0, 0
            for step in (1, -1):
                t, gap = min(step, 0), 0
                while gap <= _LONGEST_GAP:
                    expected = intercept + slope * t
                    nearest = int(np.floor(expected + 0.5))
                    y, x = row + steep * t + flat * nearest, column + flat * t + steep * nearest
                    if not (_BORDER <= y < height - _BORDER and _BORDER <= x < width - _BORDER):
                        break
                    crest = int(strength[y + flat, x + steep] > strength[y, x])
                    crest -= int(strength[y - flat, x - steep] > strength[y, x])
                    y, x = y + flat * crest, x + steep * crest
                    before, after = strength[y - flat, x - steep], strength[y + flat, x + steep]
                    here = strength[y, x]
                    offset = nearest + crest + 0.5 * (after - before) / (2 * here - before - after)
                    agreement = dx[y, x] * normal_x + dy[y, x] * normal_y
                    gap += 1
                    if (
                        here >= max(faintest, before, after)
                        and not used[y, x]
                        and abs(offset - expected) < _FURTHEST
                        and agreement > _ALIKE * here * np.sqrt(normal_x**2 + normal_y**2)
                    ):
                        # Taking the neighbours too keeps a flat crest from being traced twice.
                        used[y, x] = used[y - flat, x - steep] = used[y + flat, x + steep] = 1
                        gap = 0
                        first, last = min(first, t), max(last, t)
                        normal_x, normal_y = normal_x + dx[y, x], normal_y + dy[y, x]
                        n, total = n + 1, total + here
                        sum_t, sum_o = sum_t + t, sum_o + offset
                        sum_tt, sum_to = sum_tt + t * t, sum_to + t * offset
                        # The gradient's direction steadies the slope until the points take over.
                        spread = sum_tt - sum_t * sum_t / n + _GUESS_WEIGHT
                        slope = (sum_to - sum_t * sum_o / n + _GUESS_WEIGHT * guess) / spread
                        intercept = (sum_o - slope * sum_t) / n
                    t += step
            if n >= _SHORTEST:
                is_reversed = normal_x > 0 if steep else normal_y < 0
                for end in range(2):
                    t = last if end != is_reversed else first
                    offset = intercept + slope * t
                    segments[count, 2 * end] = column + flat * t + steep * offset
                    segments[count, 2 * end + 1] = row + steep * t + flat * offset
                segments[count, 4] = total / n
                count += 1
    return count
