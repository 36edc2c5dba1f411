"""Telling whether an estimator saved under one scikit-learn still works under another.

Its answers for a few made-up rows are saved with it, and compared when the versions differ.
"""

import copy
import warnings
from typing import Any

import numpy as np
import sklearn
from scipy.sparse import issparse
from sklearn.exceptions import InconsistentVersionWarning, NotFittedError

Answers = dict[str, list[Any]]

_METHODS = ("predict", "predict_proba", "decision_function", "transform")
_ROWS, _VALUES_KEPT = 4, 16
_TOLERANCE = 1e-3  # Of the largest answer: far above float32's rounding, far below a new formula.
# These hold only plain parameters and coefficients, so running at all is proof enough.
_PLAIN = ("sklearn.linear_model.", "sklearn.preprocessing.")


def probe(estimator: Any) -> Answers:
    """A sample of what each method gives, leaving out those that refuse or that draw at random."""
    first, second = _answers(estimator), _answers(estimator)
    return {
        method: values
        for method, values in first.items()
        if isinstance(values, list) and _agree(second[method], values)
    }


def check_answers(estimator: Any, saved: Answers, saved_by: str) -> None:
    """Raise an error if the estimator no longer answers as it did, and warn if nothing tells."""
    found = _answers(estimator)
    for method in {*found, *saved}:
        outcome = found.get(method)
        # With no answer to compare, only a missing attribute cannot be the made-up rows' fault.
        is_broken = isinstance(outcome, AttributeError) and not isinstance(outcome, NotFittedError)
        if is_broken or (method in saved and not _agree(outcome, saved[method])):
            fault = "gives other values" if isinstance(outcome, list) else f"fails ({outcome})"
            raise version_error(f"{type(estimator).__name__}.{method} {fault}", saved_by)
    if found and not saved and not type(estimator).__module__.startswith(_PLAIN):
        warning = InconsistentVersionWarning(
            estimator_name=type(estimator).__name__,
            current_sklearn_version=sklearn.__version__,
            original_sklearn_version=saved_by,
        )
        warnings.warn(warning, stacklevel=1)


def version_error(fault: str, saved_by: str) -> ValueError:
    return ValueError(
        f"it was saved with scikit-learn {saved_by}, and with {sklearn.__version__} its {fault}. "
        f"Fit it again, or install scikit-learn=={saved_by}"
    )


def _answers(estimator: Any) -> dict[str, list[Any] | Exception]:
    """Pipelines and unfitted estimators give none: they have no `n_features_in_` of their own."""
    if not (n_features := vars(estimator).get("n_features_in_")):
        return {}
    X: Any = np.random.RandomState(0).uniform(0.1, 1, (_ROWS, n_features))
    if categories := getattr(estimator, "categories_", None):
        X = np.array([[known[-1] for known in categories]], object)
    if hasattr(estimator, "feature_names_in_"):
        import pandas as pd

        X = pd.DataFrame(X, columns=estimator.feature_names_in_)
    estimator = copy.deepcopy(estimator)  # Its generator, if it has one, must not move.
    answers: dict[str, list[Any] | Exception] = {}
    with (
        warnings.catch_warnings(action="ignore"),
        sklearn.config_context(transform_output="default"),
    ):
        for method in _METHODS:
            try:
                if hasattr(estimator, method):
                    answers[method] = _sample(getattr(estimator, method)(X.copy()))
            except Exception as error:  # It may want text, counts or images.
                answers[method] = error
    return answers


def _sample(output: Any) -> list[Any]:
    values = np.ravel(output.toarray() if issparse(output) else output)
    chosen = values[np.linspace(0, len(values) - 1, _VALUES_KEPT, dtype=int)]
    return chosen.astype(float if chosen.dtype.kind in "biuf" else str).tolist()


def _agree(found: Any, expected: list[Any]) -> bool:
    if not isinstance(found, list) or str in (type(found[0]), type(expected[0])):
        return found == expected
    margin = _TOLERANCE * np.abs(np.nan_to_num(expected, posinf=0, neginf=0)).max()
    return np.allclose(found, expected, rtol=0, atol=margin, equal_nan=True)
