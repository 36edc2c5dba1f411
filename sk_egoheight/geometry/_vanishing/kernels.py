"""The inner loops of the fit: guessing three directions, scoring them and refining them.

A lens is the vector that `lens.py` describes. `lines` has one segment a column.
"""

import numpy as np

from sk_egoheight._utils.jit import kernel

# The rows of `lines`: the middle, the unit normal, the deviation of the angle, and the weight.
_X, _Y, _NX, _NY, DEVIATION, WEIGHT = range(6)
TUKEY_CUTOFF = 3.0  # deviations off a direction, past which a line is an outlier
MAX_STEP = 0.2  # in any of a lens's parameters; a linearisation holds no further
# Squared image units. Closer to its vanishing point, a line's place is less sure than its angle.
_NEAR_POINT = 0.01
_UNKNOWNS = 7  # a rotation about each of the camera's axes, then the lens


@kernel()
def _unit_cross(first: np.ndarray, second: np.ndarray, out: np.ndarray) -> None:
    # The epsilon gives some direction even when a line is drawn twice.
    x = first[1] * second[2] - first[2] * second[1] + 1e-12
    y = first[2] * second[0] - first[0] * second[2]
    z = first[0] * second[1] - first[1] * second[0]
    scale = 1 / np.sqrt(x * x + y * y + z * z)
    out[0], out[1], out[2] = x * scale, y * scale, z * scale


@kernel(inline="always")
def _inverse_focal(lens: np.ndarray) -> float:
    return (1 - lens[1]) * np.exp(-lens[0])


@kernel(inline="always")
def _plane(x: float, y: float, a: float, b: float, radial: float) -> tuple[float, float, float]:
    """Return the normal of the plane that holds the line through (x, y) with the normal (a, b)."""
    stretch, reach = 1 + radial * (x * x + y * y), a * x + b * y
    return a * stretch - 2 * radial * reach * x, b * stretch - 2 * radial * reach * y, -reach


@kernel(inline="always")
def _towards(
    x: float, y: float, u: float, v: float, w: float, radial: float
) -> tuple[float, float]:
    """Return the tangent at (x, y) of the arc that leads to the vanishing point (u, v, w)."""
    stretch, depth = 1 + radial * (x * x + y * y), w + 2 * radial * (x * u + y * v)
    return u * stretch - x * depth, v * stretch - y * depth


@kernel()
def hypotheses(lines: np.ndarray, picks: np.ndarray, lenses: np.ndarray) -> np.ndarray:
    """Sample frames: two lines give one direction, and a third fixes the rotation about it."""
    directions, planes = np.empty((len(lenses), 3, 3)), np.empty((3, 3))
    for k in range(len(lenses)):
        lens, d = lenses[k], directions[k]
        for row in range(3):
            i = picks[row, k]
            x, y = lines[_X, i] - lens[2], lines[_Y, i] - lens[3]
            a, b, c = _plane(x, y, lines[_NX, i], lines[_NY, i], lens[1])
            planes[row] = a, b, c * _inverse_focal(lens)
        _unit_cross(planes[0], planes[1], d[0])
        _unit_cross(d[0], planes[2], d[1])
        _unit_cross(d[0], d[1], d[2])
        _unit_cross(d[2], d[0], d[1])
    return directions


@kernel()
def line_fits(
    lines: np.ndarray, directions: np.ndarray, lenses: np.ndarray, widening: float
) -> np.ndarray:
    """Return how well each line fits each frame: 1 less Tukey's loss on the angle it misses by."""
    fits = np.zeros((len(lenses), lines.shape[1]))
    for k in range(len(lenses)):
        d, fit, scale = directions[k], fits[k], _inverse_focal(lenses[k])
        radial, left, top = lenses[k, 1], lenses[k, 2], lenses[k, 3]
        for axis in range(3):
            u, v, w = d[axis, 0], d[axis, 1], d[axis, 2] * scale
            for i in range(len(fit)):
                to_x, to_y = _towards(lines[_X, i] - left, lines[_Y, i] - top, u, v, w, radial)
                across = lines[_NX, i] * to_x + lines[_NY, i] * to_y
                limit = (TUKEY_CUTOFF * widening * lines[DEVIATION, i]) ** 2
                squared = to_x * to_x + to_y * to_y + 1e-12
                fit[i] = max(fit[i], (1 - across * across / (squared * limit)) ** 3)
    return fits


