"""Running methods over folds, for heights and poses alike."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.model_selection import LeaveOneGroupOut

from sk_egoheight._core.parallel import on_cluster, parallel_map

Fold = tuple[np.ndarray, np.ndarray]
Methods = str | Sequence[str] | Mapping[str, Any]


def resolve_methods(
    methods: Methods, make: Callable[..., Any], options: dict[str, Any], reserved: Sequence[str]
) -> Mapping[str, Any]:
    """Return estimators by name: the caller's own, or what `make` builds with the options."""
    if not isinstance(methods, Mapping):
        names = [methods] if isinstance(methods, str) else methods
        methods = {name: make(name, **options) for name in names}
    elif options:
        raise ValueError(f"{', '.join(options)} cannot be applied to your own estimators")
    if not methods or set(methods) & set(reserved):
        raise ValueError(f"methods must name at least one, and none of {reserved}")
    return {name: _without_scene_check(model) for name, model in methods.items()}


def _without_scene_check(model: Any) -> Any:
    """Let a model answer for other places and cameras, since its errors there are asked for."""
    names = [name for name in model.get_params() if name.rpartition("__")[2] == "check_scene"]
    return clone(model).set_params(**dict.fromkeys(names, False))


def leave_one_out(labels: np.ndarray) -> list[Fold]:
    """Return a fold for each label, in the order in which they first appear."""
    return list(LeaveOneGroupOut().split(labels, groups=pd.factorize(labels)[0]))


def run_folds(
    fit_predict: Callable[[str, Any, Fold], Any], methods: Mapping[str, Any], folds: list[Fold]
) -> dict[str, list[Any]]:
    """Call `fit_predict` with each method's name and a clone, and list its results by fold."""
    # On one machine the folds take turns: they share this process's cache, and each uses all cores.
    run = partial(_run_fold, fit_predict, methods)
    results = parallel_map(run, folds, n_jobs=-1 if on_cluster() else 1, label="Folds")
    return {name: [result[name] for result in results] for name in methods}


def _run_fold(fit_predict: Callable[..., Any], methods: Mapping[str, Any], fold: Fold) -> Any:
    return {name: fit_predict(name, clone(model), fold) for name, model in methods.items()}
