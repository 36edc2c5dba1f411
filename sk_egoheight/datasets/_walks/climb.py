"""How a flight of stairs changes a walk that was planned for level floor."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator
from scipy.integrate import cumulative_trapezoid

from sk_egoheight.datasets._walks.route import FloorCurve
from sk_egoheight.datasets._walks.stairs import Flight

PARTS = ("flight only", "from level floor", "to level floor")
LEVEL_SHARE = (0.2, 0.4)  # Of a walk that begins or ends on level floor: most is still a climb.
_CADENCE_RATIO = 0.85  # People climb with slower steps than they walk with.
_BOB_M = 0.012  # Added amplitude: each step lifts the body in one push.
_LEAD_IN_STEPS = 3  # Below a walk that is wholly on the flight, so that it starts at full slope.
_GRID_M = 0.02  # Well under the distance over which the pace changes.


@dataclass(frozen=True)
class Climb:
    """One walk's `part` of a flight, and the share of it that is level if any is."""

    flight: Flight
    part: str
    level_share: float

    def retime(
        self, path: FloorCurve, progress: np.ndarray, strides: np.ndarray, step_length: float
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return the progress and strides of a level walk, slowed to one tread a step."""
        flight = self.flight
        grid = np.arange(0, path.length, _GRID_M)
        y = path.points(grid)[:, 1]
        weight = flight.weight(y)
        speed_ratio = 1 + weight * (_CADENCE_RATIO * flight.tread / step_length - 1)
        # How far the same time would take the walker on level floor.
        level = cumulative_trapezoid(1 / speed_ratio, grid, initial=0)
        ends = flight.foot + np.array([0, _LEAD_IN_STEPS * flight.tread, flight.run])
        foot, lead_in, top = np.interp(ends, y, level)
        travelled = progress - progress[0]
        starts = (
            lead_in,
            foot - self.level_share * travelled[-1],
            top - (1 - self.level_share) * travelled[-1],
        )
        progress = np.interp(starts[PARTS.index(self.part)] + travelled, level, grid)

        on_flight = np.interp(progress[1:], grid, weight)
        climbed = np.diff(progress) / (2 * flight.tread)
        increments = on_flight * climbed + (1 - on_flight) * np.diff(strides)
        return progress, strides[0] + np.r_[0, np.cumsum(increments)]

    def lift(self, positions: np.ndarray, strides: np.ndarray) -> np.ndarray:
        """Return the metres by which the stairs raise a camera at each of `positions`."""
        y = positions[:, 1]
        bob = -_BOB_M * np.cos(4 * np.pi * strides)  # In phase with the bob of level walking.
        return self.flight.elevation(y) + self.flight.weight(y) * bob


def plan_climb(rng: Generator, flight: Flight, person_number: int) -> Climb:
    """Give people the parts in turn, so that any three cover them all."""
    return Climb(flight, PARTS[person_number % len(PARTS)], rng.uniform(*LEVEL_SHARE))
