"""Points on a plane of known direction, by plane sweep (Collins, CVPR 1996) of sampled patches.

Corners are rare on a plain floor. For a patch that is warped by the plane itself, faint texture or
a single edge is enough.
"""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from sk_egoheight._utils.jit import kernel
from sk_egoheight.geometry._camera import (
    Camera,
    Floats,
    Images,
    Integers,
    Intrinsics,
    Mask,
    Trajectory,
    bilinear,
    magnification,
    unit,
)
from sk_egoheight.geometry._signals import gaussian

_LONG, _SHORT = 16, 8  # pixels; the long side lies where the plane's depth changes least
_AREA = _LONG * _SHORT
_POOL = 400  # places in the frame from which patches are drawn
_SQUARE_ON = 0.4  # sine of the angle of view, past which a patch is drawn no more often
_MIN_PARALLAX, _PARALLAX = 4.0, 18.0  # pixels between the two views of a patch: least, and aim
_DISTANCE_RATIOS = (0.6, 2.0)  # of the squared distances of two views that still look alike
_MAX_LAG = 40  # frames between the two views, which bounds the search
_MARGIN = 9.5  # pixels that a patch needs around its centre in the other view
_LOG_STEP = 0.06  # between trial distances: about a pixel at `_PARALLAX`
_INDEPENDENT_PIXELS = 12.0  # in a patch, after blur and compression
_MIN_VARIANCE, _NOISE_VARIANCE = 0.04, 0.01  # squared grey levels: a blank patch, and rounding
_CHANCE_CORRELATION, _SURE_CORRELATION = 0.4, 0.8  # between which confidence rises from 0 to 1
_MAX_CORRELATION = 0.995  # A perfect match would claim no error.
_USEFUL_ERROR = 0.03  # relative; a point with this error has half a vote


@dataclass
class SurfacePoints:
    """Points of the scene, each relative to the frame that measured it."""

    frames: Integers
    offsets: Floats  # (m, 3), from the camera, in the world's axes
    errors: Floats  # relative deviation of the distance
    confidences: Floats  # from 0 to 1, that the match is true

    @property
    def votes(self) -> Floats:
        return self.confidences / (1 + (self.errors / _USEFUL_ERROR) ** 2)

    def __getitem__(self, chosen: Mask) -> "SurfacePoints":
        return SurfacePoints(*(values[chosen] for values in vars(self).values()))

    def __add__(self, other: "SurfacePoints") -> "SurfacePoints":
        return SurfacePoints(*(np.concatenate([v, vars(other)[k]]) for k, v in vars(self).items()))


@dataclass(frozen=True)
class Search:
    """Where and how hard to look."""

    reach: float  # the factor on either side of the guessed distance
    per_frame: int  # patches
    grazing: float  # sine of the flattest angle of view
    narrow: bool = False  # Stay near the foot of the normal, as for a corridor's ceiling.


