"""Cutting a shadow, or a dark reflection in the floor, off a silhouette.

Grey clothes change a pixel just as a shadow does. But they have a sharp outline, hide the floor's
texture, and do not lie flat on the floor.
"""

from collections.abc import Sequence

import cv2
import numpy as np

_SQUARE = np.ones((3, 3), np.uint8)
# Of a silhouette's length. What juts out less may be shoes or hair. Textures are compared over it.
_REACH = 0.1
_SPECK = 0.02  # of a silhouette's area
_DARK_OFFSET = 8  # grey levels, which keep the noise of dark pixels out of the logarithm
# An edge is sharp if three pixels make this share of the change, within these steps in log
# brightness.
_SHARP_SHARE, _SHARP_STEPS = 0.5, (0.1, 0.35)
_LEAST_SHARP = 0.05  # of a part's pixels. The outline of pale legs has more.
_LEAST_TEXTURE = 0.03  # The floor's gradient, in the same unit, below which it is noise.
_LEAST_CORRELATION = 0.5  # of the gradients with and without the shadow
_FLOOR = 0.35  # The lowest share of a silhouette, in which a shadow lies.
_THICKEST = 0.15  # of a silhouette's height, for a shadow seen at a grazing angle
_SAME_CLOTH = 12  # grey levels
_SLENDER = 5.5  # height squared over area: 6 or more for a whole body, and 4 down to the knees


def without_shadow(
    mask: np.ndarray, tinted: np.ndarray, frame: np.ndarray, colours: np.ndarray
) -> np.ndarray:
    """Cut from `mask` what juts out of the convex hull of its `tinted` pixels and opaque edges."""
    left, top, width, height = cv2.boundingRect(mask)
    region = np.s_[max(top - 2, 0) : top + height + 2, max(left - 2, 0) : left + width + 2]
    whole, reach = mask[region], round(_REACH * max(width, height))
    body = cv2.dilate(_without_specks(whole & tinted[region], whole), _SQUARE) & whole
    if not _jutting(whole, body, reach).any():
        return mask
    greys = (cv2.cvtColor(image[region], cv2.COLOR_RGB2GRAY) for image in (frame, colours))
    now, before = (np.log(grey + np.float32(_DARK_OFFSET)) for grey in greys)
    grey = whole & ~body
    # The median removes the seams of a glossy floor, which a reflection does not darken evenly.
    is_low = (np.arange(len(whole)) > (1 - _FLOOR) * len(whole))[:, None]
    # On the floor, an edge must be new: a reflection does not darken its seams evenly. That would
    # miss too many of a body that is all grey.
    steps = np.where(
        is_low & body.any(),
        _steps(cv2.medianBlur(now, 5)) - _steps(before),
        _steps(cv2.medianBlur(now - before, 5)),
    )
    depth = cv2.dilate(np.abs(now - before), _SQUARE)
    is_sharp = steps > (_SHARP_SHARE * depth).clip(*_SHARP_STEPS)
    is_clear = _shows_through(now, before, (cv2.erode(grey, _SQUARE) > 0) & ~is_sharp, reach)
    column = np.ones((round(_THICKEST * height) | 1, 1), np.uint8)
    is_thin = cv2.morphologyEx(whole, cv2.MORPH_OPEN, column, borderValue=0) == 0
    is_flat = is_low & is_thin & (now < before)
    body = _without_specks(body | grey * (is_sharp & ~is_clear & ~is_flat), whole)
    if body.any():
        cut = _jutting(whole, body, reach)
        count, labels = cv2.connectedComponents(cut.view(np.uint8))
        for part in (labels == label for label in range(1, count)):
            # The floor is brighter where a reflection that is in the background has moved off.
            is_lit = (now > before)[part].mean() > 1 / 2 and is_sharp[part].mean() < _LEAST_SHARP
            is_opaque = is_clear[part].mean() < 1 / 2 and not is_lit
            if not (is_opaque and _may_be_legs(part, whole * ~cut, frame[region], reach)):
                whole[part] = 0
    return mask


def _outlines(mask: np.ndarray) -> Sequence[np.ndarray]:
    return cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]


def _steps(levels: np.ndarray) -> np.ndarray:
    return cv2.morphologyEx(levels, cv2.MORPH_GRADIENT, _SQUARE)


def _without_specks(part: np.ndarray, whole: np.ndarray) -> np.ndarray:
    least = _SPECK * cv2.countNonZero(whole)
    # An outline runs through the centres of its pixels, so a line has no area.
    specks = [o for o in _outlines(part) if cv2.contourArea(o) + cv2.arcLength(o, True) / 2 < least]
    return cv2.drawContours(part, specks, -1, 0, cv2.FILLED)


def _jutting(whole: np.ndarray, body: np.ndarray, reach: int) -> np.ndarray:
    """Mark the parts of `whole` outside the hull of `body` that end beyond `reach` of it."""
    hull = np.zeros_like(whole)
    if body.any():
        cv2.fillConvexPoly(hull, cv2.convexHull(np.concatenate(_outlines(body))), 255)
    far = whole > cv2.dilate(hull, np.ones((2 * reach + 1,) * 2, np.uint8))
    far[: len(far) // 2] = False  # A shadow starts on the floor, and this may be an arm.
    if not far.any():
        return far
    labels = cv2.connectedComponents(whole & ~hull)[1]
    return np.take(np.bincount(labels[far], minlength=labels.size) > 0, labels.astype(int))


def _may_be_legs(part: np.ndarray, rest: np.ndarray, pixels: np.ndarray, reach: int) -> bool:
    """Whether `part` hangs from a body that is too stocky without it, or goes on in its colour."""
    (left, top, width, height), (x, y, w, h) = map(cv2.boundingRect, (rest, part.view(np.uint8)))
    hangs = y + h - top - height > max(left - x, x + w - left - width)
    is_stocky = height**2 < _SLENDER * cv2.countNonZero(rest)
    if hangs and is_stocky and cv2.dilate(rest, _SQUARE)[part].any():
        return True
    is_near = rest & cv2.dilate(part.view(np.uint8), np.ones((4 * reach + 1,) * 2, np.uint8))
    differences = np.abs(pixels[is_near > 0] - np.median(pixels[part], axis=0)).max(axis=1)
    return bool((differences < _SAME_CLOTH).sum() > len(differences) / 3)


def _shows_through(
    now: np.ndarray, before: np.ndarray, inner: np.ndarray, reach: int
) -> np.ndarray:
    """Mark where the `inner` pixels nearby have kept the background's texture."""
    a, b = (
        np.array([cv2.Sobel(each, -1, *axis, scale=1 / 4) for axis in ((1, 0), (0, 1))]) * inner
        for each in (now, before)
    )
    product, power_a, power_b, count = (
        cv2.boxFilter(each, -1, (2 * reach + 1,) * 2, normalize=False)
        for each in ((a * b).sum(0), (a * a).sum(0), (b * b).sum(0), inner.astype(np.float32))
    )
    is_textured = (power_b > _LEAST_TEXTURE**2 * count) & (count > reach)
    return is_textured & (product > _LEAST_CORRELATION * np.maximum(power_a, power_b))
