"""Telling what moves from the background."""

from collections.abc import Iterator
from itertools import compress
from typing import NamedTuple

import cv2
import numpy as np

from sk_egoheight._utils.jit import kernel
from sk_egoheight.preprocessing._person.shadows import without_shadow

Box = tuple[float, ...]
# uint8 images of the scene's "colours", the strength of its "edges", whether it was "hidden" in
# every frame (0 no, 1 perhaps, 2 yes), and the "occupancy" and "planted" parts of a subject who
# stays in one place; the boxes of its "dynamic" parts and the "dynamic_contrast" that each reaches
# by itself; and the subject's "least_height" in pixels. These keys are part of the model format.
Background = dict[str, np.ndarray]

ANY_CONTRAST = 255.0  # grey levels; a moving picture can show anything
LEAST_PIXELS = 8  # Nothing shorter can be told from noise.
LEAST_GAIN = 0.5  # A frame under this share of the usual brightness is too dark to correct.
# The state of a pixel, where 0 is background: only darker, never seen uncovered, or foreground.
_SHADED, _HIDDEN, _CHANGED = 1, 2, 3
# Grey levels by which brightness, and any one colour at equal brightness, must change to count.
_BRIGHTNESS_STEP, _COLOUR_STEP = 14.0, 7.0
_EDGE_SLACK = 0.12  # of a pixel's edge strength, added to both: compression and shake show there
_COLOUR_SLACK = 0.1  # of the change in brightness, added to the second: shade is never quite grey
_LEAST_RELATIVE_STEP = 0.15  # Uneven light changes a bright surface by a smaller share.
_DEEPEST_SHADOW = 0.5  # A shadow keeps more than this share of the brightness.
_UPRIGHT_ASPECT = 1.5  # A run of changed pixels this much taller than wide is no shadow on a floor.
_LEAST_HEIGHT = 1 / 12  # of the frame; anything smaller gives no pose
_LEAST_FILL = 0.03  # of the square on a silhouette's longer side; a sparser one is a line or specks
_MOST_CHANGED = 0.5  # of the frame; with more, the camera or the light has changed
_MOST_SILHOUETTES = 4  # in one frame
_LEAST_MASS = 0.05  # of the largest blob's, below which a blob starts no silhouette
# Shares of the best blob's area and contrast, below which a blob is a shadow or a reflection.
_LEAST_AREA, _LEAST_CONTRAST = 0.01, 0.5
_BODY_GAPS = (0.05, 0.3)  # between the blobs of one body, across and up, as shares of its length
_FADED_HEIGHT = 0.7  # of the occupancy mask's; a shorter silhouette has merged with the background
_SQUARE = np.ones((3, 3), np.uint8)


class Silhouette(NamedTuple):
    """Something that moves, in one frame and in the pixels of the background."""

    mask: np.ndarray  # 0 or 255
    box: Box
    centre: float  # Of its area, from left to right.
    mass: float  # Its changed pixels times their contrast, which is small for a shadow.
    gain: float  # The frame's exposure, against the background's.


