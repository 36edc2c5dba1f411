"""Dynamic background: screens, curtains and windows, which change all the time but go nowhere."""

import math
from collections.abc import Sequence

import cv2
import numpy as np

BOXY = 0.85  # of its least rectangle. Real people fill up to 0.76.
_CALM_SHARE = 0.75  # of the frames, in which a pixel must keep its colour to count as at rest
_LEAST_DEVIATION = 2  # grey levels above twice the noise, within which it keeps it
# The mean of a region that passes for foreground. One that flickers less is subtracted well.
_DISTURBING_DEVIATION = 6
_SLENDER = 5  # length over width. A longer rectangle may be a limb.
_REACH = 0.25  # of its width, by which a hem may swing out
_SQUARE, _PATCH = np.ones((3, 3), np.uint8), np.ones((5, 5), np.uint8)


def find_dynamic(samples: np.ndarray, colours: np.ndarray) -> np.ndarray:
    """Return boxes (n, 4) round the rectangles in which RGB frames often differ from `colours`.

    One frame shows only a ragged part of such a thing, which could be a person's outline.
    """
    differences = [cv2.absdiff(sample, colours)[..., 1] for sample in samples]
    deviation = np.sort(differences, axis=0, kind="stable")[int(_CALM_SHARE * len(samples))]
    restless = (deviation > _LEAST_DEVIATION + 2 * np.median(deviation)).view(np.uint8)
    restless = cv2.morphologyEx(restless, cv2.MORPH_CLOSE, _PATCH)
    restless = cv2.morphologyEx(restless, cv2.MORPH_OPEN, _SQUARE)
    boxes = []
    for outline in cv2.findContours(restless, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]:
        x, y, w, h = cv2.boundingRect(outline)
        width, length = sorted(cv2.minAreaRect(outline)[1])
        is_disturbing = deviation[y : y + h, x : x + w].mean() > _DISTURBING_DEVIATION
        if is_disturbing and length < _SLENDER * width and boxiness([outline]) > BOXY:
            reach = _REACH * width
            boxes.append((x - reach, y - reach, x + w + reach, y + h + reach))
    return np.reshape(boxes, (-1, 4))


def boxiness(outlines: Sequence[np.ndarray]) -> float:
    """Return the share of the least rectangle round some outlines that they fill."""
    rectangle = math.prod(cv2.minAreaRect(np.concatenate(outlines))[1])
    return sum(map(cv2.contourArea, outlines)) / max(rectangle, 1)
