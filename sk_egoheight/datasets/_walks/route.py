"""The way through a place: straight legs with right-angled turns, and smooth paths along them."""

from dataclasses import dataclass

import numpy as np
from scipy.ndimage import gaussian_filter1d

from sk_egoheight.datasets._walks.surfaces import UP

_STEP = 0.05  # Metres between the samples of a path.
_WEAVE_PERIOD_M = 6.0  # A weave of 0.3 m then turns a walker by under 20 degrees.


@dataclass(frozen=True)
class Leg:
    """A straight segment. A turn is +1 to the right, -1 to the left, and 0 where the route ends."""

    start: np.ndarray
    forward: np.ndarray
    length: float
    turn_in: int
    turn_out: int

    @property
    def right(self) -> np.ndarray:
        return np.cross(self.forward, UP)

    def at(self, along: float, across: float, up: float = 0.0) -> np.ndarray:
        x, y, _ = self.forward
        return self.start + np.array([along * x + across * y, along * y - across * x, up])

    def extent(self, across: float) -> tuple[float, float]:
        """Return where a line parallel to the leg meets those of the legs before and after."""
        return self.turn_in * across, self.length - self.turn_out * across


def plan_legs(rng: np.random.Generator, length: float, turns: bool) -> list[Leg]:
    """Lay out `length` metres. Turns alternate, so that the route never meets itself."""
    lengths = rng.uniform(6.5, 11, int(length / 6.5) + 1) if turns else np.array([length])
    legs, start, forward = [], np.zeros(3), np.array([0.0, 1.0, 0.0])
    turn_in, turn = 0, int(rng.choice([-1, 1]))
    for number, span in enumerate(lengths, 1):
        leg = Leg(start, forward, span, turn_in, turn if number < len(lengths) else 0)
        legs.append(leg)
        start, forward, turn_in, turn = leg.at(span, 0), leg.right * turn, turn, -turn
    return legs


class FloorCurve:
    """A smooth curve on the floor, `across` metres to the right of the route's middle.

    It winds from side to side by `weave` metres.
    """

    def __init__(self, legs: list[Leg], across: float = 0.0, weave: float = 0.0) -> None:
        corners = [leg.at(leg.extent(across)[0], across) for leg in legs]
        corners.append(legs[-1].at(legs[-1].length, across))
        self._set(np.array(corners)[:, :2])
        samples = self.points(np.arange(0, self.length, _STEP))[:, :2]
        self._set(gaussian_filter1d(samples, 0.6 / _STEP, axis=0, mode="nearest"))
        if weave:
            self._set(self._points + weave * _weave(legs, self._points))

    def _set(self, points: np.ndarray) -> None:
        self._points = points
        self._distances = np.r_[0, np.cumsum(np.hypot(*np.diff(points, axis=0).T))]
        self.length = float(self._distances[-1])

    def points(self, distances: np.ndarray) -> np.ndarray:
        """Return the `(n, 3)` points that lie so far along."""
        x, y = (np.interp(distances, self._distances, axis) for axis in self._points.T)
        return np.stack([x, y, np.zeros_like(x)], axis=-1)

    def headings(self, distances: np.ndarray) -> np.ndarray:
        """Return the direction of travel, in radians to the right of the y axis."""
        middle = np.clip(distances, 0.1, self.length - 0.1)
        step = self.points(middle + 0.1) - self.points(middle - 0.1)
        return np.arctan2(step[:, 0], step[:, 1])


def _weave(legs: list[Leg], points: np.ndarray) -> np.ndarray:
    """Return unit sideways offsets that depend on position alone, so that all lanes wind alike."""
    # Turns alternate, so the legs have two directions, and one diagonal runs along them all.
    onward = (legs[0].forward + (legs[1].forward if len(legs) > 1 else 0))[:2]
    sideways = np.array([onward[1], -onward[0]])
    return np.sin(2 * np.pi * (points @ onward) / _WEAVE_PERIOD_M)[:, None] * sideways


def level_axes(headings: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the `(n, 3)` unit vectors to the right of each heading, and along it."""
    sin, cos, zero = np.sin(headings), np.cos(headings), np.zeros_like(headings)
    return np.stack([cos, -sin, zero], axis=-1), np.stack([sin, cos, zero], axis=-1)
