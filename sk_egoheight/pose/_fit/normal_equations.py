"""Gauss-Newton steps for a few 3-D vectors in each frame, whose costs join neighbouring frames."""

from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import as_strided
from scipy.linalg import solveh_banded


class FrameCost(NamedTuple):
    """Whitened residuals, each a function of one weighted sum of a frame's vectors."""

    sums: np.ndarray  # (k, vectors)
    residuals: np.ndarray  # (frames, k, m)
    jacobians: np.ndarray  # (frames, k, m, 3), by the sum.


class MotionCost(NamedTuple):
    """A pull towards zero of the velocities or accelerations of weighted sums of the vectors."""

    sums: np.ndarray  # (k, vectors). For accelerations, each picks one vector.
    stencils: np.ndarray  # (frames - order, order + 1): a finite difference at each frame.
    weights: np.ndarray  # (frames - order, k, 3): inverse variances along each axis.


def cauchy_weights(squares: np.ndarray, scale: float) -> np.ndarray:
    """Return the weights under which residuals beyond `scale` deviations lose their pull."""
    return 1 / (1 + squares / scale**2)


def difference_stencils(times: np.ndarray, order: int) -> np.ndarray:
    """Return the finite differences that give the velocity (1) or the acceleration (2)."""
    velocity = np.array([-1, 1]) / np.diff(times)[:, None]
    if order == 1:
        return velocity
    later, earlier = np.pad(velocity[1:], ((0, 0), (1, 0))), np.pad(velocity[:-1], ((0, 0), (0, 1)))
    return (later - earlier) * (2 / (times[2:] - times[:-2]))[:, None]


def differences(stencils: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Apply `stencils` to `values` (frames, k, 3)."""
    count, width = stencils.shape
    return np.sum([stencils[:, at, None, None] * values[at : at + count] for at in range(width)], 0)


def frame_equations(costs: list[FrameCost]) -> tuple[np.ndarray, np.ndarray]:
    """Return each frame's Hessian (frames, 3 v, 3 v) and gradient (frames, v, 3)."""
    rows = []
    for sums, residuals, jacobians in costs:
        by_vector = jacobians[:, :, :, None, :] * sums[:, None, :, None]
        rows.append(by_vector.reshape(len(residuals), -1, 3 * sums.shape[1]))
    jacobian = np.concatenate(rows, axis=1)
    residual = np.hstack([cost.residuals.reshape(len(jacobian), -1) for cost in costs])
    transposed = jacobian.swapaxes(1, 2)
    return transposed @ jacobian, (transposed @ residual[..., None]).reshape(len(jacobian), -1, 3)


def gauss_newton_step(
    state: np.ndarray, frame_costs: list[FrameCost], motion_costs: list[MotionCost]
) -> np.ndarray:
    """Return the change to `state` (frames, vectors, 3) that minimises the linearised costs."""
    hessians, gradient = frame_equations(frame_costs)
    n_frames, size = hessians.shape[:2]
    # Row r of the Hessian from its own frame on: that frame's block, the next's and the one after.
    blocks = np.zeros((n_frames, size, 3, size))
    blocks[:, :, 0] = hessians
    by_axis = blocks.reshape(n_frames, size // 3, 3, 3, size // 3, 3)
    for sums, stencils, weights in motion_costs:
        count, width = stencils.shape
        pull = sums.T @ (weights * differences(stencils, sums @ state))
        stiffness = (sums.T * np.moveaxis(weights, -1, 0)[:, :, None]) @ sums
        for first in range(width):
            gradient[first : first + count] += stencils[:, first, None, None] * pull
            for second in range(first, width):
                block = (stencils[:, first] * stencils[:, second])[:, None, None] * stiffness
                for axis in range(3):
                    by_axis[first : first + count, :, axis, second - first, :, axis] += block[axis]
    frame, row, _, column = blocks.strides
    bands = as_strided(blocks, (n_frames, size, 2 * size + 1), (frame, row + column, column))
    bands = bands.reshape(n_frames * size, -1).T
    step = solveh_banded(
        bands, -gradient.ravel(), overwrite_ab=True, lower=True, check_finite=False
    )
    return step.reshape(state.shape)
