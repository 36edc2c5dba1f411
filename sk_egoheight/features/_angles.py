"""The direction of a vector, in a form that the compiler can vectorise."""

import numpy as np

from sk_egoheight._utils.jit import kernel

F = np.float32
TURN_ERROR = 4e-6
"""A bound on the error of `polar`, in turns (whole circles)."""


@kernel(inline="always")
def polar(x: np.float32, y: np.float32) -> tuple[np.float32, np.float32]:
    """Return the length of (x, y) and its angle from the x axis, in turns from 0 to 1."""
    across, down = abs(x), abs(y)
    longer = max(across, down)
    tangent = min(across, down) / max(longer, F(1e-30))
    square = tangent * tangent
    # An odd polynomial for the arctangent over the first octant.
    angle = F(-0.0851330) + square * F(0.0208351)
    angle = F(0.1801410) + square * angle
    angle = F(-0.3302995) + square * angle
    angle = (F(0.9998660) + square * angle) * tangent * F(0.5 / np.pi)
    angle = F(0.25) - angle if down > across else angle
    angle = F(0.5) - angle if x < 0 else angle
    angle = F(1) - angle if y < 0 else angle
    return longer * np.sqrt(F(1) + square), angle


@kernel(inline="always")
def cast_vote(votes: np.ndarray, first: int, n_bins: int, length: float, angle: float) -> None:
    """Share `length` between the two nearest of `n_bins` directions, from `votes[first]` on."""
    position = angle * F(n_bins)
    lower = min(int(position), n_bins - 1)
    upper = lower + 1 if lower < n_bins - 1 else 0
    share = length * (position - F(lower))
    votes[np.uint64(first + lower)] += length - share
    votes[np.uint64(first + upper)] += share
