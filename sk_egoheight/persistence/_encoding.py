"""Writing a fitted model as a tree of JSON values beside a set of arrays."""

import os
from typing import Any

import numpy as np
import sklearn
from scipy.interpolate import BSpline
from scipy.sparse import issparse, isspmatrix
from sklearn.utils import Bunch

from sk_egoheight._core.base import RowTransformer
from sk_egoheight.persistence._embedded import embed
from sk_egoheight.persistence._names import own_name, public_name
from sk_egoheight.persistence._probes import probe
from sk_egoheight.pipelines._lens import measured_lens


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
    if isinstance(value, np.ma.MaskedArray):
        return {"masked": each([value.data, value.mask])}
    if isinstance(value, np.ndarray) and value.dtype.kind in "biuf":
        key = str(len(arrays))
        arrays[key] = np.array(value, order="C")
        return {"array": key}
    if isinstance(value, np.ndarray) and value.dtype.kind in "OU":
        kind = "objects" if value.dtype == object else "texts"
        return {kind: each(value.ravel().tolist()), "shape": value.shape}
    if isinstance(value, np.dtype) and value.kind in "biufOU":
        return {"dtype": value.str}
    if issparse(value):
        table = value.tocoo()
        parts = [table.data, table.row, table.col, value.shape, value.format, isspmatrix(value)]
        return {"sparse": each(parts)}
    if isinstance(value, BSpline):  # Its attributes change between versions of SciPy.
        return {"spline": each([*value.tck, value.extrapolate])}
    if type(value) in (list, tuple, set, frozenset):
        return {type(value).__name__: each(value)}
    if isinstance(value, slice | range):
        return {type(value).__name__: each([value.start, value.stop, value.step])}
    if isinstance(value, Bunch):
        return {"bunch": each([dict(value)])}
    if isinstance(value, dict):
        return {"keys": each(value), "values": each(value.values())}
    if isinstance(value, np.random.RandomState):
        return {"random": encode(value.get_state(), arrays)}
    if isinstance(value, os.PathLike) and public_name(type(value)) is None:
        return os.fspath(value)
    if hasattr(value, "__name__"):  # A class or a function.
        return _encode_name(value, "name")
    return _encode_object(value, arrays)


def _encode_name(value: Any, key: str) -> dict[str, Any]:
    if name := public_name(value):
        return {key: name}
    if name := own_name(value):
        return {key: name, "needs_trust": name}
    qualname = getattr(value, "__qualname__", value.__name__)
    raise UnsavableError(f"{getattr(value, '__module__', None) or type(value).__name__}.{qualname}")


def _encode_object(value: Any, arrays: dict[str, np.ndarray]) -> Any:
    node = _encode_name(type(value), "class")
    state = value.__getstate__() or {}
    if not isinstance(state, dict):
        raise UnsavableError(node["class"])
    state = state | measured_lens(value)
    if "memory" in state and ("needs_trust" not in node or isinstance(value, RowTransformer)):
        state["memory"] = None  # Whoever loads the model has not asked for files on their disk.
    if "device" in state and node["class"].startswith("sk_egoheight."):
        # Nor need they have the GPU that it was fitted on.
        state["device"] = "cpu" if str(state["device"]).startswith("cpu") else "auto"
    requests = state.pop("_metadata_request", None)
    methods = [m for m in ("fit", "predict", "transform", "score") if hasattr(requests, m)]
    node["routing"] = {method: getattr(requests, method).requests for method in methods}
    lineage = type(value).__mro__
    if any(kind.__module__.startswith("sklearn.") and hasattr(kind, "fit") for kind in lineage):
        node["probe"] = {"saved_by": sklearn.__version__, "saved": probe(value)}
    held = len(arrays)
    try:
        return node | {"state": encode(state, arrays)}
    except UnsavableError:
        is_embeddable = "_sklearn_version" in state and "sklearn.pipeline." not in node["class"]
        if not (blob := is_embeddable and embed(value)):
            raise
        for key in list(arrays)[held:]:
            del arrays[key]
        return {"skops": encode(np.frombuffer(blob, np.uint8), arrays), "probe": node["probe"]}
