"""Pooled errors of held-out heights, with intervals over people."""

from typing import Any

import pandas as pd

from sk_egoheight.evaluation._intervals import mean_interval
from sk_egoheight.metrics._intervals import interval_coverage, interval_width


def absolute_errors(rows: pd.DataFrame) -> pd.Series:
    return (rows.predicted_cm - rows.height_cm).abs()


def score_method(rows: pd.DataFrame) -> dict[str, Any]:
    """Score one method's predictions. Refused videos are counted, and left out of the errors."""
    answered = rows[rows.predicted_cm.notna()]
    scores: dict[str, Any] = {"videos": len(rows), "refused": len(rows) - len(answered)}
    if answered.empty:
        return scores | dict.fromkeys(("mae_cm", "mae_interval_cm", "mse_cm2", "r2"))
    errors = absolute_errors(answered)
    mse, variance = float((errors**2).mean()), float(answered.height_cm.var(ddof=0))
    scores |= {
        "mae_cm": float(errors.mean()),
        "mae_interval_cm": mean_interval(errors, answered.person),
        "mse_cm2": mse,
        "r2": 1 - mse / variance if variance else None,
    }
    if answered.low_cm.notna().all():
        intervals = answered[["low_cm", "high_cm"]].to_numpy(float)
        scores["coverage"] = interval_coverage(answered.height_cm, intervals)
        scores["interval_width_cm"] = interval_width(intervals)
    for column in ("person", "mount"):
        if column in answered:
            means = errors.groupby(answered[column].astype(str), sort=False).mean()
            scores[f"mae_cm_per_{column}"] = means.to_dict()
    return scores
