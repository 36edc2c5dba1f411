"""Bundle adjustment by Levenberg-Marquardt (Triggs and others, Vision Algorithms 1999).

Tracks are short, so the keyframes' reduced system is banded and the time is linear in their number.
"""

import math
from dataclasses import dataclass

import numpy as np
from scipy.linalg import solveh_banded
from scipy.spatial.transform import Rotation

from sk_egoheight.geometry._camera import Floats, Integers
from sk_egoheight.geometry._odometry.lens import OVERCONFIDENCE, LensPrior
from sk_egoheight.geometry._odometry.map import Map
from sk_egoheight.geometry._odometry.reprojection import (
    BLOCK,
    CENTRE,
    FOCAL,
    MAX_LENS_STEP,
    build_normal_equations,
)

_VARIABLES = ("rotations", "centres", "intrinsics", "inverse_depths")  # of a `Map`
_DAMPING, _DAMPING_GROWTH = 1e-6, 30.0
_TIED, _FROZEN = 1e12, 1e18  # precisions that act as hard constraints
_K1_RANGE = (-0.15, 0.6)  # Outside it the model folds over within the frame.
_CONVERGED = 0.005  # fall in cost for each track, below which an iteration is the last
_MIN_NOISE_VARIANCE = 0.25  # A narrower robust loss traps the fit in a local minimum.


@dataclass
class Fit:
    cost: float
    focal_error: float  # deviation of the logarithm


@dataclass
class _Equations:
    cost: float
    band: Floats
    gradient: Floats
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
            problem.move(current, problem.solve(current, current.gradient, damping))
        except np.linalg.LinAlgError:
            damping *= _DAMPING_GROWTH
            continue
        trial = problem.linearise(derivatives=remaining > 0)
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
    map_.precisions[problem.tracks] = current.landmarks[:, 0]
    map_.squared_residuals[problem.tracks] = current.landmarks[:, 2]
    return Fit(current.cost, problem.focal_error(current) if lens else 0.0)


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
        self.size = BLOCK * (last - first + 1)
        self.width = min(BLOCK * (int((lasts - firsts).max(initial=1)) + 1), self.size)
        self.places = BLOCK * (np.maximum(firsts, first) - first)

    def linearise(self, derivatives: bool = True) -> _Equations:
        map_, count = self.map, len(self.tracks)
        size, width = (self.size, self.width) if derivatives else (0, 0)
        equations = _Equations(
            0.0,
            np.zeros((size, width)),
            np.zeros(size),
            np.zeros((count, width)),
            np.empty((count, 3)),
        )
        equations.cost = build_normal_equations(
            self.spans, map_.observations.rows, map_.inverse_depths[self.tracks],
            map_.prior_inverse_depths[self.tracks], map_.rotations, map_.centres, map_.intrinsics,
            self.free.start, map_.noise_variance,
            equations.band, equations.gradient, equations.couplings, equations.landmarks,
        )  # fmt: skip
        if self.lens:
            self._add_lens_prior(equations, self.lens)
        return equations

    def _add_lens_prior(self, equations: _Equations, lens: LensPrior) -> None:
        """Put the prior on the first keyframe's lens, and tie each next lens to the one before.

        One lens that all keyframes share would be the same thing, but would not fit in the band.
        """
        residuals, jacobian = lens.linearise(self.map.intrinsics)
        equations.cost += residuals @ residuals / 2
        if not len(equations.band):
            return
        band = equations.band.reshape(-1, BLOCK, self.width)[:, FOCAL:]
        gradient = equations.gradient.reshape(-1, BLOCK)[:, FOCAL:]
        precision = jacobian.T @ jacobian
        band[0, :, 0] += precision.diagonal()
        band[0, 0, 1] += precision[0, 1]
        gradient[0] += jacobian.T @ residuals
        band[:-1, :, 0] += _TIED
        band[1:, :, 0] += _TIED
        band[:-1, :, BLOCK] -= _TIED

    def solve(self, equations: _Equations, right: Floats, damping: float) -> Floats:
        band = equations.band.copy()
        diagonal = band[:, 0].reshape(-1, BLOCK)
        # Damping also fixes the gauge (seven degrees of freedom) of a map with no fixed keyframe.
        diagonal[:, :FOCAL] += damping * (diagonal + diagonal.mean(0))[:, :FOCAL] + 1e-9
        if not self.lens:
            diagonal[:, FOCAL:] = _FROZEN
        return solveh_banded(band.T, right, lower=True, overwrite_ab=True, check_finite=False)

    def focal_error(self, equations: _Equations) -> float:
        impulse = np.zeros(self.size)
        impulse[FOCAL] = 1
        try:
            return OVERCONFIDENCE * math.sqrt(self.solve(equations, impulse, _DAMPING)[FOCAL])
        except np.linalg.LinAlgError:
            return math.inf

    def move(self, equations: _Equations, step: Floats) -> None:
        """Apply the keyframes' step, and the landmarks' that follows from it."""
        map_, blocks = self.map, step.reshape(-1, BLOCK)
        rotations = Rotation.from_rotvec(blocks[:, :CENTRE]).as_matrix()
        map_.rotations[self.free] = rotations @ map_.rotations[self.free]
        map_.centres[self.free] += blocks[:, CENTRE:FOCAL]
        if self.lens:
            map_.intrinsics += blocks[0, FOCAL:].clip(-MAX_LENS_STEP, MAX_LENS_STEP)
            map_.intrinsics[1] = map_.intrinsics[1].clip(*_K1_RANGE)
        padded = np.concatenate([step, np.zeros(self.width)])
        steps = np.lib.stride_tricks.sliding_window_view(padded, self.width)[self.places]
        precisions, gradients, _ = equations.landmarks.T
        changes = (gradients - np.einsum("ij,ij->i", equations.couplings, steps)) / precisions
        map_.inverse_depths[self.tracks] = np.maximum(map_.inverse_depths[self.tracks] + changes, 0)
