"""Calling a fitted pipeline step by step, whether or not metadata routing is on."""

from inspect import signature
from typing import Any

from sklearn.pipeline import Pipeline


def steps_of(model: Any) -> list[Any]:
    """The estimators that `X` passes through. A fitted search stands for its best one."""
    if hasattr(model, "best_estimator_"):
        return steps_of(model.best_estimator_)
    if isinstance(model, Pipeline):
        return [part for _, step in model.steps if hasattr(step, "fit") for part in steps_of(step)]
    return [model]


def transform_through(steps: list[Any], X: Any) -> Any:
    """Pass `X` through fitted transformers."""
    for step in steps:
        X = step.transform(X)
    return X


def predict_with(estimator: Any, X: Any, option: str) -> tuple[Any, Any]:
    """Return predictions and the uncertainty that `option` asks for, or None if none is offered."""
    if option in signature(estimator.predict).parameters:
        return estimator.predict(X, **{option: True})
    return estimator.predict(X), None
