"""Dynamic background: screens, curtains and windows, which change all the time but go nowhere."""

import math
from collections.abc import Sequence

import cv2
import numpy as np

from sk_egoheight.preprocessing._person.silhouette import (
    ANY_CONTRAST,
    channel_max,
    contrast_of,
    exposure,
)

BOXY = 0.85  # of its least rectangle. Real people fill up to 0.76.
_CALM_SHARE = 0.75  # of the frames, in which a pixel must keep its colour to count as at rest
_LEAST_DEVIATION = 2  # grey levels above twice the noise, within which it keeps it
_GRID = 16  # pixels sampled along each side, many times the terms of a quadratic surface
_REFITS = 4  # each to the half of those pixels that fit best, which leaves out a person
# The share of a region's change, above the noise, that a smooth surface may leave unexplained if
# only the light changes. Flicker behind a person leaves up to 0.3, and a blurred film 0.5 or more.
_MOST_UNEVEN = 0.4
# Times its median contrast, which a blob of flicker may reach: only the strongest part forms one.
_FLICKER_RANGE = 1.5
_SLENDER = 5  # length over width. A longer rectangle may be a limb.
_REACH = 0.25  # of its width, by which a hem may swing out
_SQUARE, _PATCH = np.ones((3, 3), np.uint8), np.ones((5, 5), np.uint8)
_Y, _X = np.indices((_GRID, _GRID)).reshape(2, -1) / _GRID
_TERMS = np.array([np.ones_like(_X), _X, _Y, _X * _X, _X * _Y, _Y * _Y])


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
            regions.append(np.s_[y : y + h, x : x + w])
    noise = np.median(channel_max(np.abs(_changes(samples))))
    gains = [exposure(sample, colours) for sample in samples]
    contrasts = [
        _flicker_contrast(samples[:, rows, columns], colours[rows, columns], gains)
        if _only_flickers(samples[:, rows, columns], noise)
        else ANY_CONTRAST
        for rows, columns in regions
    ]
    return {"dynamic": np.reshape(boxes, (-1, 4)), "dynamic_contrast": np.array(contrasts)}


def _flicker_contrast(patches: np.ndarray, colours: np.ndarray, gains: Sequence[float]) -> float:
    """Return the contrast that a blob can reach in a flickering region with nobody before it."""
    # Medians over each frame, since a person covers the lesser part of the region at a time.
    levels = [contrast_of(patch, colours, gain) for patch, gain in zip(patches, gains, strict=True)]
    return _FLICKER_RANGE * float(np.median(levels, axis=(1, 2)).max())


def _only_flickers(patches: np.ndarray, noise: float) -> bool:
    """Whether a region changes evenly in each frame, as under a light. A picture does not."""
    changes = _changes(patches)
    whole, uneven = (
        np.median(channel_max(np.abs(each)), axis=1).mean() - noise
        for each in (changes, _uneven_part(changes))
    )
    return bool(uneven < _MOST_UNEVEN * whole)


def _changes(images: np.ndarray) -> np.ndarray:
    """Return how a grid of pixels differs from its median over time, as (frames, pixels, 3).

    The background would not do here, since it is pieced together from frames in different light.
    """
    rows, columns = (np.arange(_GRID) * side // _GRID for side in images.shape[1:3])
    grids = images[:, rows[:, None], columns].reshape(len(images), -1, 3)
    return grids - np.median(grids, axis=0)


def _uneven_part(changes: np.ndarray) -> np.ndarray:
    """Return what is left of the changes after a quadratic surface for each frame and channel."""
    rest = changes - np.median(changes, axis=1, keepdims=True)
    for _ in range(_REFITS):
        misfit = channel_max(np.abs(rest))
        kept = _TERMS * (misfit <= np.median(misfit, axis=1, keepdims=True))[:, None]
        # Never singular: no conic passes through half of the grid.
        rest = changes - _TERMS.T @ np.linalg.solve(kept @ _TERMS.T, kept @ changes)
    return rest


def boxiness(outlines: Sequence[np.ndarray]) -> float:
    """Return the share of the least rectangle round some outlines that they fill."""
    rectangle = math.prod(cv2.minAreaRect(np.concatenate(outlines))[1])
    return sum(map(cv2.contourArea, outlines)) / max(rectangle, 1)
