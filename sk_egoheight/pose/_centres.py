"""Finding the body's joint centres, and the vertical, among captured points."""

import re
from collections.abc import Mapping, Sequence

import numpy as np

from sk_egoheight.pose._joint_names import sided_spellings
from sk_egoheight.pose._rotations import dot, unit
from sk_egoheight.pose._skeleton import JOINT_NAMES

# Best first: a computed centre, Plug-in Gait's bone end, Theia's segment, then a keypoint.
_WORDS = {
    "shoulder": "sjc shoulderjc hup uarm4x4 shoulder",
    "elbow": "ejc elbowjc huo larm4x4 elbow",
    "wrist": "wjc wristjc rao hand4x4 wrist",
    "hip": "hjc hipjc fep thigh4x4 hip",
    "knee": "kjc kneejc feo shank4x4 knee",
    "ankle": "ajc anklejc tio foot4x4 ankle",
}
_SPELLINGS = {
    "neck": ["neck", "neck4x4"],
    "head_top": ["headtop", "tophead", "head"],
    **{
        f"{side}_{joint}": sided_spellings(side, words)
        for side in ("left", "right")
        for joint, words in _WORDS.items()
    },
}
_HIPS, _KNEES, _ANKLES = [8, 11], [9, 12], [10, 13]
# In thigh lengths, hip centres lie 0.4 to 0.6 apart, and markers on the trochanters 0.8 or more.
_WIDEST_HIPS = 0.75
# The mean sine of the knees' flexion below which they bend backwards by more than any can.
_BACKWARD_KNEES = -0.25
# Metres above an axis's zero: the lowest joint of someone who may be standing on the floor, or
# on a step; that of someone who lies on it; and the least for the pelvis, often the origin.
_NEAR_FLOOR, _ON_FLOOR, _LOWEST_PELVIS = (-0.3, 0.6), (-0.05, 0.2), 0.05
# The share by which a measured thigh's length may typically differ from its usual one.
_THIGH_SCATTER = 0.15

UP_AXES = {
    sign + name: axis * factor
    for name, axis in zip("xyz", np.eye(3), strict=True)
    for sign, factor in (("", 1), ("-", -1))
}


def find_centres(
    points: np.ndarray, names: Sequence[str], given: Mapping[str, str] | None = None
) -> np.ndarray:
    """Return the joints (n, 15, 3) among `points` (n, n_points, 3), NaN where there is none.

    The pelvis is the middle of the hips, and a neck that is absent the middle of the shoulders.
    """
    found = _match(names, np.isfinite(points).any(axis=(0, 2)), given or {})
    if not {"left_hip", "right_hip"} <= set(found):
        raise ValueError(
            "it has no hip joint centres (such as left_hip, LHip or LHJC), and skin markers give "
            "no angles. Export the joint centres, or name them, as in joints={'left_hip': 'Name'}"
        )
    joints = np.full((len(points), len(JOINT_NAMES), 3), np.nan)
    joints[:, list(map(JOINT_NAMES.index, found))] = points[:, list(found.values())]
    joints[:, 0] = joints[:, _HIPS].mean(axis=1)
    if "neck" not in found:
        joints[:, 1] = joints[:, [2, 5]].mean(axis=1)

    across = joints[:, 8] - joints[:, 11]
    thighs, shanks = joints[:, _KNEES] - joints[:, _HIPS], joints[:, _ANKLES] - joints[:, _KNEES]
    width = _median(np.linalg.norm(across, axis=-1)[:, None] / np.linalg.norm(thighs, axis=-1))
    if width > _WIDEST_HIPS and "left_hip" not in (given or {}):
        raise ValueError(
            f"{names[found['left_hip']]} and {names[found['right_hip']]} are too far apart for "
            "joint centres, and skin markers give no angles. Export the joint centres"
        )
    bends = dot(np.cross(unit(thighs), unit(shanks)), unit(across)[:, None])
    if np.nan_to_num(bends).mean() < _BACKWARD_KNEES:
        raise ValueError(
            "its knees bend backwards: its axes are left-handed, or left and right are swapped"
        )
    return joints


def _match(names: Sequence[str], seen: np.ndarray, given: Mapping[str, str]) -> dict[str, int]:
    if unknown := sorted(set(given) - set(_SPELLINGS)):
        raise ValueError(f"joints has unknown keys {unknown}; use {', '.join(_SPELLINGS)}")
    if absent := sorted(set(given.values()) - set(names)):
        raise ValueError(f"it has no point named {', '.join(absent)}")
    plain = [
        re.sub("jointcent(er|re)", "jc", re.sub(r".*:|[\W_]", "", name.lower())) if is_seen else ""
        for name, is_seen in zip(names, seen, strict=True)
    ]
    found = {joint: names.index(name) for joint, name in given.items()}
    for joint, spellings in _SPELLINGS.items():
        if joint not in found and (best := next(filter(plain.__contains__, spellings), None)):
            if plain.count(best) > 1:
                raise ValueError(f"it has several points for {joint}; choose one with joints=")
            found[joint] = plain.index(best)
    return found


def has_rigid_thighs(joints: np.ndarray) -> bool:
    """Tell positions from other triples of numbers, such as each joint's Euler angles."""
    lengths = np.linalg.norm(joints[:, _KNEES] - joints[:, _HIPS], axis=-1)
    usual = _median(lengths)
    return _median(np.abs(lengths - usual)) < _THIGH_SCATTER * usual


def _find_up(joints: np.ndarray) -> str:
    """Name the axis that is vertical for joints (n, 15, 3): that along which the person stands.

    If the feet are far from its zero and the body rests on that of y or z, the person is lying.
    Unlike a skeleton, points have no rest pose to go by, and may be on a camera's axes.
    """
    upward = np.nansum(joints[:, _HIPS] - joints[:, _ANKLES], axis=(0, 1)) / 2
    upward += np.nansum(joints[:, 1] - joints[:, 0], axis=0)
    standing = max(UP_AXES, key=lambda name: UP_AXES[name] @ upward)
    lowest = {name: _median(np.fmin.reduce(joints @ UP_AXES[name], axis=1)) for name in UP_AXES}
    if _NEAR_FLOOR[0] < lowest[standing] < _NEAR_FLOOR[1]:
        return standing
    for name in "yz":
        rests = _ON_FLOOR[0] < lowest[name] < _ON_FLOOR[1]
        if (
            rests
            and name not in standing
            and _median(joints[:, 0] @ UP_AXES[name]) > _LOWEST_PELVIS
        ):
            return name
    return standing


def to_y_up(joints: np.ndarray, up: str | None = None) -> np.ndarray:
    """Turn joints (n, 15, 3) so that the axis named `up`, by default the vertical, becomes y."""
    if up is not None and up not in UP_AXES:
        raise ValueError(f"up must be one of {', '.join(UP_AXES)}, not {up!r}")
    y = UP_AXES[up or _find_up(joints)]
    x = UP_AXES["y" if y[0] else "x"]
    return joints @ np.column_stack([x, y, np.cross(x, y)])


def _median(values: np.ndarray) -> float:
    known = values[np.isfinite(values)]
    return float(np.median(known)) if known.size else np.nan
