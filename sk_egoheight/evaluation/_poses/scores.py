"""The figures by which pose estimates are judged."""

from typing import Any

import numpy as np
from scipy.stats import circmean
from sklearn.utils import Bunch

from sk_egoheight._utils.quantiles import Z_90
from sk_egoheight.evaluation._intervals import mean_interval
from sk_egoheight.io._motion.record import point_names
from sk_egoheight.metrics._pose import joint_position_error
from sk_egoheight.pose._rotations import wrap_degrees
from sk_egoheight.pose._skeleton import ANGLE_NAMES


def mean_pose(poses: np.ndarray, angular: bool) -> np.ndarray:
    return circmean(poses, 180, -180, axis=0) if angular else poses.mean(axis=0)


def absolute_errors(data: Bunch, predicted: np.ndarray) -> np.ndarray:
    """Return each target's absolute error, the short way round for angles."""
    return np.abs(wrap_degrees(predicted - data.poses) if data.angular else predicted - data.poses)


def varying_targets(data: Bunch) -> np.ndarray:
    return np.ptp(data.poses, axis=0) > 1e-9  # Less is rounding.


def frame_errors(data: Bunch, predicted: np.ndarray) -> np.ndarray:
    """Return each frame's mean over its targets, or over the distances of its points."""
    values = absolute_errors(data, predicted)
    if not data.angular and point_names(data.target_names):
        values = np.linalg.norm(values.reshape(len(values), -1, 3), axis=2)
    return np.where(np.isfinite(predicted).all(axis=1), values.mean(axis=1), np.nan)


def score_poses(data: Bunch, predicted: np.ndarray, std: Any, groups: np.ndarray) -> dict[str, Any]:
    """Score the frames that have an estimate. The error's interval resamples `groups`."""
    errors = frame_errors(data, predicted)
    answered = ~np.isnan(errors)

    def error(rows: np.ndarray) -> float | None:
        return float(errors[rows].mean()) if rows.any() else None

    scores: dict[str, Any] = {"error": error(answered), "refused": int((~answered).sum())}
    scores["error_interval"] = mean_interval(errors, groups)
    for key, labels in (("action", data.actions), ("person", data.groups)):
        scores[f"error_per_{key}"] = {
            label: error(answered & (labels == label)) for label in dict.fromkeys(labels.tolist())
        }
    if not answered.any():
        return scores
    values, varying = absolute_errors(data, predicted)[answered], varying_targets(data)
    scores["error_per_target"] = dict(zip(data.target_names, values.mean(0).tolist(), strict=True))
    if tuple(data.target_names) == ANGLE_NAMES:
        metres = joint_position_error(data.poses[answered], predicted[answered], angular=True)
        scores["joint_error_cm"] = 100 * metres
    # Any band covers a target that never varies, so those do not count.
    if std is not None and varying.any() and np.isfinite(std[answered]).all():
        half_width = Z_90 * std[answered][:, varying]
        scores["coverage"] = float((values[:, varying] <= half_width).mean())
        scores["band_width"] = float(2 * half_width.mean())
    return scores
