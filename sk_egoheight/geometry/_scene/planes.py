"""The ceiling and the walls beside a levelled trajectory, in camera heights."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from sk_egoheight.geometry._camera import DOWN, Floats, Images, Trajectory, unit
from sk_egoheight.geometry._measurement import Measure
from sk_egoheight.geometry._scene.mosaic import TEXEL
from sk_egoheight.geometry._scene.sweep import Search, SurfacePoints, sweep_plane
from sk_egoheight.geometry._signals import find_mode, gaussian, trend

# A wide search, and then a close one around what it found.
_CEILING_SEARCHES = Search(3.6, 4, 0.07, narrow=True), Search(1.3, 7, 0.07, narrow=True)
_WALL_SEARCHES = Search(3.6, 4, 0.08, narrow=True), Search(1.3, 6, 0.08, narrow=True)
_MIN_SUPPORT = 6.0  # votes; fewer lie on some plane by chance
_OUTLIER_PENALTY = 0.25  # of a vote off the plane, taken from the support
_ON_PLANE, _NEAR_PLANE = 0.05, 0.07  # relative distances: the noise, and that with lamps or beams
_FIT_WIDTH = 0.04  # relative distance: the deviation of the robust weights in fitting a wall
_VOTE_ERROR = 0.08  # relative error of a plane with one vote
_MIN_BLOCKS, _BLOCK_FRAMES = 3, 5  # that must see a plane; a passer-by is briefer
_NEAREST, _FARTHEST = 0.1, 4.0  # camera heights to a wall or a ceiling
_LOWEST_CEILING = 0.15  # camera heights above the camera; lower is the underside of furniture
_OVERHEAD = 0.7  # camera heights to each side of the path; rows of windows lie further out
# Numbers of votes at one level, and the share of all votes that each must be. Branches and clouds
# spread over every height, and a ceiling does not.
_MIN_FLATNESS = (0.0, 45.0), (0.68, 0.5)
# A ceiling stretches along the walk: simulated ones give 0.6 or more. A statue or a branch is
# compact, however many votes it gathers in a long walk.
_MIN_CEILING_COVERAGE = 0.4
_GRAZING_ERROR = 0.006  # relative, over the sine of elevation: a flat view takes in some wall
_YAWS = np.radians(np.arange(-10, 10.1, 0.5))  # of a wall against the leg
_YAW_DEVIATION, _CURVATURE_DEVIATION = 0.1, 0.001  # of a wall's slope, and of its curvature
_FIRST_WALL_GUESS = 0.8  # camera heights to the side
_WALL_MARGINS = 0.3, 5.0  # camera heights of wall before its first point, and past the leg
_OFFSET_BIN = 0.03  # in the logarithm of a wall's distance
_MAX_DETOUR, _MIN_LEG = 0.45, 1.5  # camera heights: off a leg's chord, and along it
_MIN_LEG_FRAMES = 15
LOOK_AHEAD = 2.0  # camera heights from the camera to the middle of what it sees beside it


@dataclass
class Leg:
    """A straight part of a trajectory."""

    frames: slice
    trajectory: Trajectory
    ahead: Floats
    right: Floats


@dataclass
class Wall:
    feet: Floats  # (m, 3), a texel apart
    distance: float  # from the middle of the leg
    error: float  # relative


def find_ceiling(half_images: Images, trajectory: Trajectory) -> Measure | None:
    """Return the ceiling's height above the floor."""
    up, levels = np.tile(-DOWN, (len(half_images), 1)), trajectory.centres[:, 1]
    course = trend(trajectory.centres, np.arange(len(up), dtype=float), _MIN_LEG_FRAMES / 2)
    above, sides = 1.0, unit(np.cross(DOWN, np.gradient(course, axis=0)))
    for search, width in zip(_CEILING_SEARCHES, (_ON_PLANE, _OFFSET_BIN), strict=True):
        guesses = np.maximum(above + levels, _NEAREST)
        points = sweep_plane(half_images, trajectory, up, guesses, search)
        if points.votes.sum() < _MIN_SUPPORT / 2:
            return None
        logs = np.log(np.maximum(-points.offsets[:, 1] - levels[points.frames], _NEAREST / 2))
        points.confidences *= gaussian((points.offsets * sides[points.frames]).sum(1), _OVERHEAD)
        above = math.exp(find_mode(logs, points.votes + 1e-9, width)[0])
    residuals = logs - math.log(above)
    level = points.votes[np.abs(residuals) < _NEAR_PLANE].sum()
    is_flat = level > np.interp(level, *_MIN_FLATNESS) * points.votes.sum()
    error = _plane_error(residuals, points)
    if math.isinf(error) or not is_flat or above < _LOWEST_CEILING:
        return None
    if _coverage(points[np.abs(residuals) < _ON_PLANE], trajectory) < _MIN_CEILING_COVERAGE:
        return None
    grazing = _GRAZING_ERROR * np.median(-1 / unit(points.offsets)[:, 1])
    return Measure(1 + above, math.hypot(grazing, error, _GRAZING_ERROR) * above / (1 + above))


