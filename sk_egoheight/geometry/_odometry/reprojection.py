"""The reprojection residual of a landmark, its Jacobians, and the normal equations they make.

A keyframe has eight parameters: a small rotation in the world's axes, its centre, the logarithm of
its focal length, and `k1`.
"""

import math

import numpy as np

from sk_egoheight._utils.jit import kernel
from sk_egoheight.geometry._camera import Floats, Integers, magnification
from sk_egoheight.geometry._odometry.tracking import MAX_TRACK_KEYFRAMES

BLOCK = 8  # parameters of a keyframe
CENTRE, FOCAL = 3, 6  # their places among them, with k1 last
MAX_LENS_STEP = 0.3  # in either of those two; a linearisation holds no further
# The columns of a Jacobian row: the observing keyframe's block, the anchor's, and two more.
ANCHOR, INVERSE_DEPTH, RESIDUAL = BLOCK, 2 * BLOCK, 2 * BLOCK + 1
COLUMNS = RESIDUAL + 1
_MAX_MAGNIFICATION = 8.0  # times the focal length; past it a point is at the camera, or behind
_BEHIND_RESIDUAL = 100.0  # deviations
_PRIOR_DEVIATION = 3.0  # of an inverse depth, against the typical one
_CAUCHY_SCALE = 2.0  # squared deviations at which a track has half its weight


@kernel(inline="always")
def reproject(
    direction: Floats,
    baseline: Floats,
    inverse_depth: float,
    rotation: Floats,
    focal: float,
    k1: float,
    measurement: Floats,
    rows: Floats,
) -> None:
    """Write two Jacobian rows, with the whitened residual (observed less predicted).

    The landmark lies along `direction` from its anchor, which is `baseline` from this camera.
    The anchor's columns are left to `_differentiate_anchor`.
    """
    wx = direction[0] + inverse_depth * baseline[0]
    wy = direction[1] + inverse_depth * baseline[1]
    wz = direction[2] + inverse_depth * baseline[2]
    x = rotation[0, 0] * wx + rotation[1, 0] * wy + rotation[2, 0] * wz
    y = rotation[0, 1] * wx + rotation[1, 1] * wy + rotation[2, 1] * wz
    z = rotation[0, 2] * wx + rotation[1, 2] * wy + rotation[2, 2] * wz
    scale, by_z, by_radius = magnification(x, y, z, focal, k1)
    in_front = scale < _MAX_MAGNIFICATION * focal
    for axis in range(2):
        p, q = in_front * measurement[2 + axis], in_front * axis * measurement[4]
        whitened = p * x + q * y
        radial = 2 * k1 * by_radius * whitened
        a, b, c = radial * x + scale * p, radial * y + scale * q, by_z * whitened
        # The derivative by the landmark's direction from this camera, in the world's axes.
        mx = rotation[0, 0] * a + rotation[0, 1] * b + rotation[0, 2] * c
        my = rotation[1, 0] * a + rotation[1, 1] * b + rotation[1, 2] * c
        mz = rotation[2, 0] * a + rotation[2, 1] * b + rotation[2, 2] * c
        rows[axis, 0], rows[axis, 3] = my * wz - mz * wy, -inverse_depth * mx
        rows[axis, 1], rows[axis, 4] = mz * wx - mx * wz, -inverse_depth * my
        rows[axis, 2], rows[axis, 5] = mx * wy - my * wx, -inverse_depth * mz
        rows[axis, 6], rows[axis, 7] = scale * whitened, by_radius * (x * x + y * y) * whitened
        rows[axis, ANCHOR], rows[axis, ANCHOR + 1], rows[axis, ANCHOR + 2] = mx, my, mz
        rows[axis, INVERSE_DEPTH] = mx * baseline[0] + my * baseline[1] + mz * baseline[2]
        residual = p * measurement[0] + q * measurement[1] - scale * whitened
        rows[axis, RESIDUAL] = residual if in_front else _BEHIND_RESIDUAL


@kernel(inline="always")
def _back_project(
    x: float, y: float, rotation: Floats, focal: float, k1: float, ray: Floats
) -> None:
    """Write three vectors: a pixel's direction, and its derivatives by log focal and by `k1`."""
    curve = (x * x + y * y) / focal
    z = focal - k1 * curve
    norm = 1 / math.sqrt(x * x + y * y + z * z)
    for i in range(3):
        ray[0, i] = (rotation[i, 0] * x + rotation[i, 1] * y + rotation[i, 2] * z) * norm
        by_z = (rotation[i, 2] - ray[0, i] * z * norm) * norm
        ray[1, i], ray[2, i] = by_z * (focal + k1 * curve), -by_z * curve


@kernel(inline="always")
def _differentiate_anchor(ray: Floats, rows: Floats) -> None:
    for axis in range(2):
        mx, my, mz = rows[axis, ANCHOR], rows[axis, ANCHOR + 1], rows[axis, ANCHOR + 2]
        rows[axis, ANCHOR] = ray[0, 1] * mz - ray[0, 2] * my
        rows[axis, ANCHOR + 1] = ray[0, 2] * mx - ray[0, 0] * mz
        rows[axis, ANCHOR + 2] = ray[0, 0] * my - ray[0, 1] * mx
        for i in range(3, 6):
            rows[axis, ANCHOR + i] = -rows[axis, i]
        for i in range(1, 3):
            rows[axis, ANCHOR + 5 + i] = mx * ray[i, 0] + my * ray[i, 1] + mz * ray[i, 2]