def find_silhouettes(
    frame: np.ndarray, background: Background, within: Box | None = None
) -> Iterator[Silhouette]:
    """Yield what differs from `background` in an RGB `frame`, from the largest down.

    Nothing outside the box `within` counts.
    """
    states = np.empty(frame.shape[:2], np.uint8)
    contrast, tinted = np.zeros_like(states), np.zeros_like(states)
    colours, edges, hidden = (background[name] for name in ("colours", "edges", "hidden"))
    gain = exposure(frame, colours)
    if gain <= LEAST_GAIN and brightness(frame) < LEAST_GAIN * brightness(colours):
        return
    _compare(frame, colours, edges, hidden, gain, states, contrast, tinted)
    _keep_upright_shade(states)
    if within:
        inside = np.zeros_like(states)
        left, top, right, bottom = (round(side) for side in within)
        cv2.rectangle(inside, (left, top), (right, bottom), 1, cv2.FILLED)
        states *= inside
    changed = cv2.medianBlur(_at_least(states, _CHANGED), 3)
    if not 0 < cv2.countNonZero(changed) < _MOST_CHANGED * changed.size:
        return
    covered = cv2.medianBlur(_at_least(states, _HIDDEN), 3)
    outlines = cv2.findContours(
        cv2.dilate(covered, _SQUARE), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE
    )[0]
    boxes = np.array([cv2.boundingRect(outline) for outline in outlines])
    boxes[:, 2:] += boxes[:, :2]
    blobs = [np.s_[y0:y1, x0:x1] for x0, y0, x1, y1 in boxes]
    areas = np.array([cv2.countNonZero(changed[blob]) for blob in blobs])
    contrasts = np.array([cv2.mean(contrast[blob], changed[blob])[0] for blob in blobs])
    masses = areas * contrasts
    is_free = ~_are_dynamic(boxes, contrasts, background)
    masses *= is_free
    for _ in range(_MOST_SILHOUETTES):
        first = int((masses * is_free).argmax())
        if masses[first] * is_free[first] <= _LEAST_MASS * masses.max():
            return
        is_solid = is_free & (areas > _LEAST_AREA * areas[first])
        is_solid &= contrasts > _LEAST_CONTRAST * contrasts[first]
        members = _merge_blobs(boxes, is_solid, first)
        # Planted shoes belong to whoever stands there, though no trousers show in between.
        if changed[blobs[first]][background["occupancy"][blobs[first]] > 0].any():
            planted = np.bitwise_and(changed, background.get("planted", 0))
            members |= is_free & ([cv2.countNonZero(planted[blob]) for blob in blobs] > areas / 2)
        is_free &= ~members

        mask: np.ndarray = np.zeros_like(covered)
        cv2.drawContours(mask, list(compress(outlines, members)), -1, 255, cv2.FILLED)
        # A hole is filled only where the background was never seen for certain.
        unseen = _at_least(hidden, 1) & cv2.erode(mask, _SQUARE)
        mask &= unseen | cv2.morphologyEx(covered, cv2.MORPH_CLOSE, _SQUARE)
        if _is_large(mask, areas[members].sum()):
            mask = without_shadow(mask, tinted, frame, colours)
            yield _complete(mask, background["occupancy"], masses[members].sum(), gain)


def contrast_of(image: np.ndarray, colours: np.ndarray, gain: float) -> np.ndarray:
    """Return the contrast of each pixel with `colours`, of which a blob's is the mean."""
    edges, hidden, states, contrast, tinted = np.zeros((5, *image.shape[:2]), np.uint8)
    _compare(image.copy(), colours.copy(), edges, hidden, gain, states, contrast, tinted)
    return contrast


def _are_dynamic(boxes: np.ndarray, contrasts: np.ndarray, background: Background) -> np.ndarray:
    """Tell the blobs that lie within a dynamic part of the scene, and do not stand out from it."""
    margins = (boxes[:, None] - background.get("dynamic", np.empty((0, 4)))) * (1, 1, -1, -1)
    is_faint = (
        contrasts[:, None] < background.get("dynamic_contrast", ANY_CONTRAST) + _BRIGHTNESS_STEP
    )
    return ((margins >= 0).all(axis=2) & is_faint).any(axis=1)


def _is_large(mask: np.ndarray, area: int) -> bool:
    length = max(cv2.boundingRect(mask)[2:])
    is_long = length >= max(LEAST_PIXELS, _LEAST_HEIGHT * len(mask))
    return is_long and area >= _LEAST_FILL * length**2


def _complete(mask: np.ndarray, occupancy: np.ndarray, mass: float, gain: float) -> Silhouette:
    # Someone who stays in one place leaves a trace in the background, and can vanish into it.
    has_faded = cv2.boundingRect(mask)[3] < _FADED_HEIGHT * cv2.boundingRect(occupancy)[3]
    if has_faded and (cv2.dilate(mask, _SQUARE) & occupancy).any():
        mask |= occupancy
    left, top, width, height = cv2.boundingRect(mask)
    columns = mask[top : top + height, left : left + width].sum(axis=0)
    centre = left + 0.5 + columns @ np.arange(width) / columns.sum()
    return Silhouette(mask, (left, top, left + width, top + height), centre, mass, gain)


def _at_least(levels: np.ndarray, least: int) -> np.ndarray:
    return cv2.threshold(levels, least - 1, 255, cv2.THRESH_BINARY)[1]


def edges_of(image: np.ndarray) -> np.ndarray:
    return channel_max(cv2.morphologyEx(image, cv2.MORPH_GRADIENT, _SQUARE))


