"""Bundle adjustment by Levenberg-Marquardt (Triggs and others, Vision Algorithms 1999).

Tracks are short, so the keyframes' reduced system is banded and the time is linear in their number.
The lens, which they all share, borders that band and is found from its Schur complement.
"""

import math
from dataclasses import dataclass

import numpy as np
from scipy.linalg import solveh_banded
from scipy.spatial.transform import Rotation

from sk_egoheight.geometry._camera import Floats, Integers
from sk_egoheight.geometry._odometry.lens import OVERCONFIDENCE, LensEstimate, LensPrior
from sk_egoheight.geometry._odometry.map import Map
from sk_egoheight.geometry._odometry.reprojection import (
    BORDER,
    CENTRE,
    GRADIENT,
    LENS_SIZE,
    MAX_LENS_STEP,
    MEAN_SQUARE,
    POSE,
    PRECISION,
    build_normal_equations,
)

_VARIABLES = ("rotations", "centres", "intrinsics", "inverse_depths")  # of a `Map`
_DAMPING, _DAMPING_GROWTH = 1e-6, 30.0
_K1_RANGE = (-0.15, 0.45)  # Outside it the model folds over within the frame.
_MAX_LENS_STEPS = MAX_LENS_STEP * np.array([1, 1, np.inf, np.inf, 1])
_CONVERGED = 0.005  # fall in cost for each track, below which an iteration is the last
_MIN_NOISE_VARIANCE = 0.25  # A narrower robust loss traps the fit in a local minimum.


@dataclass
class Fit:
    cost: float
    lens: LensEstimate


@dataclass
class _Equations:
    cost: float
    band: Floats
    border: Floats
    couplings: Floats
    landmarks: Floats


def adjust(
    map_: Map, lens: LensPrior | None, iterations: int, free: tuple[int, int] | None = None
) -> Fit:
    """Refine in place the `free` keyframes (by default all) and the landmarks that they see.

    The lens is refined too if it has a prior.
    """
    problem = _Problem(map_, lens, *(free or (map_.first, map_.last)))
    current, damping = problem.linearise(), _DAMPING
    for remaining in reversed(range(iterations)):
        saved = {name: getattr(map_, name).copy() for name in _VARIABLES}
        try:
            problem.move(current, *problem.solve(current, damping, lens is not None))
            trial = problem.linearise(derivatives=remaining > 0 or lens is not None)
            # Poses make up for a new lens only to first order. Damping would stall the lens in that
            # curved valley, so the poses first get a second-order correction.
            if lens and trial.cost > current.cost:
                problem.move(trial, *problem.solve(trial, damping, with_lens=False))
                trial = problem.linearise()
        except np.linalg.LinAlgError:
            trial = current
        gain = current.cost - trial.cost
        if not gain > 0:
            vars(map_).update(saved)
            damping *= _DAMPING_GROWTH
            continue
        current.cost, current.landmarks = trial.cost, trial.landmarks
        if remaining:
            current = trial
        if gain < _CONVERGED * len(problem.tracks):
            break
    map_.precisions[problem.tracks] = current.landmarks[:, PRECISION]
    map_.squared_residuals[problem.tracks] = current.landmarks[:, MEAN_SQUARE]
    focal, _, *offsets, aspect = problem.lens_errors(current) if lens else [0.0] * LENS_SIZE
    return Fit(current.cost, LensEstimate(map_.camera, focal, max(offsets), aspect))


def update_noise(map_: Map, tracks: Integers, quantile: float = 0.5) -> None:
    """Match the robust loss to the footage: blur and a rolling shutter widen every residual."""
    typical = float(np.quantile(map_.squared_residuals[tracks], quantile))
    map_.noise_variance = max(typical, _MIN_NOISE_VARIANCE)


