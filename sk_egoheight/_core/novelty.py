"""How unlike its training rows a row is, against how unlike held-out ones were."""

from typing import Any

import numpy as np

_SHRINKAGE = 0.01  # of the total variance; a principal direction with less is shrunk away
_FAMILIAR_QUANTILE = 0.95  # of the held-out rows' residuals


def fit_novelty(features: np.ndarray, folds: np.ndarray) -> dict[str, Any]:
    """Find the rows' subspace, and how far each fold lies from that of the others."""
    held_out = [folds == fold for fold in np.unique(folds) if (folds != fold).any()]
    residuals = [_residuals(_subspace(features[~held]), features[held]) for held in held_out]
    threshold = np.quantile(np.concatenate(residuals), _FAMILIAR_QUANTILE) if residuals else 0.0
    return {"subspace": _subspace(features), "novelty_threshold": float(threshold) + 1e-6}


def novelty_scores(model: dict[str, Any], features: np.ndarray) -> np.ndarray:
    """Return a score for each row. That of 95 % of the held-out rows was under 1."""
    return _residuals(model["subspace"], features) / model["novelty_threshold"]


def _subspace(features: np.ndarray) -> dict[str, np.ndarray]:
    """Return the principal directions of the rows, each shrunk by how little they vary in it."""
    centre = features.mean(0)
    _, singular, right = np.linalg.svd(features - centre, full_matrices=False)
    shrunk = singular / np.sqrt(singular**2 + _SHRINKAGE * (singular**2).sum() + 1e-12)
    return {"centre": centre, "directions": right * shrunk[:, None]}


def _residuals(subspace: dict[str, np.ndarray], features: np.ndarray) -> np.ndarray:
    """Return the PCA residual. A new height moves a row within the subspace, a new place off it."""
    features = features - subspace["centre"]
    within = ((features @ subspace["directions"].T) ** 2).sum(1)
    return np.sqrt(np.maximum((features**2).sum(1) - within, 0))