@kernel()
def build_normal_equations(
    spans: Integers,
    measurements: Floats,
    inverse_depths: Floats,
    priors: Floats,
    rotations: Floats,
    centres: Floats,
    intrinsics: Floats,
    first_free: int,
    noise_variance: float,
    band: Floats,
    gradient: Floats,
    couplings: Floats,
    landmarks: Floats,
) -> float:
    """Add tracks to the keyframes' equations, less their Schur complement, and return the cost.

    A row of `spans` is a track's first, last and anchor keyframe, and the row of `measurements`
    that its keyframe 0 would have. Row i of `band` holds the matrix from its diagonal on. A row of
    `couplings` gets a landmark's terms with the free keyframes that see it, and one of `landmarks`
    its precision, gradient and mean squared residual. With an empty `band`, only costs are found.
    """
    rows = np.empty((MAX_TRACK_KEYFRAMES + 1, 2, COLUMNS))
    ray, baseline = np.empty((3, 3)), np.empty(3)
    focal, k1 = math.exp(intrinsics[0]), intrinsics[1]
    last_free, cost = first_free + len(band) // BLOCK - 1, 0.0
    for track in range(len(spans)):
        first, last, anchor, row_0 = spans[track]
        inverse_depth, pixel = inverse_depths[track], measurements[row_0 + anchor]
        _back_project(pixel[0], pixel[1], rotations[anchor], focal, k1, ray)
        squares = precision = depth_gradient = 0.0
        for keyframe in range(first, last + 1):
            if keyframe == anchor:
                continue
            pair = rows[keyframe - first]
            for i in range(3):
                baseline[i] = centres[anchor, i] - centres[keyframe, i]
            reproject(
                ray[0], baseline, inverse_depth, rotations[keyframe], focal, k1,
                measurements[row_0 + keyframe], pair,
            )  # fmt: skip
            _differentiate_anchor(ray, pair)
            for axis in range(2):
                squares += pair[axis, RESIDUAL] ** 2
                precision += pair[axis, INVERSE_DEPTH] ** 2
                depth_gradient += pair[axis, INVERSE_DEPTH] * pair[axis, RESIDUAL]
        # The loss is Cauchy's on the whole track, so a passer-by or a sliding corner loses weight.
        freedom = 2 * (last - first) - 1
        excess = 1 + squares / (freedom * _CAUCHY_SCALE * noise_variance)
        weight = 1 / (excess * noise_variance)
        prior_precision = 1 / (_PRIOR_DEVIATION * priors[track]) ** 2
        offset = priors[track] - inverse_depth
        cost += (freedom * _CAUCHY_SCALE * math.log(excess) + prior_precision * offset**2) / 2
        precision = weight * precision + prior_precision
        depth_gradient = weight * depth_gradient + prior_precision * offset
        landmarks[track, 0], landmarks[track, 1] = precision, depth_gradient
        landmarks[track, 2] = squares / freedom
        low, high = max(first, first_free), min(last, last_free)
        if low > high:
            continue
        coupling, top = couplings[track], BLOCK * (low - first_free)
        for keyframe in range(first, last + 1):
            if keyframe != anchor:
                _add_observation(
                    rows[keyframe - first], weight,
                    BLOCK * (keyframe - low) if low <= keyframe <= high else -1,
                    BLOCK * (anchor - low) if low <= anchor <= high else -1,
                    top, band, gradient, coupling,
                )  # fmt: skip
        size = BLOCK * (high - low + 1)
        if inverse_depth <= 0 and depth_gradient < 0:  # It is clamped at infinity.
            coupling[:size] = 0
            continue
        for i in range(size):
            factor, line, rest = coupling[i] / precision, band[top + i], coupling[i:size]
            gradient[top + i] -= factor * depth_gradient
            for j in range(len(rest)):
                line[j] -= factor * rest[j]
    return cost


@kernel(inline="always")
def _add_observation(
    pair: Floats,
    weight: float,
    observer: int,
    anchor: int,
    top: int,
    band: Floats,
    gradient: Floats,
    coupling: Floats,
) -> None:
    """Add J'J and J'r. The two keyframes' places count from `top`, and are -1 if they are fixed."""
    for place, column, other, other_column in (
        (observer, 0, anchor, ANCHOR),
        (anchor, ANCHOR, observer, 0),
    ):
        if place < 0:
            continue
        for i in range(BLOCK):
            a, b = weight * pair[0, column + i], weight * pair[1, column + i]
            line = np.uint32(top + place + i)
            gradient[line] += a * pair[0, RESIDUAL] + b * pair[1, RESIDUAL]
            at = np.uint32(place + i)
            coupling[at] += a * pair[0, INVERSE_DEPTH] + b * pair[1, INVERSE_DEPTH]
            for j in range(i, BLOCK):
                at = np.uint32(column + j)
                band[line, np.uint32(j - i)] += a * pair[0, at] + b * pair[1, at]
            if other > place:
                for j in range(BLOCK):
                    at, diagonal = np.uint32(other_column + j), np.uint32(other - place + j - i)
                    band[line, diagonal] += a * pair[0, at] + b * pair[1, at]
