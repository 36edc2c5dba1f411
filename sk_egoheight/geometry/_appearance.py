"""What a walk looks like on average, gathered from frames that are decoded anyway."""

import cv2
import numpy as np

from sk_egoheight.features._hog_kernels import cell_histograms
from sk_egoheight.geometry._camera import Floats, Images, unit

_EVERY = 4  # frames
_GRID, _CELL, _BINS = (4, 6), 24, 8
N_APPEARANCE_FEATURES = _GRID[0] * _GRID[1] * (_BINS + 2)


class MeanAppearance:
    """The mean of a coarse HOG, and of each cell's brightness and contrast."""

    def __init__(self) -> None:
        self._total, self._count = np.zeros(N_APPEARANCE_FEATURES), 0

    def add(self, frames: Images) -> None:
        for frame in frames[::_EVERY]:
            self._add_frame(frame)

    def _add_frame(self, frame: Images) -> None:
        image = cv2.resize(cv2.pyrDown(frame), (_GRID[1] * _CELL, _GRID[0] * _CELL))
        edges = unit(cell_histograms(image[None], (_CELL, _CELL), _BINS).reshape(-1, _BINS) + 1e-3)
        contrast = cv2.absdiff(image, cv2.blur(image, (3, 3))).astype(np.float32)
        tones = [
            cv2.resize(layer, _GRID[::-1], interpolation=cv2.INTER_AREA).ravel()
            for layer in (image.astype(np.float32), contrast)
        ]
        self._total += np.concatenate(
            [edges.ravel(), np.log(tones[0] + 8), np.log(tones[1] + 0.2) / 2]
        )
        self._count += 1

    @property
    def value(self) -> Floats:
        return self._total / max(self._count, 1)
