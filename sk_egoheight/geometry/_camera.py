"""The camera model, its projection, and the camera's trajectory."""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sk_egoheight._utils.jit import kernel

Floats = NDArray[Any]
Integers = NDArray[np.int64]
Mask = NDArray[np.bool_]
Images = NDArray[Any]  # grey levels from 0 to 255: one image, or a stack of them
Intrinsics = tuple[float, float, float, float, float]  # focal length, k1, principal point, aspect

DOWN = np.array([0.0, 1.0, 0.0])  # in an upright camera, and in a levelled world
FORWARD = np.array([0.0, 0.0, 1.0])
_WIDEST_COSINE = -0.2  # of a ray with the axis. Further back, a fisheye's model folds over.
_MIN_DISCRIMINANT = 1e-3  # It keeps pixels past that fold finite.


@dataclass(frozen=True)
class Camera:
    """The unified camera model (Geyer and Daniilidis, ECCV 2000), for pinholes and fisheyes.

    The unit direction (x, y, z) appears at focal (x, y) / (z + 2 k1 (1 - z)) from the principal
    point. So `k1` is the barrel distortion near the axis: 0 for a pinhole, and 1/3 for an
    equidistant fisheye. The axes are right, down and forward.
    """

    height: int
    width: int
    focal: float
    k1: float = 0.0
    offset: tuple[float, float] = (0.0, 0.0)  # of the principal point from the middle, in a crop
    aspect: float = 1.0  # the focal length down the frame, over that across it

    @classmethod
    def from_fov(
        cls, shape: tuple[int, ...], fov: float, k1: float = 0.0, aspect: float = 1.0
    ) -> "Camera":
        """Return the camera whose longer side spans `fov` degrees."""
        sine, cosine = math.sin(math.radians(fov / 2)), math.cos(math.radians(fov / 2))
        focal = _half_span(shape[0], shape[1], aspect) * (cosine + 2 * k1 * (1 - cosine)) / sine
        return cls(shape[0], shape[1], focal, k1, aspect=aspect)

    def with_fov(self, fov: float) -> "Camera":
        centred = self.from_fov((self.height, self.width), fov, self.k1, self.aspect)
        return replace(centred, offset=self.offset)

    def scaled_to(self, height: int, width: int) -> "Camera":
        """Return the camera of the same frames, resized."""
        scale, (x, y) = width / self.width, self.offset
        return Camera(
            height, width, self.focal * scale, self.k1, (x * scale, y * scale), self.aspect
        )

    @property
    def middle(self) -> Floats:
        return np.array([self.width - 1, self.height - 1]) / 2

    @property
    def principal_point(self) -> Floats:
        return self.middle + self.offset

    @property
    def intrinsics(self) -> Intrinsics:
        x, y = self.offset
        return self.focal, self.k1, (self.width - 1) / 2 + x, (self.height - 1) / 2 + y, self.aspect

    @property
    def fov(self) -> float:
        half = _half_span(self.height, self.width, self.aspect)
        return 2 * math.degrees(math.atan2(half, depth_of.py_func(half**2, self.focal, self.k1)))

    def rays(self, pixels: Floats) -> Floats:
        """Return the unit direction that each pixel sees."""
        offsets = (pixels - self.principal_point) / (1, self.aspect)
        forward = depth_of.py_func((offsets**2).sum(-1, keepdims=True), self.focal, self.k1)
        return unit(np.concatenate([offsets, forward], axis=-1))

    def pixels(self, rays: Floats) -> Floats:
        """Return where each direction appears: far outside the frame if it is not seen."""
        rays = unit(rays)
        z = rays[..., 2:]
        divisor = np.maximum((z + 2 * self.k1 * (1 - z)) * (z > _WIDEST_COSINE), 1e-9)
        return (
            rays[..., :2] / divisor * (self.focal, self.focal * self.aspect) + self.principal_point
        )

    def shows(self, pixels: Floats) -> Mask:
        """Tell which pixels lie inside the frame."""
        return (np.abs(pixels - self.middle) <= self.middle).all(-1)


