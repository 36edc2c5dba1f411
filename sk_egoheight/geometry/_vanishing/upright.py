"""Which of three perpendicular directions is down, though lines look the same a quarter turn on."""

import numpy as np

from sk_egoheight.geometry._vanishing.axes import matched

_UP, _DOWN, _SIDEWAYS = np.radians([30, 50, 30])  # the limits of an upright camera's tilt
# Directions that move less between two frames are the same ones. At 40 degrees, a few wrong fits of
# blurred frames can carry a run through a quarter turn.
_LINKED = np.cos(np.radians(30))
_CLEAR_MARGIN = 0.15  # of those limits, by which one choice must be more upright than the next


def find_down(frames: list[np.ndarray]) -> list[np.ndarray | None]:
    """Return the direction of gravity in each of a video's frames, or None where it is in doubt.

    Directions are followed from frame to frame, and one is chosen for each unbroken run. So a
    camera that was upright stays known as it tilts to the floor or the sky.
    """
    runs: list[list[np.ndarray]] = []
    for frame in frames:
        followed = matched(runs[-1][-1], frame) if runs else frame
        if runs and (followed * runs[-1][-1]).sum(axis=1).min() > _LINKED:
            runs[-1].append(followed)
        else:
            runs.append([frame])
    return [down for run in runs for down in _most_upright(np.array(run))]


def _most_upright(run: np.ndarray) -> list[np.ndarray | None]:
    choices = np.hstack([run, -run])
    pitches = np.arctan2(choices[..., 2], choices[..., 1])
    sideways = np.arcsin(np.abs(choices[..., 0]).clip(max=1))
    tilts = np.max([-pitches / _UP, pitches / _DOWN, sideways / _SIDEWAYS], axis=0)
    # The extremes count beside the mean, as a long look down is no less likely than a short one.
    costs = (tilts.min(axis=0) + tilts.mean(axis=0) + tilts.max(axis=0)) / 3
    best, second = np.argsort(costs)[:2]
    is_upright = tilts[:, best] <= 1
    is_clear = sideways[:, best].min() < _SIDEWAYS and costs[second] - costs[best] > _CLEAR_MARGIN
    return [
        d if is_clear or up else None for d, up in zip(choices[:, best], is_upright, strict=True)
    ]
