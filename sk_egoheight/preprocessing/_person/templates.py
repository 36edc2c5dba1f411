"""Finding where the feet end, by matching silhouettes with those of the training subjects.

A sharp shadow or a reflection below the feet differs from the background just as legs do. Only
the shape of the whole tells them apart.
"""

from collections.abc import Sequence

import cv2
import numpy as np

from sk_egoheight.preprocessing._person.silhouette import Box, Silhouette

THUMBNAIL = (48, 32)
_GRID = (24, 18)  # square cells, from the head to the feet and centred on the body
MOST_TEMPLATES = 256
_BATCH = 256  # silhouettes at once, which bounds the memory
# The shares of a silhouette's height that may be body. A shadow is at most about as long again.
_KEPT = 1.09 ** -np.arange(8)
# A cut must lower the Dice distance to the templates by the first, and to under the second,
# which is usual between like poses. Otherwise the top of a new pose would pass for a known one.
_GAIN, _MATCH = 0.13, 0.45
_STRAYS = 0.03  # of the templates. The nearest are passed over, as a few may have lost their legs.


def thumbnail_of(found: Silhouette) -> np.ndarray:
    """Return the part of the mask within its box, stretched to one size."""
    left, top, right, bottom = map(int, found.box)
    part = found.mask[top:bottom, left:right]
    return cv2.resize(part, THUMBNAIL[::-1], interpolation=cv2.INTER_AREA)


def templates_of(thumbnails: Sequence[np.ndarray], boxes: Sequence[Box]) -> np.ndarray:
    """Return training silhouettes, as uint8 (n_templates, rows, columns)."""
    return _shapes(np.array(thumbnails), np.array(boxes), 1).round().astype(np.uint8)


def body_shares(
    thumbnails: Sequence[np.ndarray], boxes: Sequence[Box], templates: np.ndarray
) -> np.ndarray:
    """Return the share of each silhouette's height, from the top, that is the person."""
    known, shares = _edges(templates.astype(np.float32)), np.ones(len(boxes))
    for start in range(0, len(boxes), _BATCH):
        part = slice(start, start + _BATCH)
        batch = np.array(thumbnails[part], np.float32), np.array(boxes[part])
        distances = np.array([_nearest(_edges(_shapes(*batch, kept)), known) for kept in _KEPT])
        is_better = distances.min(axis=0) < np.minimum(distances[0] - _GAIN, _MATCH)
        shares[part] = np.where(is_better, _KEPT[distances.argmin(axis=0)], 1)
    return shares


def upper_part(thumbnail: np.ndarray, box: Box, share: float) -> tuple[Box, float]:
    """Return the box of the top `share` of a silhouette, and the column of its centroid."""
    left, top, right, bottom = box
    columns = thumbnail[: round(share * len(thumbnail))].sum(axis=0)
    edges = np.linspace(left, right, len(columns) + 1)
    first, last = np.flatnonzero(columns)[[0, -1]]
    centre = np.average((edges[:-1] + edges[1:]) / 2, weights=columns)
    return (edges[first], top, edges[last + 1], top + share * (bottom - top)), centre


def _shapes(thumbnails: np.ndarray, boxes: np.ndarray, kept: float) -> np.ndarray:
    """Average the top `kept` of each silhouette over the cells of the grid."""
    height, width = THUMBNAIL
    rows = _averaging(np.linspace(0, kept * height, _GRID[0] + 1), height) @ thumbnails
    columns = rows.sum(axis=1)
    centres = columns @ (np.arange(width) + 0.5) / columns.sum(axis=1).clip(1)
    cells = kept * width / _GRID[0] * (boxes[:, 3] - boxes[:, 1]) / (boxes[:, 2] - boxes[:, 0])
    edges = centres[:, None] + cells[:, None] * (np.arange(_GRID[1] + 1) - _GRID[1] / 2)
    return rows @ _averaging(edges, width).swapaxes(1, 2)


def _edges(shapes: np.ndarray) -> np.ndarray:
    """Return each shape's gradients. By area, half a profile is like a whole front view."""
    padded = np.pad(shapes, [(0, 0), (1, 0), (1, 1)])
    gradients = np.diff(padded[:, 1:], axis=2), np.diff(padded[..., 1:-1], axis=1)
    return np.hstack([each.reshape(len(shapes), -1) for each in gradients])


def _averaging(edges: np.ndarray, length: int) -> np.ndarray:
    """Return the weights that average `length` pixels between each pair of `edges`."""
    edges = edges.astype(np.float32)[..., None]
    before = (edges - np.arange(length, dtype=np.float32)).clip(0, 1)
    return np.diff(before, axis=-2) / np.diff(edges, axis=-2)


def _nearest(shapes: np.ndarray, templates: np.ndarray) -> np.ndarray:
    """Return each shape's Dice distance to the nearest template but for strays."""
    sizes = np.add.outer(np.square(shapes).sum(axis=1), np.square(templates).sum(axis=1))
    distances, rank = 1 - 2 * shapes @ templates.T / sizes.clip(1), int(_STRAYS * len(templates))
    return np.partition(distances, rank, axis=1)[:, rank]
