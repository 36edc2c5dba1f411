"""Finding the ground under a reconstruction, among tables and reflections."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from sk_egoheight.geometry._camera import DOWN, Floats, Images, Mask, Trajectory, unit
from sk_egoheight.geometry._odometry.reconstruction import Reconstruction
from sk_egoheight.geometry._scene.hough import path_weights, vote_for_ground
from sk_egoheight.geometry._scene.surface import Surface, fit_surface
from sk_egoheight.geometry._scene.sweep import Search, SurfacePoints, sweep_plane
from sk_egoheight.geometry._signals import trend

_GRAZING = 0.1  # sine; nearer the horizon, a point says little of the ground
_WIDE, _CLOSE = Search(4.0, 7, _GRAZING), Search(1.3, 16, _GRAZING)
_MIN_LANDMARKS, _NEAREST_LANDMARKS = 10, 300
_GUESS_FRAMES = 20  # over which the first guess at the height is smoothed
_GUESS_QUANTILE = 0.8  # of the landmarks' drops: most of them stand on the ground or above it
_HEIGHT_OVER_DISTANCE = 0.5  # the camera's height over the median landmark's distance, roughly
_ON_SURFACE, _OFF_SURFACE = 0.035, 0.15  # camera heights: within the noise, and clearly beyond
_MIN_SUPPORT = 8.0  # votes; fewer lie on some surface by chance
_MIN_CONTRAST = 2.2  # squared support over all votes; a chance alignment stays under it
_MIN_LOWER_SHARE = 0.15  # of a surface's support, for the votes beneath it to call it furniture
# Shares of a surface that lie on the path: a table has less than the first, a floor often more
# than the second.
_FURNITURE_SHARE, _WALKED_SHARE = 0.11, 0.25
_MIN_MIRROR_SHARE = 0.3  # a glossy floor's support over its reflection's; a passer-by has less
_REFLECTION = (0.19, 0.48)  # a glossy floor's depth, against that of the ceiling that it mirrors


@dataclass(frozen=True)
class Ground:
    """A surface with the points that were weighed for it, in axes whose y is roughly down."""

    trajectory: Trajectory
    points: SurfacePoints
    surface: Surface
    depths: Floats  # (m,), of the points beneath it, in camera heights
    slips: Mask  # (n,), where the scale or the height jumps too far to be believed
    error: float  # relative deviation of the path's length over the camera's height

    @property
    def inliers(self) -> SurfacePoints:
        return self.points[np.abs(self.depths) < _ON_SURFACE]

    @property
    def beneath(self) -> SurfacePoints:
        return self.points[self.depths > _OFF_SURFACE]

    @cached_property
    def support(self) -> float:
        """The votes on the surface, less those that walls and clutter would put at any level."""
        just_above = self.points[(self.depths < -_ON_SURFACE) & (self.depths > -_OFF_SURFACE)]
        return float(self.inliers.votes.sum() - just_above.votes.sum() / 2)

    @property
    def is_clear(self) -> bool:
        needed = max(_MIN_SUPPORT, np.sqrt(_MIN_CONTRAST * self.points.votes.sum()))
        return self.support > needed

    @property
    def stands_on_another(self) -> bool:
        """Whether much shows beneath the surface, or more of the path does than on it."""
        if self.beneath.votes.sum() > _MIN_LOWER_SHARE * max(self.support, _MIN_SUPPORT):
            return True
        on, under = (self.path_votes(points).sum() for points in (self.inliers, self.beneath))
        return bool(under > max(on, _MIN_SUPPORT))

    @property
    def mirroring(self) -> SurfacePoints:
        """The points at the depth of a glossy floor, if this surface is the ceiling in it."""
        return self.points[(_REFLECTION[0] < 1 + self.depths) & (_REFLECTION[1] > 1 + self.depths)]

    @property
    def walked_share(self) -> float:
        """How much of the surface lies on the path."""
        return float(self.path_votes(self.inliers).sum() / (self.inliers.votes.sum() + 1e-9))

    def path_votes(self, points: SurfacePoints) -> Floats:
        """Return the points' votes, counted only as far as they lie on the path."""
        return points.votes * path_weights(points, self.trajectory)


