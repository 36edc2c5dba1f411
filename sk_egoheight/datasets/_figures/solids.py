"""Ray casting of textured ellipsoids and tapered tubes."""

import math
from typing import NamedTuple

import numpy as np

from sk_egoheight._utils.jit import kernel

TEXELS = 32
_CORNERS = np.array([[x, y, z, 1.0] for x in (-1, 1) for y in (-1, 1) for z in (-1, 1)])
BALL = (1.0, 0.0, -1.0)


def tube(bottom: float, top: float) -> tuple[float, float, float]:
    """Return the profile of a tube whose end radii, at most 1, are given."""
    middle, slope = (top + bottom) / 2, (top - bottom) / 2
    return middle**2, 2 * middle * slope, slope**2


class Solids(NamedTuple):
    """Surfaces x² + z² = a + b y + c y², for y in -1..1, each in its own coordinates."""

    placements: np.ndarray  # (n, 4, 4), own coordinates to the world
    profiles: np.ndarray  # (n, 3): a, b, c
    textures: np.ndarray  # (n, TEXELS, TEXELS, 3) float32: up the y axis, then round it from -z


def cast(
    solids: Solids, projection: np.ndarray, light: np.ndarray, image: np.ndarray, shade: bool = True
) -> np.ndarray:
    """Paint `solids` into `image` through a 3 x 4 `projection`, and return the covered pixels.

    `light` is a direction in the world. Without `shade` the image only gives its size.
    """
    height, width = image.shape[:2]
    to_world = np.linalg.inv(projection[:, :3])
    eye = np.append(-to_world @ projection[:, 3], 1.0)
    inverse = np.linalg.inv(solids.placements)[:, :3].copy()
    corners = projection @ solids.placements @ _CORNERS.T
    pixels = corners[:, :2] / corners[:, 2:]
    bounds = np.hstack([np.floor(pixels.min(axis=2)), np.ceil(pixels.max(axis=2)) + 1])
    bounds = bounds.clip(0, [width, height, width, height]).astype(np.int64)
    bounds[corners[:, 2].min(axis=1) <= 0] = 0
    depth = np.full((height, width), np.inf, np.float32)
    origins, rays = inverse @ eye, inverse[:, :, :3] @ to_world
    _, profiles, textures = solids
    _cast(origins, rays, inverse, bounds, profiles, textures, light, shade, image, depth)
    return depth < np.inf


@kernel()
def _cast(
    origins: np.ndarray,
    rays: np.ndarray,
    inverse: np.ndarray,
    bounds: np.ndarray,
    profiles: np.ndarray,
    textures: np.ndarray,
    light: np.ndarray,
    shade: bool,
    image: np.ndarray,
    depth: np.ndarray,
) -> None:
    for s in range(len(origins)):
        ox, oy, oz = origins[s]
        p0, p1, p2 = profiles[s]
        c = ox * ox + oz * oz - p0 - p1 * oy - p2 * oy * oy
        for v in range(bounds[s, 1], bounds[s, 3]):
            for u in range(bounds[s, 0], bounds[s, 2]):
                dx = rays[s, 0, 0] * u + rays[s, 0, 1] * v + rays[s, 0, 2]
                dy = rays[s, 1, 0] * u + rays[s, 1, 1] * v + rays[s, 1, 2]
                dz = rays[s, 2, 0] * u + rays[s, 2, 1] * v + rays[s, 2, 2]
                a = dx * dx + dz * dz - p2 * dy * dy
                b = ox * dx + oz * dz - (0.5 * p1 + p2 * oy) * dy
                discriminant = b * b - a * c
                if discriminant <= 0:
                    continue
                t = (-b - math.sqrt(discriminant)) / a
                x, y, z = ox + t * dx, oy + t * dy, oz + t * dz
                if not (abs(y) < 1 and 0 < t < depth[v, u]):
                    continue
                depth[v, u] = t
                if not shade:
                    continue
                rise = -0.5 * p1 - p2 * y
                facing = length = 0.0
                for k in range(3):
                    normal = inverse[s, 0, k] * x + inverse[s, 1, k] * rise + inverse[s, 2, k] * z
                    facing += normal * light[k]
                    length += normal * normal
                lit = 0.5 + 0.6 * max(facing / math.sqrt(length + 1e-12), -0.2)
                row = min(int((y + 1) * TEXELS / 2), TEXELS - 1)
                column = int((math.atan2(x, z) / math.pi + 1) * TEXELS / 2) % TEXELS
                for k in range(3):
                    image[v, u, k] = min(255.0, lit * textures[s, row, column, k])
