"""SIFT descriptors at difference-of-Gaussian keypoints."""

from typing import Any

import cv2
import numpy as np
from numpy.typing import ArrayLike

from sk_egoheight.features._base import GreyLevelTransformer, call_with_params
from sk_egoheight.features._checks import check_count, check_grey_batch

_LENGTH = 128


def sift(
    images: ArrayLike, *, max_keypoints: int = 200, contrast_threshold: float = 0.02
) -> list[np.ndarray]:
    """Find OpenCV's SIFT keypoints in each image and describe them.

    Parameters
    ----------
    images : array-like of shape (n_images, height, width)
        Grey images: uint8, uint16, or floats from 0 to 1 or to 255.
    max_keypoints : int, default=200
        The most keypoints kept from one image, by their contrast.
    contrast_threshold : float, default=0.02
        Weaker keypoints are dropped. OpenCV's own 0.04 finds few in a plain hallway.

    Returns
    -------
    list of ndarray of shape (n_keypoints, 128), uint8
        One set per image, strongest first. A blank image has no rows.

    Examples
    --------
    >>> import numpy as np
    >>> from sk_egoheight import sift
    >>> images = np.zeros((2, 64, 64), np.uint8)
    >>> images[0, 28:36, 28:36] = 255
    >>> [descriptors.shape for descriptors in sift(images, max_keypoints=2)]
    [(2, 128), (0, 128)]
    """
    images = check_grey_batch(images)
    limit = check_count(max_keypoints, "max_keypoints")
    if not contrast_threshold >= 0:
        raise ValueError(f"contrast_threshold must be 0 or more; got {contrast_threshold!r}.")
    detector = cv2.SIFT.create(limit, contrastThreshold=contrast_threshold)
    sets = []
    for image in images:
        keypoints, descriptors = detector.detectAndCompute(image, None)
        if not keypoints:
            sets.append(np.empty((0, _LENGTH), np.uint8))
            continue
        # OpenCV keeps every tie for the last place, so it can pass the limit.
        order = np.argsort([-keypoint.response for keypoint in keypoints], kind="stable")
        sets.append(descriptors[order[:limit]].astype(np.uint8))
    return sets


class SIFTTransformer(GreyLevelTransformer):
    """Describe each image, or each frame of videos, by a set of SIFT descriptors.

    `transform` gives an object array with one set of shape (n_keypoints, 128) per image, which
    :class:`BagOfVisualWords` turns into histograms.

    Parameters
    ----------
    max_keypoints : int, default=200
        The most keypoints kept from one image, by their contrast.
    contrast_threshold : float, default=0.02
        Weaker keypoints are dropped.
    size : (int, int) or None, default=(240, 240)
        Height and width to which images are resized.
    n_jobs : int, optional
        Rows described at once.
    memory : str or path, optional
        A folder that keeps the results between runs.

    See Also
    --------
    sift : The function underneath.

    Examples
    --------
    >>> import numpy as np
    >>> from sk_egoheight import SIFTTransformer
    >>> SIFTTransformer().fit_transform(np.zeros((1, 90, 160), np.uint8))[0].shape
    (0, 128)
    """

    def __init__(
        self,
        *,
        max_keypoints: int = 200,
        contrast_threshold: float = 0.02,
        size: tuple[int, int] | None = (240, 240),
        n_jobs: int | None = None,
        memory: Any = None,
    ) -> None:
        self.max_keypoints = max_keypoints
        self.contrast_threshold = contrast_threshold
        self.size = size
        self.n_jobs = n_jobs
        self.memory = memory

    def transform_images(self, images: np.ndarray) -> list[np.ndarray]:
        """Describe a batch (n_images, height, width) as one set (n_keypoints, 128) per image."""
        return call_with_params(sift, images, self)
