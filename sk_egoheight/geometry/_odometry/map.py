"""Keyframe poses and landmarks, with the observations that they explain."""

import math
from copy import copy
from dataclasses import dataclass

import numpy as np

from sk_egoheight.geometry._camera import Camera, Floats, Integers, Mask
from sk_egoheight.geometry._odometry.tracking import Tracks

_MIN_DEPTH_SIGNIFICANCE = 6.0  # inverse depth over its deviation; less cannot carry the scale
_MIN_TRIANGULATION_ANGLE = math.radians(1)  # Noise in a pure rotation can give less.
_MAX_SQUARED_RESIDUAL = 12.0  # noise variances, as a track's mean; above it is an outlier


@dataclass(frozen=True)
class Observations:
    """What the keyframes saw, track after track. Keyframes are counted from 0."""

    track_ids: Integers  # (tracks,), ascending
    first: Integers  # (tracks,), the first keyframe of each
    last: Integers
    starts: Integers  # (tracks,), the row of each one's first observation
    rows: Floats  # (n, 5): see `measurements`

    @classmethod
    def of_keyframes(cls, tracks: Tracks) -> "Observations":
        kept = np.flatnonzero(np.isin(tracks.frames, tracks.keyframes))
        kept = kept[np.argsort(tracks.track_ids[kept], kind="stable")]
        ids, starts, counts = np.unique(
            tracks.track_ids[kept], return_index=True, return_counts=True
        )
        first = np.searchsorted(tracks.keyframes, tracks.frames[kept[starts]])
        rows = measurements(tracks, kept)
        return cls(ids, first, first + counts - 1, starts, rows)

    def seen_in(self, one: int, other: int) -> Integers:
        """Return the tracks that two keyframes share."""
        return np.flatnonzero((self.first <= min(one, other)) & (self.last >= max(one, other)))

    def at(self, tracks: Integers, keyframes: Integers | int) -> Floats:
        return self.rows[self.starts[tracks] + keyframes - self.first[tracks]]


def measurements(tracks: Tracks, chosen: Integers) -> Floats:
    """Return rows of x and y, and a, b and c that whiten an error in them.

    That is, (a x, b x + c y) has unit covariance.
    """
    xx, xy, yy = tracks.covariances[chosen].T
    c = (yy - xy * xy / xx) ** -0.5
    return np.column_stack([tracks.pixels[chosen], xx**-0.5, -xy / xx * c, c])


