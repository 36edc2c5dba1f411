"""The ground as one surface along the path, and the drift of the map's scale above it.

The surface has a level and two slopes at each of a row of knots. A level that changes with no slope
to explain it is either rough ground or a drift of scale, and least squares shares it out between
them. The camera's own rise and fall is measured, so a lifted hand is neither.
"""

import math
from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.linalg import cho_factor, cho_solve
from scipy.spatial import KDTree

from sk_egoheight.geometry._camera import Floats, Integers, Mask, Trajectory, unit
from sk_egoheight.geometry._scene.sweep import SurfacePoints
from sk_egoheight.geometry._signals import gaussian, trend

_KNOT_SPACING = 0.7  # camera heights of travel, or radians of turning
_REVISIT_PENALTY = 0.2  # of the way walked, added to a distance: a second visit has drifted
_KNOT_SMOOTHING = 0.4  # knots, which takes out the steps
_INLIER_WIDTHS = (0.05, 0.04, 0.03, 0.025, 0.02, 0.02)  # camera heights, narrowing step by step
_TEXTURE_DEPTH = 0.008  # camera heights by which points stand off even a smooth floor
_POINTS_PER_SAMPLE = 4.0  # Neighbouring points share the errors of their poses.
# Deviations from one knot to the next, in camera heights, radians and log scale:
_ROUGHNESS = 0.008
_CURVATURE = math.radians(1.0)
_MIN_DRIFT, _DRIFT_GAIN = 0.002, 2.5  # a floor, and a factor on the tracks' own error of scale
_TURN_DRIFT = 0.04  # for each radian turned, since an error of the lens then biases the depths
_MIN_LIFT, _LIFT_GAIN = 0.003, 3.0  # of the height: a floor, and a factor on the path's curvature
_HEIGHT_RANGE = 3.0  # how far the height strays in all, against its change from knot to knot
_TILT = math.radians(8)  # of the ground as a whole, against the first guess at the vertical
_MAX_JUMPS = (0.15, 0.2)  # in log scale and in log height, from one knot to the next
_STUDENT_DOF = 3.0  # of the priors: kerbs, ramps and slips of scale are rare but large


