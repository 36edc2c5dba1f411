"""The empty scene of a fixed camera, recovered from frames that may all hold a person."""

import cv2
import numpy as np

from sk_egoheight._utils.jit import kernel
from sk_egoheight.preprocessing._blank import is_black
from sk_egoheight.preprocessing._person.dynamic import find_dynamic
from sk_egoheight.preprocessing._person.planted import planted_parts
from sk_egoheight.preprocessing._person.silhouette import (
    LEAST_GAIN,
    Background,
    brightness,
    channel_max,
    edges_of,
    exposure,
    find_silhouettes,
)

_CELL = 4  # pixels along a side of the cells in which frames are compared
# A cell is static in a frame if its temporal difference is at most this many times its least in
# any frame, plus this many grey levels for noise.
_STATIC_FACTOR, _STATIC_MARGIN = 1.5, 0.3
# Grey levels of least temporal difference, above the noise. Over the second, a body covers the cell
# in every frame. Between the two it may, or a codec may be redrawing the scene.
_OCCLUDED_DIFFERENCE = (0.3, 1.0)
_CLEAR_DIFFERENCE = 16  # grey levels; more than noise and compression change a pixel
_MOST_COVERED = 0.25  # The share of a frame that people may change.
# Tiles along a side. A shift of one pixel changes more than this share of a tile's edges, and
# more than this share of its pixels.
_TILES, _SHIFTED_SHARE, _LEAST_EDGES = 4, 0.2, 0.002
_EXPOSURE_TOLERANCE = 0.1  # A smaller change of gain is not worth the rounding of correcting it.
_OCCUPIED_SHARE = 0.6  # of the frames; someone who is there this long leaves a trace in a median
_CLOSING_HEIGHTS = 12  # Gaps in a silhouette are closed with a radius of its height over this.
_INLIER_SUM = 20  # Samples within this of the median, over R, G and B, show the same surface.
# A region is a ghost if its outline has under this share of the background's edge strength in the
# frame, and more than this many pixels, below which the share is noise.
_GHOST_EDGE_SHARE, _GHOST_OUTLINE_PIXELS = 0.7, 12
# Of a ghost's outline. A plain thing before a busy scene has weaker edges too, but they are new.
_MOST_NEW_EDGES = 0.15


def estimate_background(samples: np.ndarray) -> Background | None:
    """Return the scene behind RGB frames (n, h, w, 3) in any order, or None if it moves.

    A plain median keeps whoever covers a pixel half of the time. Here a pixel takes the median
    of only those frames whose neighbourhood comes again unchanged in another frame, which a
    living body rarely does.
    """
    samples = _evenly_exposed(_of_main_scene(samples[are_lit(samples)]))
    differences = _temporal_differences(samples)
    least = differences.min(axis=0)
    colours = _without_ghosts(_static_colours(samples, differences, least), samples)
    if not _is_steady(samples, colours):
        return None
    height, width = colours.shape[:2]
    # The erosion undoes the widening by the 3 x 3 blur of cells.
    per_pixel = cv2.erode(cv2.resize(least, (width, height)), np.ones((_CELL + 1,) * 2, np.uint8))
    noise = 2 * np.median(least)  # Most cells show the scene, so their differences are noise.
    background = {
        "colours": colours,
        "edges": edges_of(colours),
        "hidden": np.digitize(per_pixel - noise, _OCCLUDED_DIFFERENCE).astype(np.uint8),
        "occupancy": np.zeros((height, width), np.uint8),
        **find_dynamic(samples, colours),
    }
    masks = _subject_masks(samples, background)
    background["occupancy"] = _occupancy(masks)
    planted = planted_parts(background, samples, masks)
    # With a guess at what lies behind them, they are subtracted like the rest of the body.
    colours = cv2.inpaint(colours, planted, _CELL, cv2.INPAINT_TELEA)
    heights = [cv2.boundingRect(mask)[3] for mask in masks if mask.any()]
    background["least_height"] = np.array(np.quantile(heights or [0], 0.1))
    return background | {"colours": colours, "edges": edges_of(colours), "planted": planted}


