"""How the picture moved from each frame to the next, and where frames were cut out."""

from dataclasses import dataclass, replace

import numpy as np

from sk_egoheight.geometry._camera import Floats, Images, Integers
from sk_egoheight.geometry._odometry.tracking import Tracks, track_corners

# A jump cut ends tracks at this many times the rate of the steps around it, and moves the picture
# as many times as far. No step of 16 uncut real clips does both, since a turn lasts longer.
_JUMP = 2.0
# Past this factor, and with under this share of the tracks left, nothing tells how much is missing.
_LONG_JUMP, _LONG_JUMP_SURVIVAL = 3.0, 0.5
_MIN_SURVIVAL = 0.1  # share of the tracks; it keeps the rate finite where they all end
_QUIET_LOSS, _QUIET_PARALLAX = 0.05, 0.5  # share and pixels a step: the noise of a still camera
_NEIGHBOURS = np.array([-2, -1, 1, 2])  # steps
# Pairs of frames, counted from a step's first, that skip one or two spoiled frames beside it.
_DETOURS = np.array([(-1, 1), (0, 2), (-2, 1), (0, 3)])
# The best pair keeps 0.65 of its tracks or more around spoiled frames, and up to 0.55 around a cut.
_DETOUR_SURVIVAL = 0.6


@dataclass(frozen=True)
class Timeline:
    """The frames that were used, and the steps between them."""

    indices: Integers
    parallax: Floats  # (n - 1,), pixels; NaN where all tracks end
    survival: Floats  # (n - 1,), the share of the tracks that go on; NaN where it means nothing

    @classmethod
    def of(cls, indices: Integers, tracks: Tracks) -> "Timeline":
        since_keyframe = tracks.parallax[:-1].copy()
        since_keyframe[tracks.keyframes[tracks.keyframes < len(since_keyframe)]] = 0
        return cls(indices, np.abs(tracks.parallax[1:] - since_keyframe), tracks.survival)

    @classmethod
    def join(cls, parts: list["Timeline"]) -> "Timeline":
        """Join those of consecutive windows. Between two that share no frame is a cut."""
        indices = np.unique(np.concatenate([part.indices for part in parts]))
        parallax, survival = np.full((2, len(indices) - 1), np.nan)
        for part in parts:
            steps = np.searchsorted(indices, part.indices[:-1])
            parallax[steps], survival[steps] = part.parallax, part.survival
        return cls(indices, parallax, survival)

    def between(self, first: int, last: int) -> "Timeline":
        """Return the part from one frame of the video to another."""
        start, stop = np.searchsorted(self.indices, [first, last + 1])
        steps = slice(start, max(stop - 1, start))
        return Timeline(self.indices[start:stop], self.parallax[steps], self.survival[steps])

    def steps_of(self, frames: Integers) -> Integers:
        return np.searchsorted(self.indices, frames[:-1])

    def cut_seconds(self, clock: Floats) -> Floats:
        """Return the time that each step skips with no gap in the clock: infinite if unknown."""
        spans = np.diff(clock[self.indices])
        lengths = np.maximum(spans / np.median(spans), 1)
        losses = -np.log(np.maximum(self.survival, _MIN_SURVIVAL))
        loss_ratio = _over_neighbours(losses / lengths + _QUIET_LOSS)
        parallax_ratio = _over_neighbours(np.nan_to_num(self.parallax) / lengths + _QUIET_PARALLAX)
        is_jump = (loss_ratio > _JUMP) & ((parallax_ratio > _JUMP) | np.isnan(self.parallax))
        is_long = (loss_ratio > _LONG_JUMP) & (self.survival < _LONG_JUMP_SURVIVAL)
        return np.where(is_jump, np.where(is_long, np.inf, parallax_ratio * spans), 0)

    def without_false_cuts(self, images: Images, clock: Floats) -> "Timeline":
        """Clear the long cuts that only a flash, a blur or a passing hand made.

        The frames on either side of those still match each other, as those around a cut do not.
        """
        if not len(self.survival):
            return self
        survival = self.survival.copy()
        for step in np.flatnonzero(np.isinf(self.cut_seconds(clock))):
            pairs = np.clip(step + _DETOURS, 0, len(images) - 1)
            if any(track_corners(images[pair]).survival[0] > _DETOUR_SURVIVAL for pair in pairs):
                survival[step] = np.nan
        return replace(self, survival=survival)


def _over_neighbours(values: Floats) -> Floats:
    around = np.abs(np.arange(len(values))[:, None] + _NEIGHBOURS)
    return values / np.median(values.take(around, mode="clip"), axis=1)
