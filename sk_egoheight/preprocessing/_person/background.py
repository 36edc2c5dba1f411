"""The empty scene of a fixed camera, recovered from frames that may all hold a person."""

import cv2
import numpy as np

from sk_egoheight._utils.jit import kernel
from sk_egoheight.preprocessing._blank import is_black
from sk_egoheight.preprocessing._person.silhouette import (
    Background,
    brightness,
    exposure,
    find_silhouette,
)

N_SAMPLES = 32
_CELL = 4
# Grey levels. Between the two, unrest may be a body's, or a codec's redrawing of the scene.
_HIDDEN_UNREST = (0.3, 1.0)
_CLEAR_DIFFERENCE = 16
_MOST_COVERED = 0.25  # The share of a frame that people may change.


def estimate_background(samples: np.ndarray) -> Background | None:
    """Return the scene behind RGB frames (n, h, w, 3) in any order, or None if it moves.

    A plain median keeps whoever covers a pixel half of the time. Here a pixel takes the median
    of only those frames whose neighbourhood comes again unchanged in another frame, which a
    living body rarely does.
    """
    samples = _evenly_exposed(_of_main_scene(samples[are_lit(samples)]))
    unrest = _unrest(samples)
    least = unrest.min(axis=0)
    colours = np.empty_like(samples[0])
    _median_where(samples, unrest <= 1.5 * least + 0.3, colours)
    colours = _without_ghosts(colours, samples)
    if not _is_steady(samples, colours):
        return None
    height, width = colours.shape[:2]
    # The erosion undoes the reach of the neighbourhood.
    spread = cv2.erode(cv2.resize(least, (width, height)), np.ones((_CELL + 1,) * 2, np.uint8))
    background = {
        "colours": colours,
        "edges": _edges(colours),
        "hidden": np.digitize(spread - 2 * np.median(least), _HIDDEN_UNREST).astype(np.uint8),
        "haunt": np.zeros((height, width), np.uint8),
    }
    return background | _habits(samples, background)


def are_lit(samples: np.ndarray) -> np.ndarray:
    """Tell the frames that show the scene from black or faded ones, which would seem calmest."""
    shown = np.array([not is_black(sample) for sample in samples])
    if not shown.any():
        return ~shown
    levels = np.array(list(map(brightness, samples)))
    return shown & (levels >= 0.5 * np.median(levels[shown]))


