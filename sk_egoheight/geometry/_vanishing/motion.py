"""What the picture's motion tells where the lines do not: the lens, and a turn across a gap."""

import numpy as np

from sk_egoheight.geometry._camera import nearest_rotation, parallax_angles, unit
from sk_egoheight.geometry._footage import MIN_SIDE, SIDE
from sk_egoheight.geometry._odometry.corners import MIN_CORNERS
from sk_egoheight.geometry._odometry.lens import most_precise
from sk_egoheight.geometry._odometry.reconstruction import reconstruct
from sk_egoheight.geometry._odometry.tracking import track_corners
from sk_egoheight.geometry._vanishing.lens import rays
from sk_egoheight.geometry._vanishing.lines import shrunk

_LENS_FRAMES, _LONGEST_STEP = 100, 3  # Ten seconds of usual video, at the odometry's rate.
_LOOSEST_FOV = np.radians(2.5)  # deviation past which the odometry cannot tell a lens to 5 degrees
_TURN_SIDE = 320  # pixels; a turn is needed only roughly
# Radians of parallax in all. Travel over the ground passes for a turn of a few times as much.
_MOST_PARALLAX = np.radians(6)


def fov_from_motion(images: list[np.ndarray]) -> float | None:
    """Return the field of view that the odometry finds, if it is one lens and is precise."""
    spaced = images[:: min(len(images) // _LENS_FRAMES + 1, _LONGEST_STEP)]
    first = max(len(spaced) - _LENS_FRAMES, 0) // 2
    frames = np.array([shrunk(image, SIDE) for image in spaced[first : first + _LENS_FRAMES]])
    if min(frames.shape[1:]) < MIN_SIDE:
        return None
    parts = reconstruct(track_corners(frames), frames.shape[1:], None)
    if not parts:
        return None
    lens = most_precise(part.lens for part in parts)
    if any(part.zooms or part.lens.differs_from(lens) for part in parts):
        return None
    deviation = lens.error_of(None) * np.sin(np.radians(lens.camera.fov))
    return lens.camera.fov if deviation < _LOOSEST_FOV else None


def rotation_across(images: list[np.ndarray], lens: np.ndarray) -> np.ndarray:
    """Return the matrix that takes a row vector from the first frame's axes to the last one's.

    Where the picture cannot be followed, the camera is taken not to turn.
    """
    frames = np.array([shrunk(image, _TURN_SIDE) for image in images])
    sides, rotation, parallax = np.array(frames.shape[:0:-1]), np.eye(3), 0.0
    if sides.min() < MIN_SIDE:
        return rotation
    tracks = track_corners(frames)
    sights = unit(rays(lens, (2 * tracks.pixels + 1 - sides) / sides.max()))
    bounds = np.searchsorted(tracks.frames, range(1, len(frames)))
    ids, views = np.split(tracks.track_ids, bounds), np.split(sights, bounds)
    for frame in range(1, len(frames)):
        _, i, j = np.intersect1d(ids[frame - 1], ids[frame], return_indices=True)
        if len(i) >= MIN_CORNERS:
            before, after = views[frame - 1][i], views[frame][j]
            parallax += np.median(parallax_angles(before, after))
            rotation = rotation @ nearest_rotation(before.T @ after)
    return rotation if parallax < _MOST_PARALLAX else np.eye(3)
