"""Building a model again from its tree of JSON values and its arrays."""

import inspect
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import sklearn
from scipy.interpolate import BSpline
from scipy.sparse import coo_array, coo_matrix
from sklearn.base import BaseEstimator
from sklearn.exceptions import InconsistentVersionWarning
from sklearn.utils import Bunch

from sk_egoheight._core.base import RowTransformer
from sk_egoheight._core.rows import ragged
from sk_egoheight.persistence._embedded import extract
from sk_egoheight.persistence._migrations import migrate
from sk_egoheight.persistence._names import find_public
from sk_egoheight.persistence._probes import check_answers, version_error


def _sparse(data: Any, rows: Any, columns: Any, shape: Any, layout: str, is_matrix: bool) -> Any:
    table = (coo_matrix if is_matrix else coo_array)((data, (rows, columns)), shape)
    # Otherwise the entries are sorted, and products with them round differently than before.
    table.has_canonical_format = layout in ("csr", "csc")
    return table.asformat(layout)


_FROM_ITEMS: dict[str, Any] = {"list": list, "tuple": tuple, "set": set, "frozenset": frozenset}
_FROM_ARGUMENTS: dict[str, Callable[..., Any]] = {
    "slice": slice,
    "range": range,
    "masked": np.ma.MaskedArray,
    "sparse": _sparse,
    "spline": BSpline,
    "bunch": lambda items: Bunch(**items),
}


@dataclass
class Decoder:
    """The inverse of `encode`, for one file."""

    arrays: dict[str, np.ndarray]
    format_version: int
    trusted: dict[str, Any]

    def decode(self, node: Any) -> Any:
        """The value that `encode` turned into `node`."""

        def each(key: str) -> list[Any]:
            return [self.decode(item) for item in node[key]]

        if not isinstance(node, dict):
            return node
        kind = next(iter(node))
        if kind in _FROM_ITEMS:
            return _FROM_ITEMS[kind](each(kind))
        if kind in _FROM_ARGUMENTS:
            return _FROM_ARGUMENTS[kind](*each(kind))
        match kind:
            case "scalar":
                return self.decode(node[kind])[()]
            case "array":
                return self.arrays[node[kind]]
            case "objects":
                return ragged(each(kind)).reshape(node["shape"])
            case "texts":
                return np.array(each(kind), str).reshape(node["shape"])
            case "dtype":
                return np.dtype(node[kind])
            case "keys":
                return dict(zip(each("keys"), each("values"), strict=True))
            case "random":
                random = np.random.RandomState()
                random.set_state(self.decode(node[kind]))
                return random
            case "name":
                return self._find(node[kind])
            case "skops":
                return self._extract(node)
        return self._build(node)

    def _find(self, name: str) -> Any:
        found = self.trusted.get(name) or find_public(name)
        if found is None:
            raise ValueError(f"it names {name!r}, which is not installed or a model may not hold")
        return found

    def _build(self, node: dict[str, Any]) -> Any:
        name = node["class"]
        kind = self._find(name)
        state = migrate(name, self.decode(node["state"]), self.format_version)
        value: Any = object.__new__(kind)
        if isinstance(value, BaseEstimator):  # Parameters added since the file was written.
            parameters = inspect.signature(kind).parameters.values()
            state = {p.name: p.default for p in parameters if p.default is not p.empty} | state
        if isinstance(value, RowTransformer) and "memory" in state:
            state["memory"] = None  # A cache holds pickles, so a file may not choose one.
        # `check_answers` takes the place of scikit-learn's own warning about versions.
        probe = node.get("probe", {})
        saved_by = probe.get("saved_by") or state.get("_sklearn_version")
        if "_sklearn_version" in state:
            state["_sklearn_version"] = sklearn.__version__
        getattr(value, "__setstate__", vars(value).update)(state)
        vars(value).pop("_sklearn_version", None)
        with sklearn.config_context(enable_metadata_routing=True):
            for method, requests in node["routing"].items():
                if requests and hasattr(value, f"set_{method}_request"):
                    getattr(value, f"set_{method}_request")(**requests)
        if saved_by and saved_by != sklearn.__version__:
            check_answers(value, probe.get("saved", {}), saved_by)
        return value

    def _extract(self, node: dict[str, Any]) -> Any:
        blob, probe = self.decode(node["skops"]).tobytes(), node.get("probe", {})
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always", InconsistentVersionWarning)
            try:
                value, fault = extract(blob), None
            except Exception as error:  # Compiled parts fail in ways of their own.
                value, fault = None, error
        # Before format 3, only the warnings tell who saved it.
        told = (getattr(each.message, "original_sklearn_version", None) for each in caught)
        saved_by = probe.get("saved_by") or next(filter(None, told), sklearn.__version__)
        if fault and saved_by == sklearn.__version__:
            raise ValueError(f"a part cannot be read ({fault})") from fault
        if fault:
            raise version_error(f"parts cannot be read ({fault})", saved_by) from fault
        if saved_by != sklearn.__version__:
            check_answers(value, probe.get("saved", {}), saved_by)
        return value
