"""The pixels themselves as a descriptor."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from sk_egoheight.features._base import GreyLevelTransformer, call_with_params
from sk_egoheight.features._checks import check_grey_batch


def pixel_features(images: ArrayLike, *, standardize: bool = False) -> np.ndarray:
    """Flatten each image in a batch into grey levels from 0 to 1.

    Parameters
    ----------
    images : array-like of shape (n_images, height, width)
        Grey images: uint8, uint16, or floats from 0 to 1 or to 255.
    standardize : bool, default=False
        Give each image a mean of 0 and a deviation of 1, so that exposure does not count.
        A blank image then gives zeros.

    Returns
    -------
    ndarray of shape (n_images, height * width), float32

    Examples
    --------
    >>> import numpy as np
    >>> from sk_egoheight import pixel_features
    >>> pixel_features(np.array([[[0, 51], [204, 255]]], np.uint8))
    array([[0. , 0.2, 0.8, 1. ]], dtype=float32)
    """
    grey = check_grey_batch(images)
    levels = grey.reshape(len(grey), grey.shape[1] * grey.shape[2]).astype(np.float32)
    if standardize:
        levels -= levels.mean(axis=1, keepdims=True, dtype=float)
        levels /= np.maximum(levels.std(axis=1, keepdims=True), 1e-6)
    else:
        levels /= 255
    return levels


class PixelTransformer(GreyLevelTransformer):
    """Describe images, or each frame of videos, by their own pixels after shrinking them.

    Parameters
    ----------
    standardize : bool, default=False
        Give each image a mean of 0 and a deviation of 1. Otherwise values run from 0 to 1.
    size : (int, int) or None, default=(32, 32)
        Height and width to which images are resized.
    n_jobs : int, optional
        Rows described at once.
    memory : str or path, optional
        A folder that keeps the results between runs.

    See Also
    --------
    pixel_features : The function underneath.

    Examples
    --------
    >>> import numpy as np
    >>> from sk_egoheight import PixelTransformer
    >>> PixelTransformer().fit_transform(np.zeros((2, 90, 160), np.uint8)).shape
    (2, 1024)
    """

    def __init__(
        self,
        *,
        standardize: bool = False,
        size: tuple[int, int] | None = (32, 32),
        n_jobs: int | None = None,
        memory: Any = None,
    ) -> None:
        self.standardize = standardize
        self.size = size
        self.n_jobs = n_jobs
        self.memory = memory

    def transform_images(self, images: np.ndarray) -> np.ndarray:
        """Describe a batch (n_images, height, width) as (n_images, height * width)."""
        return call_with_params(pixel_features, images, self)
