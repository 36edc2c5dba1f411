"""Drawing a body into an image."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np

from sk_egoheight.io._motion.record import point_names
from sk_egoheight.pose._capture.joint_names import recognise_joints
from sk_egoheight.pose._capture.rig import Z_UP_TO_Y_UP
from sk_egoheight.pose._kinematics import angles_to_rotations, forward_kinematics
from sk_egoheight.pose._rotations import euler_to_matrix
from sk_egoheight.pose._skeleton import ANGLE_NAMES, JOINT_NAMES, PART_JOINTS, Skeleton

MIDDLE, LEFT, RIGHT = (255, 235, 130), (255, 120, 50), (70, 190, 255)
PART_COLOURS = [MIDDLE] * 2 + ([LEFT] * 2 + [RIGHT] * 2) * 2
_ANGLES = np.linspace(0, 2 * np.pi, 16, endpoint=False)
_CIRCLE = np.column_stack([np.cos(_ANGLES), np.zeros_like(_ANGLES), np.sin(_ANGLES)])
_TORSO_DEPTH = 0.7  # of its width
_STICKS = [(JOINT_NAMES[start], JOINT_NAMES[end]) for start, end in PART_JOINTS[2:]]
_STICKS += [(f"{s}_shoulder", end) for s in ("left", "right") for end in (f"{s}_hip", "neck")]
_STICKS += [("left_hip", "right_hip"), ("neck", "head")]
SUBPIXEL_BITS = 4  # Lines rounded to whole pixels shimmer in a video.


@dataclass
class Shapes:
    """Convex pieces, each the hull of its `points` (n_pieces, n_points, 3), y up."""

    points: np.ndarray
    colours: list[tuple[int, int, int]]


def can_draw(target_names: Sequence[str], angular: bool) -> bool:
    """Whether the targets are the body's 30 angles, or points."""
    return tuple(target_names) == ANGLE_NAMES if angular else len(point_names(target_names)) > 1


def body_shapes(
    pose: np.ndarray, names: Sequence[str] = ANGLE_NAMES, skeleton: Skeleton | None = None
) -> Shapes:
    """Return a cylinder for each part or, if the targets are points, dots joined by sticks."""
    if points := point_names(names):
        return _sticks(pose.reshape(-1, 3), points)
    skeleton = skeleton or Skeleton()
    circles = _CIRCLE * skeleton.radii[:, None, None]
    circles[0, :, 2] *= _TORSO_DEPTH
    rings = circles @ angles_to_rotations(pose).transpose(0, 2, 1)
    ends = forward_kinematics(pose, skeleton)[PART_JOINTS]
    return Shapes((ends[:, :, None] + rings[:, None]).reshape(10, -1, 3), PART_COLOURS)


def _sticks(points: np.ndarray, names: list[str]) -> Shapes:
    # Files of points do not say which way is up, but people are taller than they are deep.
    if points[:, 2].std() > points[:, 1].std():
        points = points @ Z_UP_TO_Y_UP.T
    found = recognise_joints(names)
    sticks = [(start, end) for start, end in _STICKS if start in found and end in found]
    ends = [(found[start], found[end]) for start, end in sticks]
    ends += [(point, point) for point in range(len(points))]
    sides = [{start[0], end[0]} for start, end in sticks]
    colours = [LEFT if side == {"l"} else RIGHT if side == {"r"} else MIDDLE for side in sides]
    ball = np.concatenate([_CIRCLE[::2], _CIRCLE[::2, [0, 2, 1]]]) * np.ptp(points[:, 1]) / 120
    pieces = (points[np.array(ends)][:, :, None] + ball).reshape(len(ends), -1, 3)
    return Shapes(pieces, colours + [MIDDLE] * len(points))


def fit_to_box(points: np.ndarray, box: Any, azimuth: float) -> tuple[np.ndarray, np.ndarray]:
    """Return pixels and depths, seen level from `azimuth`, centred and as tall as `box`."""
    seen = points @ euler_to_matrix([azimuth, 0, 0], "YXZ") * [1, -1, -1]
    flat = seen[..., :2].reshape(-1, 2)
    low, high = flat.min(axis=0), flat.max(axis=0)
    corners = np.reshape(box, (2, 2))
    scale = (corners[1, 1] - corners[0, 1]) / max(high[1] - low[1], 1e-9)
    return (seen[..., :2] - (low + high) / 2) * scale + corners.mean(axis=0), seen[..., 2]


def draw_shapes(
    image: np.ndarray, pixels: np.ndarray, depths: np.ndarray, colours: Sequence[Sequence[int]]
) -> np.ndarray:
    """Return the RGB `image` with the pieces over it, far ones first, half transparent."""
    if not (np.abs(pixels) < 1e6).all():  # OpenCV's fixed point would overflow.
        return image
    fixed = np.rint(pixels * 2**SUBPIXEL_BITS).astype(np.int32)
    width = max(1, round(np.ptp(pixels[..., 1]) / 220))
    style = {"lineType": cv2.LINE_AA, "shift": SUBPIXEL_BITS}
    filled, outlined = image.copy(), image.copy()
    for piece in np.argsort(-depths.mean(axis=1)):
        hull = cv2.convexHull(fixed[piece])
        cv2.fillConvexPoly(filled, hull, colours[piece], **style)
        cv2.polylines(outlined, [hull], True, colours[piece], width, **style)
    return cv2.addWeighted(filled, 0.35, outlined, 0.65, 0)