@dataclass(frozen=True)
class Knots:
    """Places along a trajectory, between which the ground's shape is interpolated."""

    progress: Floats  # (n,), each frame's place, in knots
    count: int

    @classmethod
    def along(cls, trajectory: Trajectory, heights: Floats) -> "Knots":
        steps = np.linalg.norm(trajectory.displacements, axis=1) / heights[1:]
        moves = np.hypot(steps, trajectory.gaze_angles) + 1e-6
        progress = np.append(0, np.cumsum(moves)) / _KNOT_SPACING
        count = int(np.clip(round(progress[-1]), 1, len(progress) // 2)) + 1
        return cls(progress * (count - 1) / progress[-1], count)

    @property
    def basis(self) -> Floats:
        """The (frames, knots) weights of linear interpolation."""
        return np.maximum(1 - np.abs(self.progress[:, None] - np.arange(self.count)), 0)

    def sample(self, values: Floats) -> Floats:
        """Return a signal of the frames at the knots: (n,) or (n, columns)."""
        if values.ndim == 2:
            return np.column_stack([self.sample(column) for column in values.T])
        smooth = trend(values, self.progress, _KNOT_SMOOTHING)
        return np.interp(np.arange(self.count), self.progress, smooth)


@dataclass(frozen=True)
class Surface:
    """The ground under each frame of a trajectory whose y axis points roughly down."""

    heights: Floats  # (n,), from the camera straight down the y axis
    slopes: Floats  # (n, 2), the gain in y along x and along z
    log_scales: Floats  # (n,), of the map's unit of length

    @property
    def normals(self) -> Floats:
        return unit(np.insert(-self.slopes, 1, 1, axis=1))

    @property
    def distances(self) -> Floats:
        """From the camera to the ground, along its normal."""
        return self.heights * self.normals[:, 1]

    def depths(self, points: SurfacePoints, trajectory: Trajectory, stations: Integers) -> Floats:
        """Return how far each point lies beneath the ground, in camera heights.

        Each is held against the ground under the frame in `stations`.
        """
        offsets = _from_stations(points, trajectory, stations)
        rise = (self.slopes[stations] * offsets[:, ::2]).sum(1)
        drift = self.log_scales[stations] - self.log_scales[points.frames]
        return (offsets[:, 1] - rise) / self.heights[stations] - 1 + drift


def nearest_stations(points: SurfacePoints, trajectory: Trajectory) -> Integers:
    """Return the frame in which the camera passes each point, which is later than it sees it."""
    walked = np.append(0, np.cumsum(np.linalg.norm(trajectory.displacements, axis=1)))
    path = np.column_stack([trajectory.centres[:, ::2], _REVISIT_PENALTY * walked])
    offsets = np.pad(points.offsets[:, ::2], ((0, 0), (0, 1)))
    return KDTree(path).query(path[points.frames] + offsets)[1]


def _from_stations(points: SurfacePoints, trajectory: Trajectory, stations: Integers) -> Floats:
    return points.offsets + trajectory.centres[points.frames] - trajectory.centres[stations]


def fit_surface(
    start: Surface, points: SurfacePoints, trajectory: Trajectory, support: Floats
) -> tuple[Surface, Floats, Mask, float]:
    """Refine a surface by iteratively reweighted least squares, for a `Ground`.

    `support` is the precision with which tracks carry the log scale through each frame.
    """
    knots = Knots.along(trajectory, start.heights)
    basis, count, ys = knots.basis, knots.count, trajectory.centres[:, 1]
    stations = nearest_stations(points, trajectory)
    at_frames = sparse.csr_array(basis)
    there, offsets = at_frames[stations], _from_stations(points, trajectory, stations)
    drifted = (at_frames[points.frames] - there) * start.heights[stations, None]
    # The unknowns are the level, the two slopes and the log scale, each at every knot.
    design = sparse.hstack([there, there * offsets[:, :1], there * offsets[:, 2:], drifted]).tocsr()
    levels = points.offsets[:, 1] + ys[points.frames]
    path = knots.sample(trajectory.centres)
    drift = expected_drift(knots, trajectory, support)
    surface, prior_weights = start, 1.0
    depths = start.depths(points, trajectory, stations if start.log_scales.any() else points.frames)
    for width in _INLIER_WIDTHS:
        heights = knots.sample(surface.heights).clip(surface.heights.min())
        rows, targets = _priors(path, heights, drift)
        variances = points.errors**2 + _TEXTURE_DEPTH**2
        weights = gaussian(depths, np.sqrt(width**2 + variances)) * points.confidences
        weights /= variances * surface.heights[points.frames] ** 2 * _POINTS_PER_SAMPLE
        weighted = design.T * weights
        normal = (weighted @ design).toarray() + rows.T * prior_weights @ rows
        normal += 1e-12 * np.diag(normal.diagonal())  # With no inliers, it would be singular.
        system = cho_factor(normal)
        solution = cho_solve(system, weighted @ levels + rows.T * prior_weights @ targets)
        prior_weights = (_STUDENT_DOF + 1) / (_STUDENT_DOF + (rows @ solution - targets) ** 2)
        fitted = basis @ solution.reshape(4, count).T
        above = np.clip(fitted[:, 0] - ys, start.heights / 2, start.heights * 2)
        surface = Surface(above, fitted[:, 1:3], fitted[:, 3])
        depths = surface.depths(points, trajectory, stations)
    # The error of log(length / height). Length averages over knots, height over time.
    by_time = basis.mean(0)
    functional = np.concatenate([by_time / heights, np.zeros(2 * count), 1 / count - by_time])
    error = math.sqrt(functional @ cho_solve(system, functional))
    log_scales = solution[-count:]
    jumps = np.abs(np.diff([log_scales, np.log(heights) - log_scales])).T / _MAX_JUMPS
    slips = (jumps.max(1) > 1)[np.minimum(knots.progress.astype(int), count - 2)]
    return surface, depths, slips, error


def expected_drift(knots: Knots, trajectory: Trajectory, support: Floats) -> Floats:
    """Return the deviation of the log scale's change from each knot to the next."""
    precisions = knots.sample(support).clip(support.min()) + 1
    from_tracks = _DRIFT_GAIN**2 / np.minimum(precisions[1:], precisions[:-1])
    turned = np.append(0, np.cumsum(trajectory.gaze_angles))
    from_turns = _TURN_DRIFT * np.diff(np.interp(np.arange(knots.count), knots.progress, turned))
    return np.sqrt(_MIN_DRIFT**2 + from_tracks + from_turns**2)


def _priors(path: Floats, heights: Floats, drift: Floats) -> tuple[Floats, Floats]:
    """Return whitened rows and targets for what is expected of the ground and the camera."""
    count = len(heights)
    same, none = np.eye(count), np.zeros((count, count))
    level, slope_x, slope_z, scale = (
        np.hstack([same if block == i else none for block in range(4)]) for i in range(4)
    )

    def change(rows: Floats) -> Floats:
        return np.diff(rows, axis=0)

    def between(rows: Floats) -> Floats:
        return (rows[1:] + rows[:-1]) / 2

    steps = change(path) / between(heights)[:, None]
    sloped = steps[:, :1] * between(slope_x) + steps[:, 2:] * between(slope_z)
    # The camera's true height, linearised: its logarithm is `log_height @ unknowns - offset`.
    log_height = level / heights[:, None] - scale
    offset = path[:, 1] / heights + 1 - np.log(heights)
    # A worn camera keeps its height, and vertical curvature of the path shows when a hand does not.
    lift = math.hypot(_MIN_LIFT, _LIFT_GAIN * np.abs(change(steps[:, 1])).sum() / count)
    groups: list[tuple[Floats, Floats | float, Floats | float]] = [
        (change(level) / between(heights)[:, None] - sloped - change(scale), 0, _ROUGHNESS),
        (change(slope_x), 0, _CURVATURE),
        (change(slope_z), 0, _CURVATURE),
        (change(scale), 0, drift),
        (change(log_height), change(offset), lift),
        (log_height, offset, _HEIGHT_RANGE * lift),
        (np.vstack([slope_x.mean(0), slope_z.mean(0)]), 0, _TILT),
    ]
    rows = [matrix / np.reshape(deviation, (-1, 1)) for matrix, _, deviation in groups]
    targets = [np.full(len(matrix), target) / deviation for matrix, target, deviation in groups]
    return np.vstack(rows), np.concatenate(targets)
