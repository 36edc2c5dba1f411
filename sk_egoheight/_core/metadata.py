"""Getting `groups` and `sample_weight` to every part of a model that takes them."""

from collections.abc import Iterator, Mapping
from inspect import signature
from typing import Any

from sklearn import config_context, get_config
from sklearn.metrics import get_scorer
from sklearn.pipeline import Pipeline
from sklearn.utils.metadata_routing import get_routing_for_object
from sklearn.utils.validation import has_fit_parameter

from sk_egoheight._core.models import steps_of, transform_through


def fit_by_group(model: Any, X: Any, y: Any, groups: Any) -> Any:
    """Fit the model, giving `groups` to each step and splitter that takes them."""
    with config_context(enable_metadata_routing=False):
        return fit_with_metadata(model, X, y, groups=groups)


def fit_with_metadata(model: Any, X: Any, y: Any, **metadata: Any) -> Any:
    """Fit the model. With routing on, the user's requests decide which parts get the metadata.

    With it off, they all do: by name where names reach them, since some estimators (AdaBoost) fail
    under routing, and otherwise by routing for this one call, which marks the parts' requests.
    """
    routes = {name: key for key in metadata for name in routes_to(model, key)}
    is_routing = get_config()["enable_metadata_routing"]
    mixed = [part for part in _parts(model) if _is_mixed_search(part)]
    if None in routes or (is_routing and (routes or mixed)):
        with config_context(enable_metadata_routing=True):
            for part in () if is_routing else _parts(model):
                for key in metadata:
                    _request(part, key, True)
            for part in (part for search in mixed for part in _parts(search)):
                _request(part, "groups", False)
            # Groups are an offer, but weights that no part asks for must be an error.
            takes_groups = get_routing_for_object(model).consumes("fit", ["groups"])
            model.fit(X, y, **{k: v for k, v in metadata.items() if k != "groups" or takes_groups})
    else:
        model.fit(X, y, **{name: metadata[key] for name, key in routes.items()})
    *transformers, last = steps_of(model)
    if mixed and routes_to(last, "groups") and not any(map(_is_mixed_search, _parts(last))):
        # The candidates were compared without groups, so the winner is fitted again with them.
        with config_context(enable_metadata_routing=False):
            fit_with_metadata(last, transform_through(transformers, X), y, **metadata)
    return model


def routes_to(model: Any, key: str) -> list[Any]:
    """For each part that takes `key`, the parameter that reaches it without routing, or None."""
    if not _is_estimator(model):
        return []
    if has_fit_parameter(model, key):
        return [key]
    if isinstance(model, Pipeline):
        return [r and f"{name}__{r}" for name, step in model.steps for r in routes_to(step, key)]
    splitter = list(get_routing_for_object(getattr(model, "cv", None)).consumes("split", [key]))
    if key == "groups" and _is_mixed_search(model):
        return splitter
    if _search_space(model) is not None:
        # A search keeps `groups` for its splitter, and hands every other name on.
        return splitter + [None if r == "groups" else r for r in routes_to(model.estimator, key)]
    return [None] if splitter or any(routes_to(part, key) for part in _children(model)) else []


def _is_estimator(value: Any) -> bool:
    return hasattr(value, "fit") and not isinstance(value, type)


def _children(model: Any) -> Iterator[Any]:
    """Yield the estimators in an estimator's parameters, a search's candidates included."""
    pending = [model.get_params(deep=False)] if hasattr(model, "get_params") else []
    for value in pending:
        if _is_estimator(value):
            yield value
        elif isinstance(value, Mapping | list | tuple):
            pending += value.values() if isinstance(value, Mapping) else value


def _parts(model: Any) -> list[Any]:
    return [model, *(part for child in _children(model) for part in _parts(child))]


def _search_space(model: Any) -> Any:
    return getattr(model, "param_grid", getattr(model, "param_distributions", None))


def _is_mixed_search(model: Any) -> bool:
    """Whether only some candidates take `groups`. A search gives all of them the same arguments."""
    if (space := _search_space(model)) is None:
        return False
    replaced = model.estimator.get_params()
    return any(
        routes_to(candidate, "groups") != routes_to(replaced.get(name), "groups")
        for grid in ([space] if isinstance(space, Mapping) else space)
        for name, candidates in grid.items()
        if isinstance(candidates, list | tuple)
        for candidate in candidates
    )


def _request(part: Any, key: str, wanted: bool) -> None:
    for method in ("fit", "score"):
        setter = getattr(part, f"set_{method}_request", None)
        if setter and key in signature(setter).parameters:
            setter(**{key: wanted})
    if key == "sample_weight" and isinstance(getattr(part, "scoring", None), str):
        part.scoring = get_scorer(part.scoring).set_score_request(sample_weight=True)