class _Problem:
    def __init__(self, map_: Map, lens: LensPrior | None, first: int, last: int) -> None:
        self.map, self.lens, self.free = map_, lens, slice(first, last + 1)
        self.tracks = tracks = map_.tracks_through(first, last)
        seen = map_.observations
        firsts, lasts = map_.spans(tracks)
        rows = seen.starts[tracks] - seen.first[tracks]
        self.spans = np.column_stack([firsts, lasts, map_.anchors[tracks], rows])
        self.size = POSE * (last - first + 1)
        self.width = min(POSE * (int((lasts - firsts).max(initial=1)) + 1), self.size)
        self.places = POSE * (np.maximum(firsts, first) - first)

    def linearise(self, derivatives: bool = True) -> _Equations:
        map_, count = self.map, len(self.tracks)
        size, width = (self.size, self.width) if derivatives else (0, 0)
        band, border = np.zeros((size, width)), np.zeros((size + LENS_SIZE, BORDER))
        couplings, landmarks = np.zeros((count, width)), np.zeros((count, MEAN_SQUARE + 1))
        cost = build_normal_equations(
            self.spans, map_.observations.rows, map_.inverse_depths[self.tracks],
            map_.prior_inverse_depths[self.tracks], map_.rotations, map_.centres,
            map_.camera.intrinsics, self.free.start, map_.noise_variance,
            band, border, couplings, landmarks,
        )  # fmt: skip
        if self.lens:
            residuals, jacobian = self.lens.linearise(map_.intrinsics)
            cost += residuals @ residuals / 2
            border[size:] += jacobian.T @ np.column_stack([jacobian, residuals])
        return _Equations(cost, band, border, couplings, landmarks)

    def solve(
        self, equations: _Equations, damping: float, with_lens: bool
    ) -> tuple[Floats, Floats]:
        """Return the step of the poses, and that of the lens."""
        if not with_lens:
            gradient = equations.border[: self.size, GRADIENT]
            return _solve_poses(equations, gradient, damping), np.zeros(LENS_SIZE)
        poses, reduced = self._eliminate_poses(equations, damping)
        lens = np.linalg.solve(reduced[:, :GRADIENT], reduced[:, GRADIENT])
        return poses[:, GRADIENT] - poses[:, :GRADIENT] @ lens, lens

    def lens_errors(self, equations: _Equations) -> list[float]:
        try:
            covariance = np.linalg.inv(self._eliminate_poses(equations, _DAMPING)[1][:, :GRADIENT])
        except np.linalg.LinAlgError:
            return [math.inf] * LENS_SIZE
        return (OVERCONFIDENCE * np.abs(covariance.diagonal()) ** 0.5).tolist()

    def _eliminate_poses(self, equations: _Equations, damping: float) -> tuple[Floats, Floats]:
        border, corner = np.split(equations.border, [self.size])
        poses = _solve_poses(equations, border, damping)
        return poses, corner - border[:, :GRADIENT].T @ poses

    def move(self, equations: _Equations, poses: Floats, lens: Floats) -> None:
        """Apply both steps, and the landmarks' that follows from them."""
        map_, blocks, landmarks = self.map, poses.reshape(-1, POSE), equations.landmarks
        rotations = Rotation.from_rotvec(blocks[:, :CENTRE]).as_matrix()
        map_.rotations[self.free] = rotations @ map_.rotations[self.free]
        map_.centres[self.free] += blocks[:, CENTRE:]
        map_.intrinsics += lens.clip(-_MAX_LENS_STEPS, _MAX_LENS_STEPS)
        map_.intrinsics[1] = map_.intrinsics[1].clip(*_K1_RANGE)
        padded = np.concatenate([poses, np.zeros(self.width)])
        steps = np.lib.stride_tricks.sliding_window_view(padded, self.width)[self.places]
        explained = (
            np.einsum("ij,ij->i", equations.couplings, steps) + landmarks[:, :GRADIENT] @ lens
        )
        changes = (landmarks[:, GRADIENT] - explained) / landmarks[:, PRECISION]
        map_.inverse_depths[self.tracks] = np.maximum(map_.inverse_depths[self.tracks] + changes, 0)


def _solve_poses(equations: _Equations, right: Floats, damping: float) -> Floats:
    band = equations.band.copy()
    diagonal = band[:, 0].reshape(-1, POSE)
    # Damping also fixes the gauge (seven degrees of freedom) of a map with no fixed keyframe.
    diagonal += damping * (diagonal + diagonal.mean(0)) + 1e-9
    return solveh_banded(band.T, right, lower=True, overwrite_ab=True, check_finite=False)
