"""The uncertainty of what is computed from the bones."""

import numpy as np
from scipy.ndimage import gaussian_filter1d

from sk_egoheight.pose._clinical import CLINICAL_ANGLE_NAMES, clinical_angles
from sk_egoheight.pose._fit.clip import ClipFit
from sk_egoheight.pose._fit.costs import HEAD, PELVIS, Observations, joints_of
from sk_egoheight.pose._rotations import unit
from sk_egoheight.pose._stick_figure import ADULT_BONES, UPPER_ARMS

_ROWS_AT_ONCE = 256
# Without feet that stay put in the image, the angles err by this much more.
_MOVING_CAMERA_WIDENING = 1.25
# The share of their length by which lifted limbs fall short in usual poses, and how fast the
# angles' errors grow with it. Both were measured on motion left out of a lifter's training.
_USUAL_SHORTFALL, _ERROR_PER_SHORTFALL = 0.025, 18
_NOISE_ROWS = 5  # Over so many, the keypoints' noise averages out.
# The errors have this share of the posterior's deviation, and of how far the fit moves from the
# lifted pose: where keypoints and lifter conflict, either may be wrong. Measured likewise.
_SHARE = 0.85
# A bent arm covers its own keypoints, so an elbow also errs by this share of its flexion.
_ERROR_PER_DEGREE = np.array([0.08 * ("elbow" in name) for name in CLINICAL_ANGLE_NAMES])
# The lifter's vertical errs alike in all frames, and the trunk's lean with it: by these degrees,
# and by this share of the roll that it finds, since it expects a level camera.
_TILT_ERROR, _ERROR_PER_ROLL = 3.0, 0.35
_IS_LEAN = np.isin(CLINICAL_ANGLE_NAMES, ["trunk_flexion", "trunk_lateral_flexion"])


def deviations(fit: ClipFit, seen: Observations) -> tuple[np.ndarray, np.ndarray]:
    """Return those of the joints (n, 15, 3) in metres, and of the clinical angles (n, 15)."""
    spreads = []
    for first in range(0, len(fit.state), _ROWS_AT_ONCE):
        rows = slice(first, first + _ROWS_AT_ONCE)
        parts, up = fit.state[rows, :PELVIS], fit.floor.up[rows]
        centre, moved = joints_of(parts), joints_of(_sigma_points(parts, fit.covariance[rows]))
        changes = moved - centre, clinical_angles(moved, up) - clinical_angles(centre, up)
        spreads.append([np.sqrt((each**2).sum(axis=(0, 1))) for each in changes])
    joints, angles = map(np.concatenate, zip(*spreads, strict=True))
    novelty = _novelty_factors(seen)[:, None]
    joints *= np.sqrt(novelty)[..., None]
    angles *= novelty * np.where(seen.is_fixed, 1, _MOVING_CAMERA_WIDENING)[:, None]

    poses = joints_of(np.array([fit.state[:, :PELVIS], unit(seen.parts) * fit.lengths[:, None]]))
    fitted, lifted = clinical_angles(poses, fit.floor.up)
    joints = _SHARE * np.hypot(joints, _running_rms(poses[0] - poses[1]))
    angles = _SHARE * np.hypot(angles, _running_rms((fitted - lifted + 180) % 360 - 180))
    rolls = (np.degrees(np.arctan2(*fit.floor.up[:, :2].T)) + 45) % 90 - 45
    tilts = np.hypot(_TILT_ERROR * novelty.mean(), _ERROR_PER_ROLL * rolls[:, None])
    return joints, np.hypot(angles, _ERROR_PER_DEGREE * fitted + _IS_LEAN * tilts)


def _running_rms(values: np.ndarray) -> np.ndarray:
    return np.sqrt(gaussian_filter1d(values**2, _NOISE_ROWS, axis=0))


def _sigma_points(parts: np.ndarray, covariance: np.ndarray) -> np.ndarray:
    """Return copies (2, k, n, k, 3) of `parts`, each with one part moved by one deviation.

    It moves along its two larger principal axes. The least is along the bone, of known length.
    """
    variances, axes = np.linalg.eigh(covariance)
    shifts = (axes * np.sqrt(variances.clip(0))[..., None, :])[..., 1:]
    shifted = unit(parts + np.moveaxis(shifts, -1, 0)) * np.linalg.norm(parts, axis=-1)[..., None]
    is_moved = np.eye(parts.shape[1], dtype=bool)[:, None, :, None]
    return np.where(is_moved, shifted[:, None], parts)


def _novelty_factors(seen: Observations) -> np.ndarray:
    """Return how many times their deviation the angles err by, in a pose that is new to the lifter.

    It then blends the poses that it knows, and the mean of bones that point apart is a short one.
    """
    limbs = slice(UPPER_ARMS.start, HEAD)
    shortfalls = 1 - np.linalg.norm(seen.parts[:, limbs], axis=-1) / ADULT_BONES[limbs]
    # A hidden bone is short too, but has a wide band already.
    is_seen = seen.has_bones[:, limbs]
    mean = (shortfalls * is_seen).sum(axis=1) / is_seen.sum(axis=1).clip(1)
    excess = gaussian_filter1d(mean, _NOISE_ROWS) - _USUAL_SHORTFALL
    return 1 + _ERROR_PER_SHORTFALL * excess.clip(0)
