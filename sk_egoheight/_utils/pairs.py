"""The check of a size or a grid."""

from numbers import Integral
from typing import Any

import numpy as np


def check_pair(value: Any, name: str) -> tuple[int, int]:
    """Return `value` as (rows, columns), each at least 1."""
    sides = list(value) if isinstance(value, tuple | list) or np.ndim(value) == 1 else []
    if len(sides) != 2 or not all(isinstance(side, Integral) and int(side) > 0 for side in sides):
        raise ValueError(
            f"{name} must be a pair (rows, columns) of whole numbers of at least 1, not {value!r}"
        )
    return int(sides[0]), int(sides[1])