def _evenly_exposed(samples: np.ndarray) -> np.ndarray:
    """Bring clearly dimmer or brighter frames to the exposure of the middle one, in place."""
    middle = samples[np.argsort(list(map(brightness, samples)))[len(samples) // 2]]
    for sample in samples:
        if abs((gain := exposure(sample, middle)) - 1) > 0.1:
            sample[:] = cv2.convertScaleAbs(sample, alpha=1 / gain)
    return samples


def _of_main_scene(samples: np.ndarray) -> np.ndarray:
    """Leave out the frames beyond a cut, whose weaker edges would pass for the end of a ghost."""
    coarse = samples[:, ::_CELL, ::_CELL]
    shares = _changed_shares(coarse, np.median(coarse, axis=0))
    return samples[shares < np.median(shares) + _MOST_COVERED]


def _is_steady(samples: np.ndarray, colours: np.ndarray) -> bool:
    """Whether most of a typical frame agrees with the scene, as under a fixed camera."""
    return bool(np.median(_changed_shares(samples, colours)) < _MOST_COVERED)


def _changed_shares(samples: np.ndarray, colours: np.ndarray) -> np.ndarray:
    expected = (colours[..., 1] * exposure(sample, colours) for sample in samples)
    misses = map(np.subtract, samples[..., 1], expected)
    return np.array([np.mean(np.abs(miss) > _CLEAR_DIFFERENCE) for miss in misses])


def _habits(samples: np.ndarray, background: Background) -> Background:
    """Find where the subject is in most frames, with the gaps closed, and how tall they look."""
    counts = np.zeros(samples.shape[1:3], np.uint8)
    heights = []
    for sample in samples:
        if found := find_silhouette(sample, background):
            heights.append(int(found.box[3] - found.box[1]))
            reach = np.ones((heights[-1] // 12 * 2 + 1,) * 2, np.uint8)
            counts += cv2.morphologyEx(found.mask, cv2.MORPH_CLOSE, reach) > 0
    haunt = (counts > 0.6 * len(samples)) * np.uint8(255)
    return {"haunt": haunt, "height": np.array(np.median(heights or [0]))}


def _unrest(samples: np.ndarray) -> np.ndarray:
    """Measure, in cells, how much each frame differs from the other frame that is most like it."""
    height, width = samples.shape[1:3]
    cells = -(-width // _CELL), -(-height // _CELL)
    halves = [
        cv2.resize(
            cv2.cvtColor(sample, cv2.COLOR_RGB2GRAY).astype(np.float32),
            (2 * cells[0], 2 * cells[1]),
            interpolation=cv2.INTER_AREA,
        )
        for sample in samples
    ]
    unrest = np.full((len(samples), *cells[::-1]), 255, np.float32)
    for i, first in enumerate(halves):
        for j, second in enumerate(halves[:i]):
            change = cv2.resize(cv2.absdiff(first, second), cells, interpolation=cv2.INTER_AREA)
            change = cv2.blur(change, (3, 3))
            np.minimum(unrest[i], change, out=unrest[i])
            np.minimum(unrest[j], change, out=unrest[j])
    return unrest


@kernel()
def _median_where(samples: np.ndarray, calm: np.ndarray, background: np.ndarray) -> None:
    """Take the calm sample of median brightness, averaged with the calm ones that resemble it."""
    n, height, width, _ = samples.shape
    sums = np.empty(n, np.int32)
    for y in range(height):
        for x in range(width):
            count = 0
            for i in range(n):
                if calm[i, y // _CELL, x // _CELL]:
                    total = np.int32(samples[i, y, x, 0]) + samples[i, y, x, 1]
                    sums[count] = (total + samples[i, y, x, 2]) * n + i
                    count += 1
            middle = 0
            for i in range(count):
                rank = 0
                for j in range(count):
                    rank += sums[j] < sums[i]
                if rank == count // 2:
                    middle = sums[i]
                    break
            red = green = blue = used = 0
            for i in range(count):
                if abs(sums[i] - middle) < 20 * n:
                    k = sums[i] % n
                    red += samples[k, y, x, 0]
                    green += samples[k, y, x, 1]
                    blue += samples[k, y, x, 2]
                    used += 1
            background[y, x, 0] = red / used + 0.5
            background[y, x, 1] = green / used + 0.5
            background[y, x, 2] = blue / used + 0.5


def _edges(image: np.ndarray) -> np.ndarray:
    return _strongest(cv2.morphologyEx(image, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8)))


def _strongest(image: np.ndarray) -> np.ndarray:
    red, green, blue = cv2.split(image)
    return cv2.max(cv2.max(red, green), blue)


def _without_ghosts(background: np.ndarray, samples: np.ndarray) -> np.ndarray:
    """Remove someone who stood stock still for most of the time.

    Where a frame and the background disagree, the outline of the disagreement is an edge in
    whichever of the two holds the person.
    """
    square = np.ones((3, 3), np.uint8)
    known_edges = _edges(background)
    for sample in samples:
        differs: np.ndarray = (
            _strongest(cv2.absdiff(sample, background)) > _CLEAR_DIFFERENCE
        ).view(np.uint8)
        differs = cv2.morphologyEx(differs, cv2.MORPH_CLOSE, square)
        count, labels = cv2.connectedComponents(differs)
        outline = np.flatnonzero(differs > cv2.erode(differs, square))
        owners = labels.ravel()[outline]
        length, theirs, ours = (
            np.bincount(owners, weights, count)
            for weights in (None, _edges(sample).ravel()[outline], known_edges.ravel()[outline])
        )
        is_ghost = (theirs < 0.7 * ours) & (length > 12)
        if is_ghost.any():
            ghosts = cv2.dilate(is_ghost[labels.astype(int)].view(np.uint8), square)
            cv2.copyTo(sample, ghosts, background)
            known_edges = _edges(background)
    return background
