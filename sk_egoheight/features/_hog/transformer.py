"""The HOG descriptor, with the parameters and values of scikit-image's."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from sk_egoheight._utils.pairs import check_pair
from sk_egoheight.features._base import ImageTransformer, call_with_params
from sk_egoheight.features._checks import check_batch, check_count
from sk_egoheight.features._hog.kernels import BLOCK_NORMS, cell_histograms, normalize_blocks

# Images are taken a few at a time, so that the steps pass them on within the processor's cache.
_PIXELS_AT_ONCE = 2**19


def hog(
    images: ArrayLike,
    orientations: int = 9,
    pixels_per_cell: tuple[int, int] = (8, 8),
    cells_per_block: tuple[int, int] = (3, 3),
    block_norm: str = "L2-Hys",
    *,
    transform_sqrt: bool = False,
) -> np.ndarray:
    """Compute the histogram of oriented gradients of each image in a batch.

    The parameters and the values are those of :func:`skimage.feature.hog`, within 1e-5.

    Parameters
    ----------
    images : array-like of shape (n_images, height, width)
        Grey images of any real dtype.
    orientations : int, default=9
        Bins over 180 degrees.
    pixels_per_cell : (int, int), default=(8, 8)
        Height and width of a cell. Pixels past the last whole cell are left out.
    cells_per_block : (int, int), default=(3, 3)
        Height and width of the overlapping blocks that are normalised together.
    block_norm : {"L1", "L1-sqrt", "L2", "L2-Hys"}, default="L2-Hys"
        How a block is normalised.
    transform_sqrt : bool, default=False
        Take the square root of the grey levels first.

    Returns
    -------
    ndarray of shape (n_images, n_features), float32
        Ordered by block row, block column, cell row, cell column and orientation.
        A blank image gives zeros.

    Examples
    --------
    >>> import numpy as np
    >>> from sk_egoheight import hog
    >>> ramp = np.tile(np.arange(8, dtype=np.uint8), (1, 8, 1))
    >>> hog(ramp, orientations=4, cells_per_block=(1, 1)).round(2)
    array([[1., 0., 0., 0.]], dtype=float32)
    """
    images = check_batch(images)
    n_bins = check_count(orientations, "orientations")
    cell = check_pair(pixels_per_cell, "pixels_per_cell")
    block = check_pair(cells_per_block, "cells_per_block")
    if block_norm not in BLOCK_NORMS:
        raise ValueError(f"block_norm must be one of {BLOCK_NORMS}; got {block_norm!r}.")
    if transform_sqrt and images.min(initial=0) < 0:
        raise ValueError("transform_sqrt=True needs images without negative values.")
    n_images, height, width = images.shape
    rows, columns = height // cell[0], width // cell[1]
    if rows < block[0] or columns < block[1]:
        raise ValueError(
            f"Images of {height} x {width} pixels are too small for one block, which takes "
            f"{cell[0] * block[0]} x {cell[1] * block[1]}. Resize them or use smaller cells."
        )

    precision = _precision(images.dtype, transform_sqrt)
    n_blocks = (rows - block[0] + 1) * (columns - block[1] + 1)
    features = np.empty((n_images, n_blocks * block[0] * block[1] * n_bins), np.float32)
    step = max(1, _PIXELS_AT_ONCE // (height * width))
    for start in range(0, n_images, step):
        part: np.ndarray = np.ascontiguousarray(images[start : start + step], precision)
        cells = cell_histograms(np.sqrt(part) if transform_sqrt else part, cell, n_bins)
        norm = BLOCK_NORMS.index(block_norm)
        normalize_blocks(cells, n_bins, block, norm, features[start : start + step])
    return features


def _precision(dtype: np.dtype, transform_sqrt: bool) -> type:
    """Choose the narrowest type in which the gradients equal scikit-image's."""
    if dtype.kind == "f":
        return np.float32 if dtype.itemsize <= 4 else np.float64
    return np.uint8 if dtype == np.uint8 and not transform_sqrt else np.float64


class HOGTransformer(ImageTransformer):
    """Describe images, or each frame of videos, by histograms of oriented gradients.

    The first five parameters and the values are those of :func:`skimage.feature.hog`. With its
    defaults a 270 x 480 frame has 145,638 values, so give a `size` or larger cells for videos.

    Parameters
    ----------
    orientations : int, default=9
        Bins over 180 degrees.
    pixels_per_cell : (int, int), default=(8, 8)
        Height and width of a cell.
    cells_per_block : (int, int), default=(3, 3)
        Height and width of the overlapping blocks that are normalised together.
    block_norm : {"L1", "L1-sqrt", "L2", "L2-Hys"}, default="L2-Hys"
        How a block is normalised.
    transform_sqrt : bool, default=False
        Take the square root of the grey levels first.
    size : (int, int), optional
        Height and width to which images are resized. Without it, all must have one size.
    n_jobs : int, optional
        Rows described at once.
    memory : str or path, optional
        A folder that keeps the results between runs.

    See Also
    --------
    hog : The function underneath.

    Examples
    --------
    >>> import numpy as np
    >>> from sk_egoheight import HOGTransformer
    >>> HOGTransformer(size=(32, 32)).fit_transform(np.zeros((5, 48, 64), np.uint8)).shape
    (5, 324)
    """

    _keeps_dtype = True

    def __init__(
        self,
        orientations: int = 9,
        pixels_per_cell: tuple[int, int] = (8, 8),
        cells_per_block: tuple[int, int] = (3, 3),
        block_norm: str = "L2-Hys",
        *,
        transform_sqrt: bool = False,
        size: tuple[int, int] | None = None,
        n_jobs: int | None = None,
        memory: Any = None,
    ) -> None:
        self.orientations = orientations
        self.pixels_per_cell = pixels_per_cell
        self.cells_per_block = cells_per_block
        self.block_norm = block_norm
        self.transform_sqrt = transform_sqrt
        self.size = size
        self.n_jobs = n_jobs
        self.memory = memory

    def _check(self, X: Any, reset: bool) -> Any:
        rows = super()._check(X, reset)
        return X if isinstance(X, np.ndarray) and X.ndim == 3 else rows

    def _describe(self, rows: list[Any]) -> np.ndarray:
        kinds = {(row.shape, row.dtype) if isinstance(row, np.ndarray) else None for row in rows}
        as_given = self.size is None and self.memory is None and self.n_jobs in (None, 1)
        if not as_given or None in kinds or len(kinds) > 1:
            return super()._describe(rows)
        # For images at hand, hashing and copying for the cache would cost as much as the work.
        return self.transform_images(np.asarray(rows))

    def transform_images(self, images: np.ndarray) -> np.ndarray:
        """Describe a batch (n_images, height, width) as (n_images, n_features)."""
        return call_with_params(hog, images, self)
