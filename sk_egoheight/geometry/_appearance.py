"""What a walk looks like on average, gathered from frames that are decoded anyway."""

from typing import NamedTuple

import cv2
import numpy as np

from sk_egoheight.features._hog.kernels import cell_histograms
from sk_egoheight.geometry._camera import Floats, Images, unit

_EVERY = 4  # frames; nearer ones look alike
_GRID, _CELL, _BINS = (4, 6), 24, 8  # cells, the pixels along each, and orientations
# In grey levels. Added before normalising or taking logarithms, they damp a blank cell's noise.
_EDGE_FLOOR, _BRIGHTNESS_FLOOR, _CONTRAST_FLOOR = 1e-3, 8, 0.2
N_APPEARANCE_FEATURES = _GRID[0] * _GRID[1] * (_BINS + 2)


class MeanAppearance(NamedTuple):
    """The mean of a coarse HOG, and of each cell's brightness and contrast."""

    total: Floats
    n_frames: int

    @classmethod
    def of(cls, frames: Images) -> "MeanAppearance":
        rows = [_describe(frame) for frame in frames[::_EVERY]]
        return cls(np.sum(rows, axis=0), len(rows))

    @staticmethod
    def pooled(parts: list["MeanAppearance"]) -> Floats:
        total = sum((part.total for part in parts), np.zeros(N_APPEARANCE_FEATURES))
        return total / max(sum(part.n_frames for part in parts), 1)


def _describe(frame: Images) -> Floats:
    image = cv2.resize(cv2.pyrDown(frame), (_GRID[1] * _CELL, _GRID[0] * _CELL))
    edges = unit(
        cell_histograms(image[None], (_CELL, _CELL), _BINS).reshape(-1, _BINS) + _EDGE_FLOOR
    )
    detail = cv2.absdiff(image, cv2.blur(image, (3, 3))).astype(np.float32)
    brightness, contrast = [
        cv2.resize(layer, _GRID[::-1], interpolation=cv2.INTER_AREA).ravel()
        for layer in (image.astype(np.float32), detail)
    ]
    tones = np.log(brightness + _BRIGHTNESS_FLOOR), np.log(contrast + _CONTRAST_FLOOR) / 2
    return np.concatenate([edges.ravel(), *tones])