def _coverage(points: SurfacePoints, trajectory: Trajectory) -> float:
    """Return the points' horizontal spread (RMS), over that of the path."""
    centres = trajectory.centres[:, ::2]
    places = centres[points.frames] + points.offsets[:, ::2]
    variance = np.cov(places.T, aweights=points.votes + 1e-9).trace()
    return math.sqrt(variance / centres.var(0).sum())


def _plane_error(residuals: Floats, points: SurfacePoints) -> float:
    """Return the error of a plane's distance, or infinity if no plane stands out."""
    near = np.abs(residuals) < _ON_PLANE
    support = points.votes[near].sum() - points.votes[~near].sum() * _OUTLIER_PENALTY
    if support < _MIN_SUPPORT or len(np.unique(points.frames[near] // _BLOCK_FRAMES)) < _MIN_BLOCKS:
        return math.inf
    return _VOTE_ERROR / math.sqrt(support)


def straight_legs(trajectory: Trajectory, first: int, last: int) -> Iterator[Leg]:
    """Split these frames at their corners, as Douglas and Peucker simplify a line."""
    frames = slice(first, last + 1)
    centres = trajectory.centres[frames] * (1 - DOWN)
    chord = centres[-1] - centres[0]
    along = np.clip((centres - centres[0]) @ unit(chord), 0, np.linalg.norm(chord))
    detours = np.linalg.norm(centres - centres[0] - np.outer(along, unit(chord)), axis=1)
    if detours.max() > _MAX_DETOUR:
        corner = first + int(detours.argmax())
        yield from straight_legs(trajectory, first, corner)
        yield from straight_legs(trajectory, corner, last)
    elif np.linalg.norm(chord) > _MIN_LEG and last - first >= _MIN_LEG_FRAMES:
        yield Leg(frames, trajectory[frames], unit(chord), unit(np.cross(DOWN, chord)))


def find_wall(half_images: Images, leg: Leg, outward: Floats) -> Wall | None:
    origin = leg.trajectory.centres.mean(0) * (1 - DOWN)
    centres = leg.trajectory.centres - origin
    line = np.array([0.0, 0.0, _FIRST_WALL_GUESS])  # the offset, as a polynomial along the leg
    for search in _WALL_SEARCHES:
        normals = np.tile(unit(outward - line[1] * leg.ahead), (len(half_images), 1))
        guesses = np.maximum(np.polyval(line, centres @ leg.ahead) - centres @ outward, _NEAREST)
        points = sweep_plane(half_images, leg.trajectory, normals, guesses, search)
        places = centres[points.frames] + points.offsets
        along, aside = places @ leg.ahead, places @ outward
        weights = points.votes * (places[:, 1] < 1 - _ON_PLANE)  # The floor is no wall.
        if weights.sum() < _MIN_SUPPORT / 2:
            return None
        if search is _WALL_SEARCHES[0]:
            line = _vote_for_line(along, aside, weights)
        line, residuals = _fit_line(line, along, aside, weights, points.offsets @ normals[0])
    if math.isinf(error := _plane_error(residuals, points)) or line[2] < _NEAREST:
        return None
    seen, walked = along[np.abs(residuals) < _ON_PLANE], centres @ leg.ahead
    before, beyond = _WALL_MARGINS
    stations = np.arange(seen.min() - before, min(seen.max(), walked.max() + beyond), TEXEL)
    if len(stations) < 1 / TEXEL:
        return None
    feet = origin + DOWN + np.outer(stations, leg.ahead)
    feet += np.outer(np.polyval(line, stations), outward)
    return Wall(feet, float(np.polyval(line, np.median(walked) + LOOK_AHEAD)), error)


def _vote_for_line(along: Floats, aside: Floats, weights: Floats) -> Floats:
    """Return the straight wall with the most votes in a Hough transform."""
    logs = np.log(np.clip(aside - _YAWS[:, None] * along, _NEAREST, _FARTHEST))
    grid = np.arange(math.log(_NEAREST), math.log(_FARTHEST) + 2 * _OFFSET_BIN, _OFFSET_BIN)
    cells = ((logs - grid[0]) / _OFFSET_BIN).round().astype(int)
    cells += len(grid) * np.arange(len(_YAWS))[:, None]
    votes = np.bincount(cells.ravel(), (weights * (logs > grid[0])).ravel(), len(grid) * len(_YAWS))
    votes = votes.reshape(len(_YAWS), -1) @ gaussian(grid - grid[:, None], _OFFSET_BIN)
    votes *= gaussian(_YAWS, 1.5 * _YAW_DEVIATION)[:, None]
    yaw, offset = np.unravel_index(votes.argmax(), votes.shape)
    return np.array([0, _YAWS[yaw], math.exp(grid[offset])])


def _fit_line(
    line: Floats, along: Floats, aside: Floats, weights: Floats, distances: Floats
) -> tuple[Floats, Floats]:
    """Refine a wall, which may curve as little as the trajectory's heading drifts."""
    design = np.vander(along, 3)
    prior = np.diag([_CURVATURE_DEVIATION**-2, _YAW_DEVIATION**-2, 1e-6])
    for _ in range(4):
        near = weights * gaussian((aside - design @ line) / distances, _FIT_WIDTH)
        near /= (_ON_PLANE * distances) ** 2
        line = np.linalg.solve(design.T * near @ design + prior, design.T @ (near * aside))
    return line, (aside - design @ line) / distances
