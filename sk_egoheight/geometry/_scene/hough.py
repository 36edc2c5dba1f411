"""A first guess at the ground: a Hough vote at each knot, linked by Viterbi's algorithm."""

import numpy as np
from scipy.spatial import KDTree

from sk_egoheight.geometry._camera import Floats, Integers, Trajectory, unit
from sk_egoheight.geometry._scene.surface import Knots, Surface, expected_drift
from sk_egoheight.geometry._scene.sweep import SurfacePoints
from sk_egoheight.geometry._signals import gaussian

_LEVEL_BIN = 0.03  # in the logarithm of height
_LEVELS = np.arange(-1.8, 1.5, _LEVEL_BIN)  # around the guessed height
_SLOPES = np.tan(np.radians(np.arange(-12, 12.1, 2)))
_BENEATH = 0.15  # log height past which a point lies clearly under a plane
_BENEATH_PENALTY = 0.15  # of its vote. It is small, because a glossy floor has reflections there.
_PATH_WIDTH, _OFF_PATH_VOTE = 0.3, 0.25  # camera heights, and the vote of a point far from the path
_HEADING_FRAMES = 15  # over which the heading at each end of the path is taken
_ONWARD = 2.5  # camera heights for which the path is taken to go on past its ends
# Transition and state costs, in units of a typical knot's best score:
_DRIFT_COST = 0.1  # for each deviation of the scale by which the level changes between knots
_LEVEL_COSTS = (4.0, 12.0)  # bounds on the resulting cost, for each unit of log height
_SLOPE_COST = 12.0  # for each unit of slope between knots
_CLIMB_COST = 15.0  # for each squared unit of slope between the ground and the path
_TILT_COST = 5.0  # for each squared unit of slope against the first guess at the vertical


def vote_for_ground(
    points: SurfacePoints, trajectory: Trajectory, guesses: Floats, support: Floats
) -> Surface:
    """Return the lowest well-supported surface under the path. `guesses` are rough heights."""
    knots = Knots.along(trajectory, guesses)
    votes = points.votes * (_OFF_PATH_VOTE + path_weights(points, trajectory))
    scores = _accumulate(points, votes, knots, guesses)
    scores /= scores.max((1, 2, 3)).mean() + 1e-9
    path, heights = knots.sample(trajectory.centres), knots.sample(guesses).clip(guesses.min())
    dx, dy, dz = (np.gradient(path, axis=0).T / heights)[..., None, None]
    slope_x, slope_z = np.meshgrid(_SLOPES, _SLOPES, indexing="ij")
    scores -= _CLIMB_COST * ((dx * slope_x + dz * slope_z - dy) ** 2)[..., None]
    scores -= _TILT_COST * (slope_x**2 + slope_z**2)[..., None]
    # Levels count from the camera, in guessed heights. As those change, one floor changes bin.
    descent = np.append(0, np.cumsum(np.diff(path[:, 1]) / heights[1:]))
    bin_offsets = np.diff(np.rint((np.log(heights) + descent) / _LEVEL_BIN)).astype(int)
    # Where the scale cannot have drifted, a change of level is a table or a pedestal.
    level_costs = np.clip(_DRIFT_COST / expected_drift(knots, trajectory, support), *_LEVEL_COSTS)
    chosen = _viterbi(scores, bin_offsets, level_costs)
    found = knots.basis @ np.column_stack([_SLOPES[chosen[:, :2]], _LEVELS[chosen[:, 2]]])
    return Surface(guesses * np.exp(found[:, 2]), found[:, :2], np.zeros(len(guesses)))


def path_weights(points: SurfacePoints, trajectory: Trajectory) -> Floats:
    """Return 1 for points where the wearer walks or is heading, and 0 for those far from there.

    That tells the floor from a table, through which nobody walks.
    """
    drops, course = np.abs(points.offsets[:, 1]) + 1e-12, trajectory.centres[:, ::2]
    lag = min(_HEADING_FRAMES, len(course) - 1)
    ends, reach = course[[0, -1]], _ONWARD * np.median(drops) if len(drops) else 0
    onward = np.linspace(0, reach, 12)[:, None, None] * unit(ends - course[[lag, -1 - lag]])
    stations = KDTree(np.vstack([course, *(ends + onward)]))
    distances, _ = stations.query(course[points.frames] + points.offsets[:, ::2])
    return gaussian(distances / drops, _PATH_WIDTH)


def _accumulate(points: SurfacePoints, votes: Floats, knots: Knots, guesses: Floats) -> Floats:
    """Return the scores by knot, slope along x, slope along z, and level."""
    x, y, z = (points.offsets.T / guesses[points.frames]).astype(np.float32)
    slopes = _SLOPES.astype(np.float32)
    heights = y - slopes[:, None, None] * x - slopes[:, None] * z
    bins = np.rint((np.log(np.maximum(heights, 1e-6)) - _LEVELS[0]) / _LEVEL_BIN).astype(int)
    counted = votes * ((bins >= 0) & (bins < len(_LEVELS)))
    shape = knots.count, len(_SLOPES), len(_SLOPES), len(_LEVELS)
    planes = np.arange(len(_SLOPES) ** 2).reshape(len(_SLOPES), -1, 1)
    cells = np.rint(knots.progress[points.frames]).astype(int) * planes.size + planes
    cells = cells * len(_LEVELS) + bins.clip(0, len(_LEVELS) - 1)
    histogram = np.bincount(cells.ravel(), counted.ravel(), np.prod(shape))
    gaps = _LEVELS - _LEVELS[:, None]
    kernel = gaussian(gaps, _LEVEL_BIN) - _BENEATH_PENALTY * (gaps < -_BENEATH)
    scores = histogram.reshape(-1, len(_LEVELS)).astype(np.float32) @ kernel.astype(np.float32)
    return scores.reshape(shape)


def _viterbi(scores: Floats, bin_offsets: Integers, level_costs: Floats) -> Integers:
    """Return each knot's three bins on the best path, under costs that are linear in the change.

    `bin_offsets` says by how many bins the levels of each next knot are offset.
    """
    levels = np.arange(len(_LEVELS))
    ramps = [
        np.ix_(_SLOPE_COST * _SLOPES, _SLOPE_COST * _SLOPES, cost * _LEVELS) for cost in level_costs
    ]
    totals = [scores[0]]
    for score, offset, costs in zip(scores[1:], bin_offsets, ramps, strict=True):
        best = totals[-1]
        for axis, ramp in enumerate(costs):  # a distance transform, one axis at a time
            best = np.maximum.accumulate(best + ramp, axis) - ramp
            best = np.flip(np.maximum.accumulate(np.flip(best - ramp, axis), axis), axis) + ramp
        totals.append(best[..., (levels + offset).clip(0, levels[-1])] + score)
    chosen = [np.unravel_index(totals[-1].argmax(), totals[-1].shape)]
    for total, offset, costs in zip(totals[-2::-1], bin_offsets[::-1], ramps[::-1], strict=True):
        after = *chosen[-1][:2], np.clip(chosen[-1][2] + offset, 0, levels[-1])
        cost = sum(np.abs(ramp - ramp.flat[at]) for ramp, at in zip(costs, after, strict=True))
        chosen.append(np.unravel_index((total - cost).argmax(), total.shape))
    return np.array(chosen[::-1])
