"""Errors of the twelve limb joints (frames, 12, 3), in the order of the COCO keypoints."""

import numpy as np
import pandas as pd

from sk_egoheight import PoseEstimate
from sk_egoheight._utils.quantiles import Z_90
from sk_egoheight.pose._clinical import clinical_angles
from sk_egoheight.pose._rotations import angle_between
from sk_egoheight.pose._stick_figure import ANKLES, HIPS, KNEES, LIMB_JOINTS, TO_BONES, whole_body

_ANGLES = {
    "knees": "knee",
    "elbows": "elbow",
    "hips": "hip",
    "shoulders": "shoulder",
    "lean": "trunk.*flexion",
}


def centred(joints: np.ndarray) -> np.ndarray:
    return joints - joints[:, HIPS].mean(axis=1, keepdims=True)


def procrustes_aligned(joints: np.ndarray, truth: np.ndarray) -> np.ndarray:
    """Shift, turn and scale each frame onto the truth, with no reflection."""
    middle = truth.mean(axis=1, keepdims=True)
    joints = joints - joints.mean(axis=1, keepdims=True)
    left, strengths, right = np.linalg.svd(joints.swapaxes(1, 2) @ (truth - middle))
    signs = np.sign(np.linalg.det(left @ right))
    left[..., 2] *= signs[:, None]
    strengths[:, 2] *= signs
    scales = strengths.sum(axis=1) / (joints**2).sum(axis=(1, 2))
    return scales[:, None, None] * joints @ left @ right + middle


def knee_angles(joints: np.ndarray) -> np.ndarray:
    return angle_between(joints[:, KNEES] - joints[:, HIPS], joints[:, ANKLES] - joints[:, KNEES])


def errors(joints: np.ndarray, truth: np.ndarray) -> dict[str, float]:
    answered = np.isfinite(joints).all(axis=(1, 2))
    scored = answered & np.isfinite(truth).all(axis=(1, 2))
    joints, truth = joints[scored], truth[scored]
    return {
        "centred, mm": 1000 * np.linalg.norm(centred(joints) - centred(truth), axis=2).mean(),
        "Procrustes, mm": 1000
        * np.linalg.norm(procrustes_aligned(joints, truth) - truth, axis=2).mean(),
        "knee, degrees": np.abs(knee_angles(joints) - knee_angles(truth)).mean(),
        "frames, %": 100 * answered.mean(),
    }


def coverage(pose: PoseEstimate, truth: np.ndarray, up: np.ndarray) -> dict[str, float]:
    """Score the angles that are given, and the share of them and of the joints in their bands."""
    angles = clinical_angles(whole_body(TO_BONES @ truth), up)
    misses = (pose.angles - angles).abs()
    joints = np.abs(pose.joints[:, LIMB_JOINTS] - centred(truth)) / pose.joints_std[:, LIMB_JOINTS]
    scores = {"joints covered, %": _share_inside(joints)}
    for name, pattern in _ANGLES.items():
        miss, std = (each.filter(regex=pattern).stack() for each in (misses, pose.angles_std))
        scores |= {
            f"{name}, degrees": miss.mean(),
            f"{name} covered, %": _share_inside((miss / std).to_numpy()),
            f"{name} band, degrees": Z_90 * std.mean(),
        }
    return scores


def _share_inside(deviations: np.ndarray) -> float:
    return 100 * pd.Series(deviations[np.isfinite(deviations)] < Z_90).mean()
