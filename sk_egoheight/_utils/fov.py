"""Comparing fields of view."""

import math

_WIDEST_PINHOLE = 175.0  # degrees; a fisheye can pass 180, where the tangent has no meaning


def focal_gap(one: float, other: float) -> float:
    """Return how far apart the log focal lengths of two fields of view are."""
    first, second = (math.tan(math.radians(min(fov, _WIDEST_PINHOLE) / 2)) for fov in (one, other))
    return abs(math.log(first / second))
