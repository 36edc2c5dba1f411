"""The hinge axis of an elbow or knee, found from each frame alone.

A limb's twist is measured from that axis. A flexed limb shows it, as the normal of the plane of
its two bones. A straight one does not, and needs a reference. A rig gives one that is fixed in the
upper bone. Among joint centres it is the axis of an untwisted limb.

`normal` and `angle` are those of `limb_plane` throughout.
"""

import numpy as np

from sk_egoheight.pose._rotations import dot, into_frames, out_of_frames, swing, unit
from sk_egoheight.pose._skeleton import THIGHS

# A larger angle the wrong way is flexion of a twisted limb.
_MAX_HYPEREXTENSION = np.radians(30)
# The carrying angle of an elbow, and a knee's varus, stay below this.
_MAX_ABDUCTION = np.radians(20)
# Over this range of flexion, the plane of a rig's limb goes from lost in the noise to certain.
_CLEAR_RIG_FLEXION = np.radians([10, 14])
# Measured joint centres are noisier, and their plane is certain only from this flexion on.
_CLEAR_CENTRES_FLEXION = np.radians(25)
# The twist that rounding a file's angles can give to a true hinge.
_HINGE_TOLERANCE = np.radians(0.02)
# Just over a right angle, so that rounding never turns pure abduction into hyperextension.
_SIDEWAYS = np.radians(90.01)
# Raising a unit vector's components to this odd power snaps it to the nearest coordinate axis,
# with no jump: one that is 30 degrees away comes within half a degree.
_SNAP_POWER = 9
# Where a limb points when it has no twist, on the trunk's axes. The opposite direction is
# singular, so the arm's leans forward: that moves the singularity from overhead to out of reach.
_UNTWISTED_ARM, _UNTWISTED_LEG = unit(np.array([0.0, -1, 1])), np.array([0.0, -1, 0])


def limb_plane(bones: np.ndarray, part: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the cross product of a limb's two unit `bones`, and the radians between them.

    `part` is the upper one. The product points to the body's left when a hanging limb flexes.
    """
    upper, lower = bones[part : part + 2]
    normal = np.cross(upper, lower) * (1 if part in THIGHS else -1)
    return normal, np.arctan2(np.sqrt(dot(normal, normal)), dot(upper, lower))


def axis_from_centres(bones: np.ndarray, part: int, parent: np.ndarray) -> np.ndarray:
    """Return the limb's normal, which fades to an untwisted limb's axis as it straightens."""
    normal, angle = limb_plane(bones, part)
    rest = _UNTWISTED_LEG if part in THIGHS else _UNTWISTED_ARM
    untwisted = swing(parent[..., 0], parent @ rest, bones[part])
    straightness = np.nan_to_num(1 - angle / _CLEAR_CENTRES_FLEXION, nan=1).clip(0)
    return np.nan_to_num(normal) + straightness[..., None] * untwisted


def axis_from_rig(
    reference: np.ndarray,
    bone: np.ndarray,
    normal: np.ndarray,
    angle: np.ndarray,
    hinged: np.ndarray,
) -> np.ndarray:
    """Rotate `reference` about `bone` by the least that leaves the joint a possible abduction.

    In the frames that are `hinged`, no abduction is possible.
    """
    side = unit(np.cross(bone, reference))
    reference = np.cross(side, bone)
    azimuth = np.arctan2(dot(normal, side), dot(normal, reference))
    hyperextended = (np.abs(azimuth) > _SIDEWAYS) & (angle < _MAX_HYPEREXTENSION)
    azimuth -= np.pi * np.sign(azimuth) * hyperextended
    noise = np.interp(angle, _CLEAR_RIG_FLEXION, [_CLEAR_RIG_FLEXION[0], 0])
    abduction = np.where(hinged, noise, _MAX_ABDUCTION)
    free = np.arcsin(np.sin(abduction) / np.sin(np.clip(angle, abduction + 1e-12, np.pi / 2)))
    twist = (azimuth - np.clip(azimuth, -free, free))[:, None]
    return np.cos(twist) * reference + np.sin(twist) * side


def has_twist(upper: np.ndarray, lower: np.ndarray, bone: np.ndarray) -> np.ndarray:
    """Tell in which frames the joint between two rotations twists, which a hinge cannot."""
    # The vector and scalar parts of the relative rotation's quaternion, up to one factor.
    vector = np.cross(upper.swapaxes(1, 2), lower.swapaxes(1, 2)).sum(axis=1)
    scalar = 1 + np.einsum("nij,nij->n", upper, lower)
    return np.abs(dot(vector, bone)) > np.tan(_HINGE_TOLERANCE / 2) * scalar


def nearest_bone_axis(
    upper: np.ndarray, untwisted: np.ndarray, normal: np.ndarray, angle: np.ndarray
) -> np.ndarray:
    """Return a reference for a rig whose rest pose gives none: one of the `upper` bone's own axes.

    It is the one nearest to the axis of an `untwisted` limb, or to the normal once that is clear.
    """
    backwards = (dot(normal, untwisted) < 0) & (angle < _MAX_HYPEREXTENSION)
    weight = np.where(backwards, -angle, angle) / _MAX_ABDUCTION**2
    guess = unit(into_frames(upper, untwisted + weight[:, None] * normal))
    return out_of_frames(upper, guess**_SNAP_POWER)
