"""Training rows from motion capture: what a keypoint detector would see from random cameras."""

import numpy as np
from scipy.spatial.transform import Rotation

from sk_egoheight.pose._rotations import unit
from sk_egoheight.pose._stick_figure import (
    ADULT_BONES,
    BONE_KINDS,
    HIP_GIRDLE,
    KEYPOINT_NAMES,
    LIMB_KEYPOINTS,
    TO_DETECTED_JOINTS,
    keypoint_noise,
    mirrored_bones,
)

# The spread between adults of each kind of bone's length, at one stature.
_BUILD_SPREAD = np.array([0.07, 0.045, 0.09, 0.045, 0.045, 0.045, 0.045])
# Radians by which each kind of bone strays from the capture, which has only so many poses.
_POSE_SPREAD = np.radians([2, 2, 2, 6, 8, 4, 4])
# The share, the mean and the deviation in degrees. Most cameras are held or stood nearly level.
_ELEVATIONS = ((0.75, 7, 7), (0.25, 15, 20))
_ROLLS = ((0.8, 0, 3), (0.2, 0, 18))
_NEAREST_M, _FURTHEST_M = 1.8, 8.0
_NOISE_LEVELS = (0.3, 1.2)  # Of the usual detector's.
# The shares of views that the frame's edge cuts, that have unsure joints, and that lack some.
_CUT, _UNSURE, _LACKING = 0.12, 0.3, 0.08
_UNSURE_JOINTS, _LACKING_JOINTS = 0.3, 0.2  # The shares of the joints in such a view.
# Captures have few planks and people lying down, so this share is tipped, by about these degrees.
_LYING, _TIP = 0.04, (80, 12)
_Y_UP_TO_CAMERA = np.diag([1.0, -1, -1])


def random_views(bones: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """See each of `bones` (n, 11, 3), y up, in another build from another camera.

    Returns the keypoints (n, 51), and targets (n, 36): the bones, then the upward direction, on
    the axes of a camera that looks at the person.
    """
    n = len(bones)
    directions = unit(bones)
    mirrored = rng.random(n) < 0.5
    directions[mirrored] = mirrored_bones(directions[mirrored])
    directions = unit(directions + rng.normal(size=bones.shape) * _POSE_SPREAD[BONE_KINDS, None])
    lying = np.flatnonzero(rng.random(n) < _LYING)
    directions[lying] = _laid_down(directions[lying], rng)
    lengths = ADULT_BONES * np.exp(rng.normal(0, _BUILD_SPREAD, (n, 7)))[:, BONE_KINDS]

    angles = [rng.uniform(0, 360, n), _mixture(_ELEVATIONS, n, rng), _mixture(_ROLLS, n, rng)]
    rotations = _Y_UP_TO_CAMERA @ Rotation.from_euler("yxz", np.transpose(angles), True).as_matrix()
    seen = (directions * lengths[..., None]) @ rotations.swapaxes(1, 2)
    joints = TO_DETECTED_JOINTS @ seen
    joints -= joints.mean(axis=1, keepdims=True)
    distances = _NEAREST_M * (_FURTHEST_M / _NEAREST_M) ** rng.random((n, 1, 1))
    points = joints[..., :2] / (1 + joints[..., 2:] / distances)

    confidence = _confidences(points, rng)
    noise = keypoint_noise(confidence) * rng.uniform(*_NOISE_LEVELS, (n, 1))
    keypoints = np.zeros((n, len(KEYPOINT_NAMES), 3), np.float32)
    keypoints[:, LIMB_KEYPOINTS, :2] = points + rng.standard_t(5, points.shape) * noise[..., None]
    keypoints[:, LIMB_KEYPOINTS, 2] = confidence
    targets = np.hstack([seen.reshape(n, -1), rotations[..., 1]], dtype=np.float32)
    return keypoints.reshape(n, -1), targets


def _laid_down(directions: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Tip each body onto its front or its back, by a turn about the hips."""
    angles = rng.choice([-1, 1], len(directions)) * np.radians(rng.normal(*_TIP, len(directions)))
    turns = directions[:, HIP_GIRDLE] * angles[:, None]
    return directions @ Rotation.from_rotvec(turns).as_matrix() if len(turns) else directions


def _mixture(parts: tuple[tuple[float, ...], ...], n: int, rng: np.random.Generator) -> np.ndarray:
    shares, means, deviations = np.transpose(parts)
    chosen = rng.choice(len(shares), n, p=shares)
    return rng.normal(means[chosen], deviations[chosen])


def _confidences(points: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    n, shape = len(points), points.shape[:2]
    is_unsure = (rng.random((n, 1)) < _UNSURE) & (rng.random(shape) < _UNSURE_JOINTS)
    confidence = np.where(is_unsure, rng.random(shape), 1 - 0.03 * rng.random(shape))
    # The frame's edge most often takes the legs.
    edges = rng.choice(4, n, p=(0.55, 0.15, 0.15, 0.15))
    outward = np.array([(0, 1), (0, -1), (1, 0), (-1, 0)])[edges]
    inside_first = (points * outward[:, None]).sum(axis=2).argsort(axis=1).argsort(axis=1)
    confidence[(rng.random((n, 1)) < _CUT) & (inside_first >= rng.integers(4, 12, (n, 1)))] = 0
    confidence[(rng.random((n, 1)) < _LACKING) & (rng.random(shape) < _LACKING_JOINTS)] = 0
    return confidence
