"""Calling a pipeline the same way whether or not metadata routing is on."""

from typing import Any

from sklearn import config_context
from sklearn.pipeline import Pipeline

from sk_egoheight._core.groups import group_parameters


def fit_by_group(model: Any, X: Any, y: Any, groups: Any) -> Any:
    """Fit the model, giving `groups` to each step and splitter that takes them."""
    with config_context(enable_metadata_routing=False):
        return model.fit(X, y, **dict.fromkeys(group_parameters(model), groups))


def steps_of(model: Any) -> list[Any]:
    """The estimators that `X` passes through. A fitted search stands for its best one."""
    if hasattr(model, "best_estimator_"):
        return steps_of(model.best_estimator_)
    if isinstance(model, Pipeline):
        return [part for _, step in model.steps if hasattr(step, "fit") for part in steps_of(step)]
    return [model]
