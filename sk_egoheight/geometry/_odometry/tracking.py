"""Corners followed from frame to frame, with keyframes chosen by parallax."""

from dataclasses import dataclass

import numpy as np

from sk_egoheight.geometry._camera import Camera, Floats, Images, Integers, Mask, parallax_angles
from sk_egoheight.geometry._odometry.corners import (
    MIN_CORNERS,
    Pyramid,
    extrapolate,
    find_corners,
    flow,
    global_translation,
    is_inside,
    is_rigid,
    match_descriptors,
)
from sk_egoheight.geometry._odometry.occlusion import find_occlusion
from sk_egoheight.geometry._odometry.templates import Templates

MAX_TRACK_KEYFRAMES = 24  # This bounds the bandwidth of bundle adjustment.
_MAX_CORNERS = 400
_MIN_CORRELATION = 0.7  # with the template; below it the corner is lost
_STALE_CORRELATION = 0.88  # Below it, the template is cut again.
_STALE_WARP = 0.3  # distance from the identity, past which resampling blurs the comparison
_MAX_CORRECTION = 2.5  # pixels between flow and template; further apart, they found two corners
_MAX_DEVIATION = 2.0  # pixels; a corner that is located less precisely is dropped
_NOISE_CORRELATION = 8.0  # pixels that share their noise, through blur and compression
_BASE_DEVIATION = 0.15  # pixels; what a rigid scene and a one-term lens leave unexplained
_DRIFT_DEVIATION = 0.03  # pixels a frame, by which even an aligned track drifts
_RETRY_SURVIVAL, _MATCH_SURVIVAL = 0.7, 0.35  # shares below which a harder search is worth its time
_CUT_SURVIVAL = 0.5  # share of corners that can find a match by chance, even across a cut
_GAP_INTERVALS = 4.5  # times the usual interval, from which frames are missing, not just late
_KEYFRAME_PARALLAX = 8.0  # pixels that rotation leaves unexplained, at the upper quartile
_KEYFRAME_SURVIVAL = 0.75  # share of the last keyframe's tracks, below which new ones are needed
_FAINT_VARIANCE = 0.2  # square pixels, past which compression drags a corner along with its block
_NOMINAL_FOV = 70.0  # degrees; a wrong one only adds keyframes


@dataclass(frozen=True)
class Tracks:
    """Observations, frame after frame. A track starts in a keyframe and has no gaps."""

    frames: Integers
    track_ids: Integers
    pixels: Floats  # (n, 2)
    covariances: Floats  # (n, 3): xx, xy and yy
    keyframes: Integers
    parallax: Floats  # of each frame against the keyframe before it, in pixels; NaN after a cut
    is_split: bool = False  # Whether the frame is a split screen with no main picture.

    @property
    def survival(self) -> Floats:
        """The share of each frame's tracks that the next frame has too."""
        count, ends = len(self.parallax), np.zeros(self.track_ids.max(initial=0) + 1, int)
        np.maximum.at(ends, self.track_ids, self.frames)
        going_on = np.bincount(self.frames, ends[self.track_ids] > self.frames, count)
        return (going_on / np.maximum(np.bincount(self.frames, minlength=count), 1))[:-1]


def track_corners(images: Images, times: Floats | None = None) -> Tracks:
    """Follow corners through grey frames of one size. `times` tell where frames are missing."""
    intervals = np.ones(len(images)) if times is None else np.diff(times, prepend=times[0])
    after_gap = intervals > _GAP_INTERVALS * np.median(intervals)
    tracker = _Tracker(Camera.from_fov(images[0].shape, _NOMINAL_FOV))
    hidden, is_split = find_occlusion(images)
    steps = list(map(tracker.advance, (Pyramid(image, hidden) for image in images), after_gap))
    track_ids, pixels, covariances, is_keyframe, parallax = zip(*steps, strict=True)
    return Tracks(
        np.repeat(np.arange(len(images)), [len(ids) for ids in track_ids]),
        np.concatenate(track_ids),
        np.concatenate(pixels),
        np.concatenate(covariances),
        np.flatnonzero(is_keyframe),
        np.array(parallax),
        is_split,
    )