def are_lit(samples: np.ndarray) -> np.ndarray:
    """Tell the frames that show the scene from black or faded ones, which would seem static."""
    shown = np.array([not is_black(sample) for sample in samples])
    if not shown.any():
        return ~shown
    levels = np.array(list(map(brightness, samples)))
    return shown & (levels >= LEAST_GAIN * np.median(levels[shown]))


def _evenly_exposed(samples: np.ndarray) -> np.ndarray:
    """Bring clearly dimmer or brighter frames to the exposure of the middle one, in place."""
    middle = samples[np.argsort(list(map(brightness, samples)))[len(samples) // 2]]
    for sample in samples:
        if abs((gain := exposure(sample, middle)) - 1) > _EXPOSURE_TOLERANCE:
            sample[:] = cv2.convertScaleAbs(sample, alpha=1 / gain)
    return samples


def _of_main_scene(samples: np.ndarray) -> np.ndarray:
    """Leave out the frames beyond a scene cut, which ghost removal would copy into the scene."""
    coarse = samples[:, ::_CELL, ::_CELL]
    shares = _changed_shares(coarse, np.median(coarse, axis=0))
    return samples[shares < np.median(shares) + _MOST_COVERED]


def _is_steady(samples: np.ndarray, colours: np.ndarray) -> bool:
    """Whether most of a typical frame agrees with the scene, as under a fixed camera."""
    return bool(np.median(_changed_shares(samples, colours)) < _MOST_COVERED)


def has_shifted(frame: np.ndarray, background: Background) -> bool:
    """Whether edges have changed all over the frame, as when the camera has been nudged."""
    colours, is_edge = background["colours"], background["edges"] > 2 * _CLEAR_DIFFERENCE
    change = np.abs(frame[..., 1] - colours[..., 1] * np.float32(exposure(frame, colours)))
    edges, changed = (
        cv2.resize(each.astype(np.float32), (_TILES, _TILES), interpolation=cv2.INTER_AREA)
        for each in (is_edge, is_edge & (change > _CLEAR_DIFFERENCE))
    )
    return bool((changed > _SHIFTED_SHARE * edges + _LEAST_EDGES).mean() > 1 / 2)


def _changed_shares(samples: np.ndarray, colours: np.ndarray) -> np.ndarray:
    expected = (colours[..., 1] * exposure(sample, colours) for sample in samples)
    residuals = map(np.subtract, samples[..., 1], expected)
    return np.array([np.mean(np.abs(residual) > _CLEAR_DIFFERENCE) for residual in residuals])


def _subject_masks(samples: np.ndarray, background: Background) -> np.ndarray:
    masks = np.zeros(samples.shape[:3], np.uint8)
    for sample, mask in zip(samples, masks, strict=True):
        if found := next(find_silhouettes(sample, background), None):
            mask[:] = found.mask
    return masks


def _occupancy(masks: np.ndarray) -> np.ndarray:
    """Return the mask of where the subject is in most frames."""
    counts = np.zeros_like(masks[0])
    for mask in masks:
        radius = cv2.boundingRect(mask)[3] // _CLOSING_HEIGHTS
        element = np.ones((2 * radius + 1,) * 2, np.uint8)
        counts += cv2.morphologyEx(mask, cv2.MORPH_CLOSE, element) > 0
    return (counts > _OCCUPIED_SHARE * len(masks)) * np.uint8(255)


def _temporal_differences(samples: np.ndarray) -> np.ndarray:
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
    differences = np.full((len(samples), *cells[::-1]), 255, np.float32)
    for i, first in enumerate(halves):
        for j, second in enumerate(halves[:i]):
            change = cv2.resize(cv2.absdiff(first, second), cells, interpolation=cv2.INTER_AREA)
            change = cv2.blur(change, (3, 3))
            np.minimum(differences[i], change, out=differences[i])
            np.minimum(differences[j], change, out=differences[j])
    return differences


def _static_colours(samples: np.ndarray, differences: np.ndarray, least: np.ndarray) -> np.ndarray:
    """Return each pixel's colour in its stillest frames, unless other static ones outvote them.

    A codec repeats a still thing exactly, which makes it no more static than a noisy floor.
    """
    stillest, static = np.empty((2, *samples.shape[1:]), samples.dtype)
    for limit, colours in ((least, stillest), (np.maximum(least, np.median(least)), static)):
        _median_where(samples, differences <= _STATIC_FACTOR * limit + _STATIC_MARGIN, colours)
    is_other_surface = cv2.absdiff(stillest, static).sum(axis=2) >= _INLIER_SUM
    stillest[is_other_surface] = static[is_other_surface]
    return stillest


@kernel()
def _median_where(samples: np.ndarray, is_static: np.ndarray, background: np.ndarray) -> None:
    """Take the static sample of median brightness, averaged with the static ones near it."""
    n, height, width, _ = samples.shape
    sums = np.empty(n, np.int32)  # R + G + B times n, plus the sample's number to break ties
    for y in range(height):
        for x in range(width):
            count = 0
            for i in range(n):
                if is_static[i, y // _CELL, x // _CELL]:
                    total = np.int32(samples[i, y, x, 0]) + samples[i, y, x, 1]
                    sums[count] = (total + samples[i, y, x, 2]) * n + i
                    count += 1
            middle = 0
            for i in range(count):
                rank = 0
                for j in range(count):
                    rank += sums[j] < sums[i]
                if rank == count // 2:
                    middle = sums[i] % n
                    break
            red = green = blue = used = 0
            for i in range(count):
                k, distance = sums[i] % n, 0
                for c in range(3):
                    distance += abs(np.int32(samples[k, y, x, c]) - samples[middle, y, x, c])
                if distance < _INLIER_SUM:
                    red += samples[k, y, x, 0]
                    green += samples[k, y, x, 1]
                    blue += samples[k, y, x, 2]
                    used += 1
            background[y, x, 0] = red / used + 0.5
            background[y, x, 1] = green / used + 0.5
            background[y, x, 2] = blue / used + 0.5


def _without_ghosts(background: np.ndarray, samples: np.ndarray) -> np.ndarray:
    """Remove ghosts: people who stood so still, for so long, that they are in the background.

    Where a frame and the background disagree, the outline of the disagreement is an edge in
    whichever of the two holds the person.
    """
    square = np.ones((3, 3), np.uint8)
    known_edges = edges_of(background)
    for sample in samples:
        is_changed = channel_max(cv2.absdiff(sample, background)) > _CLEAR_DIFFERENCE
        differs = cv2.morphologyEx(is_changed.view(np.uint8), cv2.MORPH_CLOSE, square)
        count, labels = cv2.connectedComponents(differs)
        outline = np.flatnonzero(differs > cv2.erode(differs, square))
        owners = labels.ravel()[outline]
        now, known = (each.ravel()[outline].astype(int) for each in (edges_of(sample), known_edges))
        length, in_frame, in_background, new = (
            np.bincount(owners, weights, count)
            for weights in (None, now, known, now > known + _CLEAR_DIFFERENCE)
        )
        is_ghost = (in_frame < _GHOST_EDGE_SHARE * in_background) & (length > _GHOST_OUTLINE_PIXELS)
        is_ghost &= new < _MOST_NEW_EDGES * length
        if is_ghost.any():
            ghosts = cv2.dilate(is_ghost[labels.astype(int)].view(np.uint8), square)
            cv2.copyTo(sample, ghosts, background)
            known_edges = edges_of(background)
    return background
