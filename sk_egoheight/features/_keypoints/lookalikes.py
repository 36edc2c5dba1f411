"""Telling apart people in the same colours, by multiple-hypothesis tracking over a whole shot.

A hypothesis gives each body that was found to one person, or to nobody. Each person has a Kalman
filter of their place, size and pose. Later frames thus settle what a crossing leaves open.
"""

from collections.abc import Sequence
from itertools import compress, dropwhile, pairwise
from typing import NamedTuple

import numpy as np

from sk_egoheight.features._keypoints.networks import Body
from sk_egoheight.pose._stick_figure import LIMB_KEYPOINTS

# For each kind of feature, in a body's radii and seconds: the network's noise, the usual speed,
# how long a speed lasts, and a weight, since the features of one kind err together.
_KINDS = np.array(
    [
        (0.03, 1.0, 3.0, 1.0),  # The trunk's place across the frame.
        (0.04, 0.15, 1.0, 1.0),  # The radius.
        (0.03, 0.4, 0.4, 0.4),  # The height in the frame of each pair of joints.
        (0.03, 0.4, 0.2, 0.4),  # Each pair's place beside the trunk, and its width.
    ]
)
_NOISE, _SPEED, _PERSISTENCE, _WEIGHTS = np.repeat(_KINDS, (1, 1, 6, 12), axis=0).T
_DEGREES_OF_FREEDOM = 4  # Of Student's t, since keypoints have outliers.
_FORGOTTEN_SECONDS = 3.0  # After so long unseen, someone could be anywhere.
# Costs are negative log likelihoods. This is that of a body which the network has made of two.
_MIX_COST = 16.0
# By which a body must be likelier the person's than anyone else's, before and after they meet. The
# network then mixes them: of composed crossings won by 3 to 10, 16 % went wrong, and 2 % of others.
_LEAST_MARGIN, _MARGIN_AFTER_MEETING = 3.0, 10.0
_BEAM, _MOST_EXCESS = 40, 40.0  # The hypotheses kept, and their cost above the best one's.


class Sighting(NamedTuple):
    """A body in the colours of the followed person."""

    row: int
    body: Body
    is_followed: bool  # Whether it was taken for theirs at the time.
    shot_at: float  # When its shot began.


def own_sightings(sightings: list[Sighting], times: np.ndarray) -> list[Sighting]:
    """Return those that are surely of the followed person. `times` are those of the rows."""
    sightings = list(dropwhile(lambda each: not each.is_followed, sightings))
    if not _shows_two(sightings):
        return [each for each in sightings if each.is_followed]
    # A cut breaks the motion, which is all that tells the two apart.
    shot = [each for each in sightings if each.shot_at == sightings[0].shot_at]
    if not _shows_two(shot):
        return [each for each in shot if each.is_followed]
    rows, bodies, *_ = zip(*shot, strict=True)
    return list(compress(shot, _is_of_the_first(bodies, times[list(rows)])))


def _shows_two(sightings: list[Sighting]) -> bool:
    return any(a.row == b.row for a, b in pairwise(sightings))