class _Tracker:
    """Every array has one row for each slot of the templates."""

    def __init__(self, camera: Camera) -> None:
        self.camera, self.templates = camera, Templates(_MAX_CORNERS)
        self.view: Pyramid | None = None
        self.alive = np.zeros(_MAX_CORNERS, bool)
        self.track_ids, self.keyframe_counts = np.zeros((2, _MAX_CORNERS), np.int64)
        self.pixels, self.velocities = np.zeros((2, _MAX_CORNERS, 2))
        self.keyframe_rays = np.zeros((_MAX_CORNERS, 3))
        # The error against the template, and that which earlier templates left behind.
        self.covariances, self.inherited = np.zeros((2, _MAX_CORNERS, 3))
        self.next_id = self.keyframe_size = 0

    def advance(
        self, view: Pyramid, after_gap: bool
    ) -> tuple[Integers, Floats, Floats, bool, float]:
        """Return the frame's observations, whether it is a keyframe, and its parallax."""
        if self.view is not None and self.alive.any():
            self._follow(self.view, view, after_gap)
        self.view = view
        parallax = self._parallax()
        thinned = self.alive.sum() <= _KEYFRAME_SURVIVAL * self.keyframe_size
        is_keyframe = thinned or not parallax < _KEYFRAME_PARALLAX
        if is_keyframe:
            self._replenish(view)
        observed = [self._observations(self.alive)]
        if is_keyframe:
            observed.append(self._observations(self._renew_old_tracks(view)))
        track_ids, pixels, covariances = map(np.concatenate, zip(*observed, strict=True))
        return track_ids, pixels, covariances, is_keyframe, parallax

    def _observations(self, slots: Mask) -> tuple[Integers, Floats, Floats]:
        covariances = self.covariances[slots] + self.inherited[slots]
        covariances[:, ::2] += _BASE_DEVIATION**2
        return self.track_ids[slots], self.pixels[slots], covariances

    def _follow(self, before: Pyramid, after: Pyramid, after_gap: bool) -> None:
        slots = np.flatnonzero(self.alive)
        corners, moved = self.pixels[slots], self.pixels[slots]
        correlations = np.zeros(len(slots))

        def search(guesses: Floats | None) -> None:
            lost = correlations == 0
            if guesses is not None and lost.any():
                flowed = flow(before, after, corners[lost], guesses[lost])
                moved[lost], correlations[lost] = self._align(after, slots[lost], flowed)

        search(corners + self.velocities[slots] + global_translation(before, after))
        if (found := correlations > 0).mean() < _RETRY_SURVIVAL:
            guesses = extrapolate(corners[found], moved[found], corners)
            search(corners if guesses is None else guesses)
        if (correlations > 0).mean() < _MATCH_SURVIVAL:
            search(extrapolate(*match_descriptors(before, after), corners))
        found = correlations > 0
        may_be_cut = found.mean() < _CUT_SURVIVAL or found.sum() < MIN_CORNERS
        # Over a gap, a few corners can each land on the next like one, and so hide the travel.
        if may_be_cut and (after_gap or not is_rigid(corners[found], moved[found])):
            self.alive[:] = False
            return
        self.alive[slots], self.pixels[slots] = found, moved
        self.velocities[slots] = moved - corners - (moved - corners)[found].mean(0)
        self.inherited[slots, ::2] += _DRIFT_DEVIATION**2
        warped = np.linalg.norm(self.templates.warps[slots] - np.eye(2), axis=(1, 2)) > _STALE_WARP
        stale = slots[found & (warped | (correlations < _STALE_CORRELATION))]
        self.templates.store(after.smooth, stale, self.pixels[stale])
        self.inherited[stale] += self.covariances[stale]
        self.covariances[stale] = 0

    def _align(self, view: Pyramid, slots: Integers, flowed: Floats) -> tuple[Floats, Floats]:
        """Return where the templates fit, and their correlations: 0 for those that do not."""
        pixels, warps = flowed.copy(), self.templates.warps[slots]
        correlations, covariances = self.templates.align(view.smooth, slots, pixels)
        covariances = _NOISE_CORRELATION * covariances
        variances = covariances[:, 0] + covariances[:, 2]
        self.covariances[slots] = covariances * (1 + variances[:, None] / _FAINT_VARIANCE)
        found = (correlations > _MIN_CORRELATION) & is_inside(view, pixels)
        found &= np.hypot(*(pixels - flowed).T) < _MAX_CORRECTION
        found &= variances < _MAX_DEVIATION**2
        self.templates.warps[slots[~found]] = warps[~found]
        return pixels, np.where(found, correlations, 0)

    def _parallax(self) -> float:
        if not self.alive.any():
            return np.nan
        now, then = self.camera.rays(self.pixels[self.alive]), self.keyframe_rays[self.alive]
        residuals = parallax_angles(then, now)
        return float(self.camera.focal * np.sort(residuals)[3 * len(residuals) // 4])

    def _replenish(self, view: Pyramid) -> None:
        free = np.flatnonzero(~self.alive)
        corners = find_corners(view, self.pixels[self.alive], len(free))
        slots = free[: len(corners)]
        self.pixels[slots] = corners
        self.velocities[slots] = 0
        if self.alive.any():  # A new corner moves much as its nearest neighbour does.
            others = self.pixels[self.alive]
            nearest = ((others**2).sum(1) - 2 * corners @ others.T).argmin(1)
            self.velocities[slots] = self.velocities[self.alive][nearest]
        self._start_tracks(view, slots)
        self.keyframe_counts += 1
        self.keyframe_size = int(self.alive.sum())
        self.keyframe_rays = self.camera.rays(self.pixels)

    def _renew_old_tracks(self, view: Pyramid) -> Mask:
        """End the longest tracks, and start new ones on the same corners."""
        # Their lengths differ, or they would all end together and break the map.
        limits = MAX_TRACK_KEYFRAMES - self.track_ids % (MAX_TRACK_KEYFRAMES // 2)
        old = self.alive & (self.keyframe_counts >= limits)
        self._start_tracks(view, np.flatnonzero(old))
        self.keyframe_counts[old] = 1
        return old

    def _start_tracks(self, view: Pyramid, slots: Integers) -> None:
        self.templates.store(view.smooth, slots, self.pixels[slots])
        self.alive[slots] = True
        self.track_ids[slots] = self.next_id + np.arange(len(slots))
        self.next_id += len(slots)
        self.covariances[slots] = self.inherited[slots] = self.keyframe_counts[slots] = 0
