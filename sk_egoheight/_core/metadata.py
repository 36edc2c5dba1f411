"""Getting `groups` and `sample_weight` to every part of a model that takes them."""

from inspect import signature
from typing import Any

from sklearn import config_context, get_config
from sklearn.metrics import get_scorer
from sklearn.model_selection import GridSearchCV, RandomizedSearchCV
from sklearn.pipeline import Pipeline
from sklearn.utils.metadata_routing import get_routing_for_object
from sklearn.utils.validation import has_fit_parameter


def fit_with_metadata(model: Any, X: Any, y: Any, **metadata: Any) -> Any:
    """Fit the model. With routing on, the user's requests decide which parts get the metadata.

    With it off, they all do: by name where names reach them, since some estimators (AdaBoost) fail
    under routing, and otherwise by routing for this one call, which marks the parts' requests.
    """
    routes = {name: key for key in metadata for name in routes_to(model, key)}
    if get_config()["enable_metadata_routing"] and routes:
        return _fit_routed(model, X, y, metadata)
    if None not in routes:
        return model.fit(X, y, **{name: metadata[key] for name, key in routes.items()})
    with config_context(enable_metadata_routing=True):
        for part in (model, *model.get_params().values()):
            for key in metadata:
                _request(part, key)
        return _fit_routed(model, X, y, metadata)


def routes_to(model: Any, key: str) -> list[Any]:
    """For each part that takes `key`, the parameter that reaches it without routing, or None."""
    if not hasattr(model, "fit") or isinstance(model, type):
        return []
    if has_fit_parameter(model, key):
        return [key]
    if isinstance(model, Pipeline):
        return [r and f"{name}__{r}" for name, step in model.steps for r in routes_to(step, key)]
    splitter = list(get_routing_for_object(getattr(model, "cv", None)).consumes("split", [key]))
    if isinstance(model, GridSearchCV | RandomizedSearchCV):
        # A search keeps `groups` for its splitter, and hands every other name on.
        return splitter + [None if r == "groups" else r for r in routes_to(model.estimator, key)]
    parts = model.get_params().values() if hasattr(model, "get_params") else ()
    return [None] if splitter or any(routes_to(part, key) for part in parts) else []


def _request(part: Any, key: str) -> None:
    for method in ("fit", "score"):
        setter = getattr(part, f"set_{method}_request", None)
        if setter and key in signature(setter).parameters:
            setter(**{key: True})
    if key == "sample_weight" and isinstance(getattr(part, "scoring", None), str):
        part.scoring = get_scorer(part.scoring).set_score_request(sample_weight=True)


def _fit_routed(model: Any, X: Any, y: Any, metadata: dict[str, Any]) -> Any:
    # Groups are an offer, but weights that no part asks for must be an error.
    if not get_routing_for_object(model).consumes("fit", ["groups"]):
        metadata = {key: value for key, value in metadata.items() if key != "groups"}
    return model.fit(X, y, **metadata)
