"""95 % intervals of mean errors. A group's rows are alike, so each group counts once."""

from collections.abc import Mapping
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import stdtrit


def mean_interval(values: Any, groups: Any, least: float = 0.0) -> list[float] | None:
    """The interval for the mean of the values that are not NaN, or None with under two groups.

    It is Student's, on the cluster-robust error. A bootstrap of a few groups is far too narrow.
    """
    totals = pd.Series(np.asarray(values)).groupby(np.asarray(groups)).agg(["sum", "count"])
    sums, counts = totals[totals["count"] > 0].to_numpy(float).T
    if (n_groups := len(counts)) < 2:
        return None
    mean = sums.sum() / counts.sum()
    error = np.std(sums - mean * counts, ddof=1) * np.sqrt(n_groups) / counts.sum()
    half_width = stdtrit(n_groups - 1, 0.975) * error
    return [float(max(mean - half_width, least)), float(mean + half_width)]


def differences(
    errors: Mapping[str, np.ndarray], groups: Any, suffix: str = ""
) -> list[dict[str, Any]]:
    """Each method's mean error less each later one's, on the rows that both answered."""
    paired = {(a, b): errors[a] - errors[b] for a, b in combinations(errors, 2)}
    return [
        {
            "first": first,
            "second": second,
            f"difference{suffix}": None if np.isnan(values).all() else float(np.nanmean(values)),
            f"interval{suffix}": mean_interval(values, groups, least=-np.inf),
        }
        for (first, second), values in paired.items()
    ]
