"""Which of three perpendicular directions is down, though lines look the same a quarter turn on."""

import numpy as np

from sk_egoheight.geometry._camera import DOWN

_UP, _DOWN, _SIDEWAYS = np.radians([30, 50, 30])  # the limits of an upright camera's tilt
# Directions that move less between two frames are the same ones. At 40 degrees, a few wrong fits of
# blurred frames can carry a run through a quarter turn.
_LINKED = np.cos(np.radians(30))
_LINKED_ALONE = np.cos(np.radians(10))  # The same, for one direction whose two others jump.
_CLEAR_MARGIN = 0.15  # of those limits, by which one choice must be more upright than the next
_SAME_DOWN = np.cos(np.pi / 4)  # A down that jumps further is nearer a quarter turn of the last.


def find_down(frames: list[np.ndarray], turns: list[np.ndarray]) -> list[np.ndarray | None]:
    """Return the direction of gravity in each of a video's frames, or None where it is in doubt.

    Each direction is followed from frame to frame, through the camera's `turns` between them, and
    is judged over its whole run. So a camera that was upright stays known as it tilts.
    """
    if not frames:
        return []
    choices = np.hstack([frames, np.negative(frames)])
    runs, tilts = _follow(choices, turns), _tilts(choices)
    lengths = np.bincount(runs.ravel())[runs]
    least, most = _over_runs(np.minimum, tilts, runs), _over_runs(np.maximum, tilts, runs)
    # The extremes count beside the mean, as a long look down is no less likely than a short one.
    costs = (least + _over_runs(np.add, tilts, runs) / lengths + most) / 3
    # Walls meet at any angle, but all share the vertical, so it outlasts the level directions.
    costs[lengths < (lengths * (least <= 1)).max(axis=1, keepdims=True)] = np.inf
    is_ever_level = _over_runs(np.minimum, np.abs(choices[..., 0]), runs) < np.sin(_SIDEWAYS)
    downs: list[np.ndarray | None] = []
    last = DOWN  # the latest that was followed from upright
    for row, turn in enumerate([np.eye(3), *turns]):
        best, second = np.argsort(costs[row])[:2]
        down, last = choices[row, best], last @ turn
        is_clear = (
            is_ever_level[row, best] and costs[row, second] - costs[row, best] > _CLEAR_MARGIN
        )
        # After a tilt, lines that suddenly look upright may be those of the same tilt.
        has_jumped = _tilts(last) > 1 and down @ last < _SAME_DOWN
        downs.append(down if (is_clear or tilts[row, best] <= 1) and not has_jumped else None)
        if downs[-1] is not None and least[row, best] <= 1:
            last = down
    return downs


def _over_runs(reduce: np.ufunc, values: np.ndarray, runs: np.ndarray) -> np.ndarray:
    """Replace each value by the reduction of all those in its run."""
    reduced = np.full(runs.size, np.inf if reduce is np.minimum else 0.0)
    reduce.at(reduced, runs, values)
    return reduced[runs]


def _follow(choices: np.ndarray, turns: list[np.ndarray]) -> np.ndarray:
    """Number each frame's six directions, so that one which persists keeps its number."""
    runs = np.arange(choices[..., 0].size).reshape(-1, 6)
    for row, turn in enumerate(turns):
        cosines = choices[row + 1] @ (choices[row] @ turn).T
        nearest = cosines.max(axis=1)
        linked = (nearest.min() > _LINKED) | (nearest > _LINKED_ALONE)
        runs[row + 1, linked] = runs[row, cosines.argmax(axis=1)[linked]]
    return runs


def _tilts(downs: np.ndarray) -> np.ndarray:
    """Return how far the camera is from upright under each down, as a share of the limits."""
    pitches = np.arctan2(downs[..., 2], downs[..., 1])
    sideways = np.arcsin(np.abs(downs[..., 0]).clip(max=1))
    return np.max([-pitches / _UP, pitches / _DOWN, sideways / _SIDEWAYS], axis=0)