class Map:
    """A reconstruction of the keyframes from `first` to `last`, in a unit of length of its own.

    A landmark is an inverse depth along the ray of its observation in its anchor keyframe (Civera,
    Davison and Montiel, IEEE T-RO 2008). Unlike a position, that stays well behaved without
    parallax, so far corners and turns on the spot need no special case.
    """

    def __init__(self, observations: Observations, camera: Camera, keyframe: int) -> None:
        n_keyframes, n_tracks = observations.last.max() + 1, len(observations.first)
        self.observations, self.shape = observations, (camera.height, camera.width)
        self.first = self.last = keyframe
        self.rotations = np.tile(np.eye(3), (n_keyframes, 1, 1))
        self.centres = np.zeros((n_keyframes, 3))
        self.intrinsics = np.zeros(
            5
        )  # log focal length, k1, the principal point's offset, log aspect
        self.camera = camera
        self.anchors = np.full(n_tracks, -1)
        self.inverse_depths, self.prior_inverse_depths = np.ones((2, n_tracks))
        self.precisions = np.ones(n_tracks)  # of the inverse depths
        self.squared_residuals = np.zeros(n_tracks)  # whitened, as each track's mean
        self.noise_variance = 1.0  # the factor by which real errors exceed the tracker's estimate
        self.ends_at_zoom = False  # or at something that looked like one

    def __len__(self) -> int:
        return self.last - self.first + 1

    def copy(self) -> "Map":
        twin = copy(self)
        vars(twin).update({k: v.copy() for k, v in vars(self).items() if isinstance(v, np.ndarray)})
        return twin

    @property
    def camera(self) -> Camera:
        log_focal, k1, x, y, log_aspect = self.intrinsics.tolist()
        return Camera(*self.shape, math.exp(log_focal), k1, (x, y), math.exp(log_aspect))

    @camera.setter
    def camera(self, camera: Camera) -> None:
        self.intrinsics[:] = (
            math.log(camera.focal),
            camera.k1,
            *camera.offset,
            math.log(camera.aspect),
        )

    def edge(self, step: int) -> int:
        """Return the last keyframe for a `step` of 1, and the first for -1."""
        return self.last if step > 0 else self.first

    def spans(self, tracks: Integers) -> tuple[Integers, Integers]:
        """Return each track's first and last keyframe within the map."""
        first, last = self.observations.first[tracks], self.observations.last[tracks]
        return np.maximum(first, self.first), np.minimum(last, self.last)

    def tracks_through(self, first: int, last: int) -> Integers:
        """Return the tracks that these keyframes see, and that the map sees at least twice."""
        seen = self.observations
        lengths = np.minimum(seen.last, self.last) - np.maximum(seen.first, self.first)
        return np.flatnonzero((lengths > 0) & (seen.first <= last) & (seen.last >= first))

    def rays(self, tracks: Integers, keyframes: Integers | int) -> Floats:
        """Return the observed directions, in the keyframes' own axes."""
        return self.camera.rays(self.observations.at(tracks, keyframes)[:, :2])

    def directions(self, tracks: Integers) -> Floats:
        """Return the direction of each landmark from its anchor."""
        anchors = self.anchors[tracks]
        return np.einsum("nij,nj->ni", self.rotations[anchors], self.rays(tracks, anchors))

    def is_inlier(self, tracks: Integers) -> Mask:
        return self.squared_residuals[tracks] < _MAX_SQUARED_RESIDUAL * self.noise_variance

    def is_triangulated(self, tracks: Integers) -> Mask:
        significance = self.inverse_depths[tracks] * np.sqrt(self.precisions[tracks])
        first, last = self.spans(tracks)
        baselines = np.cross(self.centres[last] - self.centres[first], self.directions(tracks))
        angles = self.inverse_depths[tracks] * np.linalg.norm(baselines, axis=1)
        precise = (significance > _MIN_DEPTH_SIGNIFICANCE) & (angles > _MIN_TRIANGULATION_ANGLE)
        return self.is_inlier(tracks) & precise

    def anchor_new_tracks(self, keyframe: int, inverse_depth: float) -> None:
        """Start a landmark at this depth for each track of the keyframe that has none."""
        tracks = self.observations.seen_in(keyframe, keyframe)
        tracks = tracks[self.anchors[tracks] < 0]
        self.anchors[tracks] = keyframe
        self.inverse_depths[tracks] = self.prior_inverse_depths[tracks] = inverse_depth
        self.precisions[tracks] = inverse_depth**-2

    def anchor_at_templates(self) -> None:
        """Move each anchor to the track's first keyframe, whose template defines the landmark."""
        tracks = self.tracks_through(self.first, self.last)
        anchors = self.spans(tracks)[0]
        baselines = self.centres[self.anchors[tracks]] - self.centres[anchors]
        seen = self.directions(tracks) + self.inverse_depths[tracks, None] * baselines
        self.inverse_depths[tracks] /= np.linalg.norm(seen, axis=1)
        self.anchors[tracks] = anchors

    def triangulate(self, tracks: Integers, keyframe: int) -> None:
        """Set inverse depths from the anchors and one more keyframe."""
        rays = self.rays(tracks, keyframe) @ self.rotations[keyframe].T
        baselines = np.cross(rays, self.centres[self.anchors[tracks]] - self.centres[keyframe])
        offsets = np.cross(rays, self.directions(tracks))
        prior = self.prior_inverse_depths[tracks]
        prior_weight = (self.camera.focal * prior) ** -2.0  # as much as one pixel of parallax
        found = prior_weight * prior - (offsets * baselines).sum(1)
        self.inverse_depths[tracks] = np.maximum(found / (prior_weight + (baselines**2).sum(1)), 0)
