"""Checks that the descriptor functions share."""

from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from sk_egoheight.io._video.images import to_uint8, white_level

# Beyond this, squared gradients overflow single precision.
_LARGEST_VALUE = 1e15


def check_batch(images: ArrayLike) -> np.ndarray:
    """Return `images` as a finite, real array of shape (n, height, width)."""
    batch = np.asarray(images)
    if batch.ndim != 3 or 0 in batch.shape[1:] or batch.dtype.kind not in "buif":
        raise ValueError(
            "images must be a batch of grey images, real numbers of shape (n, height, width); "
            f"got {batch.dtype} of shape {batch.shape}."
        )
    if batch.dtype.kind == "f":
        check_finite(batch, "images")
    return batch


def check_grey_batch(images: ArrayLike) -> np.ndarray:
    """Return `images` as uint8 of shape (n, height, width)."""
    batch = check_batch(images)
    if batch.dtype == np.uint8 or not len(batch):
        return batch.astype(np.uint8, copy=False)
    return np.stack([to_uint8(image, white_level(image, "images")) for image in batch])


def check_finite(values: np.ndarray, name: str) -> None:
    """Refuse NaN, infinity and numbers too large to square."""
    largest = max(float(values.max(initial=0)), -float(values.min(initial=0)))
    if not largest < _LARGEST_VALUE:
        raise ValueError(f"{name} must hold no NaN, inf or value beyond {_LARGEST_VALUE:g}.")


def check_count(value: Any, name: str) -> int:
    """Return `value` as a whole number of at least 1."""
    if not isinstance(value, Integral) or int(value) < 1:
        raise ValueError(f"{name} must be a whole number of at least 1; got {value!r}.")
    return int(value)
