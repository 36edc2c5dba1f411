"""Height from appearance alone, in footage like that of the training set."""

from typing import Any

import numpy as np

from sk_egoheight._core.novelty import fit_novelty, novelty_scores
from sk_egoheight.geometry._camera import Floats, Integers
from sk_egoheight.geometry._signals import gaussian

_PENALTIES = np.geomspace(0.01, 10, 7)  # against the mean squared length of a row
_ERROR_OF_NO_MODEL = 0.2  # in log height: about the spread from waist to head
_NOVELTY_SOFTNESS = 0.12  # share of the threshold over which familiarity fades past it


def fit_appearance(features: Floats, log_heights: Floats, folds: Integers) -> dict[str, Any]:
    """Fit a ridge regression, with its penalty and its error found fold by fold."""
    centre, intercept = features.mean(0), float(log_heights.mean())
    features = features - centre
    held_out = [folds == fold for fold in np.unique(folds) if (folds != fold).any()]
    left, singular, right = np.linalg.svd(features, full_matrices=False)
    best_error = max(float(log_heights.std()), _ERROR_OF_NO_MODEL)
    coefficients = np.zeros(len(centre))
    for penalty in _PENALTIES * ((singular**2).sum() / len(features) + 1e-12) if held_out else ():
        shrunk = singular / (singular**2 + penalty)
        hat = left * (singular * shrunk) @ left.T + 1 / len(features)
        residuals = log_heights - hat @ log_heights
        for held in held_out:  # The hat matrix gives a fold's residuals with no new fit.
            leverage = hat[np.ix_(held, held)]
            residuals[held] = np.linalg.solve(np.eye(held.sum()) - leverage, residuals[held])
        if (error := float(np.sqrt(np.mean(residuals**2)))) < best_error:
            best_error = error
            coefficients = right.T @ (shrunk * (left.T @ (log_heights - intercept)))
    return {
        "centre": centre,
        "coefficients": coefficients,
        "intercept": intercept,
        "error": best_error,
        **fit_novelty(features, folds),
    }


def apply_appearance(model: dict[str, Any], features: Floats) -> tuple[Floats, Floats]:
    """Return each row's log height, and its familiarity from 0 to 1."""
    features = features - model["centre"]
    excess = np.maximum(novelty_scores(model, features) - 1, 0)
    log_heights = model["intercept"] + features @ model["coefficients"]
    return log_heights, gaussian(excess, _NOVELTY_SOFTNESS)
