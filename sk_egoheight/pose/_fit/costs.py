"""What a body must agree with, as costs on its state.

A frame's state is 13 vectors on the camera's axes: the eleven bones, the line from between the
shoulders to between the ears, and the position of the pelvis.
"""

from dataclasses import dataclass, fields
from typing import Self

import numpy as np

from sk_egoheight.pose._fit.normal_equations import (
    FrameCost,
    MotionCost,
    cauchy_weights,
    difference_stencils,
    differences,
)
from sk_egoheight.pose._rotations import unit
from sk_egoheight.pose._stick_figure import (
    ANKLES,
    FOREARMS,
    HIP_GIRDLE,
    SHANKS,
    THIGHS,
    TO_BONES,
    TO_DETECTED_JOINTS,
    TRUNK,
    UPPER_ARMS,
    keypoint_noise,
    whole_body,
)

HEAD, PELVIS = 11, 12
_VECTORS = np.eye(13)
_PARTS = _VECTORS[:PELVIS]
# The twelve limb keypoints and the point between the ears, as sums of the state's vectors.
TO_POINTS = np.vstack(
    [np.pad(TO_DETECTED_JOINTS, ((0, 0), (0, 2))), _VECTORS[TRUNK] + _VECTORS[HEAD]]
)
TO_POINTS[:, PELVIS] = 1
# The left ankle, the right one, and the line between them.
TO_FEET = np.array([[1, 0], [0, 1], [1, -1]]) @ TO_POINTS[ANKLES]

# Each is a standard deviation.
# An arm's keypoints slide along it, and holding its length would turn that into a false depth.
_LENGTHS_M = np.full(PELVIS, 0.005)
_LENGTHS_M[UPPER_ARMS.start : FOREARMS.stop] = 0.03
_LIMIT_M = 0.01
_FLOOR_M = 0.02
_SLIDE_M_S = 0.05
_APPROACH_M_S = 0.07
# In m/s², of each vector of the state: the further out along a limb, the quicker.
_ACCELERATIONS = np.array([4.0, 4, 3, 12, 12, 18, 18, 16, 16, 20, 20, 3, 5])
# A camera in the hand adds this much to every acceleration, and far more to that of the pelvis.
_SHAKE = np.r_[np.full(12, 2.0), 60]
_OUTLIER = 2.5  # Deviations at which a residual has half its weight.
_NEAREST_M = 0.2
# Degrees past which knees and elbows do not bend, and by which a knee may bend backwards.
_MOST_FLEXION, _MOST_EXTENSION = 155, 5
# A longer loss of the person is not bridged: a limb can go and come back in this time.
_LONGEST_GAP_SECONDS = 0.35


@dataclass(frozen=True)
class Observations:
    """What the frames with a person show, one a row."""

    times: np.ndarray  # NaN without a clock.
    points: np.ndarray  # (n, 13, 2), on the plane at a depth of 1.
    confidence: np.ndarray  # (n, 13); 0 for a point that is missing.
    parts: np.ndarray  # (n, 12, 3): the bones and the head, as each frame alone suggests.
    whiteners: np.ndarray  # (n, 12, 3, 3): inverse square roots of their covariances.
    disagreement: np.ndarray  # (n, 12, 3): between the two estimates that `parts` mixes, if two.
    up: np.ndarray  # (n, 3)
    is_fixed: np.ndarray  # (n,): whether the camera stands in its lasting place.

    @property
    def has_bones(self) -> np.ndarray:
        """Whether both ends of each bone (n, 11) are seen."""
        return (self.confidence[:, :-1] == 0) @ np.abs(TO_BONES).T == 0

    def rows(self, chosen: np.ndarray | slice) -> Self:
        return type(self)(*(getattr(self, field.name)[chosen] for field in fields(self)))


def joints_of(parts: np.ndarray) -> np.ndarray:
    """Return the 15 joints, from the pelvis, of a state's `parts` (..., 12, 3)."""
    return whole_body(parts[..., :HEAD, :], parts[..., HEAD, :])


def unbroken_runs(times: np.ndarray) -> list[slice]:
    """Split rows at each gap. Without a clock, each row stands alone."""
    edges = [0, *np.flatnonzero(~(np.diff(times) <= _LONGEST_GAP_SECONDS)) + 1, len(times)]
    return list(map(slice, edges[:-1], edges[1:]))


def _robust(sums: np.ndarray, residuals: np.ndarray, jacobians: np.ndarray) -> FrameCost:
    roots = np.sqrt(cauchy_weights((residuals**2).sum(axis=-1), _OUTLIER))[..., None]
    return FrameCost(sums, residuals * roots, jacobians * roots[..., None])


def _along(sums: np.ndarray, residuals: np.ndarray, directions: np.ndarray) -> FrameCost:
    return FrameCost(sums, residuals[..., None], directions[..., None, :])


