"""From tracks to reconstructions: a pose for every frame, the landmarks, and the lens."""

import itertools
import math
from dataclasses import dataclass, replace

import numpy as np

from sk_egoheight.geometry._camera import Camera, Floats, Integers, Trajectory, nearest_rotation
from sk_egoheight.geometry._odometry.bundle import adjust, update_noise
from sk_egoheight.geometry._odometry.lens import (
    LensEstimate,
    LensPrior,
    focal_drift,
    most_precise,
    pool_lenses,
)
from sk_egoheight.geometry._odometry.map import Map, Observations, measurements
from sk_egoheight.geometry._odometry.mapping import build_maps
from sk_egoheight.geometry._odometry.resection import FINE_WIDTHS, Pose, resect
from sk_egoheight.geometry._odometry.tracking import Tracks

_ITERATIONS = 12
# Quantile of the residuals that sets the final robust loss. On plain walls most tracks follow
# compression artefacts, so the median is too high.
_NOISE_QUANTILE = 0.2
_POOR_GUESS = 0.1  # change of the log focal length or k1, past which the maps are rebuilt
_SUBMAPS, _SUBMAP_SHARE = 4, 0.35  # of a map. They overlap, so one lies on each side of a zoom.
_MIN_SUBMAP_KEYFRAMES, _SUBMAP_ITERATIONS = 6, 4
_SHARED_DEPTH_ERROR = 0.007  # relative; the floor on a landmark's error, however many views it has


@dataclass(frozen=True)
class Reconstruction:
    """Consecutive frames that share one unit of length."""

    frames: Integers
    trajectory: Trajectory
    points: Floats  # (m, 3), the triangulated landmarks
    point_frames: Integers  # (m,), the place in `frames` of the middle of each one's track
    point_errors: Floats  # (m,), the relative deviation of each one's distance
    support: Floats  # (n,), the precision with which tracks carry the log scale through a frame
    lens: LensEstimate  # from the footage alone, even where the field of view was stated
    zooms: bool  # It was not all filmed through one lens.

    def __getitem__(self, part: slice) -> "Reconstruction":
        kept = (part.start <= self.point_frames) & (self.point_frames < part.stop)
        return replace(
            self,
            frames=self.frames[part],
            trajectory=self.trajectory[part],
            points=self.points[kept],
            point_frames=self.point_frames[kept] - part.start,
            point_errors=self.point_errors[kept],
            support=self.support[part],
        )


def reconstruct(tracks: Tracks, shape: tuple[int, int], fov: float | None) -> list[Reconstruction]:
    """Reconstruct frames of this shape, in as few parts as the tracks allow."""
    if not len(tracks.frames):
        return []
    prior = LensPrior.around(shape, fov)
    observations = Observations.of_keyframes(tracks)
    maps, lenses = _map(observations, prior, prior.start)
    if not maps:
        return []
    # In a picture that was neither cropped nor stretched, allowing for that only adds noise.
    free = pool_lenses([adjust(map_.copy(), prior.freeing(), _ITERATIONS).lens for map_ in maps])
    if free.is_off_centre or free.is_stretched:
        prior = prior.freeing(free.is_off_centre, free.is_stretched)
        guess = replace(
            free.camera,
            offset=free.camera.offset if free.is_off_centre else prior.start.offset,
            aspect=free.camera.aspect if free.is_stretched else prior.start.aspect,
        )
        maps, lenses = _map(observations, prior, guess)
    elif len(maps) > 1:
        camera = most_precise(lenses).camera
        change = math.log(camera.focal / prior.start.focal), camera.k1 - prior.k1
        if np.abs(change).max() > _POOR_GUESS:  # The wrong lens may be what broke the map.
            maps, lenses = _map(observations, prior, camera)
    reconstructions = []
    for map_, lens in zip(maps, lenses, strict=True):
        parts = _submap_lenses(map_, prior)
        zooms = any(one.differs_from(other) for one, other in itertools.combinations(parts, 2))
        if fov:
            map_.camera = map_.camera.with_fov(fov)
            adjust(map_, prior.with_fixed_fov(), _ITERATIONS)
        elif lens is not (best := most_precise(lenses)) and not lens.differs_from(best):
            lens = best
            map_.camera = lens.camera
            adjust(map_, None, _ITERATIONS)
        frames, trajectory = _locate_frames(map_, tracks)
        points = _landmarks(map_, tracks.keyframes - frames[0], len(frames))
        lens = replace(lens.doubted_by(free), drift=focal_drift(parts))
        reconstructions.append(Reconstruction(frames, trajectory, *points, lens, zooms))
    return reconstructions


