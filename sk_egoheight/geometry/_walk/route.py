"""The segments of a walk laid end to end, frame by frame."""

from typing import Any

import numpy as np
from scipy.spatial.transform import Rotation

from sk_egoheight.geometry._camera import DOWN, FORWARD, Floats, Trajectory
from sk_egoheight.geometry._walk.segment import Segment


def join_segments(segments: list[Segment], times: Floats) -> dict[str, Any]:
    """Return those fields of a `WalkMeasurement`, given the time of every frame of the video.

    The first frame is over the origin and faces along z. Nothing is known of the way between two
    segments, so each starts where the last one ended, and faces as it did.
    """
    parts, place, heading = [], np.zeros(3), 0.0
    for number, segment in enumerate(segments):
        path = segment.trajectory
        rotation = Rotation.from_rotvec((heading - _headings(path)[0]) * DOWN).as_matrix()
        # A segment has its floor at y = 1, and a walk at y = 0.
        translation = (place - rotation @ path.centres[0]) * (1 - DOWN) - DOWN
        path = path.transformed(rotation, translation)
        place, heading = path.centres[-1], _headings(path)[-1]
        by_frame = {
            "frame_indices": segment.indices,
            "path": path.centres,
            "rotations": path.rotations,
            "step_signal": segment.gait.rise,
            "intrinsics": np.tile(segment.intrinsics, (len(path), 1)),
            "parts": np.full(len(path), number),
        }
        if number and segments[number - 1].indices[-1] == segment.indices[0]:
            by_frame = {name: values[1:] for name, values in by_frame.items()}
        scene = {k: getattr(segment, k) @ rotation.T + translation for k in ("floor", "doors")}
        parts.append(by_frame | scene | {"step_times": segment.gait.step_times})
    joined = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
    pitches = np.degrees(np.arcsin(joined["rotations"][:, 1, 2].clip(-1, 1)))
    return joined | {
        "times": times[joined["frame_indices"]],
        "pitches_deg": pitches,
        "pitch_deg": float(pitches.mean()),
        "floor_parts": np.repeat(np.arange(len(parts)), [len(part["floor"]) for part in parts]),
        "door_parts": np.repeat(np.arange(len(parts)), [len(part["doors"]) for part in parts]),
    }


def _headings(path: Trajectory) -> Floats:
    ahead = path.rotations @ FORWARD
    return np.arctan2(ahead[:, 0], ahead[:, 2])
