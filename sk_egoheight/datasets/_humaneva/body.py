"""HumanEva's markers as the ten parts, by the rules of its support code."""

import numpy as np

from sk_egoheight.datasets._poses.align import Pairing
from sk_egoheight.pose._rotations import euler_to_matrix, frame_from

_PAIRED = "SHO UPA ELB WRA WRB FIN ASI PSI THI KNE TIB ANK HEE TOE"
_PHYSICAL_MARKERS = [
    *[(name,) for name in ("LFHD", "RFHD", "LBHD", "RBHD", "C7", "T10", "CLAV", "STRN", "RBAK")],
    *[(side + name,) for side in "LR" for name in _PAIRED.split()],
    *[(f"{side}FRM", f"{side}FRA") for side in "LR"],
]
_SEGMENTS = ("PEL", "HED", "LHU", "LRA", "RHU", "RRA", "LFE", "LTI", "RFE", "RTI")
_JOINTS = (
    *("PELO", "TRXO"),
    *(side + joint for side in "LR" for joint in ("CLO", "HUO", "RAO")),
    *(side + joint for side in "LR" for joint in ("FEP", "FEO", "TIO")),
)
# Metres, as the support code fixes them.
_HEAD_LENGTH, _TORSO_SETBACK, _MARKER_RADIUS = 0.316103, 0.05, 0.007


def _column(labels: list[str], *names: str) -> int:
    """Labels may carry a subject's prefix and may repeat, so take the first that has the name."""
    for column, label in enumerate(labels):
        if any(name in label for name in names):
            return column
    raise ValueError(f"it has no point named {names[0]}")


def torso_radius(labels: list[str], static: np.ndarray) -> float:
    """Return half the width of the shoulders in the static trial, in metres."""
    across = static[:, _column(labels, "LSHO")] - static[:, _column(labels, "RSHO")]
    widths = np.linalg.norm(across, axis=1)
    if np.isnan(widths).all():
        raise ValueError("no frame shows both shoulders")
    return float(np.nanmean(widths) / 2 - _MARKER_RADIUS)


def _body_columns(labels: list[str]) -> tuple[np.ndarray, list[int]]:
    """Return the columns of each segment's origin, up and forward points, and of the joints."""
    origins = np.array([_column(labels, segment + "O") for segment in _SEGMENTS])
    return origins[:, None] + np.arange(3), [_column(labels, joint) for joint in _JOINTS]


def pair_valid(labels: list[str], points: np.ndarray, positions: np.ndarray) -> Pairing:
    """Pair fractional mocap `positions` (from 0) with the frames around them, if both are whole."""
    segments, joints = _body_columns(labels)
    needed = [*(_column(labels, *names) for names in _PHYSICAL_MARKERS), *segments.flat, *joints]
    whole = np.append(np.isfinite(points[:, needed]).all(axis=(1, 2)), False)
    before, after = (
        np.minimum(nearest(positions), len(points)).astype(int) for nearest in (np.floor, np.ceil)
    )
    valid = np.flatnonzero(whole[before] & whole[after])
    return Pairing(valid, before[valid], after[valid], (positions - before)[valid])


def ten_parts(
    labels: list[str], points: np.ndarray, radius: float, shoulder_offsets: list[float]
) -> tuple[np.ndarray, np.ndarray]:
    """Return the parts' rotations (n, 10, 3, 3) and the joints (n, 15, 3)."""
    segments, columns = _body_columns(labels)
    origin, up, forward = np.moveaxis(points[:, segments], 2, 0)
    rotations = frame_from(up - origin, np.cross(up - origin, forward - origin))
    head_top = points[:, columns[1]] + _HEAD_LENGTH * rotations[:, 1, :, 1]
    joints = np.concatenate([points[:, columns], head_top[:, None]], axis=1)

    def lean(reach: float, start: int, end: int) -> np.ndarray:
        lengths = np.linalg.norm(joints[:, end] - joints[:, start], axis=1)
        return np.degrees(np.arctan2(reach, lengths))

    tilts = np.zeros((len(points), 10, 3))
    tilts[:, 0, 0] = -lean(radius / 2, 0, 1)
    for part, shoulder, offset in zip((2, 4), (2, 5), shoulder_offsets, strict=True):
        tilts[:, part, 0] = lean(offset / 2, shoulder, shoulder + 1)
        tilts[:, part + 1, 0] = -tilts[:, part, 0]
    joints[:, 0] -= _TORSO_SETBACK * rotations[:, 0, :, 2]
    return rotations @ euler_to_matrix(tilts, "XYZ"), joints
