"""Reducing a motion file's own skeleton to the ten parts.

Each part's direction comes from joint positions, which no rest pose affects. Only the twist about
that direction, and the top of the head, come from the file's rotations.

Rigs are of two kinds. With all rotations at zero, most stand in a T, an A or with hanging arms,
which says where each joint's left and up are. The others, as in games, lay every bone along an axis
of its own joint, so their rest pose is no body at all.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from sk_egoheight.pose._capture.hinges import (
    axis_from_rig,
    has_twist,
    limb_plane,
    nearest_bone_axis,
)
from sk_egoheight.pose._capture.joint_names import find_joints
from sk_egoheight.pose._capture.rig import SPINE_DEGREES, Rig
from sk_egoheight.pose._capture.up_axis import find_up, leg_length, to_y_up
from sk_egoheight.pose._kinematics import rotations_to_angles
from sk_egoheight.pose._rotations import (
    dot,
    frame_from,
    into_frames,
    nearest_axis,
    out_of_frames,
    swing,
    unit,
)
from sk_egoheight.pose._skeleton import (
    ANGLE_NAMES,
    ANKLES,
    HIPS,
    JOINT_NAMES,
    PART_JOINTS,
    SHOULDERS,
    THIGHS,
    UPPER_ARMS,
    Skeleton,
    bone_vectors,
)

# The matrices of one block take a few megabytes, however long the file is.
_BLOCK_FRAMES = 2048
_UPPER_PARTS = UPPER_ARMS + THIGHS
_LEFT_SOCKETS, _RIGHT_SOCKETS = np.transpose([HIPS, SHOULDERS])
# The abduction and twist of elbows and knees, and the degrees below which they are rounding.
_OFF_HINGE_COLUMNS = [3 * (part + 1) + angle for part in _UPPER_PARTS for angle in (1, 2)]
_ROUNDING_DEGREES = 0.01
# A point within this angle of the head's up axis, and this many leg lengths up it, is the crown.
_CROWN_COSINE, _LOWEST_CROWN = np.cos(np.radians(10)), 0.05
# An adult's crown is this many leg lengths above the joint at the base of the skull.
_USUAL_CROWN = 0.2
# A rest pose stands if its bones are within the first angle of a standing body's, and its shoulders
# within the second of parallel to its hips.
_STANDING_COSINE, _PARALLEL_COSINE = np.cos(np.radians([60, 25]))
# If a bone lies this near to one axis of its joint, the hinge is another of those axes.
_ALONG_AXIS_COSINE = np.cos(np.radians(10))
_LIMB_RATIO = 2.5  # Even in a cartoon, neither bone of a limb is this many times the other.
_NEAREST_DEGREES = 45  # A single bone that rests this near to a coordinate axis means that axis.
# No head averages this much tilt or yaw against its neck, so its axes must be other ones.
_TILT_COSINE, _YAW_COSINE = np.cos(np.radians([60, 80]))


@dataclass
class _Frames:
    """Some frames of a rig: its joints' world rotations, and the body's joints and directions."""

    rotations: dict[int, np.ndarray]
    joints: np.ndarray
    bones: np.ndarray
    torso: np.ndarray

    @cached_property
    def whole(self) -> np.ndarray:
        """Whether each frame places the torso and every limb."""
        limbs = np.isfinite(self.bones[2:, :, 0]).all(axis=0)
        return limbs & np.isfinite(self.torso).all(axis=(1, 2))


def reduce_rig(
    rig: Rig, given: Mapping[str, str] | None, up: str | None
) -> tuple[np.ndarray, np.ndarray, Skeleton]:
    """Return the angles (n, 30), the pelvis (n, 3) with y up, and the sizes, in file units."""
    body = _Body(rig, given)
    n_frames = len(rig.values)
    angles, pelvis = np.empty((n_frames, len(ANGLE_NAMES))), np.empty((n_frames, 3))
    skeletons = []
    for block, (rows, frames) in enumerate(body.blocks()):
        if block == 0:
            upright = body.upright(frames, up)
            crown, head_left = body.head_axes(frames)
        head = frames.rotations[body.found["head"]]
        frames.joints[:, -1] += head @ crown
        skull = frame_from(frames.joints[:, -1] - frames.joints[:, 1], head @ head_left)
        parts = [frames.torso, skull, *body.limbs(frames)]
        angles[rows] = rotations_to_angles(upright @ np.stack(parts, axis=1))
        pelvis[rows] = frames.joints[:, 0] @ upright.T
        if frames.whole.any():
            skeletons.append(Skeleton.from_joints(frames.joints, frames.torso))
    # A model should not be asked to learn the rounding in a hinge's other two angles.
    for column in _OFF_HINGE_COLUMNS:
        angles[np.abs(angles[:, column]) < _ROUNDING_DEGREES, column] = 0
    angles += 0.0  # No negative zeros.
    lengths = np.mean([each.lengths for each in skeletons], axis=0)
    sockets = np.mean([each.sockets for each in skeletons], axis=0)
    return angles, pelvis, Skeleton(lengths, sockets)


def rig_joints(rig: Rig, given: Mapping[str, str] | None, up: str | None) -> np.ndarray:
    """Return the joints (n, 15, 3) where the rig has them, with y up; the head is its base."""
    body = _Body(rig, given)
    joints = np.empty((len(rig.values), len(JOINT_NAMES), 3))
    for block, (rows, frames) in enumerate(body.blocks()):
        if block == 0:
            upright = body.upright(frames, up)
        joints[rows] = frames.joints @ upright.T
    return joints


def _check_limbs(joints: np.ndarray) -> None:
    """Refuse a limb whose names mean other joints, such as a "hip" that starts at the pelvis."""
    lengths = np.median(np.linalg.norm(bone_vectors(joints), axis=-1), axis=0)
    for part in _UPPER_PARTS:
        if not 1 / _LIMB_RATIO < lengths[part] / lengths[part + 1] < _LIMB_RATIO:
            names = ", ".join(JOINT_NAMES[i] for i in np.unique(PART_JOINTS[part : part + 2]))
            raise ValueError(
                f"the joints taken for its {names} make no limb; name them with joints="
            )


class _Body:
    """The body's joints within a rig, and what the rest pose says of their axes."""

    def __init__(self, rig: Rig, given: Mapping[str, str] | None) -> None:
        self.rig = rig
        self.found = found = find_joints([joint.name for joint in rig.joints], given)
        links = [("neck", "head"), *([JOINT_NAMES[i] for i in part] for part in PART_JOINTS[2:])]
        for start, end in links:
            if found[start] not in rig.lineage(found[end])[end != "head" :]:
                raise ValueError(
                    f"its {end} does not hang from its {start}; name them with joints="
                )
        # The head joint holds the place of the top of the head until that is known.
        self.indices = [found[name] for name in ("left_hip", *JOINT_NAMES[1:-1], "head")]
        self.hinges = [self.indices[PART_JOINTS[part, 1]] for part in _UPPER_PARTS]
        self.rest = rig.rest_positions()
        rest = self.rest[self.indices]
        self.bones = unit(bone_vectors(rest))
        self.left = unit(np.subtract(*rest[HIPS]))
        self.up = nearest_axis(rest[1] - rest[ANKLES].mean(axis=0), within=SPINE_DEGREES)
        # Standing: the torso up, the upper arms halfway out and the thighs down, roughly.
        usual = unit(np.outer([1, -1, 0, 0], self.left) - self.up)
        self.stands = bool(
            (dot(self.bones[::2], np.vstack([self.up, usual])) > _STANDING_COSINE).all()
            and unit(np.subtract(*rest[SHOULDERS])) @ self.left > _PARALLEL_COSINE
        )
        self.world_up = "z" if self.stands and self.up[2] > _PARALLEL_COSINE else "y"

    def blocks(self) -> Iterator[tuple[slice, _Frames]]:
        """Blocks interleave, so the first is a sample of the file that shows its conventions."""
        n_blocks = -(-len(self.rig.values) // _BLOCK_FRAMES)
        for block in range(n_blocks):
            rows = slice(block, None, n_blocks)
            yield rows, self.place(rows)

    def upright(self, frames: _Frames, up: str | None) -> np.ndarray:
        """Check that `frames` hold a body, and return the rotation that gives it y up."""
        if not frames.whole.any():
            raise ValueError(
                "no frame holds a whole body: values are missing or a part has no length"
            )
        _check_limbs(frames.joints[frames.whole])
        return to_y_up(up or find_up(frames.joints[frames.whole], self.world_up))

    def place(self, rows: slice) -> _Frames:
        rotations, positions = self.rig.place(self.indices, rows)
        joints = np.stack([positions[index] for index in self.indices], axis=1)
        joints[:, 0] = joints[:, HIPS].mean(axis=1)
        across = unit(joints[:, _LEFT_SOCKETS] - joints[:, _RIGHT_SOCKETS]).sum(axis=1)
        bones = unit(np.array([joints[:, end] - joints[:, start] for start, end in PART_JOINTS]))
        return _Frames(rotations, joints, bones, frame_from(bones[0], across))

    def head_axes(self, frames: _Frames) -> tuple[np.ndarray, np.ndarray]:
        """Return the crown's position and the direction to the left, in the head joint's axes."""
        up, left = (self.up, self.left) if self.stands else self._own_head_axes(frames)
        # Some rigs have their bones' lengths only in their position channels.
        leg = leg_length(self.rest[self.indices]) or leg_length(frames.joints)
        head = self.found["head"]
        on_head = [i for i in range(head, len(self.rest)) if head in self.rig.lineage(i)]
        points = self.rest[on_head] - self.rest[head]
        # End sites also point sideways, have no length, or belong to a face.
        crowns = points[(unit(points) @ up > _CROWN_COSINE) & (points @ up > _LOWEST_CROWN * leg)]
        return max(crowns, key=up.__matmul__, default=up * _USUAL_CROWN * leg), left

    def _own_head_axes(self, frames: _Frames) -> tuple[np.ndarray, np.ndarray]:
        """Return the head's up and left: the spine's, unless the motion rules those out."""
        rig, head = self.rig, self.found["head"]
        rotation, below = frames.rotations[head], frames.rotations[rig.joints[head].parent]
        up = nearest_axis(rig.joints[head].offset, within=_NEAREST_DEGREES)
        neck = below @ up if np.isfinite(up).all() else frames.torso[..., 1]
        seen_up, seen_left = (
            unit(np.nanmean(into_frames(rotation, axis), axis=0))
            for axis in (neck, frames.torso[..., 0])
        )
        arms = [set(rig.lineage(self.indices[shoulder])) for shoulder in SHOULDERS]
        collars = [rig.joints[min(arm - other)].offset for arm, other in (arms, arms[::-1])]
        left = nearest_axis(np.subtract(*collars), within=_NEAREST_DEGREES)
        if not seen_up @ up > _TILT_COSINE:
            left, up = swing(left, up, nearest_axis(seen_up)), nearest_axis(seen_up)
        if not seen_left @ left > _YAW_COSINE or abs(left @ up) > _TILT_COSINE:
            left = nearest_axis(seen_left - up * (seen_left @ up))
        return up, left

    def _reference(self, frames: _Frames, part: int, index: int) -> np.ndarray:
        """Return the axis of an elbow or knee in each frame, before its bend counts."""
        joint = self.rig.joints[index]
        upper = frames.rotations[joint.parent]
        if self.stands:
            axis = swing(self.left, -self.up, self.bones[part])
            if joint.hinge is not None:
                axis = joint.hinge * np.copysign(1, joint.hinge @ axis)
            return upper @ axis
        untwisted = swing(frames.torso[..., 0], -frames.torso[..., 1], frames.bones[part])
        if np.abs(self.bones[part]).max() > _ALONG_AXIS_COSINE:
            return nearest_bone_axis(upper, untwisted, *limb_plane(frames.bones, part))
        return untwisted

    def limbs(self, frames: _Frames) -> list[np.ndarray]:
        """Return the rotations of the eight parts of the limbs."""
        limbs = [
            (part, frames.rotations[self.rig.joints[joint].parent], frames.rotations[joint])
            for part, joint in zip(_UPPER_PARTS, self.hinges, strict=True)
        ]
        # One free joint passes through zero twist by chance, but all four do not at once.
        twists = [has_twist(upper, lower, frames.bones[part]) for part, upper, lower in limbs]
        hinged = ~np.any(twists, axis=0)
        parts = []
        for (part, upper, lower), index in zip(limbs, self.hinges, strict=True):
            first, second = frames.bones[part : part + 2]
            reference = self._reference(frames, part, index)
            hinge = axis_from_rig(reference, first, *limb_plane(frames.bones, part), hinged)
            carried = out_of_frames(lower, into_frames(upper, hinge))
            parts += [frame_from(-first, hinge), frame_from(-second, carried)]
        return parts
