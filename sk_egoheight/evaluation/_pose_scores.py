"""The figures by which pose estimates are judged."""

from typing import Any

import numpy as np
from sklearn.utils import Bunch

from sk_egoheight.io._tables.poses import point_names
from sk_egoheight.metrics._pose import angular_error, joint_position_error
from sk_egoheight.pose._rotations import wrap_degrees
from sk_egoheight.pose._skeleton import ANGLE_NAMES

BAND_DEVIATIONS = 1.6448536269514722  # Either side of the mean, for 90 %.


def mean_pose(poses: np.ndarray, angular: bool) -> np.ndarray:
    if angular:
        return np.degrees(np.angle(np.exp(1j * np.radians(poses)).mean(axis=0)))
    return poses.mean(axis=0)


def misses(data: Bunch, predicted: np.ndarray) -> np.ndarray:
    """Return the size of each error, the short way round for angles."""
    return np.abs(wrap_degrees(predicted - data.poses) if data.angular else predicted - data.poses)


def varying_targets(data: Bunch) -> np.ndarray:
    return np.ptp(data.poses, axis=0) > 1e-9


def score_poses(data: Bunch, predicted: np.ndarray, std: np.ndarray | None) -> dict[str, Any]:
    """Score the frames that have an estimate."""
    answered = np.isfinite(predicted).all(axis=1)

    def error(rows: np.ndarray) -> float | None:
        if not rows.any():
            return None
        if not data.angular and point_names(data.target_names):
            return float(joint_position_error(data.poses[rows], predicted[rows]))
        if data.angular:
            return float(angular_error(data.poses[rows], predicted[rows]))
        return float(np.abs(data.poses[rows] - predicted[rows]).mean())

    scores: dict[str, Any] = {"error": error(answered), "refused": int((~answered).sum())}
    for key, labels in (("action", data.actions), ("person", data.groups)):
        scores[f"error_per_{key}"] = {
            label: error(answered & (labels == label)) for label in dict.fromkeys(labels.tolist())
        }
    if not answered.any():
        return scores
    sizes, varying = misses(data, predicted)[answered], varying_targets(data)
    scores["error_per_target"] = dict(zip(data.target_names, sizes.mean(0).tolist(), strict=True))
    if tuple(data.target_names) == ANGLE_NAMES:
        metres = joint_position_error(data.poses[answered], predicted[answered], angular=True)
        scores["joint_error_cm"] = 100 * metres
    # Any band covers a target that never varies, so those do not count.
    if std is not None and varying.any() and np.isfinite(std[answered]).all():
        reach = BAND_DEVIATIONS * std[answered][:, varying]
        scores["coverage"] = float((sizes[:, varying] <= reach).mean())
        scores["band_width"] = float(2 * reach.mean())
    return scores
