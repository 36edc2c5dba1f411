"""Exact tracks of a cloud of points, and exact points on surfaces, for testing one step alone."""

import numpy as np
from scipy.spatial.transform import Rotation

from sk_egoheight.geometry._camera import Camera, Trajectory
from sk_egoheight.geometry._odometry.tracking import MAX_TRACK_KEYFRAMES, Tracks
from sk_egoheight.geometry._scene.sweep import SurfacePoints

CAMERA = Camera.from_fov((360, 480), 66)


def trajectory(velocity=(0, 0, 0.1), count=40, yaw_rate=0.0, camera=CAMERA):
    """A wobbling camera that looks a little down. `yaw_rate` is in radians a frame."""
    clock = np.arange(count)[:, None]
    wobble = np.sin(clock * [0.55, 1.1, 0.4] + [0, 1, 2])
    angles = 0.03 * wobble + clock * [yaw_rate, 0, 0] + [0, -0.25, 0]
    centres = clock * np.array(velocity) + 0.01 * wobble
    return Trajectory(Rotation.from_euler("YXZ", angles).as_matrix(), centres, camera)


def tracks_of(path, keyframe_step=1, moving=0.0, seed=0):
    """Start 40 tracks in each keyframe, with 0.2 pixels of noise. A share `moving` drifts away."""
    rng, camera, rows = np.random.default_rng(seed), path.camera, []
    keyframes = np.arange(0, len(path), keyframe_step)
    for track, first in enumerate(keyframes.repeat(40)):
        ray = camera.rays(rng.uniform(10, 2 * camera.middle - 10)) @ path.rotations[first].T
        point = path.centres[first] + ray * rng.uniform(2.5, 9)
        drift = rng.normal(0, 0.05, 3) * (rng.random() < moving)
        last = first + keyframe_step * rng.integers(4, MAX_TRACK_KEYFRAMES // 2)
        for frame in range(first, min(last, len(path))):
            seen = (point + (frame - first) * drift - path.centres[frame]) @ path.rotations[frame]
            if not camera.shows(pixel := camera.pixels(seen)):
                break
            rows.append([frame, track, *(pixel + rng.normal(0, 0.2, 2) * (frame > first))])
    rows = np.array(sorted(rows))
    covariances = np.tile([0.04, 0, 0.04], (len(rows), 1))
    frames, track_ids = rows[:, :2].astype(int).T
    return Tracks(frames, track_ids, rows[:, 2:], covariances, keyframes, np.ones(len(path)))


def points_on(path, level, aside=(-1, 1), per_frame=20, seed=0):
    """Points ahead of each frame of a walk along z, at `level(z)` and with 1 % of noise."""
    rng, frames = np.random.default_rng(seed), np.arange(len(path)).repeat(per_frame)
    x, z = rng.uniform(*aside, len(frames)), rng.uniform(1.2, 3, len(frames))
    y = level(path.centres[frames, 2] + z) - path.centres[frames, 1]
    offsets = np.column_stack([x, y, z]) * rng.normal(1, 0.01, (len(frames), 1))
    return SurfacePoints(frames, offsets, np.full(len(frames), 0.01), np.ones(len(frames)))
