"""A walk whose every pixel can be worked out by hand."""

import numpy as np

from sk_egoheight import Cue, HeightEstimate, WalkMeasurement

HEIGHT, WIDTH, FOCAL, FPS, FRAMES = 240, 320, 200.0, 30, 31


def grey_frames():
    return np.full((FRAMES, HEIGHT, WIDTH, 3), 110, np.uint8)


def straight_walk(rotation=np.eye(3), parts=(0,) * 11):  # noqa: B008
    """One second at 10 poses a second, towards a door, while the camera rises by a tenth."""
    indices = np.arange(0, FRAMES, 3)
    times = indices / FPS
    return WalkMeasurement(
        frame_indices=indices,
        times=times,
        path=np.column_stack([0 * times, -1 - times / 10, times]),
        rotations=np.tile(rotation, (11, 1, 1)),
        intrinsics=np.tile([FOCAL, 0, (WIDTH - 1) / 2, (HEIGHT - 1) / 2, 1], (11, 1)),
        parts=np.array(parts),
        floor=np.array([[0.0, 0, 3]]),
        floor_parts=np.array([0]),
        doors=np.array([[[1.0, 0, 3], [1, -1.4, 3], [1, -1.4, 4], [1, 0, 4]]]),
        door_parts=np.array([0]),
        step_times=np.array([0.25, 0.75]),
        cadence_hz=2.0,
        measured_fov=77.3,
        errors={"measured_fov": 0.02},
    )


def estimate_of(walk):
    cues = (Cue("doors", 150, 0.8, 140, 161), Cue("gait", 190, 0.2, 170, 212))
    return HeightEstimate(150, 141, 160, cues=cues, walk=walk)


def coloured(image, colour):
    """The (x, y) of the pixels that are nearly this colour."""
    return np.argwhere(np.abs(image.astype(int) - colour).max(-1) < 90)[:, ::-1]
