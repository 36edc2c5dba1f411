"""The three perpendicular directions, and the focal length, that best explain a set of lines.

Image coordinates are measured from the centre, in units of half the longer side, so that the
focal length is `1 / tan(fov / 2)`.
"""

from dataclasses import dataclass

import numpy as np
from scipy.spatial.transform import Rotation

from sk_egoheight._utils.jit import kernel

RIGHT, DOWN, AHEAD = range(3)
# The rows of `lines`: the middle, the unit normal, the deviation of the angle, and the weight.
_X, _Y, _NX, _NY, _DEVIATION, _WEIGHT = range(6)

# Where the field of view is unknown: from a phone's 50 degrees to a wide lens's 100.
_PRIOR_FOCAL, _FOCAL_SPREAD = 1 / np.tan(np.radians(70 / 2)), 0.25
_ROLL_SPREAD, _PITCH_SPREAD = np.radians([12, 25])  # Pictures are taken roughly upright.
_DIRECTION_ERROR = np.radians(0.5)  # that even a long line has, from the building and the lens
_END_ERROR = 0.6  # pixels, across a segment, of one end against the other
_UNIT_LENGTH = 20  # pixels, of a segment of weight 1; weights grow with the root of the length
_TUKEY_CUTOFF = 3.0  # deviations off a direction, past which a line is an outlier
_FREE_LINES = 3  # A fit can always pass through so many, so they prove nothing.
_MOST_LINES = 128  # The longest lines, which the search uses. The last refinement uses all.
_HYPOTHESES, _REFINED = 600, 8  # Frames drawn from triples of lines, and the best that are refined.
_FOCAL_RANGE = 3  # deviations of the prior, over which the hypotheses' focal lengths are spread
_FIXED_SPREAD = 1e-6  # of the log focal length, which holds a given one in place
_SEARCH_WIDENING = 2.0  # of the cutoff, for hypotheses, which are only roughly right
_WIDENINGS = np.array([3, 2, 1.5, 1, 1])  # of the cutoff, at each step of refinement
_MAX_STEP = 0.3  # in log focal length; a linearisation holds no further
# Squared image units. Closer to its vanishing point, a line's place is less sure than its angle.
_NEAR_POINT = 0.01
GROSS_ERROR = np.radians(5)  # A fit is tested against the frames that are so far from it.
_CLEAR_LEAD = 2.0  # standard errors of the difference in support, by which it must beat them
_DRAWS = np.random.default_rng(0).random((4, _HYPOTHESES))


@dataclass(frozen=True)
class Axes:
    """A fit. The rows of `directions` are right, down and ahead, in the camera's axes.

    `covariance` is of a small rotation about the camera's axes and the log of the focal length.
    `labels` has each segment's direction, or -1. `evidence` is each direction's support, in
    deviations above what lines that point anywhere would give, and `explained` is the share of the
    long lines that run in any. `rivals` are the rotation vectors to the frames that fit nearly as
    well.
    """

    directions: np.ndarray
    focal: float
    covariance: np.ndarray
    labels: np.ndarray
    evidence: np.ndarray
    explained: float
    rivals: np.ndarray


def fit_axes(ends: np.ndarray, pixel: float, focal: float | None) -> Axes:
    """Fit `(n, 2, 2)` segment ends, of which there are at least three. `pixel` is its size."""
    lines = _describe(ends, pixel)
    best = lines.take(np.argsort(-lines[_WEIGHT], kind="stable")[:_MOST_LINES], axis=1)
    prior, spread = (float(focal), _FIXED_SPREAD) if focal else (_PRIOR_FOCAL, _FOCAL_SPREAD)
    picks = np.repeat(np.arange(best.shape[1]), np.ceil(best[_WEIGHT] ** 2).astype(int))
    picks = picks[(_DRAWS[:3] * len(picks)).astype(int)]
    focals = prior * np.exp(spread * _FOCAL_RANGE * (_DRAWS[3] - 0.5))
    directions = _hypotheses(best, picks, focals)
    scores = _score(best, directions, focals, prior, _SEARCH_WIDENING)
    leaders = np.argsort(-scores, kind="stable")[:_REFINED]
    others = directions[leaders], focals[leaders]
    _refine(best, *others, prior, spread, _WIDENINGS)
    winner = _score(best, *others, prior, 1.0).argmax()
    directions, focals = _name_axes(others[0][winner])[None], others[1][[winner]]
    information, labels = _refine(lines, directions, focals, prior, spread, _WIDENINGS[-2:])
    covariance, evidence = np.linalg.inv(information), _evidence(lines, labels)

    nudged = _nudged(directions[0], focals[0], covariance)
    frames, focals = map(np.concatenate, zip((directions, focals), others, nudged, strict=True))
    fits = _fits(lines, frames, focals, 1.0)
    explained = np.average(fits[0], weights=lines[_WEIGHT] ** 4)  # By the squared lengths.
    rivals = _rivals(frames, fits * lines[_WEIGHT])
    return Axes(frames[0], focals[0], covariance, labels, evidence, explained, rivals)


