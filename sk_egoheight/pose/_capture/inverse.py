"""The parts' orientations from joint centres alone, in each frame on its own."""

import numpy as np

from sk_egoheight.pose._capture.hinges import axis_from_centres
from sk_egoheight.pose._kinematics import trunk_frames
from sk_egoheight.pose._rotations import frame_from, unit
from sk_egoheight.pose._skeleton import THIGHS, UPPER_ARMS, bone_vectors


def joints_to_rotations(joints: np.ndarray) -> np.ndarray:
    """Return the ten parts' orientations (..., 10, 3, 3), from joints (..., 15, 3).

    The head faces as the shoulders do.
    """
    bones = np.moveaxis(unit(bone_vectors(joints)), -2, 0)
    pelvis, thorax = trunk_frames(joints)
    parts = [
        frame_from(bones[0], pelvis[..., 0] + thorax[..., 0]),
        frame_from(bones[1], thorax[..., 0]),
    ]
    for part in UPPER_ARMS + THIGHS:
        hinge = axis_from_centres(bones, part, pelvis if part in THIGHS else thorax)
        parts += [frame_from(-bone, hinge) for bone in bones[part : part + 2]]
    return np.stack(parts, axis=-3)