class GroundSearch:
    """The surfaces that one reconstruction shows in the direction `down`."""

    def __init__(self, half_images: Images, reconstruction: Reconstruction, down: Floats) -> None:
        self._half_images, self._support = half_images, reconstruction.support
        axes, found = axes_about(down), reconstruction.trajectory
        self._trajectory = found.transformed(axes)
        frames = reconstruction.point_frames
        offsets = (reconstruction.points - found.centres[frames]) @ axes.T
        errors = reconstruction.point_errors
        landmarks = SurfacePoints(frames, offsets, errors, np.ones(len(frames)))
        self._landmarks = landmarks[unit(offsets)[:, 1] > _GRAZING]

    @cached_property
    def strongest(self) -> Ground | None:
        """The best-supported surface, from a wide search."""
        if len(self._landmarks.frames) < _MIN_LANDMARKS:
            return None
        guesses = self._guess_heights()
        return self._vote(self._sweep(np.tile(DOWN, (len(guesses), 1)), guesses, _WIDE), guesses)

    def floor(self) -> Ground | None:
        """Return the surface that is walked on, or None if none is clear."""
        if (wide := self.strongest) is None:
            return None
        ground = self._refine(wide)
        if ground.walked_share < _FURNITURE_SHARE:
            if wide.stands_on_another:
                drop = 1 + np.median(wide.depths[wide.depths > _OFF_SURFACE])
                lower = self._vote(wide.beneath, drop * wide.surface.heights)
                ground = self._refine(lower) if lower.is_clear else lower
        elif wide.path_votes(wide.mirroring).sum() > _MIN_SUPPORT:
            above = self.floor_above(wide)
            if above and above.walked_share > _WALKED_SHARE:
                ground = above if above.support > _MIN_MIRROR_SHARE * ground.support else ground
        return ground if ground.is_clear else None

    def floor_above(self, reflection: Ground) -> Ground | None:
        """Return the glossy floor in which this surface would be the mirrored ceiling."""
        middle = float(np.sqrt(np.prod(_REFLECTION)))
        guesses = middle * reflection.surface.heights
        search = Search(_REFLECTION[1] / middle, _CLOSE.per_frame, _GRAZING)
        points = self._sweep(reflection.surface.normals, guesses, search)
        depths = reflection.surface.depths(points, self._trajectory, points.frames)
        mirroring = replace(reflection, points=points, depths=depths).mirroring
        ground = self._refine(self._vote(mirroring, guesses))
        return ground if ground.is_clear else None

    def _guess_heights(self) -> Floats:
        frames, drops = self._landmarks.frames, self._landmarks.offsets[:, 1]
        clock = np.arange(len(self._trajectory), dtype=float)
        stations = clock[:: _GUESS_FRAMES // 2]
        nearest = np.argsort(np.abs(frames - stations[:, None]), kind="stable")
        logs = np.log(np.quantile(drops[nearest[:, :_NEAREST_LANDMARKS]], _GUESS_QUANTILE, axis=1))
        return np.exp(trend(np.interp(clock, stations, logs), clock, _GUESS_FRAMES))

    def _sweep(self, normals: Floats, distances: Floats, search: Search) -> SurfacePoints:
        patches = sweep_plane(self._half_images, self._trajectory, normals, distances, search)
        return self._landmarks + patches

    def _vote(self, points: SurfacePoints, guesses: Floats) -> Ground:
        return self._fit(vote_for_ground(points, self._trajectory, guesses, self._support), points)

    def _refine(self, ground: Ground) -> Ground:
        surface = ground.surface
        return self._fit(surface, self._sweep(surface.normals, surface.distances, _CLOSE))

    def _fit(self, start: Surface, points: SurfacePoints) -> Ground:
        fit = fit_surface(start, points, self._trajectory, self._support)
        return Ground(self._trajectory, points, *fit)


def axes_about(downs: Floats) -> Floats:
    """Return rotations whose rows are level, down and level, for directions that are alike."""
    reference = np.eye(3)[np.abs(downs.reshape(-1, 3)[0]).argmin()]
    east = unit(np.cross(downs, reference))
    return np.stack([east, downs, np.cross(east, downs)], axis=-2)


def level(ground: Ground) -> tuple[Trajectory, Floats]:
    """Return the trajectory and the inliers, as they would be on flat ground with no drift.

    The unit is the camera's median height. The y axis is down, and the ground is at y = 1.
    """
    trajectory, surface, inliers = ground.trajectory, ground.surface, ground.inliers
    units = np.exp(surface.log_scales)
    units *= np.median(surface.distances / units)
    rotations = axes_about(surface.normals)
    steps = np.einsum("nij,nj->ni", rotations[1:], trajectory.displacements) / units[1:, None]
    centres = np.cumsum(np.vstack([np.zeros(3), steps]), axis=0)
    centres[:, 1] = 1 - surface.distances / units
    frames = inliers.frames
    offsets = np.einsum("nij,nj->ni", rotations[frames], inliers.offsets) / units[frames, None]
    levelled = Trajectory(rotations @ trajectory.rotations, centres, trajectory.camera)
    return levelled, centres[frames] + offsets


def level_roughly(found: Reconstruction, down: Floats) -> Trajectory:
    """Return the trajectory with y along `down`, in units of a guess at the camera's height."""
    path = found.trajectory
    distances = np.linalg.norm(found.points - path.centres[found.point_frames], axis=1)
    height = _HEIGHT_OVER_DISTANCE * np.median(distances) if len(distances) else 1
    return replace(path, centres=path.centres / height).transformed(axes_about(down))
