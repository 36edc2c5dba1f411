"""A place to walk in: its measures, to which the scenery is built."""

from dataclasses import dataclass, replace

import numpy as np

from sk_egoheight.datasets._walks.route import FloorCurve, Leg, plan_legs
from sk_egoheight.datasets._walks.stairs import Flight

AISLE_M = 0.8  # Between rows of tables: room for one, so that little floor shows.
_FURNISHED_WIDTH_M = 3.5  # The most that a floor's texture spans.
_WEAVE_M = 0.3  # The aisle winds by this much, which puts tables straight ahead.
_TABLE_HEIGHT_M = (0.7, 1.1)  # From a desk to a counter.


@dataclass(frozen=True)
class Place:
    """A hallway, or a pavement if its `ceiling` is NaN. Lengths are in metres."""

    seed: int
    width: float
    ceiling: float
    legs: list[Leg]
    table_height: float | None = None
    flight: Flight | None = None

    @property
    def outdoors(self) -> bool:
        return bool(np.isnan(self.ceiling))

    @property
    def furniture_depth(self) -> float:
        """How far anything may stand out from a wall."""
        return 0.17 * self.width

    @property
    def clear_half_width(self) -> float:
        """How far to either side of `path()` nothing stands."""
        return AISLE_M / 2 if self.table_height else self.width / 2 - self.furniture_depth

    @property
    def weave(self) -> float:
        """How far `path()` winds from the route's middle."""
        return _WEAVE_M if self.table_height else 0.0

    def path(self, across: float = 0.0) -> FloorCurve:
        """Return the way through, `across` metres to the right of its middle."""
        return FloorCurve(self.legs, across, self.weave)

    def elevation(self, points: np.ndarray) -> np.ndarray:
        """Return the height of the ground under each of the `(n, 3)` points."""
        return self.flight.elevation(points[:, 1]) if self.flight else np.zeros(len(points))


def plan_place(rng: np.random.Generator, reach: float, outdoors: bool, turns: bool) -> Place:
    """Draw a place that goes on for some way beyond `reach` metres."""
    width, ceiling = rng.uniform([1.8, 2.4], [3.5, 3.4]).round(3).tolist()
    seed = int(rng.integers(2**63))
    beyond = rng.uniform(40, 70) if outdoors else rng.uniform(4, 16)
    legs = plan_legs(rng, reach + beyond, turns)
    return Place(seed, width, np.nan if outdoors else ceiling, legs)


def furnish(rng: np.random.Generator, place: Place) -> Place:
    """Widen `place` for tables, all of one height so that their tops lie in one plane."""
    height = round(rng.uniform(*_TABLE_HEIGHT_M), 3)
    return replace(place, width=_FURNISHED_WIDTH_M, table_height=height)
