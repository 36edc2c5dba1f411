"""The classes and functions that a model file may name."""

import dataclasses
import importlib
import inspect
import itertools
import pkgutil
from collections.abc import Iterable
from typing import Any

import numpy as np
import sklearn
from sklearn.base import BaseEstimator

import sk_egoheight

_PYTHON_TYPES = {f"builtins.{kind.__name__}": kind for kind in (bool, int, float, str, object)}
_NUMPY_REDUCTIONS = {"mean", "median", "max", "min", "sum", "std", "var"}
_SKLEARN_SUBMODULES = {"gaussian_process.kernels", "feature_extraction.text", "metrics.pairwise"}
# What these hold only computes: scores, distances, kernels and choices of columns.
_SKLEARN_PURE = {"compose", "feature_selection", "gaussian_process.kernels", "metrics.pairwise"}


def public_path(module: str, name: str) -> str:
    """The path by which users import something that is defined in a private module."""
    package, *parts = module.split(".")
    public = itertools.takewhile(lambda part: not part.startswith("_"), parts)
    return ".".join([package, *(public if package == "sklearn" else ()), name])


def public_name(value: Any) -> str | None:
    """The public path of a class or a function, if any file may name it."""
    module = "numpy" if isinstance(value, np.ufunc) else getattr(value, "__module__", None)
    name = public_path(module or "", getattr(value, "__name__", ""))
    return name if find_public(name) is value else None


def find_public(name: str) -> Any:
    """What has this public path, if neither making nor calling it can run code from the file."""
    package, _, path = name.partition(".")
    module, _, attribute = path.rpartition(".")
    found: Any = _PYTHON_TYPES.get(name)
    if attribute.startswith("_"):
        return None
    if package == "sk_egoheight" and path in vars(sk_egoheight)["__all__"]:
        found = getattr(sk_egoheight, path)
        return found if _is_part(found) else None
    if package == "numpy" and not module:
        found = vars(np).get(attribute)
        is_scalar_type = inspect.isclass(found) and issubclass(found, np.generic)
        is_pure = is_scalar_type or isinstance(found, np.ufunc) or attribute in _NUMPY_REDUCTIONS
        return found if is_pure else None
    if package == "sklearn" and module in {*sklearn.__all__, *_SKLEARN_SUBMODULES}:
        found = getattr(importlib.import_module(f"sklearn.{module}"), attribute, None)
        is_own = getattr(found, "__module__", "").startswith(f"sklearn.{module}")
        return found if is_own and (module in _SKLEARN_PURE or _is_part(found)) else None
    return found


def own_name(value: Any) -> str | None:
    """The path of a user's estimator class or function, which loading takes on trust."""
    is_function = inspect.isfunction(value) and "<" not in value.__qualname__
    if not (is_function or _is_part(value)):
        return None
    is_private = value.__module__.partition(".")[0] in ("sk_egoheight", "sklearn")
    return None if is_private else f"{value.__module__}:{value.__qualname__}"


def find_trusted(names: Iterable[str], trusted: Any) -> dict[str, Any]:
    """Match each of a user's names in a file to what the caller trusts. Nothing else is imported.

    A class that is passed itself may have moved to another module, as from a script to a package.
    """
    trusted = [trusted] if isinstance(trusted, str) or callable(trusted) else list(trusted)
    named = {each.replace(":", ".") for each in trusted if isinstance(each, str)}
    given = [each for each in trusted if not isinstance(each, str)]
    if not all(hasattr(each, "__qualname__") for each in given):
        raise ValueError("trusted takes classes, functions or their full names")
    found, refused = {}, []
    for name in sorted(names):
        module, _, qualname = name.partition(":")
        if alike := [each for each in given if each.__qualname__ == qualname]:
            found[name] = next((each for each in alike if each.__module__ == module), alike[0])
        elif f"{module}.{qualname}" in named:
            found[name] = _import(name)
        else:
            refused.append(f"{module}.{qualname}")
    if refused:
        raise ValueError(
            f"it needs code from outside sk_egoheight and scikit-learn: {', '.join(refused)}. "
            f"If you trust that code, pass trusted={refused} to load_model, or give the command "
            + " ".join(f"--trust {name}" for name in refused)
        )
    return found


def _import(name: str) -> Any:
    try:
        return pkgutil.resolve_name(name)
    except (ImportError, AttributeError, ValueError) as error:
        raise ValueError(
            f"{name.replace(':', '.')} cannot be imported ({error}). Define it in a module that "
            "is installed or on PYTHONPATH, or pass the class itself in trusted="
        ) from error


def _is_part(kind: Any) -> bool:
    """Whether this is the class of an estimator, a splitter or a record."""
    if not inspect.isclass(kind):
        return False
    is_estimator = issubclass(kind, BaseEstimator) or hasattr(kind, "fit")
    return is_estimator or hasattr(kind, "get_n_splits") or dataclasses.is_dataclass(kind)
