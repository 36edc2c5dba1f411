"""The reprojection residual of a landmark, its Jacobians, and the normal equations they make.

A pose has six parameters: a small rotation in the world's axes, and its centre. The lens has five:
the logarithm of its focal length, `k1`, its principal point, and the logarithm of its aspect.
"""

import math

import numpy as np

from sk_egoheight._utils.jit import kernel
from sk_egoheight.geometry._camera import Floats, Integers, Intrinsics, depth_of, magnification
from sk_egoheight.geometry._odometry.tracking import MAX_TRACK_KEYFRAMES

POSE, LENS_SIZE = 6, 5  # parameters
MAX_LENS_STEP = (
    0.3  # in the log focal length, k1 or the log aspect; a linearisation holds no further
)
# Where things start in a Jacobian row, after the observer's rotation.
CENTRE, LENS, RESIDUAL, INVERSE_DEPTH, ANCHOR, COLUMNS = 3, 6, 11, 12, 13, 19
BORDER = LENS_SIZE + 1  # columns of the equations that are dense: the lens's, and the gradient
GRADIENT, PRECISION, MEAN_SQUARE = range(LENS_SIZE, LENS_SIZE + 3)  # in a landmark's row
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
    lens: Intrinsics,
    measurement: Floats,
    rows: Floats,
) -> None:
    """Write two Jacobian rows, with the whitened residual (observed less predicted).

    The landmark lies along `direction` from its anchor, which is `baseline` from this camera.
    The anchor's columns are left to `_differentiate_anchor`.
    """
    focal, k1, u, v = lens[0], lens[1], measurement[0] - lens[2], measurement[1] - lens[3]
    wx = direction[0] + inverse_depth * baseline[0]
    wy = direction[1] + inverse_depth * baseline[1]
    wz = direction[2] + inverse_depth * baseline[2]
    x = rotation[0, 0] * wx + rotation[1, 0] * wy + rotation[2, 0] * wz
    y = rotation[0, 1] * wx + rotation[1, 1] * wy + rotation[2, 1] * wz
    z = rotation[0, 2] * wx + rotation[1, 2] * wy + rotation[2, 2] * wz
    scale, by_z, by_k1, by_radius = magnification(x, y, z, focal, k1)
    in_front = scale < _MAX_MAGNIFICATION * focal
    for axis in range(2):
        p, q = in_front * measurement[2 + axis], in_front * axis * measurement[4]
        stretched = q * lens[4]
        whitened = p * x + stretched * y
        radial = by_radius * whitened
        a, b, c = radial * x + scale * p, radial * y + scale * stretched, by_z * whitened
        # The derivative by the landmark's direction from this camera, in the world's axes.
        mx = rotation[0, 0] * a + rotation[0, 1] * b + rotation[0, 2] * c
        my = rotation[1, 0] * a + rotation[1, 1] * b + rotation[1, 2] * c
        mz = rotation[2, 0] * a + rotation[2, 1] * b + rotation[2, 2] * c
        rows[axis, 0], rows[axis, 3] = my * wz - mz * wy, -inverse_depth * mx
        rows[axis, 1], rows[axis, 4] = mz * wx - mx * wz, -inverse_depth * my
        rows[axis, 2], rows[axis, 5] = mx * wy - my * wx, -inverse_depth * mz
        rows[axis, 6], rows[axis, 7] = scale * whitened, by_k1 * whitened
        rows[axis, 8], rows[axis, 9], rows[axis, 10] = p, q, scale * stretched * y
        rows[axis, ANCHOR], rows[axis, ANCHOR + 1], rows[axis, ANCHOR + 2] = mx, my, mz
        rows[axis, INVERSE_DEPTH] = mx * baseline[0] + my * baseline[1] + mz * baseline[2]
        residual = p * u + q * v - scale * whitened
        rows[axis, RESIDUAL] = residual if in_front else _BEHIND_RESIDUAL


@kernel(inline="always")
def _back_project(pixel: Floats, rotation: Floats, lens: Intrinsics, ray: Floats) -> None:
    """Write six vectors: a pixel's direction, and its derivative by each of the lens's five."""
    focal, k1, x, y = lens[0], lens[1], pixel[0] - lens[2], (pixel[1] - lens[3]) / lens[4]
    z = depth_of(x * x + y * y, focal, k1)
    norm = 1 / math.sqrt(x * x + y * y + z * z)
    # The magnification of (x, y, z) is 1 and stays so, which tells how z follows each parameter.
    _, by_z, by_k1, by_radius = magnification(x, y, z, focal, k1)
    for i in range(3):
        ray[0, i] = (rotation[i, 0] * x + rotation[i, 1] * y + rotation[i, 2] * z) * norm
        ray[1, i] = -(rotation[i, 2] - ray[0, i] * z * norm) * norm / by_z
        ray[2, i] = ray[1, i] * by_k1
        ray[3, i] = -ray[1, i] * by_radius * x - (rotation[i, 0] - ray[0, i] * x * norm) * norm
        by_y = ray[1, i] * by_radius * y + (rotation[i, 1] - ray[0, i] * y * norm) * norm
        ray[4, i], ray[5, i] = -by_y / lens[4], -by_y * y