def _half_span(height: int, width: int, aspect: float) -> float:
    """Return half of the side that was longer before any stretch, in widths of a pixel."""
    return max(height / aspect, width) / 2


@dataclass(frozen=True)
class Trajectory:
    """The poses of one camera."""

    rotations: Floats  # (n, 3, 3), camera to world
    centres: Floats  # (n, 3)
    camera: Camera

    def __len__(self) -> int:
        return len(self.centres)

    def __getitem__(self, frames: slice | Integers) -> "Trajectory":
        return Trajectory(self.rotations[frames], self.centres[frames], self.camera)

    def transformed(self, rotation: Floats, translation: Floats | float = 0.0) -> "Trajectory":
        """Return the same poses in other axes of the world."""
        centres = self.centres @ rotation.T + translation
        return Trajectory(rotation @ self.rotations, centres, self.camera)

    @property
    def displacements(self) -> Floats:
        """The (n - 1, 3) moves from each pose to the next."""
        return np.diff(self.centres, axis=0)

    @property
    def gaze_angles(self) -> Floats:
        """The (n - 1,) small angles in radians by which the line of sight moves."""
        return np.linalg.norm(np.diff(self.rotations @ FORWARD, axis=0), axis=1)


def unit(vectors: Floats) -> Floats:
    """Scale vectors along the last axis to length 1."""
    return vectors / np.sqrt((vectors * vectors).sum(-1, keepdims=True) + 1e-300)


def nearest_rotation(matrices: Floats) -> Floats:
    """Project 3 x 3 matrices onto the rotations, as in Kabsch's algorithm.

    `Rotation.align_vectors` takes no stacks, and warns whenever few tracks are left.
    """
    left, _, right = np.linalg.svd(matrices)
    left[..., 2] *= np.linalg.det(left @ right)[..., None]
    return left @ right


def parallax_angles(before: Floats, after: Floats) -> Floats:
    """Return the small angles between matched rays that the best pure rotation leaves."""
    return np.linalg.norm(after - before @ nearest_rotation(before.T @ after), axis=1)


@kernel(inline="always")
def depth_of(squared_radius: Any, focal: float, k1: float) -> Any:
    """Return z, where the pixel (x, y) from the principal point sees along (x, y, z)."""
    squared, alpha = squared_radius / focal**2, 2 * k1
    root = np.sqrt(np.maximum(1 - (2 * alpha - 1) * squared, _MIN_DISCRIMINANT))
    return focal * (1 - alpha**2 * squared) / (alpha * root + 1 - alpha)


@kernel(inline="always")
def magnification(
    x: float, y: float, z: float, focal: float, k1: float
) -> tuple[float, float, float, float]:
    """Return s, where a point appears at s (x, y), and its derivatives.

    They are by z, by k1, and by half of x^2 + y^2.
    """
    distance = math.sqrt(x * x + y * y + z * z) + 1e-12
    is_seen = z > _WIDEST_COSINE * distance
    inverse = 1 / max(is_seen * (z + 2 * k1 * (distance - z)), 1e-6)
    slope = -focal * inverse * inverse
    by_radius = slope * 2 * k1 / distance
    return (
        focal * inverse,
        slope * (1 - 2 * k1) + by_radius * z,
        slope * 2 * (distance - z),
        by_radius,
    )


@kernel(inline="always")
def bilinear(image: Images, u: float, v: float) -> float:
    """Return the brightness between pixels, which the caller has checked to be inside."""
    column, row, one = np.uint32(u), np.uint32(v), np.uint32(1)
    right, down = np.float32(u - column), np.float32(v - row)
    a, b = np.float32(image[row, column]), np.float32(image[row, column + one])
    c, d = np.float32(image[row + one, column]), np.float32(image[row + one, column + one])
    upper, lower = a + right * (b - a), c + right * (d - c)
    return upper + down * (lower - upper)  # type: ignore[return-value]