def channel_max(image: np.ndarray) -> np.ndarray:
    red, green, blue = cv2.split(image)
    return cv2.max(cv2.max(red, green), blue)


def brightness(frame: np.ndarray) -> float:
    """Return the mean level of an RGB frame."""
    return sum(cv2.mean(frame)) / 3


def exposure(frame: np.ndarray, colours: np.ndarray) -> float:
    """Return how much brighter the whole frame is than the background."""
    ratios = ((frame[::8, ::8, 1] + 1.0) / (colours[::8, ::8, 1] + 1.0)).ravel()
    middle = len(ratios) // 2
    return float(np.clip(np.partition(ratios, middle)[middle], LEAST_GAIN, 1 / LEAST_GAIN))


def _merge_blobs(boxes: np.ndarray, is_solid: np.ndarray, first: int) -> np.ndarray:
    """Choose the blobs of one body, which clothes of the background's colour cut apart."""
    members = np.arange(len(boxes)) == first
    while True:
        low, high = boxes[members, :2].min(axis=0), boxes[members, 2:].max(axis=0)
        length = (high - low).max()
        gaps = np.maximum(boxes[:, :2] - high, low - boxes[:, 2:])
        is_near = (gaps[:, 0] < _BODY_GAPS[0] * length) & (gaps[:, 1] < _BODY_GAPS[1] * length)
        grown = members | (is_near & is_solid)
        if (grown == members).all():
            return members
        members = grown


@kernel()
def _compare(
    frame: np.ndarray,
    colours: np.ndarray,
    edges: np.ndarray,
    hidden: np.ndarray,
    gain: float,
    states: np.ndarray,
    contrast: np.ndarray,
    tinted: np.ndarray,
) -> None:
    """Mark the pixels that changed. Those that no change of light explains are `tinted`."""
    exposed = np.empty(256, np.int32)
    for level in range(256):
        exposed[level] = min(gain * level + 0.5, 255.0)
    for y in range(states.shape[0]):
        for x in range(states.shape[1]):
            r, g, b = np.int32(frame[y, x, 0]), np.int32(frame[y, x, 1]), np.int32(frame[y, x, 2])
            r0, g0 = exposed[colours[y, x, 0]], exposed[colours[y, x, 1]]
            b0 = exposed[colours[y, x, 2]]
            states[y, x] = _HIDDEN * (hidden[y, x] == 2)
            if abs(r - r0) + abs(g - g0) + abs(b - b0) < 2 * _COLOUR_STEP:
                continue
            step = (r + g + b - r0 - g0 - b0) / 3
            ratio = (r + g + b + 1) / (r0 + g0 + b0 + 1)
            chroma = max(abs(r - ratio * r0), abs(g - ratio * g0), abs(b - ratio * b0))
            contrast[y, x] = min(abs(step) + 2 * chroma, 255.0)
            slack = _EDGE_SLACK * edges[y, x]
            if chroma > _COLOUR_STEP + slack + _COLOUR_SLACK * abs(step):
                states[y, x], tinted[y, x] = _CHANGED, 255
            elif abs(step) > _BRIGHTNESS_STEP + slack and abs(ratio - 1) > _LEAST_RELATIVE_STEP:
                is_shaded = _DEEPEST_SHADOW < ratio < 1
                states[y, x] = max(states[y, x], _SHADED if is_shaded else _CHANGED)


@kernel()
def _keep_upright_shade(states: np.ndarray) -> None:
    """Count as foreground the shaded pixels whose vertical run of change is the longer one.

    Dull clothes darken a pixel just as a shadow does, but a body is tall and a shadow wide.
    """
    height, width = states.shape
    row_lengths = np.empty((height, width), np.int16)
    has_shade = np.zeros(width, np.bool_)
    for y in range(height):
        start = 0
        for x in range(width + 1):
            if x == width or states[y, x] == 0:
                for k in range(start, x):
                    row_lengths[y, k] = x - start
                    has_shade[k] |= states[y, k] == _SHADED
                start = x + 1
    for x in range(width):
        start = 0
        for y in range((height + 1) * has_shade[x]):
            if y == height or states[y, x] == 0:
                for k in range(start, y):
                    if states[k, x] == _SHADED and y - start > _UPRIGHT_ASPECT * row_lengths[k, x]:
                        states[k, x] = _CHANGED
                start = y + 1
