"""Laying out a body as BVH, which has rigid bones, one frame time and no gaps."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from sk_egoheight.io._motion.body import body_of
from sk_egoheight.io._motion.bvh.read import GAP_JOINT
from sk_egoheight.io._motion.record import LONGEST_BLEND_SECONDS, Motion
from sk_egoheight.pose._kinematics import trunk_frames
from sk_egoheight.pose._rotations import frame_from, into_frames, smallest_euler
from sk_egoheight.pose._skeleton import JOINT_NAMES, PART_JOINTS, Skeleton, bone_vectors

# A frame within this share of a step from a sample is that sample: clocks are often rounded.
_SAME_FRAME = 0.1
_GAP_STEPS = 1.5  # Samples that are more steps apart have lost one between them.
_MOST_FRAMES = 10**6
_ARM, _LEG = ("Arm", "ForeArm", "Hand"), ("UpLeg", "Leg", "Foot")
_LIMBS = [("Left", _ARM), ("Right", _ARM), ("Left", _LEG), ("Right", _LEG)]
_UP, _FORWARD = np.array([0.0, 1, 0]), np.array([0.0, 0, 1])


class _Joint(NamedTuple):
    name: str
    parent: str | None
    offset: np.ndarray
    rotations: np.ndarray  # In the world.
    tip: np.ndarray | None = None


def bvh_layout(motion: Motion, times: np.ndarray) -> tuple[list[str], np.ndarray]:
    """Return the header's lines, and the channels in each frame, in centimetres and degrees."""
    joints, rotations = body_of(motion)
    seen = np.isfinite(joints).all(axis=2)
    # The top of the head, which most captures lack, is not needed.
    whole = seen[:, :-1].all(axis=1) & np.isfinite(np.delete(rotations, 1, 1)).all(axis=(1, 2, 3))
    if not whole.any():
        absent = ", ".join(np.array(JOINT_NAMES[:-1])[~seen[:, :-1].any(axis=0)])
        raise ValueError(f"BVH needs a frame with a whole body{absent and f'; it has no {absent}'}")
    tree = _tree(100 * joints[whole], rotations[whole])
    frame_time, before, after, weight, gap = _resample(times, whole)

    def at_frames(values: np.ndarray) -> np.ndarray:
        return (values[before].T * (1 - weight) + values[after].T * weight).T

    world: dict[str | None, np.ndarray] = {None: np.eye(3)}
    channels = [at_frames(100 * joints[whole, 0])]
    for joint in tree:
        blend = at_frames(joint.rotations)
        world[joint.name] = frame_from(blend[..., 1], blend[..., 0])
        relative = world[joint.parent].swapaxes(-1, -2) @ world[joint.name]
        channels.append(np.unwrap(smallest_euler(relative, "ZXY"), period=360, axis=0))
    if gap.any():
        tree.append(_Joint(GAP_JOINT, "Hips", -_FORWARD, np.eye(3), -_FORWARD))
        channels.append(np.outer(gap, (0, 90, 0)))
    header = ["HIERARCHY", *_hierarchy(tree, tree[0]), "MOTION", f"Frames: {len(gap)}"]
    return [*header, f"Frame Time: {frame_time:.9f}"], np.hstack(channels)


def _tree(joints: np.ndarray, rotations: np.ndarray) -> list[_Joint]:
    """Return the joints, depth first. At rest the body faces +z and its arms hang."""
    pelvis, thorax = trunk_frames(joints)
    lengths = np.linalg.norm(bone_vectors(joints), axis=2)
    has_head = np.isfinite(rotations[:, 1]).all(axis=(1, 2))
    head = np.where(has_head[:, None, None], rotations[:, 1], thorax)
    skull = _UP * np.median(lengths[has_head, 1] if has_head.any() else 100 * Skeleton().lengths[1])
    lengths = np.median(lengths, axis=0)
    tree = [
        _Joint("Hips", None, np.zeros(3), pelvis),
        _Joint("Spine", "Hips", np.zeros(3), thorax),
        _Joint("Neck", "Spine", _UP * lengths[0], head),
        _Joint("Head", "Neck", skull / 3, head, skull * 2 / 3),
    ]
    for part, (side, limb) in zip(range(2, 10, 2), _LIMBS, strict=True):
        upper, lower, end = (side + name for name in limb)
        parent, tip = (tree[1], -_UP) if limb is _ARM else (tree[0], _FORWARD)
        socket = into_frames(parent.rotations, joints[:, PART_JOINTS[part, 0]] - joints[:, 0])
        forearm_or_shank = rotations[:, part + 1]
        tree += [
            _Joint(upper, parent.name, socket.mean(axis=0), rotations[:, part]),
            _Joint(lower, upper, -_UP * lengths[part], forearm_or_shank),
            _Joint(end, lower, -_UP * lengths[part + 1], forearm_or_shank, tip * lengths[part] / 3),
        ]
    return tree


def _resample(
    times: np.ndarray, whole: np.ndarray
) -> tuple[float, np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """Return a frame time and, for each frame, how to blend the `whole` samples.

    That is the sample before it, the one after, the latter's weight, and whether it is in a gap.
    """
    steps = np.diff(times) if len(times) > 1 else np.ones(1)
    usual = np.percentile(steps, 50, method="lower")
    step = steps[np.abs(steps - usual) < usual / 2].mean()
    if (n_steps := round(np.ptp(times) / step)) >= _MOST_FRAMES:
        raise ValueError(f"at one frame time it would need over {_MOST_FRAMES:,} frames")
    frames = np.linspace(times[0], times[-1], n_steps + 1)
    position = np.interp(frames, times, np.arange(len(times)))
    nearest = np.rint(position).astype(int)
    position = np.where(np.abs(frames - times[nearest]) < _SAME_FRAME * step, nearest, position)
    before, after = np.floor(position).astype(int), np.ceil(position).astype(int)
    gap = ~(whole[before] & whole[after])
    gap |= times[after] - times[before] > max(LONGEST_BLEND_SECONDS, _GAP_STEPS * step)
    last_whole = (np.cumsum(whole) - 1).clip(0)
    frame_time = np.ptp(times) / n_steps if n_steps else step
    return frame_time, last_whole[before], last_whole[after], (position - before) * ~gap, gap


def _hierarchy(tree: list[_Joint], joint: _Joint) -> Iterator[str]:
    def offset(vector: np.ndarray) -> str:
        return "OFFSET " + " ".join(f"{value:.4f}" for value in vector.round(4) + 0.0)

    moves = "3" if joint.parent else "6 Xposition Yposition Zposition"
    inner = [offset(joint.offset), f"CHANNELS {moves} Zrotation Xrotation Yrotation"]
    inner += [
        line for child in tree if child.parent == joint.name for line in _hierarchy(tree, child)
    ]
    if joint.tip is not None:
        inner += ["End Site", "{", f"\t{offset(joint.tip)}", "}"]
    yield from (f"{'JOINT' if joint.parent else 'ROOT'} {joint.name}", "{")
    yield from (f"\t{line}" for line in inner)
    yield "}"
