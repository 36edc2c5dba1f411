"""A calibrated camera, for drawing a body over the frame that shows it."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike


@dataclass(frozen=True, eq=False)
class CameraCalibration:
    """A pinhole camera with lens distortion, in OpenCV's convention.

    Parameters
    ----------
    matrix : ndarray of shape (3, 3)
        Focal lengths, skew and principal point, in pixels.
    rotation : ndarray of shape (3, 3)
        From the world (y up) to the camera (x right, y down, z forward).
    translation : ndarray of shape (3,)
        The world's origin in the camera's axes, in metres.
    distortion : ndarray of shape (5,), optional
        k1, k2, p1, p2 and k3.

    Examples
    --------
    >>> import numpy as np
    >>> matrix = np.array([[500, 0, 320], [0, 500, 240], [0, 0, 1]])
    >>> camera = CameraCalibration(matrix, np.diag([1, -1, -1]), np.array([0, 0, 5]))
    >>> camera.project([0, 1, 0]).tolist()
    [320.0, 140.0]
    """

    matrix: np.ndarray
    rotation: np.ndarray
    translation: np.ndarray
    distortion: np.ndarray = field(default_factory=lambda: np.zeros(5))

    def project(self, points: ArrayLike) -> np.ndarray:
        """Give the pixels (..., 2) of world `points` (..., 3); NaN behind the camera."""
        in_camera = np.asarray(points, dtype=float) @ self.rotation.T + self.translation
        depth = np.where(in_camera[..., 2] > 0, in_camera[..., 2], np.nan)
        x, y = in_camera[..., 0] / depth, in_camera[..., 1] / depth
        k1, k2, p1, p2, k3 = self.distortion
        r2 = x * x + y * y
        radial = 1 + r2 * (k1 + r2 * (k2 + r2 * k3))
        distorted_x = x * radial + 2 * p1 * x * y + p2 * (r2 + 2 * x * x)
        distorted_y = y * radial + 2 * p2 * x * y + p1 * (r2 + 2 * y * y)
        return (
            np.stack([distorted_x, distorted_y], axis=-1) @ self.matrix[:2, :2].T
            + self.matrix[:2, 2]
        )
