"""The camera's optics: which ray each pixel sees."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Lens:
    """A lens whose image radius is proportional to `tan(k * angle) / k`, `k = 1 - distortion`.

    `fov` is the true angle across the longer side. Pixel centres lie at whole coordinates, and
    a ray is `(x, y, 1)` with x to the right and y down.
    """

    height: int
    width: int
    fov: float
    distortion: float

    @property
    def focal(self) -> float:
        """Pixels per radian at the centre of the frame."""
        return max(self.height, self.width) / 2 / float(self._radius(np.radians(self.fov / 2)))

    @property
    def corner_angle(self) -> float:
        """Degrees between the optical axis and a corner of the frame."""
        return float(np.degrees(self._angle(np.hypot(self.height, self.width) / 2 / self.focal)))

    def rays(self, columns: np.ndarray, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return x and y of the rays through the given pixels."""
        x = (columns - (self.width - 1) / 2) / self.focal
        y = (rows - (self.height - 1) / 2) / self.focal
        radius = np.maximum(np.hypot(x, y), 1e-9)
        scale = np.tan(self._angle(radius)) / radius
        return x * scale, y * scale

    def pixels(self, x: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the columns and rows at which the given rays land."""
        radius = np.maximum(np.hypot(x, y), 1e-9)
        scale = self.focal * self._radius(np.arctan(radius)) / radius
        return x * scale + (self.width - 1) / 2, y * scale + (self.height - 1) / 2

    @property
    def _k(self) -> float:
        return max(1 - self.distortion, 1e-4)

    def _radius(self, angle: np.ndarray) -> np.ndarray:
        return np.tan(self._k * angle) / self._k

    def _angle(self, radius: np.ndarray) -> np.ndarray:
        return np.arctan(self._k * radius) / self._k
