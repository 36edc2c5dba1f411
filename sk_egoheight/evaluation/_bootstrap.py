"""95 % intervals of mean errors. Whole groups are resampled, since a group's rows are alike."""

from collections.abc import Mapping
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd

_RESAMPLES = 2000  # 50 of them lie beyond each end, which steadies it


def mean_interval(values: Any, groups: Any) -> list[float] | None:
    """The interval for the mean of the values that are not NaN, or None with under two groups."""
    totals = pd.Series(np.asarray(values)).groupby(np.asarray(groups)).agg(["sum", "count"])
    totals = totals[totals["count"] > 0].to_numpy()
    if len(totals) < 2:
        return None
    draws = np.random.default_rng(0).multinomial(
        len(totals), np.full(len(totals), 1 / len(totals)), _RESAMPLES
    )
    sums, counts = (draws @ totals).T
    return np.percentile(sums / counts, [2.5, 97.5]).tolist()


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
            f"interval{suffix}": mean_interval(values, groups),
        }
        for (first, second), values in paired.items()
    ]
