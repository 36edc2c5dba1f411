"""Dynamic background: screens, curtains and windows, which change all the time but go nowhere."""

import math
from collections.abc import Sequence

import cv2
import numpy as np

BOXY = 0.85  # of its least rectangle. Real people fill up to 0.76.
_CALM_SHARE = 0.75  # of the frames, in which a pixel must keep its colour to count as at rest
_LEAST_DEVIATION = 2  # grey levels above twice the noise, within which it keeps it
# Grey levels above the noise by which a typical pixel's detail changes where the picture itself
# does. Screens and curtains reach 4 or more, and flickering light with a person before it about 1.
_MOVING_DETAIL = 2.5
# Times its typical deviation, which flicker may reach: the background may hold its other extreme.
_FLICKER_RANGE = 2
ANY_CONTRAST = 255.0  # grey levels; a moving picture can show anything
_SLENDER = 5  # length over width. A longer rectangle may be a limb.
_REACH = 0.25  # of its width, by which a hem may swing out
_SQUARE, _PATCH = np.ones((3, 3), np.uint8), np.ones((5, 5), np.uint8)


def find_dynamic(samples: np.ndarray, colours: np.ndarray) -> dict[str, np.ndarray]:
    """Return the rectangles in which RGB frames often differ from `colours`, as background keys.

    These are boxes (n, 4) round them, and the contrast (n,) that each can reach by itself. One
    frame shows only a ragged part of such a thing, which could be a person's outline.
    """
    differences = samples[..., 1].astype(np.int16) - colours[..., 1]
    deviation = np.sort(np.abs(differences), axis=0, kind="stable")[int(_CALM_SHARE * len(samples))]
    restless = (deviation > _LEAST_DEVIATION + 2 * np.median(deviation)).view(np.uint8)
    restless = cv2.morphologyEx(restless, cv2.MORPH_CLOSE, _PATCH)
    restless = cv2.morphologyEx(restless, cv2.MORPH_OPEN, _SQUARE)
    boxes, regions = [], []
    for outline in cv2.findContours(restless, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]:
        x, y, w, h = cv2.boundingRect(outline)
        width, length = sorted(cv2.minAreaRect(outline)[1])
        if length < _SLENDER * width and boxiness([outline]) > BOXY:
            reach = _REACH * width
            boxes.append((x - reach, y - reach, x + w + reach, y + h + reach))
            regions.append(np.s_[:, y : y + h, x : x + w])
    contrasts = _own_contrasts(differences, regions) if regions else []
    return {"dynamic": np.reshape(boxes, (-1, 4)), "dynamic_contrast": np.array(contrasts)}


def _own_contrasts(differences: np.ndarray, regions: Sequence[tuple[slice, ...]]) -> list[float]:
    """Return the contrast that each region reaches with nobody before it.

    Flickering light leaves the detail of a surface in place, and a moving picture does not.
    """
    details = np.abs([each - cv2.blur(each, _PATCH.shape) for each in differences.astype("f4")])
    noise = np.median(details[:, ::4, ::4])
    contrasts = []
    for region in regions:
        # Medians over each frame, since a person covers the lesser part of the region at a time.
        detail, level = (np.median(np.abs(x[region]), axis=(1, 2)) for x in (details, differences))
        is_picture = np.quantile(detail, _CALM_SHARE) > noise + _MOVING_DETAIL
        contrasts.append(ANY_CONTRAST if is_picture else _FLICKER_RANGE * level.max())
    return contrasts


def boxiness(outlines: Sequence[np.ndarray]) -> float:
    """Return the share of the least rectangle round some outlines that they fill."""
    rectangle = math.prod(cv2.minAreaRect(np.concatenate(outlines))[1])
    return sum(map(cv2.contourArea, outlines)) / max(rectangle, 1)
