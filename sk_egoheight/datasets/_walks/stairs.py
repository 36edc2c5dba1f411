"""A straight flight of stairs: its measures, and the surfaces of its steps."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.random import Generator
from scipy.special import expit

from sk_egoheight.datasets._walks.route import Leg
from sk_egoheight.datasets._walks.surfaces import UP, Material, Surfaces

_RISER_M = (0.16, 0.18)  # Ordinary stairs in public buildings.
_TREAD_M = (0.27, 0.29)
_TOP_CADENCE_HZ = 2.0  # Nobody climbs faster, so a whole walk fits on the flight.
_SPARE_STEPS = 8  # Keeps such a walk clear of both ends.
_ROUNDING_M = 0.1  # The body eases from level to slope over about a step.
_NOSING_M = 0.03  # Without this strip, risers seen from below merge into one wall.
_NOSING_SHADE = 0.55  # Of the floor's shade.


@dataclass(frozen=True)
class Flight:
    """Steps that rise along the y axis from y = `foot`. Lengths are in metres."""

    foot: float
    n_steps: int
    riser: float
    tread: float

    @property
    def run(self) -> float:
        return self.n_steps * self.tread

    @property
    def rise(self) -> float:
        return self.n_steps * self.riser

    def elevation(self, y: np.ndarray) -> np.ndarray:
        """Return the height of the floors, and of the line through the middles of the treads."""
        past_foot, past_top = np.logaddexp(0, self._past_ends(y)) * _ROUNDING_M
        return (past_foot - past_top) * self.riser / self.tread

    def weight(self, y: np.ndarray) -> np.ndarray:
        """Return 1 on the flight and 0 on level floor, with a smooth change between."""
        past_foot, past_top = expit(self._past_ends(y))
        return past_foot - past_top

    def landings(self, route: Leg) -> list[Leg]:
        """Return the level parts of `route`, below the flight and above it."""
        top = self.foot + self.run
        upper = replace(route, start=route.at(top, 0, self.rise), length=route.length - top)
        return [replace(route, length=self.foot), upper]

    def _past_ends(self, y: np.ndarray) -> np.ndarray:
        past_foot = y - self.foot + self.tread / 2
        return np.array([past_foot, past_foot - self.run]) / _ROUNDING_M


def plan_flight(rng: Generator, foot: float, duration: float) -> Flight:
    """Draw a flight that takes over `duration` seconds to climb."""
    n_steps = int(_TOP_CADENCE_HZ * duration) + _SPARE_STEPS
    return Flight(foot, n_steps, rng.uniform(*_RISER_M), rng.uniform(*_TREAD_M))


def add_steps(
    rng: Generator, props: Surfaces, flight: Flight, route: Leg, width: float, material: Material
) -> None:
    """Add the steps from wall to wall, each with a darker strip along its edge."""
    across, nosing = route.right * width, replace(material, shade=material.shade * _NOSING_SHADE)
    for step in range(flight.n_steps):
        corner = route.at(flight.foot + step * flight.tread, -width / 2, step * flight.riser)
        finish = replace(material, start=(rng.random(), 0))
        props.add_box(corner, route.forward * flight.tread, across, flight.riser, finish)
        edge = corner + UP * (flight.riser - _NOSING_M)
        props.add_box(edge, -route.forward * _NOSING_M, across, _NOSING_M, nosing)
