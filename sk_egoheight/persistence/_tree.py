"""A fitted model as a tree of JSON values beside a set of arrays."""

import inspect
import os
from typing import Any

import numpy as np
from sklearn import config_context
from sklearn.base import BaseEstimator

from sk_egoheight._core.rows import ragged
from sk_egoheight.persistence._classes import find_class, public_name
from sk_egoheight.persistence._migrations import migrate

_SEQUENCES = {"list": list, "tuple": tuple}
# These hold only plain parameters and coefficients, which read the same in every scikit-learn.
_STABLE = ("sklearn.pipeline.", "sklearn.linear_model.", "sklearn.preprocessing.")
# Compiled parts of scikit-learn's trees and neighbours, which have no public name.
_SKLEARN_INTERNALS = {"Tree", "TreePredictor", "KDTree", "BallTree", "EuclideanDistance64"}


class UnsavableError(TypeError):
    """A value that a model file cannot hold."""


def encode(value: Any, arrays: dict[str, np.ndarray]) -> Any:
    """Return the JSON form of `value`, and add its numeric arrays to `arrays`."""

    def each(items: Any) -> list[Any]:
        return [encode(item, arrays) for item in items]

    if isinstance(value, np.generic):
        return {"scalar": encode(np.asarray(value), arrays)}
    if value is None or isinstance(value, bool | int | float | str):
        return value
    if isinstance(value, np.ndarray) and value.dtype.kind in "biuf":
        key = str(len(arrays))
        arrays[key] = np.array(value, order="C")
        return {"array": key}
    if isinstance(value, np.ndarray) and value.dtype.kind in "OU":
        kind = "objects" if value.dtype == object else "texts"
        return {kind: each(value.ravel().tolist()), "shape": value.shape}
    if type(value) in (list, tuple):
        return {type(value).__name__: each(value)}
    if isinstance(value, dict):
        return {"keys": each(value), "values": each(value.values())}
    if isinstance(value, np.random.RandomState):
        return {"random": encode(value.get_state(), arrays)}
    if isinstance(value, os.PathLike) and public_name(type(value)) is None:
        return os.fspath(value)
    return _encode_object(value, arrays)


def _encode_object(value: Any, arrays: dict[str, np.ndarray]) -> Any:
    name = public_name(type(value))
    if name is None:
        raise UnsavableError(f"{type(value).__module__}.{type(value).__qualname__}")
    state = dict(value.__getstate__() or {})
    if "memory" in state:  # Whoever loads the model has not asked for files on their disk.
        state["memory"] = None
    requests = state.pop("_metadata_request", None)
    methods = [m for m in ("fit", "predict", "transform", "score") if hasattr(requests, m)]
    routing = {method: getattr(requests, method).requests for method in methods}
    held = len(arrays)
    try:
        return {"class": name, "state": encode(state, arrays), "routing": routing}
    except UnsavableError:
        if not name.startswith("sklearn.") or name.startswith("sklearn.pipeline."):
            raise
        import skops.io

        blob = skops.io.dumps(value)
        if _untrusted(blob)[1]:
            raise
        for key in list(arrays)[held:]:
            del arrays[key]
        return {"skops": encode(np.frombuffer(blob, np.uint8), arrays)}


def decode(node: Any, arrays: dict[str, np.ndarray], version: int) -> Any:
    """The value that `encode` turned into `node`, in a file of this format version."""

    def each(key: str) -> list[Any]:
        return [decode(item, arrays, version) for item in node[key]]

    if not isinstance(node, dict):
        return node
    kind = next(iter(node))
    match kind:
        case "scalar":
            return decode(node[kind], arrays, version)[()]
        case "array":
            return arrays[node[kind]]
        case "objects":
            return ragged(each(kind)).reshape(node["shape"])
        case "texts":
            return np.array(each(kind), str).reshape(node["shape"])
        case "list" | "tuple":
            return _SEQUENCES[kind](each(kind))
        case "keys":
            return dict(zip(each("keys"), each("values"), strict=True))
        case "random":
            random = np.random.RandomState()
            random.set_state(decode(node[kind], arrays, version))
            return random
        case "skops":
            import skops.io

            blob = decode(node[kind], arrays, version).tobytes()
            return skops.io.loads(blob, trusted=_untrusted(blob)[0])
    state = migrate(node["class"], decode(node["state"], arrays, version), version)
    return _decode_object(node["class"], state, node["routing"])


def _decode_object(name: str, state: dict[str, Any], routing: dict[str, dict[str, Any]]) -> Any:
    kind = find_class(name)
    if kind is None:
        raise ValueError(f"it names {name!r}, which a model may not hold")
    value: Any = object.__new__(kind)
    if isinstance(value, BaseEstimator):  # Parameters added since the file was written.
        parameters = inspect.signature(kind).parameters.values()
        state = {p.name: p.default for p in parameters if p.default is not p.empty} | state
    if name.startswith(_STABLE) or not hasattr(value, "__setstate__"):
        state.pop("_sklearn_version", None)
        vars(value).update(state)
    else:
        value.__setstate__(state)
    with config_context(enable_metadata_routing=True):
        for method, requests in routing.items():
            if requests and hasattr(value, f"set_{method}_request"):
                getattr(value, f"set_{method}_request")(**requests)
    return value


def _untrusted(blob: bytes) -> tuple[list[str], list[str]]:
    """The types that skops does not vouch for: those that we accept, and the others."""
    import skops.io

    names = skops.io.get_untrusted_types(data=blob)
    known = [
        name
        for name in names
        if name.startswith("sklearn.") and name.rpartition(".")[2] in _SKLEARN_INTERNALS
    ]
    return known, [name for name in names if name not in known]