@kernel(inline="always")
def _differentiate_anchor(ray: Floats, rows: Floats) -> None:
    """Add how the landmark moves with its anchor's pose, and with the lens that saw it there."""
    for axis in range(2):
        mx, my, mz = rows[axis, ANCHOR], rows[axis, ANCHOR + 1], rows[axis, ANCHOR + 2]
        rows[axis, ANCHOR] = ray[0, 1] * mz - ray[0, 2] * my
        rows[axis, ANCHOR + 1] = ray[0, 2] * mx - ray[0, 0] * mz
        rows[axis, ANCHOR + 2] = ray[0, 0] * my - ray[0, 1] * mx
        for i in range(CENTRE, POSE):
            rows[axis, ANCHOR + i] = -rows[axis, i]
        for i in range(1, LENS_SIZE + 1):
            rows[axis, LENS + i - 1] += mx * ray[i, 0] + my * ray[i, 1] + mz * ray[i, 2]


@kernel()
def build_normal_equations(
    spans: Integers,
    measurements: Floats,
    inverse_depths: Floats,
    priors: Floats,
    rotations: Floats,
    centres: Floats,
    lens: Intrinsics,
    first_free: int,
    noise_variance: float,
    band: Floats,
    border: Floats,
    couplings: Floats,
    landmarks: Floats,
) -> float:
    """Add tracks to the normal equations, less their Schur complement, and return the cost.

    A row of `spans` is a track's first, last and anchor keyframe, and the row of `measurements`
    that its keyframe 0 would have. Row i of `band` holds the free poses' matrix from its diagonal
    on. `border` has a row for each of those and then for each of the lens's parameters, with the
    terms that they share with the lens, and last the gradient. A row of `couplings` gets a
    landmark's terms with the free poses that see it. One of `landmarks` gets its own row of the
    border, its precision and its mean squared residual. With an empty `band`, only costs are found.
    """
    rows = np.empty((MAX_TRACK_KEYFRAMES + 1, 2, COLUMNS))
    ray, baseline = np.empty((LENS_SIZE + 1, 3)), np.empty(3)
    last_free, corner, cost = first_free + len(band) // POSE - 1, border[len(band) :], 0.0
    for track in range(len(spans)):
        first, last, anchor, row_0 = spans[track]
        inverse_depth, landmark = inverse_depths[track], landmarks[track]
        _back_project(measurements[row_0 + anchor], rotations[anchor], lens, ray)
        squares = precision = depth_gradient = 0.0
        for keyframe in range(first, last + 1):
            if keyframe == anchor:
                continue
            pair = rows[keyframe - first]
            for i in range(3):
                baseline[i] = centres[anchor, i] - centres[keyframe, i]
            reproject(
                ray[0], baseline, inverse_depth, rotations[keyframe], lens,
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
        landmark[GRADIENT] = weight * depth_gradient + prior_precision * offset
        landmark[PRECISION], landmark[MEAN_SQUARE] = precision, squares / freedom
        low, high = max(first, first_free), min(last, last_free)
        if low > high:
            continue
        coupling, top = couplings[track], POSE * (low - first_free)
        for keyframe in range(first, last + 1):
            if keyframe != anchor:
                pair = rows[keyframe - first]
                _add_poses(
                    pair, weight,
                    POSE * (keyframe - low) if low <= keyframe <= high else -1,
                    POSE * (anchor - low) if low <= anchor <= high else -1,
                    top, band, border, coupling,
                )  # fmt: skip
                _add_lens(pair, weight, corner, landmark)
        size = POSE * (high - low + 1)
        if inverse_depth <= 0 and landmark[GRADIENT] < 0:  # It is clamped at infinity.
            coupling[:size] = landmark[:LENS_SIZE] = 0
            continue
        for i in range(size):
            factor, line, rest = coupling[i] / precision, band[top + i], coupling[i:size]
            for j in range(len(rest)):
                line[j] -= factor * rest[j]
            for j in range(BORDER):
                border[top + i, j] -= factor * landmark[j]
        for i in range(LENS_SIZE):
            for j in range(BORDER):
                corner[i, j] -= landmark[i] / precision * landmark[j]
    return cost


@kernel(inline="always")
def _add_lens(pair: Floats, weight: float, corner: Floats, landmark: Floats) -> None:
    """Add the lens's rows of J'J and J'r."""
    for i in range(LENS_SIZE):
        a, b = weight * pair[0, LENS + i], weight * pair[1, LENS + i]
        landmark[i] += a * pair[0, INVERSE_DEPTH] + b * pair[1, INVERSE_DEPTH]
        for j in range(BORDER):
            corner[i, j] += a * pair[0, LENS + j] + b * pair[1, LENS + j]


@kernel(inline="always")
def _add_poses(
    pair: Floats,
    weight: float,
    observer: int,
    anchor: int,
    top: int,
    band: Floats,
    border: Floats,
    coupling: Floats,
) -> None:
    """Add two poses' rows of J'J and J'r. Their places count from `top`, and are -1 if fixed."""
    for place, column, other, other_column in (
        (observer, 0, anchor, ANCHOR),
        (anchor, ANCHOR, observer, 0),
    ):
        if place < 0:
            continue
        for i in range(POSE):
            a, b = weight * pair[0, column + i], weight * pair[1, column + i]
            line, at = np.uint32(top + place + i), np.uint32(place + i)
            coupling[at] += a * pair[0, INVERSE_DEPTH] + b * pair[1, INVERSE_DEPTH]
            for j in range(BORDER):
                border[line, j] += a * pair[0, LENS + j] + b * pair[1, LENS + j]
            for j in range(i, POSE):
                at = np.uint32(column + j)
                band[line, np.uint32(j - i)] += a * pair[0, at] + b * pair[1, at]
            if other > place:
                for j in range(POSE):
                    at, diagonal = np.uint32(other_column + j), np.uint32(other - place + j - i)
                    band[line, diagonal] += a * pair[0, at] + b * pair[1, at]
