"""GIST: the energy of a bank of Gabor filters, averaged over a coarse grid."""

import math
from functools import lru_cache
from typing import Any

import cv2
import numpy as np
from numpy.typing import ArrayLike

from sk_egoheight._utils.pairs import check_pair
from sk_egoheight.features._base import GreyLevelTransformer, call_with_params
from sk_egoheight.features._checks import check_count, check_grey_batch

# The Gaussian's deviation, in wavelengths, of a filter one octave wide.
_SIGMA_PER_WAVELENGTH = 3 * math.sqrt(math.log(2) / 2) / math.pi
_SHORTEST_WAVELENGTH = 4  # pixels
_FEWEST_SAMPLES = 4  # along each side of a cell, for its mean
_CONTRAST_FLOOR = 0.2  # in log grey levels; it keeps the noise of flat regions from being amplified


def gist(
    images: ArrayLike,
    *,
    scales: int = 4,
    orientations: int = 8,
    cells: tuple[int, int] = (4, 4),
    equalize: bool = True,
) -> np.ndarray:
    """Compute the GIST descriptor of each image in a batch.

    The filters are those of :func:`skimage.filters.gabor`, one octave wide, with wavelengths of
    4, 8, 16, ... pixels. Their magnitudes vary slowly, so they are computed only at points about
    one deviation of the filter's envelope apart.

    Parameters
    ----------
    images : array-like of shape (n_images, height, width)
        Grey images: uint8, uint16, or floats from 0 to 1 or to 255.
    scales : int, default=4
        The number of wavelengths. The longest must fit in the images' longer side.
    orientations : int, default=8
        Filters over 180 degrees. The first responds to upright edges.
    cells : (int, int), default=(4, 4)
        Rows and columns of the grid.
    equalize : bool, default=True
        First even out the light and the local contrast.

    Returns
    -------
    ndarray of shape (n_images, scales * orientations * rows * columns), float32
        The mean magnitude, ordered by scale, orientation, row and column.
        A blank image gives zeros.

    Examples
    --------
    >>> import numpy as np
    >>> from sk_egoheight import gist
    >>> stripes = np.tile(np.array([0, 0, 255, 255], np.uint8), (1, 32, 8))
    >>> int(gist(stripes, cells=(1, 1)).argmax())
    0
    """
    images = check_grey_batch(images)
    scales, orientations = check_count(scales, "scales"), check_count(orientations, "orientations")
    rows, columns = check_pair(cells, "cells")
    n_images, height, width = images.shape
    if scales - 1 > math.log2(max(height, width) / _SHORTEST_WAVELENGTH):
        raise ValueError(f"Images of {height} x {width} pixels are too small for {scales} scales.")
    banks = [
        _filter_bank((height, width), (rows, columns), _SHORTEST_WAVELENGTH << scale, orientations)
        for scale in range(scales)
    ]
    features = np.empty((n_images, scales, orientations, rows, columns), np.float32)
    for image, out in zip(images, features, strict=True):
        grey = _prepare(image, equalize)
        for bank, energies in zip(banks, out, strict=True):
            _pool_responses(grey, bank, energies)
    return features.reshape(n_images, scales * orientations * rows * columns)


def _prepare(image: np.ndarray, equalize: bool) -> np.ndarray:
    grey: np.ndarray = image.astype(np.float32)
    grey = np.log1p(grey) if equalize else grey / 255
    grey -= grey.mean(dtype=float)
    if not equalize:
        return grey
    sigma = min(grey.shape) / 20
    detail = grey - cv2.GaussianBlur(grey, (0, 0), sigma)
    return detail / (_CONTRAST_FLOOR + np.sqrt(cv2.GaussianBlur(detail * detail, (0, 0), sigma)))