def _map(
    observations: Observations, prior: LensPrior, guess: Camera
) -> tuple[list[Map], list[LensEstimate]]:
    maps, lenses = build_maps(observations, prior, guess), []
    for map_ in maps:
        update_noise(map_, map_.tracks_through(map_.first, map_.last), _NOISE_QUANTILE)
        lenses.append(replace(adjust(map_, prior, _ITERATIONS).lens, beside_zoom=map_.ends_at_zoom))
    return maps, lenses


def _submap_lenses(map_: Map, prior: LensPrior) -> list[LensEstimate]:
    """Find the lens of each submap by itself, which exposes a zoom too slow to end the map."""
    length, lenses = round(_SUBMAP_SHARE * len(map_)), []
    if length < _MIN_SUBMAP_KEYFRAMES:
        return []
    for first in np.linspace(map_.first, map_.last - length, _SUBMAPS).astype(int).tolist():
        submap = map_.copy()
        submap.first, submap.last = first, first + length
        submap.anchor_at_templates()
        lenses.append(adjust(submap, prior, _SUBMAP_ITERATIONS).lens)
    return lenses


def _locate_frames(map_: Map, tracks: Tracks) -> tuple[Integers, Trajectory]:
    """Pose the frames between the keyframes, and those after the last if the map ends with them."""
    keyframes, camera, seen = tracks.keyframes, map_.camera, map_.observations
    following = np.append(keyframes, len(tracks.parallax))[map_.last + 1]
    is_cut = following == len(tracks.parallax) or math.isnan(tracks.parallax[following])
    frames = np.arange(keyframes[map_.first], following if is_cut else keyframes[map_.last] + 1)
    latest = np.searchsorted(keyframes, frames, "right") - 1
    rotations, centres = map_.rotations[latest], map_.centres[latest]
    bounds = np.searchsorted(tracks.frames, np.append(frames, frames[-1] + 1))
    for i in np.flatnonzero(keyframes[latest] != frames):
        rows = np.arange(bounds[i], bounds[i + 1])
        chosen = np.searchsorted(seen.track_ids, tracks.track_ids[rows])
        inliers = map_.is_inlier(chosen)
        rows, chosen = rows[inliers], chosen[inliers]
        products = map_.rays(chosen, latest[i]).T @ camera.rays(tracks.pixels[rows])
        guess = Pose(rotations[i] @ nearest_rotation(products), centres[i - 1])
        pose = resect(map_, chosen, measurements(tracks, rows), guess, FINE_WIDTHS)
        rotations[i], centres[i] = pose.rotation, pose.centre
    return frames, Trajectory(rotations, centres, camera)


def _landmarks(
    map_: Map, places: Integers, n_frames: int
) -> tuple[Floats, Integers, Floats, Floats]:
    """Return those fields of a `Reconstruction`, given each keyframe's place among its frames."""
    chosen = map_.tracks_through(map_.first, map_.last)
    chosen = chosen[map_.is_triangulated(chosen)]
    inverse_depths = map_.inverse_depths[chosen]
    first, last = map_.spans(chosen)
    points = map_.centres[first] + map_.directions(chosen) / inverse_depths[:, None]
    errors = 1 / (inverse_depths * np.sqrt(map_.precisions[chosen]))
    inner = np.arange(map_.first + 1, map_.last)
    passes = (first < inner[:, None]) & (inner[:, None] < last)
    support = passes @ (1 / (errors**2 + _SHARED_DEPTH_ERROR**2))
    support = np.interp(np.arange(n_frames), places[inner], support)
    return points, (places[first] + places[last]) // 2, errors, support