def halve(images: Images) -> Images:
    """Halve frames of even size. Of a faint texture, only the coarse part survives compression."""
    count, height, width = images.shape
    strip = images.reshape(-1, width)
    strip = cv2.resize(strip, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
    return strip.reshape(count, height // 2, width // 2)


def sweep_plane(
    images: Images, trajectory: Trajectory, normals: Floats, guesses: Floats, search: Search
) -> SurfacePoints:
    """Match patches against a plane that has a normal and a guessed distance in each frame."""
    camera = trajectory.camera.scaled_to(*images.shape[1:])
    seen_normals = np.einsum("nij,ni->nj", trajectory.rotations, normals)
    frames, pixels = _draw_patches(camera, seen_normals, search)
    rays = camera.rays(pixels[:, None] + np.array([[0, 0], [1, 0], [0, 1]]))
    rays = rays @ trajectory.rotations[frames].swapaxes(1, 2)
    on_plane = rays / (rays @ normals[frames, :, None]) * guesses[frames, None, None]
    steps = round(math.log(search.reach) / _LOG_STEP)
    factors = np.exp(_LOG_STEP * np.arange(-steps, steps + 1))
    scores = np.full((len(frames), len(factors)), np.nan)
    _correlate(
        images, trajectory.rotations, trajectory.centres, camera.intrinsics, frames, pixels,
        on_plane, factors, np.abs(seen_normals[:, :2]).sum(0).argmax() == 0, scores,
    )  # fmt: skip
    # A parabola through the best three scores gives the distance, and its curvature the error.
    best = np.nan_to_num(scores, nan=-1).argmax(1)
    scores = np.pad(scores, ((0, 0), (1, 1)), constant_values=np.nan)
    before, peak, after = np.take_along_axis(scores, best[:, None] + np.arange(3), 1).T
    curvature = np.maximum(2 * peak - before - after, 1e-9)
    vertex = (after - before) / (2 * curvature)
    peak = np.minimum(peak + curvature * vertex**2 / 2, _MAX_CORRELATION)
    return SurfacePoints(
        frames,
        on_plane[:, 0] * (factors[best] * np.exp(_LOG_STEP * vertex))[:, None],
        _LOG_STEP * np.sqrt(2 * (1 - peak) / (_INDEPENDENT_PIXELS * curvature)),
        np.minimum((peak - _CHANCE_CORRELATION) / (_SURE_CORRELATION - _CHANCE_CORRELATION), 1),
    )[peak > _CHANCE_CORRELATION]


def _draw_patches(camera: Camera, normals: Floats, search: Search) -> tuple[Integers, Floats]:
    """Return frames and pixels, more of them where the plane is seen squarely."""
    generator = np.random.default_rng(0)
    pool = (2 * generator.random((_POOL, 2)) - 1) * (camera.middle - _LONG / 2 - 1) + camera.middle
    pool = pool.round()
    rays = camera.rays(pool).T
    sines = normals @ rays
    odds = np.clip(sines - search.grazing / 2, 0, _SQUARE_ON) * (sines > search.grazing)
    if search.narrow:
        odds *= gaussian(unit(np.cross(normals, (0, 0, 1))) @ rays, np.abs(sines) + 1e-3)
    odds *= search.per_frame * len(normals) / max(odds.sum(), 1e-9)
    frames, drawn = np.nonzero(generator.random(odds.shape) < odds)
    return frames.copy(), pool[drawn]


@kernel()
def project(
    rotations: Floats, centres: Floats, frame: int, x: float, y: float, z: float, lens: Intrinsics
) -> tuple[float, float]:
    """Return the pixel at which a point of the world appears in a frame."""
    x, y, z = x - centres[frame, 0], y - centres[frame, 1], z - centres[frame, 2]
    a = rotations[frame, 0, 0] * x + rotations[frame, 1, 0] * y + rotations[frame, 2, 0] * z
    b = rotations[frame, 0, 1] * x + rotations[frame, 1, 1] * y + rotations[frame, 2, 1] * z
    c = rotations[frame, 0, 2] * x + rotations[frame, 1, 2] * y + rotations[frame, 2, 2] * z
    scale = magnification(a, b, c, lens[0], lens[1])[0]
    return lens[2] + scale * a, lens[3] + scale * lens[4] * b


@kernel(inline="always")
def margin(images: Images, u: float, v: float) -> float:
    """Return how far a pixel lies inside the frame."""
    return min(u, v, images.shape[2] - 1 - u, images.shape[1] - 1 - v)


@kernel()
def _second_view(
    images: Images, rotations: Floats, centres: Floats, lens: Intrinsics, frame: int, offset: Floats
) -> int:
    """Return the nearest frame that sees a point with enough parallax, or -1."""
    x, y, z = offset[0], offset[1], offset[2]
    px, py, pz = centres[frame, 0] + x, centres[frame, 1] + y, centres[frame, 2] + z
    squared = x * x + y * y + z * z
    best, parallax = -1, _MIN_PARALLAX
    for direction in (-1, 1):
        for lag in range(1, _MAX_LAG):
            other = frame + direction * lag
            if other < 0 or other >= len(images) or parallax > _PARALLAX:
                break
            a, b, c = px - centres[other, 0], py - centres[other, 1], pz - centres[other, 2]
            ratio = (a * a + b * b + c * c) / squared
            if not _DISTANCE_RATIOS[0] < ratio < _DISTANCE_RATIOS[1]:
                break
            cosine = (a * x + b * y + c * z) / squared
            angle = lens[0] * math.sqrt(max(1 - cosine * cosine / ratio, 0.0))
            u, v = project(rotations, centres, other, px, py, pz, lens)
            if angle > parallax and margin(images, u, v) > _MARGIN:
                best, parallax = other, angle
    return best


@kernel()
def _sample(image: Images, corners: Floats, grid: Floats, patch: Floats) -> float:
    """Read a patch less its linear trend, and return its variance, or -1 if it is outside.

    `corners` are its centre, and that pixel's neighbours to the right and below.
    """
    height, width = image.shape
    u, v = corners[0, 0], corners[0, 1]
    uu, uv = corners[1, 0] - u, corners[2, 0] - u
    vu, vv = corners[1, 1] - v, corners[2, 1] - v
    reach_u = abs(uu) * grid[0, -1] + abs(uv) * grid[1, -1] + 0.5
    reach_v = abs(vu) * grid[0, -1] + abs(vv) * grid[1, -1] + 0.5
    if not (reach_u < u < width - 1 - reach_u and reach_v < v < height - 1 - reach_v):
        return -1.0
    for k in range(_AREA):
        p, q = grid[0, k], grid[1, k]
        patch[k] = bilinear(image, u + uu * p + uv * q, v + vu * p + vv * q)
    total = by_p = by_q = pp = qq = energy = 0.0
    for k in range(_AREA):
        p, q = grid[0, k], grid[1, k]
        total, by_p, by_q = total + patch[k], by_p + patch[k] * p, by_q + patch[k] * q
        pp, qq = pp + p * p, qq + q * q
    for k in range(_AREA):
        patch[k] -= total / _AREA + by_p / pp * grid[0, k] + by_q / qq * grid[1, k]
        energy += patch[k] * patch[k]
    return energy / _AREA


@kernel()
def _correlate(
    images: Images,
    rotations: Floats,
    centres: Floats,
    lens: Intrinsics,
    frames: Integers,
    pixels: Floats,
    offsets: Floats,
    factors: Floats,
    upright: bool,
    scores: Floats,
) -> None:
    """Write each patch's normalised cross-correlation at each factor on its `offsets`."""
    columns, rows = (_SHORT, _LONG) if upright else (_LONG, _SHORT)
    grid, corners = np.empty((2, _AREA)), np.empty((3, 2))
    template, seen = np.empty(_AREA), np.empty(_AREA)
    for k in range(_AREA):
        grid[0, k], grid[1, k] = k % columns - (columns - 1) / 2, k // columns - (rows - 1) / 2
    for patch, frame in enumerate(frames):
        offset = offsets[patch]
        other = _second_view(images, rotations, centres, lens, frame, offset[0])
        for k in range(3):
            corners[k, 0], corners[k, 1] = pixels[patch, 0] + (k == 1), pixels[patch, 1] + (k == 2)
        template_variance = _sample(images[frame], corners, grid, template)
        if other < 0 or template_variance < _MIN_VARIANCE:
            continue
        x, y, z = centres[frame, 0], centres[frame, 1], centres[frame, 2]
        for trial, factor in enumerate(factors):
            for k in range(3):
                corners[k, 0], corners[k, 1] = project(
                    rotations, centres, other, x + factor * offset[k, 0],
                    y + factor * offset[k, 1], z + factor * offset[k, 2], lens,
                )  # fmt: skip
            variance = _sample(images[other], corners, grid, seen)
            if variance >= 0:
                product = 0.0
                for k in range(_AREA):
                    product += seen[k] * template[k]
                norms = (variance + _NOISE_VARIANCE) * (template_variance + _NOISE_VARIANCE)
                scores[patch, trial] = product / (_AREA * math.sqrt(norms))
