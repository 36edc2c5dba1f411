"""The axis about which an elbow or knee bends, found from each frame alone.

A limb's twist is measured from that axis. A bent limb shows it, as the normal of its plane. A
straight one does not, so each frame starts from a reference that is fixed in the upper bone, and
turns it about the bone only as far as the bend demands.

`bend` is the cross product of the two bones' directions, signed to point to the body's left when
the limb hangs and flexes. `angle` is the angle between the bones, in radians.
"""

import numpy as np

from sk_egoheight.pose._rotations import dot, into_frames, out_of_frames, unit

# A larger bend the wrong way is flexion of a twisted limb.
_MAX_HYPEREXTENSION = np.radians(30)
# The carrying angle of an elbow, and a knee's varus, stay below this.
_MAX_ABDUCTION = np.radians(20)
# Between these bends, a hinge's plane goes from lost in the noise to certain.
_CLEAR_BEND = np.radians([10, 14])
# What the rounding of a file's angles leaves of a hinge's turn about the bone.
_HINGE_TOLERANCE = np.radians(0.02)
# The right angle, and a little, so that rounding does not decide a bend straight to the side.
_SIDEWAYS = np.radians(90.01)
# An odd power keeps a vector's signs, and brings it within half a degree of an axis 30 away.
_SNAP_POWER = 9


def turns_about_bone(upper: np.ndarray, lower: np.ndarray, bone: np.ndarray) -> np.ndarray:
    """Tell in which frames the joint between two rotations twists, which a hinge cannot."""
    axis = np.cross(upper.swapaxes(1, 2), lower.swapaxes(1, 2)).sum(axis=1)
    trace = np.einsum("nij,nij->n", upper, lower)
    return np.abs(dot(axis, bone)) > np.tan(_HINGE_TOLERANCE / 2) * (1 + trace)


def nearest_bone_axis(
    upper: np.ndarray, untwisted: np.ndarray, bend: np.ndarray, angle: np.ndarray
) -> np.ndarray:
    """Return a reference for a rig whose rest pose gives none: one of the `upper` bone's own axes.

    It is the one nearest to the axis of an `untwisted` limb, or to the bend once that is clear.
    """
    backwards = (dot(bend, untwisted) < 0) & (angle < _MAX_HYPEREXTENSION)
    weight = np.where(backwards, -angle, angle) / _MAX_ABDUCTION**2
    guess = unit(into_frames(upper, untwisted + weight[:, None] * bend))
    return out_of_frames(upper, guess**_SNAP_POWER)


def hinge_axis(
    reference: np.ndarray, bone: np.ndarray, bend: np.ndarray, angle: np.ndarray, hinged: np.ndarray
) -> np.ndarray:
    """Turn `reference` about `bone` until the joint's abduction is possible: none, if `hinged`."""
    side = unit(np.cross(bone, reference))
    reference = np.cross(side, bone)
    azimuth = np.arctan2(dot(bend, side), dot(bend, reference))
    hyperextended = (np.abs(azimuth) > _SIDEWAYS) & (angle < _MAX_HYPEREXTENSION)
    azimuth -= np.pi * np.sign(azimuth) * hyperextended
    abduction = np.where(hinged, np.interp(angle, _CLEAR_BEND, [_CLEAR_BEND[0], 0]), _MAX_ABDUCTION)
    free = np.arcsin(np.sin(abduction) / np.sin(np.clip(angle, abduction + 1e-12, np.pi / 2)))
    twist = (azimuth - np.clip(azimuth, -free, free))[:, None]
    return np.cos(twist) * reference + np.sin(twist) * side
