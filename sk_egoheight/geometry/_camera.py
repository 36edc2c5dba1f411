"""The camera model, its projection, and the camera's trajectory."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sk_egoheight._utils.jit import kernel

Floats = NDArray[Any]
Integers = NDArray[np.int64]
Mask = NDArray[np.bool_]
Images = NDArray[Any]  # grey levels from 0 to 255: one image, or a stack of them

DOWN = np.array([0.0, 1.0, 0.0])  # in an upright camera, and in a levelled world
FORWARD = np.array([0.0, 0.0, 1.0])


@dataclass(frozen=True)
class Camera:
    """The division model (Fitzgibbon, CVPR 2001), which spans pinholes and fisheyes.

    Pixel p, counted from the centre, sees along (p, focal - k1 |p|^2 / focal). So `k1` is 0 for a
    pinhole and about 1/3 for an equidistant fisheye. The axes are right, down and forward.
    """

    height: int
    width: int
    focal: float
    k1: float = 0.0

    @classmethod
    def from_fov(cls, shape: tuple[int, ...], fov: float, k1: float = 0.0) -> "Camera":
        """Return the camera whose longer side spans `fov` degrees."""
        half = max(shape) / 2
        pinhole = half / math.tan(math.radians(fov / 2))
        focal = (pinhole + math.sqrt(max(pinhole**2 + 4 * k1 * half**2, 0.0))) / 2
        return cls(shape[0], shape[1], focal, k1)

    @property
    def centre(self) -> Floats:
        return np.array([self.width - 1, self.height - 1]) / 2

    @property
    def fov(self) -> float:
        half = max(self.height, self.width) / 2
        return 2 * math.degrees(math.atan2(half, self.focal - self.k1 * half**2 / self.focal))

    def rays(self, pixels: Floats) -> Floats:
        """Return the unit direction that each pixel sees."""
        offsets = pixels - self.centre
        forward = self.focal - self.k1 * (offsets**2).sum(-1, keepdims=True) / self.focal
        return unit(np.concatenate([offsets, forward], axis=-1))

    def pixels(self, rays: Floats) -> Floats:
        """Return where each direction appears: far outside the frame if it is not seen."""
        x, y, z = np.moveaxis(rays, -1, 0)
        root = np.sqrt(np.maximum(z * z + 4 * self.k1 * (x * x + y * y), 0))
        scale = 2 * self.focal / np.maximum(z + root, 1e-9)
        return np.stack([x * scale, y * scale], axis=-1) + self.centre

    def shows(self, pixels: Floats) -> Mask:
        """Tell which pixels lie inside the frame."""
        return (np.abs(pixels - self.centre) <= self.centre).all(-1)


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
def magnification(
    x: float, y: float, z: float, focal: float, k1: float
) -> tuple[float, float, float]:
    """Return s, where a point appears at s (x, y), and its derivatives by z and k1 (x^2 + y^2)."""
    root = math.sqrt(max(z * z + 4 * k1 * (x * x + y * y), 1e-12))
    inverse = 1 / (root * max(z + root, 1e-6))
    scale = 2 * focal * inverse * root
    return scale, -scale * inverse * (z + root), -2 * scale * inverse


@kernel(inline="always")
def bilinear(image: Images, u: float, v: float) -> float:
    """Return the brightness between pixels, which the caller has checked to be inside."""
    column, row, one = np.uint32(u), np.uint32(v), np.uint32(1)
    right, down = np.float32(u - column), np.float32(v - row)
    a, b = np.float32(image[row, column]), np.float32(image[row, column + one])
    c, d = np.float32(image[row + one, column]), np.float32(image[row + one, column + one])
    upper, lower = a + right * (b - a), c + right * (d - c)
    return upper + down * (lower - upper)  # type: ignore[return-value]
