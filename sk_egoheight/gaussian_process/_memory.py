"""Estimating a fit's memory before it starts, and choosing a model that fits in it."""

import numpy as np

from sk_egoheight.gaussian_process._exact import scanned_rank
from sk_egoheight.gaussian_process._inducing import BATCH_ROWS
from sk_egoheight.gaussian_process._kernel import LINEAR_RANK
from sk_egoheight.gaussian_process._scan import LOG_NOISE

MAX_EXACT_ROWS = 3000  # An exact fit's time grows with their cube.
# The share of the limit that holds matrices only to save recomputing them.
CACHE_SHARE = 0.35
_AUTO_POINTS = 500, 2000  # The range that "auto" starts from.
_POINTS_STEP = 50  # It then takes so many fewer, until the fit has room.
_FEWEST_POINTS = 100  # A fit that has room for fewer is refused.
_TABLE_NUMBERS = 40_000  # in one column's likelihood tables
_PASS_FLOPS = 5e10  # One pass costs rows x points², so the points thin out as the rows grow.


def estimate_bytes(n_rows: int, n_features: int, n_columns: int, n_points: int | None) -> float:
    """Return the peak memory of a fit beyond `X` and the cache; `n_points=None` is exact."""
    exact_rank = scanned_rank(n_rows, n_features, n_columns)
    rank = exact_rank if n_points is None else min(n_features, LINEAR_RANK)
    scan = 4 * len(LOG_NOISE) * rank * (rank + n_columns)
    scan += n_columns * (6 * n_rows + _TABLE_NUMBERS)
    if n_points is None:
        return 8.0 * (7 * n_rows**2 + 2 * n_rows * n_features + scan)
    width = n_points + rank + n_columns
    batch = min(n_rows, BATCH_ROWS) * (5 * width + 2 * n_features)
    return 8.0 * (20 * width**2 + 3 * n_points * n_features + batch + scan)


def plan(
    shape: tuple[int, int, int], n_inducing: int | str | None, max_memory_mb: float
) -> tuple[int | None, float]:
    """Return the number of inducing points (None: exact) and the estimate in megabytes.

    `shape` counts the rows, the features and the target columns.
    """
    n_rows = shape[0]
    options: list[int | None]
    if isinstance(n_inducing, str):
        most = min(int(np.clip(np.sqrt(_PASS_FLOPS / n_rows), *_AUTO_POINTS)), n_rows - 1)
        options = [None] if n_rows <= MAX_EXACT_ROWS else []
        options += range(most, _FEWEST_POINTS - 1, -_POINTS_STEP)
    else:
        options = [n_inducing if n_inducing and n_inducing < n_rows else None]
    for n_points in options:
        megabytes = estimate_bytes(*shape, n_points) / 1e6
        if megabytes <= (1 - CACHE_SHARE) * max_memory_mb:
            return n_points, megabytes
    model = "An exact fit" if n_points is None else f"A fit with {n_points:,} inducing points"
    raise ValueError(
        f"{model} of {n_rows:,} rows needs max_memory_mb of about "
        f"{megabytes / (1 - CACHE_SHARE):,.0f}, and it is {max_memory_mb:,g}. "
        "Raise it, or use fewer inducing points (n_inducing)."
    )
