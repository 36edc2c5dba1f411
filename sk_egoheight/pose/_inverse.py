"""The parts' orientations from joint centres alone, in each frame on its own."""

import numpy as np

from sk_egoheight.pose._rotations import angle_between, frame_from, swing, unit
from sk_egoheight.pose._skeleton import PART_JOINTS

# Degrees of bend from which the plane of a limb's three joints outweighs their noise.
_CLEAR_BEND = 25
# Where a limb points when it has no twist, on the trunk's axes. The opposite direction is
# singular, so the arm's leans forward: that takes it from overhead to out of reach.
_UNTWISTED_ARM, _UNTWISTED_LEG = unit(np.array([0.0, -1, 1])), np.array([0.0, -1, 0])


def trunk_frames(joints: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the orientations of the pelvis and the thorax, from joints (..., 15, 3).

    Joint centres give no pelvic tilt, so the pelvis leans forward with the trunk.
    """
    trunk = joints[..., 1, :] - joints[..., 0, :]
    shoulders, hips = (joints[..., left, :] - joints[..., left + 3, :] for left in (2, 8))
    return frame_from(np.cross(np.cross(hips, trunk), hips), hips), frame_from(trunk, shoulders)


def joints_to_rotations(joints: np.ndarray) -> np.ndarray:
    """Return the ten parts' orientations (..., 10, 3, 3), from joints (..., 15, 3).

    A limb's twist is that of the plane in which it bends, and fades to none as it straightens.
    The head faces as the shoulders do.
    """
    ends = np.moveaxis(joints, -2, 0)[PART_JOINTS]
    bones = unit(ends[:, 1] - ends[:, 0])
    pelvis, thorax = trunk_frames(joints)
    parts = [
        frame_from(bones[0], pelvis[..., 0] + thorax[..., 0]),
        frame_from(bones[1], thorax[..., 0]),
    ]
    # Elbows bend forwards and knees backwards.
    limbs = [(thorax, _UNTWISTED_ARM, -1)] * 2 + [(pelvis, _UNTWISTED_LEG, 1)] * 2
    for upper, lower, (parent, rest, sign) in zip(bones[2::2], bones[3::2], limbs, strict=True):
        untwisted = swing(parent[..., 0], parent @ rest, upper)
        straightness = np.nan_to_num(1 - angle_between(upper, lower) / _CLEAR_BEND, nan=1).clip(0)
        hinge = sign * np.nan_to_num(np.cross(upper, lower)) + straightness[..., None] * untwisted
        parts += [frame_from(-upper, hinge), frame_from(-lower, hinge)]
    return np.stack(parts, axis=-3)