def _describe(ends: np.ndarray, pixel: float) -> np.ndarray:
    """Return the segments as `lines`, one a column."""
    middles, spans = ends.mean(axis=1), ends[:, 1] - ends[:, 0]
    lengths = np.hypot(*spans.T)
    normals = spans[:, ::-1] * [1, -1] / lengths[:, None]
    deviations = np.hypot(_DIRECTION_ERROR, _END_ERROR * pixel / lengths)
    return np.array([*middles.T, *normals.T, deviations, np.sqrt(lengths / pixel / _UNIT_LENGTH)])


def _name_axes(directions: np.ndarray) -> np.ndarray:
    """Reorder and flip the rows of a frame to be right, down and ahead."""
    down = int(np.abs(directions[:, 1]).argmax())
    right, ahead = sorted({0, 1, 2} - {down}, key=lambda row: abs(directions[row, 2]))
    named = directions[[right, down, ahead]]
    named *= np.copysign(1, named.diagonal())[:, None]
    named[RIGHT] *= np.copysign(1, np.linalg.det(named))
    return named


def _evidence(lines: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Compare the weight of each direction's lines with what chance would give it."""
    chance, weights = 2 * _TUKEY_CUTOFF * lines[_DEVIATION] / np.pi, lines[_WEIGHT]
    support = [np.sort(weights[labels == axis])[:-_FREE_LINES].sum() for axis in range(3)]
    return (np.array(support) - weights @ chance) / np.sqrt(weights**2 @ chance)


def _nudged(frame: np.ndarray, focal: float, covariance: np.ndarray) -> tuple[np.ndarray, ...]:
    """Return the likeliest frames and focal lengths with a wrong pitch, heading or roll."""
    x, y, z = frame[DOWN]
    axes = np.array([[y, -x, 0], [x, y, z], [-x * z, -y * z, 1 - z * z]])
    axes /= np.linalg.norm(axes, axis=1, keepdims=True)
    steps = axes @ covariance[:3]
    steps *= GROSS_ERROR / np.sum(steps[:, :3] * axes, axis=1, keepdims=True)
    steps = np.vstack([steps, -steps])
    rotations = Rotation.from_rotvec(steps[:, :3]).as_matrix()
    return frame @ rotations.transpose(0, 2, 1), focal * np.exp(steps[:, 3])


def _rivals(frames: np.ndarray, supports: np.ndarray) -> np.ndarray:
    """Return the rotation from the first frame to each that it does not beat, by Vuong's test.

    The covariance cannot tell this. It counts the strokes of foliage or gravel that happen to fit,
    though as many others would fit another frame.
    """
    gains = supports[0] - supports
    rivals = frames[gains.sum(axis=1) < _CLEAR_LEAD * np.linalg.norm(gains, axis=1)]
    cosines = frames[0] @ rivals.transpose(0, 2, 1)
    is_nearest = np.abs(cosines) == np.abs(cosines).max(axis=2, keepdims=True)
    matched = (np.sign(cosines) * is_nearest) @ rivals
    return np.cross(frames[0], matched).sum(axis=1) / 2


def _score(
    lines: np.ndarray, directions: np.ndarray, focals: np.ndarray, prior: float, widening: float
) -> np.ndarray:
    """Add each frame's support to the log of its prior."""
    down = directions[np.arange(len(focals)), np.abs(directions[:, :, 1]).argmax(axis=1)]
    tilts = (down[:, 0] / _ROLL_SPREAD) ** 2 + (down[:, 2] / _PITCH_SPREAD) ** 2
    mahalanobis = tilts + (np.log(focals / prior) / _FOCAL_SPREAD) ** 2
    return _fits(lines, directions, focals, widening) @ lines[_WEIGHT] - mahalanobis / 2


@kernel()
def _unit_cross(first: np.ndarray, second: np.ndarray, out: np.ndarray) -> None:
    # The epsilon gives some direction even when a line is drawn twice.
    x = first[1] * second[2] - first[2] * second[1] + 1e-12
    y = first[2] * second[0] - first[0] * second[2]
    z = first[0] * second[1] - first[1] * second[0]
    scale = 1 / np.sqrt(x * x + y * y + z * z)
    out[0], out[1], out[2] = x * scale, y * scale, z * scale


@kernel()
def _hypotheses(lines: np.ndarray, picks: np.ndarray, focals: np.ndarray) -> np.ndarray:
    """Sample frames: two lines give one direction, and a third fixes the rotation about it."""
    directions, planes = np.empty((len(focals), 3, 3)), np.empty((3, 3))
    for k in range(len(focals)):
        for row in range(3):
            i = picks[row, k]
            nx, ny = lines[_NX, i], lines[_NY, i]
            planes[row] = nx, ny, -(nx * lines[_X, i] + ny * lines[_Y, i]) / focals[k]
        d = directions[k]
        _unit_cross(planes[0], planes[1], d[0])
        _unit_cross(d[0], planes[2], d[1])
        _unit_cross(d[0], d[1], d[2])
        _unit_cross(d[2], d[0], d[1])
    return directions


@kernel()
def _residual(lines: np.ndarray, i: int, x: float, y: float, z: float) -> tuple[float, float]:
    """Return a vanishing point's offset across line `i`, and its squared distance from it."""
    to_x, to_y = x - lines[_X, i] * z, y - lines[_Y, i] * z
    return lines[_NX, i] * to_x + lines[_NY, i] * to_y, to_x * to_x + to_y * to_y + 1e-12


@kernel()
def _fits(
    lines: np.ndarray, directions: np.ndarray, focals: np.ndarray, widening: float
) -> np.ndarray:
    """Return how well each line fits each frame: 1 less Tukey's loss on the angle it misses by."""
    fits = np.zeros((len(focals), lines.shape[1]))
    for k in range(len(focals)):
        d, fit = directions[k], fits[k]
        for axis in range(3):
            x, y, z = d[axis, 0], d[axis, 1], d[axis, 2] / focals[k]
            for i in range(len(fit)):
                across, squared = _residual(lines, i, x, y, z)
                limit = (_TUKEY_CUTOFF * widening * lines[_DEVIATION, i]) ** 2
                fit[i] = max(fit[i], (1 - across * across / (squared * limit)) ** 3)
    return fits


@kernel()
def _refine(
    lines: np.ndarray,
    directions: np.ndarray,
    focals: np.ndarray,
    prior: float,
    spread: float,
    widenings: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """Take a Gauss-Newton step for each widening, in place.

    Return the last frame's information matrix, and the direction of each of its lines.
    """
    information, system = np.empty((4, 4)), np.empty((4, 5))
    labels = np.empty(lines.shape[1], np.int64)
    for k in range(len(focals)):
        d = directions[k]
        for widening in widenings:
            _accumulate(lines, d, focals[k], widening, system, labels)
            system[3, 3] += 1 / spread**2
            system[3, 4] += np.log(focals[k] / prior) / spread**2
            for row in range(4):
                for column in range(4):
                    information[row, column] = system[row, column]
            for pivot in range(4):  # Gauss-Jordan: numba's own solver is slow to compile.
                for row in range(4):
                    factor = (row != pivot) * system[row, pivot] / system[pivot, pivot]
                    for column in range(5):
                        system[row, column] -= factor * system[pivot, column]
            for axis in range(3):
                angle = -system[axis, 4] / system[axis, axis]
                sin, cos, a, b = np.sin(angle), np.cos(angle), (axis + 1) % 3, (axis + 2) % 3
                for row in range(3):
                    first, second = d[row, a], d[row, b]
                    d[row, a], d[row, b] = cos * first - sin * second, sin * first + cos * second
            focals[k] *= np.exp(min(max(-system[3, 4] / system[3, 3], -_MAX_STEP), _MAX_STEP))
    return information, labels


@kernel()
def _accumulate(
    lines: np.ndarray,
    d: np.ndarray,
    focal: float,
    widening: float,
    system: np.ndarray,
    labels: np.ndarray,
) -> None:
    """Give each line its direction, and set up the normal equations, right side last."""
    for row in range(4):
        for column in range(5):
            system[row, column] = row == column
    for i in range(lines.shape[1]):
        limit = (_TUKEY_CUTOFF * widening * lines[_DEVIATION, i]) ** 2
        least, label = limit, -1
        for axis in range(3):
            across, squared = _residual(lines, i, d[axis, 0], d[axis, 1], d[axis, 2] / focal)
            if across * across < least * squared:
                least, label = across * across / squared, axis
        labels[i] = label
        if label < 0:
            continue
        x, y, z = d[label, 0], d[label, 1], d[label, 2]
        across, squared = _residual(lines, i, x, y, z / focal)
        # Derivatives are those of the line through the point. The measured line's own would
        # reward a point for coming closer, and so bias the focal length.
        a = lines[_NX, i] - across / squared * (x - lines[_X, i] * z / focal)
        b = lines[_NY, i] - across / squared * (y - lines[_Y, i] * z / focal)
        c = -(a * lines[_X, i] + b * lines[_Y, i]) / focal
        terms = (y * c - z * b, z * a - x * c, x * b - y * a, -c * z, across)
        weight = (1 - least / limit) ** 2 / ((squared + _NEAR_POINT) * lines[_DEVIATION, i] ** 2)
        for row in range(4):
            for column in range(5):
                system[row, column] += weight * terms[row] * terms[column]