def _pool_responses(grey: np.ndarray, bank: list, out: np.ndarray) -> None:
    """Apply each filter as two matrix products, since a round Gabor filter is separable."""
    orientations, rows, columns = out.shape
    for index, (down, across) in enumerate(bank):
        parts = (down @ grey) @ across
        n_down, n_across = parts.shape[0] // 2, parts.shape[1] // 2
        cos_cos, cos_sin = parts[:n_down, :n_across], parts[:n_down, n_across:]
        sin_cos, sin_sin = parts[n_down:, :n_across], parts[n_down:, n_across:]
        responses = {index: cv2.magnitude(cos_cos - sin_sin, sin_cos + cos_sin)}
        # The filter's mirror image is made of the same four products.
        if 0 < 2 * index < orientations:
            responses[-index] = cv2.magnitude(cos_cos + sin_sin, sin_cos - cos_sin)
        for place, magnitude in responses.items():
            out[place] = cv2.resize(magnitude, (columns, rows), interpolation=cv2.INTER_AREA)


@lru_cache(maxsize=16)
def _filter_bank(
    shape: tuple[int, int], cells: tuple[int, int], wavelength: int, orientations: int
) -> list[tuple[np.ndarray, np.ndarray]]:
    """Return the vertical and the horizontal factor of each filter from 0 to 90 degrees."""
    sigma = _SIGMA_PER_WAVELENGTH * wavelength
    return [
        (
            _filter_matrix(shape[0], cells[0], sigma, math.sin(angle) / wavelength),
            _filter_matrix(shape[1], cells[1], sigma, math.cos(angle) / wavelength).T.copy(),
        )
        for angle in np.arange(orientations // 2 + 1) * np.pi / orientations
    ]


def _filter_matrix(length: int, n_cells: int, sigma: float, frequency: float) -> np.ndarray:
    """Sample a one-dimensional Gabor filter evenly: cosine rows, then sine rows."""
    n_samples = n_cells * max(math.ceil(length / n_cells / sigma), _FEWEST_SAMPLES)
    centres = (np.arange(n_samples) + 0.5) * length / n_samples - 0.5
    reach = math.ceil(4 * sigma)
    taps = np.rint(centres).astype(int)[:, None] + np.arange(-reach, reach + 1)
    offsets = taps - centres[:, None]
    weights = np.exp(-0.5 * (offsets / sigma) ** 2 + 2j * np.pi * frequency * offsets)
    reflected = np.pad(np.arange(length), reach + 1, "symmetric")[taps + reach + 1]
    matrix = np.zeros((n_samples, length), complex)
    np.add.at(matrix, (np.arange(n_samples)[:, None], reflected), weights)
    matrix /= sigma * math.sqrt(2 * math.pi)
    return np.vstack([matrix.real, matrix.imag]).astype(np.float32)


class GISTTransformer(GreyLevelTransformer):
    """Describe the layout of images, or of each frame of videos, by pooled Gabor energy.

    Parameters
    ----------
    scales : int, default=4
        The number of wavelengths: 4, 8, 16, ... pixels.
    orientations : int, default=8
        Filters over 180 degrees.
    cells : (int, int), default=(4, 4)
        Rows and columns of the grid over which each filter's magnitude is averaged.
    equalize : bool, default=True
        First even out the light and the local contrast.
    size : (int, int) or None, default=(128, 128)
        Height and width to which images are resized.
    n_jobs : int, optional
        Rows described at once.
    memory : str or path, optional
        A folder that keeps the results between runs.

    See Also
    --------
    gist : The function underneath.

    Examples
    --------
    >>> import numpy as np
    >>> from sk_egoheight import GISTTransformer
    >>> GISTTransformer().fit_transform(np.zeros((2, 90, 160), np.uint8)).shape
    (2, 512)
    """

    def __init__(
        self,
        *,
        scales: int = 4,
        orientations: int = 8,
        cells: tuple[int, int] = (4, 4),
        equalize: bool = True,
        size: tuple[int, int] | None = (128, 128),
        n_jobs: int | None = None,
        memory: Any = None,
    ) -> None:
        self.scales = scales
        self.orientations = orientations
        self.cells = cells
        self.equalize = equalize
        self.size = size
        self.n_jobs = n_jobs
        self.memory = memory

    def transform_images(self, images: np.ndarray) -> np.ndarray:
        """Describe a batch (n_images, height, width) as (n_images, n_features)."""
        return call_with_params(gist, images, self)