@kernel()
def refine(
    lines: np.ndarray,
    directions: np.ndarray,
    lenses: np.ndarray,
    prior: np.ndarray,
    spreads: np.ndarray,
    widenings: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """Take a Gauss-Newton step for each widening, in place.

    Return the last frame's normal equations without the prior, and each of its lines' direction.
    """
    equations, labels = np.empty((_UNKNOWNS, _UNKNOWNS + 1)), np.empty(lines.shape[1], np.int64)
    for k in range(len(lenses)):
        d, lens = directions[k], lenses[k]
        for widening in widenings:
            _accumulate(lines, d, lens, widening, equations, labels)
            system = equations.copy()
            for j in range(4):
                system[3 + j, 3 + j] += 1 / spreads[j] ** 2
                system[3 + j, -1] += (lens[j] - prior[j]) / spreads[j] ** 2
            for pivot in range(_UNKNOWNS):  # Gauss-Jordan: numba's own solver is slow to compile.
                for row in range(_UNKNOWNS):
                    factor = (row != pivot) * system[row, pivot] / system[pivot, pivot]
                    for column in range(_UNKNOWNS + 1):
                        system[row, column] -= factor * system[pivot, column]
            for axis in range(3):
                angle = -system[axis, -1] / system[axis, axis]
                sin, cos, a, b = np.sin(angle), np.cos(angle), (axis + 1) % 3, (axis + 2) % 3
                for row in range(3):
                    first, second = d[row, a], d[row, b]
                    d[row, a], d[row, b] = cos * first - sin * second, sin * first + cos * second
            for j in range(4):
                lens[j] -= min(max(system[3 + j, -1] / system[3 + j, 3 + j], -MAX_STEP), MAX_STEP)
    return equations, labels


@kernel()
def _accumulate(
    lines: np.ndarray,
    d: np.ndarray,
    lens: np.ndarray,
    widening: float,
    system: np.ndarray,
    labels: np.ndarray,
) -> None:
    """Give each line its direction, and set up the normal equations, right side last."""
    for row in range(_UNKNOWNS):
        for column in range(_UNKNOWNS + 1):
            system[row, column] = row == column
    radial, scale = lens[1], _inverse_focal(lens)
    for i in range(lines.shape[1]):
        x, y, nx, ny = lines[_X, i] - lens[2], lines[_Y, i] - lens[3], lines[_NX, i], lines[_NY, i]
        limit = (TUKEY_CUTOFF * widening * lines[DEVIATION, i]) ** 2
        least, label = limit, -1
        for axis in range(3):
            to_x, to_y = _towards(x, y, d[axis, 0], d[axis, 1], d[axis, 2] * scale, radial)
            across, squared = nx * to_x + ny * to_y, to_x * to_x + to_y * to_y + 1e-12
            if across * across < least * squared:
                least, label = across * across / squared, axis
        labels[i] = label
        if label < 0:
            continue
        u, v, w = d[label, 0], d[label, 1], d[label, 2]
        to_x, to_y = _towards(x, y, u, v, w * scale, radial)
        across, squared = nx * to_x + ny * to_y, to_x * to_x + to_y * to_y + 1e-12
        # Derivatives are those of the line through the point. The measured line's own would
        # reward a point for coming closer, and so bias the focal length.
        nx, ny = nx - across / squared * to_x, ny - across / squared * to_y
        a, b, c = _plane(x, y, nx, ny, radial)
        c *= scale
        reach, along, outward = nx * x + ny * y, nx * u + ny * v, x * u + y * v
        depth = w * scale + 2 * radial * outward
        terms = (
            v * c - w * b,
            w * a - u * c,
            u * b - v * a,
            -c * w,
            along * (x * x + y * y) - 2 * reach * outward - c * w / (1 - radial),
            nx * depth + 2 * radial * (reach * u - along * x),
            ny * depth + 2 * radial * (reach * v - along * y),
            across,
        )
        weight = (1 - least / limit) ** 2 / ((squared + _NEAR_POINT) * lines[DEVIATION, i] ** 2)
        for row in range(_UNKNOWNS):
            for column in range(_UNKNOWNS + 1):
                system[row, column] += weight * terms[row] * terms[column]
