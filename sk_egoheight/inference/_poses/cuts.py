"""Finding the cuts in an edited video, across which nothing is smoothed or interpolated."""

import numpy as np
from scipy.ndimage import maximum_filter

from sk_egoheight.features._keypoints.tracking import KeypointTrack
from sk_egoheight.pose._stick_figure import body_sizes, limb_points

# At a cut, the joints jump off their course by this many sizes of the body (about 8 cm), and this
# many times as far as the course itself bends. A wild frame jumps there and back, which bends it.
_LEAST_JUMP, _LEAST_RATIO = 0.16, 3
# Video that repeats its frames jumps alike at each new one, so a cut must also be this many times
# the jumps within so many rows. In real clips, repeats reach 1.0, and cuts have 6 or more.
_LEAST_PROMINENCE, _NEARBY_ROWS = 1.5, 6
_PAUSE_SECONDS = 10.0  # Longer than any gap that is bridged, and than any smoothing.


def clock_with_pauses(times: np.ndarray, track: KeypointTrack) -> np.ndarray:
    """Return a video's `times` with a pause at each cut, so that each shot is fitted on its own."""
    points = limb_points(track.keypoints)
    left, right = points[:, ::2], points[:, 1::2]
    # Each pair's middle and width, which a mix-up of left and right leaves alone.
    pairs = np.dstack([(left + right) / 2, np.linalg.norm(left - right, axis=-1) / 2])
    intervals = np.diff(times[track.frames])
    velocities = np.diff(pairs, axis=0) / intervals[:, None, None]
    before, during, after = velocities[:-2], velocities[1:-1], velocities[2:]
    changes = np.linalg.norm([during - (before + after) / 2, after - before], axis=-1)
    jump, bend = np.ma.masked_invalid(changes).mean(axis=-1).filled(0)
    is_far = jump * intervals[1:-1] > _LEAST_JUMP * body_sizes(points)[2:-1]
    # The rows next to a jump show half of it, so they do not count.
    others = np.abs(np.arange(-_NEARBY_ROWS, _NEARBY_ROWS + 1)) > 1
    is_alone = jump > _LEAST_PROMINENCE * maximum_filter(jump, footprint=others, mode="constant")
    first_frames = track.frames[2:-1][is_far & is_alone & (jump > _LEAST_RATIO * bend)]
    return times + _PAUSE_SECONDS * np.searchsorted(first_frames, np.arange(len(times)), "right")
