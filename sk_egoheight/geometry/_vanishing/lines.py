"""An image's segments in the form that the fit takes, and the test that compares two fits."""

from dataclasses import dataclass

import numpy as np

from sk_egoheight.geometry._vanishing.kernels import WEIGHT, line_fits
from sk_egoheight.geometry._vanishing.segments import find_segments
from sk_egoheight.io._video.frames import fitted_size
from sk_egoheight.io._video.images import resize, to_uint8, white_level

LONGEST_SIDE = 640  # Larger images are shrunk: their lines are no truer.
CLEAR_LEAD = 2.0  # standard errors of the difference in support, by which a fit must beat another
_SHORTEST_SIDE = 16  # pixels; a narrower image has no room for a segment
_FEWEST_LINES = 5  # Four are needed to fix a rotation and a focal length.
_DIRECTION_ERROR = np.radians(0.5)  # that even a long line has, from the building and the lens
_END_ERROR = 0.6  # pixels, across a segment, of one end against the other
_UNIT_LENGTH = 20  # pixels, of a segment of weight 1; weights grow with the root of the length
# Pixels times grey levels per pixel. Compression flattens a weaker line towards the rows or the
# columns, by up to 40 % of its slope. Such lines converge too little, as through a longer lens.
_STRONG, _FEWEST_STRONG = 150, 20
_CELLS = 16  # along the longer side. The lines in a cell are mostly of one object, and err alike.


@dataclass(frozen=True)
class Lines:
    """Segments from the longest to the shortest, in the coordinates of `lens.py`."""

    ends: np.ndarray  # (n, 2, 2)
    contrasts: np.ndarray
    table: np.ndarray  # (6, n), as `kernels.py` takes it
    cells: np.ndarray  # the part of the image that each is in
    half_sides: np.ndarray  # of the image, as (x, y)

    def support(self, directions: np.ndarray, lens: np.ndarray) -> np.ndarray:
        """Return each line's weight times how well it runs in one of three directions."""
        return line_fits(self.table, directions[None], lens[None], 1.0)[0] * self.table[WEIGHT]

    def explained(self, support: np.ndarray) -> float:
        """Return the share of the lines that fit, by their squared lengths."""
        return support @ self.table[WEIGHT] ** 3 / np.sum(self.table[WEIGHT] ** 4)

    def strong(self) -> "Lines":
        """Return the lines whose slopes survive compression, or else the strongest few."""
        strengths = _UNIT_LENGTH * self.table[WEIGHT] ** 2 * self.contrasts
        kept = strengths >= min(_STRONG, np.sort(strengths)[-_FEWEST_STRONG:][0])
        ends, table = self.ends[kept], self.table.compress(kept, axis=1)
        return Lines(ends, self.contrasts[kept], table, self.cells[kept], self.half_sides)


def shrunk(image: np.ndarray, side: int = LONGEST_SIDE) -> np.ndarray:
    """Return a grey image as uint8, no longer than `side`, or a blank if it is too narrow."""
    size = fitted_size(image.shape[0], image.shape[1], side)
    if min(size) < _SHORTEST_SIDE:  # Such as a table's row, whose values need not be shades.
        return np.zeros(size, np.uint8)
    return resize(to_uint8(image, white_level(image, "image")), size)


def find_lines(image: np.ndarray) -> Lines | None:
    """Return the lines of a grey image, unless they are too few to fit."""
    height, width = (small := shrunk(image)).shape
    segments = find_segments(small)
    if len(segments) < _FEWEST_LINES:
        return None
    lengths = np.hypot(*(segments[:, 2:4] - segments[:, :2]).T)
    order = np.argsort(-lengths, kind="stable")
    segments, lengths = segments[order], lengths[order]
    half_sides = np.array(image.shape[::-1]) / max(image.shape)
    ends = (2 * (segments[:, :4].reshape(-1, 2, 2) + 0.5) / [width, height] - 1) * half_sides
    middles, (dx, dy) = ends.mean(axis=1), (ends[:, 1] - ends[:, 0]).T
    normals = np.array([dy, -dx]) / np.hypot(dx, dy)
    deviations = np.hypot(_DIRECTION_ERROR, _END_ERROR / lengths)
    table = np.array([*middles.T, *normals, deviations, np.sqrt(lengths / _UNIT_LENGTH)])
    cells = ((middles + 1) * _CELLS / 2).astype(int) @ [1, _CELLS]
    return Lines(ends, segments[:, 4], table, cells, half_sides)


def lead(gains: np.ndarray, cells: np.ndarray) -> float:
    """Return Vuong's statistic for the support that each line gains from one fit to another.

    The standard error is clustered by cell, so that a view counts once however many frames show it.
    """
    totals = np.bincount(cells, gains)
    return totals.sum() / (np.sqrt(totals @ totals) + 1e-12)
