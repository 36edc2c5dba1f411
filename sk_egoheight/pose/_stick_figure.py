"""The body as a keypoint detector sees it: twelve limb joints, and the bones between them."""

import numpy as np

from sk_egoheight.pose._rotations import unit
from sk_egoheight.pose._skeleton import HEAD_TOP, JOINT_NAMES, NECK

KEYPOINT_NAMES = (
    "nose",
    *(
        f"{side}_{point}"
        for point in ("eye", "ear", "shoulder", "elbow", "wrist", "hip", "knee", "ankle")
        for side in ("left", "right")
    ),
)
EARS, LIMB_KEYPOINTS = slice(3, 5), slice(5, 17)
LIMB_JOINTS = [JOINT_NAMES.index(name) for name in KEYPOINT_NAMES[LIMB_KEYPOINTS]]
# Among the twelve limb joints, left before right.
SHOULDERS, ELBOWS, WRISTS, HIPS, KNEES, ANKLES = (slice(at, at + 2) for at in range(0, 12, 2))
# Among the eleven bones. The two girdles point to the person's left, and the trunk upwards.
SHOULDER_GIRDLE, TRUNK, HIP_GIRDLE = range(3)
UPPER_ARMS, FOREARMS, THIGHS, SHANKS = (slice(at, at + 2) for at in range(3, 11, 2))
# Each keypoint's and each bone's twin on the other side.
TWIN_KEYPOINTS, TWIN_BONES = np.r_[0, 1 + (np.arange(16) ^ 1)], [0, 1, 2, 4, 3, 6, 5, 8, 7, 10, 9]
# Bones of one kind are equally long.
BONE_KINDS = np.array([0, 1, 2, 3, 3, 4, 4, 5, 5, 6, 6])
ADULT_STATURE_M = 1.70
ADULT_ANKLE_HEIGHT_M = 0.043 * ADULT_STATURE_M  # of the joint, above the floor
# Metres between the joint centres of an adult of that stature.
ADULT_BONES = np.array([0.37, 0.50, 0.19, 0.29, 0.25, 0.41, 0.405])[BONE_KINDS]
# In lengths of the trunk: from between the shoulders to between the ears, and on to the crown.
EAR_HEIGHT, _CROWN_HEIGHT = 0.38, 0.62
_NECK_HEIGHT = 0.08
_SURE_NOISE_M, _UNSURE_NOISE_M = 0.015, 0.06
VISIBLE = 0.5  # The confidence above which a keypoint is more likely in view than hidden.
LEAST_JOINTS = 4  # Fewer limb joints than this do not make a pose.


def _bone_matrix() -> np.ndarray:
    joints = np.eye(12)
    shoulders, hips = joints[SHOULDERS], joints[HIPS]
    return np.vstack(
        [
            shoulders[0] - shoulders[1],
            shoulders.mean(axis=0) - hips.mean(axis=0),
            hips[0] - hips[1],
            joints[ELBOWS] - shoulders,
            joints[WRISTS] - joints[ELBOWS],
            joints[KNEES] - hips,
            joints[ANKLES] - joints[KNEES],
        ]
    )


# Multiply limb joints (..., 12, 3) to get bones (..., 11, 3), and those to get the joints back,
# measured from between the hips.
TO_BONES = _bone_matrix()
TO_JOINTS = np.linalg.inv(np.vstack([TO_BONES, np.eye(12)[HIPS].mean(axis=0)]))[:, :-1].round(6)
# The same for the keypoints. People who label images put the shoulders nearer together than the
# joint centres are, and the hips further apart.
TO_DETECTED_JOINTS = TO_JOINTS.copy()
TO_DETECTED_JOINTS[SHOULDERS, SHOULDER_GIRDLE] *= 0.9
TO_DETECTED_JOINTS[HIPS, HIP_GIRDLE] *= 1.05


def whole_body(bones: np.ndarray, head: np.ndarray | None = None) -> np.ndarray:
    """Return the 15 joints, from the pelvis. `head` points from the shoulders to the ears."""
    trunk = bones[..., TRUNK, :]
    length = np.linalg.norm(trunk, axis=-1, keepdims=True)
    joints = np.zeros((len(JOINT_NAMES), 3)) * length[..., None]  # NaN where the trunk is.
    joints[..., LIMB_JOINTS, :] = TO_JOINTS @ bones
    neck = joints[..., NECK, :] = trunk * (1 + _NECK_HEIGHT)
    towards_crown = unit(trunk if head is None else head)
    joints[..., HEAD_TOP, :] = neck + towards_crown * length * (_CROWN_HEIGHT - _NECK_HEIGHT)
    return joints


def mirrored_bones(bones: np.ndarray) -> np.ndarray:
    """Return the `bones` (..., 11, 3) of the body's mirror image, whose x runs the other way."""
    mirrored = bones[..., TWIN_BONES, :] * (-1, 1, 1)
    mirrored[..., [SHOULDER_GIRDLE, HIP_GIRDLE], :] *= -1  # They still point to the left.
    return mirrored


def keypoint_noise(confidence: np.ndarray) -> np.ndarray:
    """Return a detector's usual error along each axis of the image, in metres at the person."""
    return _SURE_NOISE_M + (_UNSURE_NOISE_M - _SURE_NOISE_M) * (1 - confidence)


def with_gaps_at_zero(keypoints: np.ndarray) -> np.ndarray:
    """Return keypoints (..., 17, 3) in which a missing one is all zeros."""
    is_seen = np.isfinite(keypoints).all(axis=-1) & (keypoints[..., 2] > 0)
    return np.where(is_seen[..., None], keypoints, 0)


def limb_points(keypoints: np.ndarray) -> np.ndarray:
    """Return the pixels (..., 12, 2) of the limb joints, NaN for one that is missing."""
    limbs = keypoints[..., LIMB_KEYPOINTS, :]
    return np.where(limbs[..., 2:] > 0, limbs[..., :2], np.nan)


def body_sizes(points: np.ndarray) -> np.ndarray:
    """Return the RMS distance of `points` (..., k, 2) from their middle: 0.5 m for a whole body."""
    return np.sqrt(np.nanvar(points, axis=-2).sum(axis=-1))


def has_a_pose(keypoints: np.ndarray) -> np.ndarray:
    """Whether each of `keypoints` (..., 17, 3) has enough limb joints to tell a pose."""
    limbs = with_gaps_at_zero(keypoints)[..., LIMB_KEYPOINTS, :]
    # Some detectors put every point in one place when they find nobody.
    places = np.sort(np.where(limbs[..., 2] > 0, limbs[..., 0] + 1j * limbs[..., 1], np.inf))
    n_places = (places[..., 1:] != places[..., :-1]).sum(axis=-1) + np.isfinite(places[..., -1])
    return n_places >= LEAST_JOINTS
