"""Smooth maps of the edges in each direction, made for regression."""

from typing import Any

import cv2
import numpy as np
from numpy.typing import ArrayLike

from sk_egoheight._utils.jit import kernel
from sk_egoheight.features._angles import F, cast_vote, polar
from sk_egoheight.features._base import GreyLevelTransformer, call_with_params
from sk_egoheight.features._checks import check_count, check_grey_batch

_BLUR = 0.7  # pixels of deviation, against noise
# A step of this many grey levels has half the vote of the strongest edge.
_HALF_CONTRAST = 6
_BIN_SIDE = 2  # pixels; votes are summed in such squares first, which makes pooling cheap
_LEAST_VOTE = 1e-3  # Less is rounding, which must not pass for a picture.


def edge_maps(images: ArrayLike, *, n_directions: int = 12, spacing: int = 8) -> np.ndarray:
    """Measure, on a grid, how much edge runs in each direction.

    Unlike HOG, the votes are pooled with overlapping Gaussian weights, so the values change
    smoothly as a limb moves, and an edge counts almost the same whatever its contrast.

    Parameters
    ----------
    images : array-like of shape (n_images, height, width)
        Grey images.
    n_directions : int, default=12
        Bins over 360 degrees.
    spacing : int, default=8
        Pixels between the points of the grid.

    Returns
    -------
    ndarray of shape (n_images, rows * columns * n_directions), float32
        Ordered by row, column and direction, and of unit length. A flat image gives zeros.

    Examples
    --------
    >>> import numpy as np
    >>> from sk_egoheight import edge_maps
    >>> ramp = np.tile(np.arange(0, 80, 10, dtype=np.uint8), (1, 8, 1))
    >>> edge_maps(ramp, n_directions=4).round(2)
    array([[1., 0., 0., 0.]], dtype=float32)
    """
    images = check_grey_batch(images)
    n_directions = check_count(n_directions, "n_directions")
    down, across = (_pooling(side, check_count(spacing, "spacing")) for side in images.shape[1:])
    maps = np.empty((len(images), len(down), len(across), n_directions), F)
    for image, pooled in zip(images, maps, strict=True):
        votes = np.zeros((down.shape[1], across.shape[1] * n_directions), F)
        blurred = cv2.GaussianBlur(image.astype(F), (5, 5), _BLUR)
        _vote(cv2.copyMakeBorder(blurred, 1, 1, 1, 1, cv2.BORDER_REPLICATE), n_directions, votes)
        np.matmul(across, (down @ votes).reshape(len(down), -1, n_directions), out=pooled)
    features = maps.reshape(len(maps), np.prod(maps.shape[1:]))
    features /= np.maximum(features.sum(axis=1, keepdims=True), F(1e-30))
    return np.sqrt(features, out=features)


def _pooling(side: int, spacing: int) -> np.ndarray:
    """Return the weight of each bin of pixels, along one side, for each point of the grid."""
    count = max(1, side // spacing)
    points = (np.arange(count) + 0.5) * side / count
    bins = np.arange(0, side, _BIN_SIDE) + _BIN_SIDE / 2
    distances = (points[:, None] - bins) / (spacing / 2)
    return np.where(np.abs(distances) < 4, np.exp(-0.5 * distances**2), 0).astype(F)


@kernel()
def _vote(padded: np.ndarray, n_directions: int, votes: np.ndarray) -> None:
    width = padded.shape[1] - 2
    lengths, angles = np.empty(width, F), np.empty(width, F)
    for y in range(len(padded) - 2):
        above, line, below = padded[y], padded[y + 1], padded[y + 2]
        for x in range(width):
            length, angles[x] = polar(line[x + 2] - line[x], below[x + 1] - above[x + 1])
            lengths[x] = length / (length + F(_HALF_CONTRAST))
        row = votes[y // _BIN_SIDE]
        for x in range(width):
            if lengths[x] > _LEAST_VOTE:
                cast_vote(row, x // _BIN_SIDE * n_directions, n_directions, lengths[x], angles[x])


class EdgeMapTransformer(GreyLevelTransformer):
    """Describe images by smooth maps of their edges, from which poses regress better than HOG.

    Parameters
    ----------
    n_directions : int, default=12
        Bins over 360 degrees.
    spacing : int, default=8
        Pixels between the points of the grid.
    size : (int, int), optional
        Height and width to which images are resized. Without it, all must have one size.
    n_jobs : int, optional
        Rows described at once.
    memory : str or path, optional
        A folder that keeps the results between runs.

    See Also
    --------
    edge_maps : The function underneath.

    Examples
    --------
    >>> import numpy as np
    >>> from sk_egoheight import EdgeMapTransformer
    >>> EdgeMapTransformer().fit_transform(np.zeros((5, 128, 96), np.uint8)).shape
    (5, 2304)
    """

    def __init__(
        self,
        *,
        n_directions: int = 12,
        spacing: int = 8,
        size: tuple[int, int] | None = None,
        n_jobs: int | None = None,
        memory: Any = None,
    ) -> None:
        self.n_directions = n_directions
        self.spacing = spacing
        self.size = size
        self.n_jobs = n_jobs
        self.memory = memory

    def transform_images(self, images: np.ndarray) -> np.ndarray:
        """Describe a batch (n_images, height, width) as (n_images, n_features)."""
        return call_with_params(edge_maps, images, self)