def lifted_parts(state: np.ndarray, seen: Observations) -> FrameCost:
    """Keep each part near its frame's own estimate, as far as that estimate's variance asks."""
    residuals = (seen.whiteners @ (state[:, :PELVIS] - seen.parts)[..., None])[..., 0]
    return _robust(_PARTS, residuals, seen.whiteners)


def reprojection(state: np.ndarray, seen: Observations) -> FrameCost:
    points = TO_POINTS @ state
    depths = np.maximum(points[..., 2:], _NEAREST_M)
    projected = points[..., :2] / depths
    # In metres at the pelvis, so that the cost does not favour a body that is further away.
    distances = np.maximum(state[:, PELVIS, 2, None], _NEAREST_M)
    weights = (distances * (seen.confidence > 0) / keypoint_noise(seen.confidence))[..., None]
    jacobians = np.zeros((*projected.shape, 3))
    jacobians[..., 0, 0] = jacobians[..., 1, 1] = 1
    jacobians[..., 2] = -projected
    residuals = (projected - seen.points) * weights
    return _robust(TO_POINTS, residuals, jacobians * (weights / depths)[..., None])


def constant_lengths(state: np.ndarray, lengths: np.ndarray) -> FrameCost:
    parts = state[:, :PELVIS]
    residuals = np.linalg.norm(parts, axis=-1) - lengths
    return _along(_PARTS, residuals / _LENGTHS_M, unit(parts) / _LENGTHS_M[:, None])


def joint_limits(state: np.ndarray, lengths: np.ndarray) -> FrameCost:
    """Keep a limb's end from folding onto its root, and a knee from lying behind its leg."""
    upper, lower = np.r_[UPPER_ARMS, THIGHS], np.r_[FOREARMS, SHANKS]
    reaches = state[:, upper] + state[:, lower]
    a, b = lengths[upper], lengths[lower]
    shortest = np.sqrt(a**2 + b**2 + 2 * a * b * np.cos(np.radians(_MOST_FLEXION)))
    # Shorter as the leg lines up with the hips, where it has no front to tell.
    forward = np.cross(unit(reaches[:, 2:]), unit(state[:, HIP_GIRDLE, None]))
    knees = (forward * (state[:, THIGHS] - state[:, SHANKS])).sum(axis=-1)
    slack = np.hstack(
        [np.linalg.norm(reaches, axis=-1) - shortest, knees + a[2:] * np.radians(_MOST_EXTENSION)]
    )
    weights = (slack < 0) / _LIMIT_M
    sums = np.vstack([_VECTORS[upper] + _VECTORS[lower], _VECTORS[THIGHS] - _VECTORS[SHANKS]])
    return _along(sums, slack * weights, np.hstack([unit(reaches), forward]) * weights[..., None])


def feet_on_floor(
    state: np.ndarray, contacts: np.ndarray, up: np.ndarray, level: float
) -> FrameCost:
    """Keep planted ankles at one `level` along `up`, and the line between them level."""
    weights = (contacts / _FLOOR_M)[..., None]
    heights = TO_FEET @ state @ up[..., None] - np.nan_to_num([[level], [level], [0]])
    return _robust(TO_FEET, heights * weights, (weights * up[:, None])[..., None, :])


def planted_feet(state: np.ndarray, seen: Observations, contacts: np.ndarray) -> MotionCost:
    stencils = difference_stencils(seen.times, 1)
    squares = (differences(stencils, TO_FEET @ state) ** 2).sum(axis=-1) / _SLIDE_M_S**2
    weights = (contacts[1:] & contacts[:-1]) * cauchy_weights(squares, 2 * _OUTLIER)
    return MotionCost(TO_FEET, stencils, weights[..., None] / np.full(3, _SLIDE_M_S**2))


def steady_distance(state: np.ndarray, seen: Observations, contacts: np.ndarray) -> MotionCost:
    """A camera in the hand turns freely, but hardly moves towards someone who stands in place.

    Without this, bending the knees and coming nearer look too much alike.
    """
    feet, stencils = TO_FEET[:2].mean(axis=0, keepdims=True), difference_stencils(seen.times, 1)
    squares = (differences(stencils, feet @ state)[..., 2] / _APPROACH_M_S) ** 2
    weights = (contacts[1:, 2:] & contacts[:-1, 2:]) * cauchy_weights(squares, 2 * _OUTLIER)
    return MotionCost(feet, stencils, weights[..., None] * (0, 0, _APPROACH_M_S**-2))


def smoothness(state: np.ndarray, seen: Observations) -> MotionCost:
    stencils = difference_stencils(seen.times, 2)
    variances = _ACCELERATIONS**2 + ~seen.is_fixed[1:-1, None] * _SHAKE**2
    squares = (differences(stencils, state) ** 2).sum(axis=-1) / variances
    weights = cauchy_weights(squares, _OUTLIER) / variances
    return MotionCost(_VECTORS, stencils, weights[..., None] * np.ones(3))
