"""Finding the body's joint centres among captured points."""

from collections.abc import Mapping, Sequence

import numpy as np

from sk_egoheight.pose._capture.joint_names import match_centres
from sk_egoheight.pose._capture.up_axis import finite_median
from sk_egoheight.pose._rotations import dot, unit
from sk_egoheight.pose._skeleton import ANKLES, HIPS, JOINT_NAMES, KNEES, NECK, PELVIS, SHOULDERS

# In thigh lengths, hip centres lie 0.4 to 0.6 apart, and markers on the trochanters 0.8 or more.
_WIDEST_HIPS = 0.75
# The mean sine of the knees' flexion: this is 15 degrees backwards, which no knees keep up.
_BACKWARD_KNEES = -0.25
# The largest median deviation of a measured thigh's length, as a share of that length.
_THIGH_SCATTER = 0.15
# MediaPipe's picture coordinates run from 0 to 1, with the hips at a depth of zero.
_PICTURE_MARGIN, _LEVEL_WITH_HIPS = 0.05, 0.005


def find_centres(
    points: np.ndarray, names: Sequence[str], given: Mapping[str, str] | None = None
) -> np.ndarray:
    """Return the joints (n, 15, 3) among `points` (n, n_points, 3), NaN where there is none.

    The pelvis is the middle of the hips, and a neck that is absent the middle of the shoulders.
    """
    found = match_centres(names, np.isfinite(points).any(axis=(0, 2)), given)
    if not {"left_hip", "right_hip"} <= set(found):
        raise ValueError(
            "it has no hip joint centres (such as left_hip, LHip or LHJC), and skin markers give "
            "no angles. Export the joint centres, or name them, as in joints={'left_hip': 'Name'}"
        )
    joints = np.full((len(points), len(JOINT_NAMES), 3), np.nan)
    joints[:, list(map(JOINT_NAMES.index, found))] = points[:, list(found.values())]
    joints[:, PELVIS] = joints[:, HIPS].mean(axis=1)
    if "neck" not in found:
        joints[:, NECK] = joints[:, SHOULDERS].mean(axis=1)

    across = joints[:, HIPS[0]] - joints[:, HIPS[1]]
    thighs, shanks = joints[:, KNEES] - joints[:, HIPS], joints[:, ANKLES] - joints[:, KNEES]
    width = finite_median(
        np.linalg.norm(across, axis=-1)[:, None] / np.linalg.norm(thighs, axis=-1)
    )
    if width > _WIDEST_HIPS and "left_hip" not in (given or {}):
        raise ValueError(
            f"{names[found['left_hip']]} and {names[found['right_hip']]} are too far apart for "
            "joint centres, and skin markers give no angles. Export the joint centres"
        )
    flexion_sines = dot(np.cross(unit(thighs), unit(shanks)), unit(across)[:, None])
    if np.nan_to_num(flexion_sines).mean() < _BACKWARD_KNEES:
        raise ValueError(
            "its knees bend backwards: its axes are left-handed, or left and right are swapped"
        )
    return joints


def has_rigid_thighs(joints: np.ndarray) -> bool:
    """Tell positions from other triples of numbers, such as each joint's Euler angles."""
    lengths = np.linalg.norm(joints[:, KNEES] - joints[:, HIPS], axis=-1)
    usual = finite_median(lengths)
    return finite_median(np.abs(lengths - usual)) < _THIGH_SCATTER * usual


def check_positions(joints: np.ndarray) -> None:
    """Refuse triples with no unit that are no positions in space."""
    if np.isfinite(joints[:, KNEES]).any() and not has_rigid_thighs(joints):
        raise ValueError("its thighs keep changing length, so its x, y and z are not positions")
    x, y = map(finite_median, joints[:, PELVIS, :2].T)
    is_in_picture = min(x, y) > _PICTURE_MARGIN and max(x, y) < 1
    if is_in_picture and finite_median(np.abs(joints[:, PELVIS, 2])) < _LEVEL_WITH_HIPS:
        raise ValueError(
            "its x and y are shares of the picture's width and height, as in MediaPipe's "
            "landmarks, which distorts every angle. Export the world landmarks, or name a unit"
        )
