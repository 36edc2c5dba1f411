"""The ten parts of the body, and their sizes.

Axes: x points to the body's left, y up and z forward. The torso and the head run along +y of
their own frames, and the limbs along -y.
"""

from dataclasses import dataclass, field
from typing import Self

import numpy as np

from sk_egoheight.pose._rotations import into_frames

_SIDES = ("left", "right")
_LIMBS = [(side, limb) for limb in ("arm", "leg") for side in _SIDES]
_LIMB_JOINTS = {"arm": ("shoulder", "elbow", "wrist"), "leg": ("hip", "knee", "ankle")}

PART_NAMES = (
    "torso",
    "head",
    *(f"{side}_{half}_{limb}" for side, limb in _LIMBS for half in ("upper", "lower")),
)
PART_PARENTS = (-1, 0, 0, 2, 0, 4, 0, 6, 0, 8)
JOINT_NAMES = (
    "pelvis",
    "neck",
    *(f"{side}_{joint}" for side, limb in _LIMBS for joint in _LIMB_JOINTS[limb]),
    "head_top",
)
# The joint at which each part starts, and the one at which it ends.
PART_JOINTS = np.array(
    [(0, 1), (1, 14), (2, 3), (3, 4), (5, 6), (6, 7), (8, 9), (9, 10), (11, 12), (12, 13)]
)
# The joints by index, and the upper part of each limb by index. A pair is left, then right.
PELVIS, NECK, HEAD_TOP = 0, 1, 14
SHOULDERS, HIPS, KNEES, ANKLES = [2, 5], [8, 11], [9, 12], [10, 13]
UPPER_ARMS, THIGHS = [2, 4], [6, 8]
PART_DIRECTIONS = np.array([1.0, 1.0, *[-1.0] * 8])
ANGLE_NAMES = (
    *(f"{part}_{angle}" for part in PART_NAMES[:2] for angle in ("yaw", "pitch", "roll")),
    *(f"{part}_{angle}" for part in PART_NAMES[2:] for angle in ("flexion", "abduction", "twist")),
)

_ADULT_LENGTHS = np.array([0.50, 0.28, 0.29, 0.26, 0.29, 0.26, 0.42, 0.42, 0.42, 0.42])
_ADULT_SOCKETS = np.array([[0.18, 0.46, 0], [-0.18, 0.46, 0], [0.09, 0, 0], [-0.09, 0, 0]])
_ADULT_RADII = np.array([0.14, 0.09, 0.047, 0.037, 0.047, 0.037, 0.073, 0.052, 0.073, 0.052])


def bone_vectors(joints: np.ndarray) -> np.ndarray:
    """Return each part's vector (..., 10, 3), from its first joint to its last."""
    return joints[..., PART_JOINTS[:, 1], :] - joints[..., PART_JOINTS[:, 0], :]


@dataclass(frozen=True, eq=False)
class Skeleton:
    """The sizes of one person's ten parts. The default is an adult about 1.70 m tall.

    Parameters
    ----------
    lengths : ndarray of shape (10,)
        Metres: torso, head, then the upper and lower part of the left arm, the right arm, the
        left leg and the right leg.
    sockets : ndarray of shape (4, 3)
        Where those four limbs join the torso, in metres from the pelvis along the torso's axes
        (left, up, forward).

    Examples
    --------
    >>> round(Skeleton().scaled(0.5).leg_length, 2)
    0.42
    """

    lengths: np.ndarray = field(default_factory=_ADULT_LENGTHS.copy)
    sockets: np.ndarray = field(default_factory=_ADULT_SOCKETS.copy)

    def __post_init__(self) -> None:
        for name, shape in (("lengths", (10,)), ("sockets", (4, 3))):
            value = np.asarray(getattr(self, name), dtype=float)
            if value.shape != shape or not np.isfinite(value).all():
                raise ValueError(f"{name} must be finite and of shape {shape}, got {value!r}")
            object.__setattr__(self, name, value)

    @classmethod
    def from_joints(cls, joints: np.ndarray, torso: np.ndarray) -> Self:
        """Measure a person from joints (n, 15, 3) and torso rotations (n, 3, 3)."""
        bones = bone_vectors(joints)
        sockets = into_frames(torso[:, None], joints[:, PART_JOINTS[2::2, 0]] - joints[:, :1])
        return cls(np.nanmean(np.linalg.norm(bones, axis=-1), axis=0), np.nanmean(sockets, axis=0))

    @property
    def leg_length(self) -> float:
        """Metres from hip to ankle, as the mean of both legs."""
        return float(self.lengths[6:].sum() / 2)

    @property
    def radii(self) -> np.ndarray:
        """The radius, in metres, of the cylinder that stands for each part in a drawing."""
        return _ADULT_RADII * (self.lengths.sum() / _ADULT_LENGTHS.sum())

    def scaled(self, factor: float) -> Self:
        """Return the same proportions at `factor` times the size."""
        return type(self)(self.lengths * factor, self.sockets * factor)
