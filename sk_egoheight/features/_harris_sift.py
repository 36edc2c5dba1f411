"""The pose paper's local descriptor: where a Harris corner is, and the gradients around it."""

from typing import Any

import cv2
import numpy as np
from numpy.typing import ArrayLike

from sk_egoheight._utils.jit import kernel
from sk_egoheight.features._angles import F, cast_vote, polar
from sk_egoheight.features._base import ImageTransformer, call_with_params
from sk_egoheight.features._checks import check_batch, check_count

_CELLS, _BINS = 3, 9
_LENGTH = 2 + _CELLS * _CELLS * _BINS
_CLIP = 0.2  # SIFT's cap on each value of a unit descriptor, so that no one edge dominates.
U64 = np.uint64


def harris_sift(
    images: ArrayLike,
    *,
    max_corners: int = 100,
    quality: float = 1e-3,
    min_distance: int = 3,
    cell_size: int = 6,
) -> list[np.ndarray]:
    """Find Harris corners in each image and describe each by 83 values.

    Parameters
    ----------
    images : array-like of shape (n_images, height, width)
        Grey images of any real dtype.
    max_corners : int, default=100
        The most corners kept from one image.
    quality : float, default=1e-3
        A corner's response must exceed this share of the image's strongest.
    min_distance : int, default=3
        The least distance between two corners, in pixels.
    cell_size : int, default=6
        The side of each of the 3 x 3 cells around a corner, in pixels.

    Returns
    -------
    list of ndarray of shape (n_corners, 83), float32
        One row per corner, strongest first: x and y as shares of the width and height, then
        3 x 3 cells x 9 directions over 360 degrees, normalised to unit length as in SIFT.
        The cells stay upright. A blank image has no rows.

    Examples
    --------
    >>> import numpy as np
    >>> from sk_egoheight import harris_sift
    >>> images = np.zeros((2, 40, 40), np.uint8)
    >>> images[0, 10:30, 10:30] = 255
    >>> [corners.shape for corners in harris_sift(images)]
    [(4, 83), (0, 83)]
    """
    images = check_batch(images)
    max_corners = check_count(max_corners, "max_corners")
    min_distance = check_count(min_distance, "min_distance")
    cell_size = check_count(cell_size, "cell_size")
    if not 0 < quality < 1:
        raise ValueError(f"quality must lie between 0 and 1; got {quality!r}.")
    sets = []
    for image in images:
        # One range of grey keeps the response, a fourth power, within single precision.
        grey = np.array(image, np.float32, order="C")
        grey *= F(1 / max(cv2.norm(grey, cv2.NORM_INF), 1e-30))
        found = cv2.goodFeaturesToTrack(
            grey, min(max_corners, grey.size), quality, min_distance, useHarrisDetector=True
        )
        corners = np.array([] if found is None else found, int).reshape(-1, 2)
        across, down = cv2.Sobel(grey, -1, 1, 0), cv2.Sobel(grey, -1, 0, 1)
        descriptors = np.empty((len(corners), _LENGTH), np.float32)
        _describe(across, down, corners, cell_size, descriptors)
        sets.append(descriptors)
    return sets


@kernel()
def _integral_histogram(across: np.ndarray, down: np.ndarray) -> np.ndarray:
    """Sum, for each pixel and direction, the gradients above it and to its left."""
    height, width = across.shape
    # Double precision, because a cell is a small difference of large sums.
    sums = np.empty((height + 1, (width + 1) * _BINS))
    columns = np.zeros(width * _BINS)
    lengths, angles = np.empty(width, F), np.empty(width, F)
    for slot in range(sums.shape[1]):
        sums[0, slot] = 0
    for y in range(height):
        for x in range(width):
            lengths[x], angles[x] = polar(across[y, x], down[y, x])
        for x in range(width):
            cast_vote(columns, x * _BINS, _BINS, lengths[x], angles[x])
        line = sums[y + 1]
        for index in range(_BINS):
            line[index] = 0
        for slot in range(width * _BINS):
            line[slot + _BINS] = line[slot] + columns[slot]
    return sums


@kernel()
def _describe(
    across: np.ndarray, down: np.ndarray, corners: np.ndarray, cell: int, out: np.ndarray
) -> None:
    height, width = across.shape
    sums = _integral_histogram(across, down)
    for corner in range(len(corners)):
        x, y = corners[corner]
        out[corner, 0], out[corner, 1] = (x + 0.5) / width, (y + 0.5) / height
        values = out[corner, 2:]
        first_y, first_x = y - _CELLS * cell // 2, x - _CELLS * cell // 2
        for row in range(_CELLS):
            top = sums[min(max(first_y + row * cell, 0), height)]
            bottom = sums[min(max(first_y + (row + 1) * cell, 0), height)]
            for column in range(_CELLS):
                left = min(max(first_x + column * cell, 0), width) * _BINS
                right = min(max(first_x + (column + 1) * cell, 0), width) * _BINS
                for index in range(_BINS):
                    start, end = U64(left + index), U64(right + index)
                    total = bottom[end] - top[end] - (bottom[start] - top[start])
                    values[U64((row * _CELLS + column) * _BINS + index)] = max(total, 0.0)
        _normalize(values, F(_CLIP))
        _normalize(values, F(1))


@kernel()
def _normalize(values: np.ndarray, cap: np.float32) -> None:
    total = F(1e-30)
    for k in range(len(values)):
        total += values[k] * values[k]
    scale = F(1) / np.sqrt(total)
    for k in range(len(values)):
        values[k] = min(values[k] * scale, cap)


class HarrisSIFTTransformer(ImageTransformer):
    """Describe each image by a set of Harris corners, with 83 values a corner.

    A corner has its x and y within the window, from 0 to 1, and 3 x 3 cells of 9 gradient
    directions. `transform` gives an object array with one set of shape (n_corners, 83) per
    image, which :class:`BagOfVisualWords` turns into histograms.

    Parameters
    ----------
    max_corners : int, default=100
        The most corners kept from one image.
    quality : float, default=1e-3
        A corner's response must exceed this share of the image's strongest.
    min_distance : int, default=3
        The least distance between two corners, in pixels.
    cell_size : int, default=6
        The side of each cell, in pixels.
    size : (int, int), optional
        Height and width to which images are resized. The default suits windows from
        :class:`PersonCropper`, which have one size already.
    n_jobs : int, optional
        Rows described at once.
    memory : str or path, optional
        A folder that keeps the results between runs.

    See Also
    --------
    harris_sift : The function underneath.

    Examples
    --------
    >>> import numpy as np
    >>> from sk_egoheight import HarrisSIFTTransformer
    >>> images = np.zeros((1, 40, 40), np.uint8)
    >>> images[0, 10:30, 10:30] = 255
    >>> HarrisSIFTTransformer().fit_transform(images)[0].shape
    (4, 83)
    """

    _keeps_dtype = True

    def __init__(
        self,
        *,
        max_corners: int = 100,
        quality: float = 1e-3,
        min_distance: int = 3,
        cell_size: int = 6,
        size: tuple[int, int] | None = None,
        n_jobs: int | None = None,
        memory: Any = None,
    ) -> None:
        self.max_corners = max_corners
        self.quality = quality
        self.min_distance = min_distance
        self.cell_size = cell_size
        self.size = size
        self.n_jobs = n_jobs
        self.memory = memory

    def transform_images(self, images: np.ndarray) -> list[np.ndarray]:
        """Describe a batch (n_images, height, width) as one set (n_corners, 83) per image."""
        return call_with_params(harris_sift, images, self)
