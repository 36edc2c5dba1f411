"""The fit: one set of bone lengths, one floor, and a smooth motion that agrees with every frame."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.ndimage import gaussian_filter1d

from sk_egoheight._utils.blas import serial_numpy_blas, serial_scipy_blas
from sk_egoheight.pose._fit import costs
from sk_egoheight.pose._fit.costs import HEAD, PELVIS, TO_POINTS, Observations, unbroken_runs
from sk_egoheight.pose._fit.floor import Floor, find_floor
from sk_egoheight.pose._fit.normal_equations import FrameCost, frame_equations, gauss_newton_step
from sk_egoheight.pose._rotations import unit
from sk_egoheight.pose._stick_figure import (
    ADULT_BONES,
    BONE_KINDS,
    EAR_HEIGHT,
    SHANKS,
    THIGHS,
    TRUNK,
)

# Frames solved at once, which bounds the memory, and those on each side that steady their ends.
_WINDOW, _MARGIN = 128, 8
_STEPS_BEFORE_FLOOR, _STEPS_WITH_FLOOR = 2, 3
_DISAGREEMENT_ROWS = 1.5  # Over so many, the flicker of a network averages out.
# The bones that make up the stature: the trunk, a thigh and a shank.
_STANDING = [TRUNK, THIGHS.start, SHANKS.start]


class ClipFit(NamedTuple):
    """For an adult of usual stature, on the camera's axes."""

    state: np.ndarray  # (n, 13, 3), as in `costs`.
    covariance: np.ndarray  # (n, 12, 3, 3), of each part.
    lengths: np.ndarray  # (12,)
    floor: Floor
    errors: np.ndarray  # (n,): metres from the body to the keypoints.


@serial_numpy_blas()
@serial_scipy_blas()
def fit_clip(seen: Observations) -> ClipFit:
    """Fit the body to all of `seen`."""
    state, lengths = _rough_fit(seen)
    state = _descend(state, seen, lengths, find_floor(state, seen), _STEPS_WITH_FLOOR)
    errors = _reprojection_errors(state, seen)
    state[:, :PELVIS] = unit(state[:, :PELVIS]) * lengths[:, None]
    return ClipFit(
        state, _covariance(state, seen, lengths), lengths, find_floor(state, seen), errors
    )


@serial_numpy_blas()
@serial_scipy_blas()
def misfits(seen: Observations) -> np.ndarray:
    """Return each row's sum of squared, robustly weighted residuals after a rough fit."""
    state, lengths = _rough_fit(seen)
    squares = [(each.residuals**2).sum(axis=(1, 2)) for each in _frame_costs(state, seen, lengths)]
    return np.sum(squares, axis=0)


def _reprojection_errors(state: np.ndarray, seen: Observations) -> np.ndarray:
    """Return the metres from the body within which three quarters of a frame's keypoints lie."""
    points = TO_POINTS @ state
    errors = np.linalg.norm(points[..., :2] - seen.points * points[..., 2:], axis=-1)
    errors[points[..., 2] <= 0] = np.inf
    is_seen = seen.confidence > 0
    ordered = np.sort(np.where(is_seen, errors, np.nan), axis=1)
    return ordered[np.arange(len(ordered)), is_seen.sum(axis=1) * 3 // 4]


def _rough_fit(seen: Observations) -> tuple[np.ndarray, np.ndarray]:
    """Return the state before the floor is known, and the parts' lengths."""
    variances = (np.linalg.inv(seen.whiteners) ** 2).sum(axis=(-2, -1))
    lengths = _lengths(seen.parts, variances)
    state = _placed(unit(seen.parts) * lengths[:, None], seen)
    return _descend(state, seen, lengths, None, _STEPS_BEFORE_FLOOR), lengths


def _lengths(parts: np.ndarray, variances: np.ndarray) -> np.ndarray:
    """Return each part's length. The mean of an unsure bone is shorter than the bone."""
    each = np.average(np.sqrt((parts**2).sum(axis=-1) + variances), axis=0, weights=1 / variances)
    bones = (np.bincount(BONE_KINDS, each[:HEAD]) / np.bincount(BONE_KINDS))[BONE_KINDS]
    bones *= ADULT_BONES[_STANDING].sum() / bones[_STANDING].sum()
    return np.r_[bones, EAR_HEIGHT * bones[TRUNK]]


def _placed(parts: np.ndarray, seen: Observations) -> np.ndarray:
    """Return the state whose pelvis puts these `parts` nearest to the rays of their points."""
    rays = unit(np.pad(seen.points, ((0, 0), (0, 0), (0, 1)), constant_values=1))
    across = (np.eye(3) - rays[..., None] * rays[..., None, :]) * seen.confidence[..., None, None]
    offsets = (across @ (TO_POINTS[:, :PELVIS] @ parts)[..., None]).sum(axis=1)
    pelvis = -np.linalg.solve(across.sum(axis=1), offsets)
    return np.concatenate([parts, pelvis.swapaxes(1, 2)], axis=1)


def _frame_costs(state: np.ndarray, seen: Observations, lengths: np.ndarray) -> list[FrameCost]:
    return [
        costs.lifted_parts(state, seen),
        costs.reprojection(state, seen),
        costs.constant_lengths(state, lengths),
    ]


def _windows(times: np.ndarray) -> Iterator[tuple[slice, slice]]:
    """Yield the rows to solve together, and those of them to keep."""
    runs = unbroken_runs(times) if np.isfinite(times).all() else [slice(0, len(times))]
    for run in runs:
        for first in range(run.start, run.stop, _WINDOW):
            stop = min(first + _WINDOW, run.stop)
            yield (
                slice(max(first - _MARGIN, run.start), min(stop + _MARGIN, run.stop)),
                slice(first, stop),
            )


def _descend(
    start: np.ndarray,
    observations: Observations,
    lengths: np.ndarray,
    floor: Floor | None,
    n_steps: int,
) -> np.ndarray:
    result = np.empty_like(start)
    for rows, kept in _windows(observations.times):
        state, seen = start[rows], observations.rows(rows)
        for _ in range(n_steps):
            in_frames = [*_frame_costs(state, seen, lengths), costs.joint_limits(state, lengths)]
            over_time = []
            if len(state) > 2 and np.isfinite(seen.times).all():
                over_time.append(costs.smoothness(state, seen))
                if floor is not None:
                    up, contacts = floor.up[rows], floor.contacts[rows]
                    in_frames.append(costs.feet_on_floor(state, contacts, up, floor.ankle_level))
                    over_time.append(costs.planted_feet(state, seen, contacts))
                    over_time.append(costs.steady_distance(state, seen, contacts))
            state = state + gauss_newton_step(state, in_frames, over_time)
        result[kept] = state[kept.start - rows.start : kept.stop - rows.start]
    return result


def _covariance(state: np.ndarray, seen: Observations, lengths: np.ndarray) -> np.ndarray:
    """Return each frame's own posterior. Its neighbours err alike, and so add no certainty."""
    blocks = []
    for first in range(0, len(state), _WINDOW):
        rows = slice(first, first + _WINDOW)
        whole = np.linalg.inv(
            frame_equations(_frame_costs(state[rows], seen.rows(rows), lengths))[0]
        )
        blocks.append(np.einsum("niaib->niab", whole.reshape(-1, 13, 3, 13, 3))[:, :PELVIS].copy())
    # Two estimates that differ add the variance of their even mixture.
    halves = gaussian_filter1d(seen.disagreement, _DISAGREEMENT_ROWS, axis=0) / 2
    return np.concatenate(blocks) + halves[..., None] * halves[..., None, :]
