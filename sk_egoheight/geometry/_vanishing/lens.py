"""The lens: Fitzgibbon's division model (CVPR 2001), under which straight lines are arcs.

Image coordinates are measured from the middle, in units of half the longer side. A lens is the
vector (log cot(fov / 2), radial, principal x, principal y), so a known `fov` fixes just one of
its parameters. The point (x, y) from the principal point sees along (x, y, f (1 - radial r^2)).
"""

from typing import NamedTuple

import numpy as np

ZOOM, RADIAL = 0, 1
_FIXED = 1e-6  # the deviation that holds a parameter in place
_PINHOLE_FOV, _PINHOLE_SPREAD = 70, 0.25  # from a phone's 50 degrees to a wide lens's 100
_TELEPHOTO_FOV = 30  # a phone zoomed in two or three times
_BARREL_FOV, _BARREL_SPREAD = 115, 0.35  # from 75 degrees to 145
_BARREL_SHARE, _SHARE_SPREAD = 0.8, 0.35  # of the distortion of an equidistant fisheye
_CROP_SPREAD = 0.15  # A quarter cut from one side moves the principal point by up to 0.33.


class LensPrior(NamedTuple):
    """Independent Gaussians over the parameters of a lens."""

    mean: np.ndarray
    spread: np.ndarray


def pinhole(fov: float | None) -> LensPrior:
    mean = np.array([zoom_of(fov or _PINHOLE_FOV), 0, 0, 0])
    return LensPrior(mean, np.array([_FIXED if fov else _PINHOLE_SPREAD, _FIXED, _FIXED, _FIXED]))


def telephoto() -> LensPrior:
    return pinhole(None)._replace(mean=pinhole(_TELEPHOTO_FOV).mean)


def barrel(fov: float | None) -> LensPrior:
    half = np.radians(fov or _BARREL_FOV) / 2
    equidistant = 1 - half / np.tan(half)
    mean = np.array([zoom_of(fov or _BARREL_FOV), _BARREL_SHARE * equidistant, 0, 0])
    spread = [_FIXED if fov else _BARREL_SPREAD, _SHARE_SPREAD * equidistant, _FIXED, _FIXED]
    return LensPrior(mean, np.maximum(spread, _FIXED))


def cropped(prior: LensPrior) -> LensPrior:
    return LensPrior(prior.mean, np.array([*prior.spread[:2], _CROP_SPREAD, _CROP_SPREAD]))


def fixed(lens: np.ndarray) -> LensPrior:
    return LensPrior(lens, np.full(4, _FIXED))


def zoom_of(fov: float) -> float:
    return -np.log(np.tan(np.radians(fov) / 2))


def fov_of(lens: np.ndarray) -> float:
    return np.degrees(2 * np.arctan(np.exp(-lens[ZOOM])))


def _focal(lens: np.ndarray) -> float:
    return np.exp(lens[ZOOM]) / (1 - lens[RADIAL])


def rays(lens: np.ndarray, points: np.ndarray) -> np.ndarray:
    """Return a vector along which each point sees."""
    offsets = points - lens[2:]
    depths = _focal(lens) * (1 - lens[RADIAL] * (offsets**2).sum(axis=-1, keepdims=True))
    return np.concatenate([offsets, depths], axis=-1)


def project(lens: np.ndarray, direction: np.ndarray) -> np.ndarray:
    """Return the point that sees along a direction."""
    sideways, z = _focal(lens) * direction[:2], direction[2]
    with np.errstate(invalid="ignore", divide="ignore"):
        root = np.sqrt(z * z + 4 * lens[RADIAL] * (sideways @ sideways))
        return lens[2:] + 2 * sideways / (z + root)


def horizon(lens: np.ndarray, down: np.ndarray) -> float:
    """Return the y at which the image's middle column sees level."""
    x, depth = -lens[2], _focal(lens) * down[2]
    rest = down[0] * x + depth * (1 - lens[RADIAL] * x * x)
    with np.errstate(invalid="ignore", divide="ignore"):
        root = np.sqrt(down[1] ** 2 + 4 * lens[RADIAL] * depth * rest)
        return lens[3] - 2 * rest / (down[1] + np.copysign(root, down[1]))