def _is_of_the_first(bodies: Sequence[Body], times: np.ndarray) -> np.ndarray:
    """Mark the `bodies` that are surely of the same person as the first."""
    n_people = max(2, np.unique(times, return_counts=True)[1].max())
    # For each hypothesis and person: the filter, and the index of their last body.
    first = _features(bodies[0])
    start = np.stack([first, 0 * first, _NOISE**2, 0 * first, _SPEED**2])
    filters, last = np.tile(start, (1, n_people, 1, 1)), np.array([[0] + [-1] * (n_people - 1)])
    seen_at, totals, steps = np.r_[times, -np.inf], np.zeros(1), []
    for at, body in enumerate(bodies[1:], 1):
        elapsed = np.minimum(times[at] - seen_at[last], _FORGOTTEN_SECONDS)
        updated, costs = _update(filters, elapsed, body)
        costs = np.c_[np.where(elapsed > 0, costs, np.inf), np.full(len(costs), _MIX_COST)]
        branches = totals[:, None] + costs
        count = min(3 * _BEAM, (branches < branches.min() + _MOST_EXCESS).sum())
        parents, owners = np.unravel_index(branches.argsort(axis=None)[:count], costs.shape)
        is_owner = owners[:, None] == np.arange(n_people)
        last = np.where(is_owner, at, last[parents])
        # Hypotheses that agree on everyone's last body merge into the likeliest of them.
        keys: dict[tuple[int, ...], int] = {}
        children = np.array(
            [keys.setdefault((a, *sorted(b)), len(keys)) for a, *b in last.tolist()]
        )
        kept = np.unique(children, return_index=True)[1][:_BEAM]
        steps.append((branches[parents, owners], costs[parents, owners], parents, owners, children))
        filters = np.where(
            is_owner[kept, :, None, None], updated[parents[kept]], filters[parents[kept]]
        )
        last, totals = last[kept], steps[-1][0][kept]

    # The least cost of the whole shot, if a body is each person's, or nobody's.
    best, to_come = np.full((len(bodies), n_people + 1), np.inf), np.zeros(3 * _BEAM)
    best[0, 0] = 0
    for at, (so_far, costs, parents, owners, children) in reversed(list(enumerate(steps, 1))):
        later, to_come = to_come[children], np.full(3 * _BEAM, np.inf)
        np.minimum.at(best[at], owners, so_far + later)
        np.minimum.at(to_come, parents, costs + later)
    own, other, nobody = best[:, 0], best[:, 1:-1].min(axis=1), best[:, -1]
    pairs = zip(pairwise(bodies), np.diff(times), strict=True)
    meets = [elapsed == 0 and a.region.overlaps(b.region) for (a, b), elapsed in pairs]
    margins = np.where(np.cumsum([0, *meets]), _MARGIN_AFTER_MEETING, _LEAST_MARGIN)
    return (own + margins < other) & (own < nobody)


def _features(body: Body) -> np.ndarray:
    """Describe a body in pixels, in a way that a mix-up of left and right leaves alone."""
    left, right = body.keypoints[LIMB_KEYPOINTS, :2].reshape(6, 2, 2).swapaxes(0, 1)
    x, y = (left + right).T / 2
    trunk, widths = (x[0] + x[3]) / 2, np.linalg.norm(left - right, axis=1) / 2
    return np.r_[trunk, body.region.radius, y, x - trunk, widths]


def _update(filters: np.ndarray, elapsed: np.ndarray, body: Body) -> tuple[np.ndarray, np.ndarray]:
    """Return the `filters` after they see `body`, and the cost of that to each.

    A filter holds values and velocities in pixels, and their covariance in radii. Velocities are
    Ornstein-Uhlenbeck processes.
    """
    value, velocity, variance, cross, velocity_variance = np.moveaxis(filters, -2, 0)
    decay = np.exp(-elapsed[..., None] / _PERSISTENCE)
    reach, excess = _PERSISTENCE * (1 - decay), velocity_variance - _SPEED**2
    diffusion = 2 * _SPEED**2 * _PERSISTENCE * (elapsed[..., None] - reach)
    variance = variance + 2 * reach * cross + reach**2 * excess + diffusion
    cross = decay * (cross + reach * excess) + reach * _SPEED**2
    value = value + reach * velocity
    innovation, total = _features(body) - value, variance + _NOISE**2
    squares = (innovation / body.region.radius) ** 2 / total / _DEGREES_OF_FREEDOM
    costs = (_DEGREES_OF_FREEDOM + 1) * np.log1p(squares) + np.log(total / _NOISE**2)
    updated = [
        value + variance / total * innovation,
        decay * velocity + cross / total * innovation,
        variance * (1 - variance / total),
        cross * (1 - variance / total),
        _SPEED**2 + decay**2 * excess - cross**2 / total,
    ]
    return np.stack(updated, axis=-2), costs @ _WEIGHTS / 2
