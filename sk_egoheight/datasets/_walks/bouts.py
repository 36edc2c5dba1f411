"""What someone who films does from moment to moment: walk, stand and look, sidestep, back away."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

_OPENING_LOOK_PROBABILITY = 0.3  # Many start the recording before they set off.
_INTERLUDES = ("look", "look", "cross", "sidle", "back")  # Leaves about a fifth of the time still.
# Seconds. Real stops last from 1 s to over 10; these leave a 12 s clip some metres of travel.
_WALK_S, _LOOK_S, _SIDLE_S, _BACK_S = (3.0, 6.0), (1.2, 2.8), (3.0, 5.0), (2.0, 3.5)
_SIDESTEP_M = 0.4  # With no room for one such step across the route, they sidle along it.
# Shares of the usual speed. Steps are shorter when the walker cannot see where they lead.
_WALK_PACE, _BLIND_PACE = (0.85, 1.1), (0.5, 0.75)
# Degrees from the route: a look to one side, the swing back past the middle, and a sidle.
_LOOK_DEG, _LOOK_BACK_DEG, _SIDLE_DEG = (30, 80), (0, 50), (60, 90)


@dataclass(frozen=True)
class Bout:
    """Some seconds of one activity.

    `speed` is m/s along the route, `lane` the metres to the right of its middle at which the bout
    ends, and `facing` the degrees to the right of it that the body turns to.
    """

    seconds: float
    speed: float
    lane: float
    facing: float = 0.0


def draw_bouts(
    rng: Generator, speed: float, lanes: tuple[float, float], forward_only: bool
) -> Iterator[Bout]:
    """Yield, without end, walks at about `speed` and interludes, all between the two `lanes`."""
    lane = rng.uniform(*lanes)
    if rng.random() < _OPENING_LOOK_PROBABILITY:
        yield from _look_around(rng, lane)
    while True:
        for interlude in rng.permutation(_INTERLUDES):
            yield Bout(rng.uniform(*_WALK_S), speed * rng.uniform(*_WALK_PACE), lane)
            slow = speed * rng.uniform(*_BLIND_PACE)
            far_lane = max(lanes, key=lambda edge: abs(edge - lane))
            if interlude == "look" or forward_only:
                yield from _look_around(rng, lane)
            elif interlude == "back":
                yield Bout(rng.uniform(*_BACK_S), -slow, lane)
            elif interlude == "cross" and abs(far_lane - lane) > _SIDESTEP_M:
                yield Bout(abs(far_lane - lane) / slow, 0, far_lane)
                lane = far_lane
            else:
                side = np.sign(-lane) or rng.choice([-1, 1])  # Where there is more to see.
                facing = side * rng.uniform(*_SIDLE_DEG)
                yield Bout(rng.uniform(*_SIDLE_S), slow, lane, facing)


def _look_around(rng: Generator, lane: float) -> Iterator[Bout]:
    side = rng.choice([-1, 1])
    for facing in (side * rng.uniform(*_LOOK_DEG), -side * rng.uniform(*_LOOK_BACK_DEG)):
        yield Bout(rng.uniform(*_LOOK_S), 0, lane, facing)
