"""Checking what the user gives to the regressor."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
import xxhash

from sk_egoheight.gaussian_process._kernel import Hyperparameters

_LARGEST = 1e30  # in any unit; the kernel takes high powers of the inputs


def check_no_gaps(y: Any) -> None:
    """Name the rows of `y` that hold no number, as gaps in motion capture do."""
    values = np.asarray(y)
    if values.dtype.kind != "f" or not values.ndim:
        return
    gaps = np.unique(np.nonzero(~np.isfinite(values))[0])
    if len(gaps):
        raise ValueError(
            f"Input y contains NaN or infinity in {len(gaps)} of {len(values)} rows, first in row "
            f"{gaps[0]}. Drop the frames that have no pose from both X and y."
        )


def check_flat_rows(X: Any) -> None:
    """Explain rows that are arrays of their own, as a pipeline gives for whole videos."""
    if isinstance(X, np.ndarray) and X.dtype == object and X.size and np.ndim(X.flat[0]) > 1:
        raise ValueError(
            "Each row of X holds a whole video or a set of descriptors, and one pose needs one "
            "vector. Pass a Frame(video, index) for each frame, and put BagOfVisualWords after "
            "a step that gives sets."
        )


def check_groups(groups: Any, n_rows: int) -> np.ndarray:
    """Return one integer label for each row."""
    labels = np.asarray(groups, dtype=object)
    if labels.shape != (n_rows,):
        raise ValueError(f"groups needs one label for each of {n_rows} rows, not {labels.shape}.")
    codes = pd.factorize(labels)[0]
    if codes.min() < 0:
        raise ValueError(f"groups has no label in row {codes.argmin()}.")
    return codes


def check_hyperparameters(given: Any, n_outputs: int) -> np.ndarray:
    """Return fixed hyperparameters as an `(outputs, 5)` table."""
    names = Hyperparameters._fields
    if not isinstance(given, Mapping) or set(given) != set(names):
        raise ValueError(f"hyperparameters must be a dict with the keys {names}, not {given!r}.")
    table = np.empty((n_outputs, len(names)))
    for column, name in enumerate(names):
        values = np.asarray(given[name], dtype=float)
        if values.shape not in {(), (1,), (n_outputs,)}:
            raise ValueError(
                f"hyperparameters[{name!r}] must be one number, or one for each of the "
                f"{n_outputs} outputs, but has the shape {values.shape}."
            )
        optional = name in {"constant", "linear"}
        if not np.all(np.isfinite(values) & (values >= 0 if optional else values > 0)):
            bound = "zero or more" if optional else "above zero"
            raise ValueError(f"hyperparameters[{name!r}] must be {bound}, not {given[name]!r}.")
        table[:, column] = values
    return table


def blank_rows(X: np.ndarray, skip_blank: bool) -> np.ndarray:
    """Flag the rows that stand for an image with nothing in it."""
    return np.asarray(~X.any(axis=1)) if skip_blank else np.zeros(len(X), dtype=bool)


def check_magnitude(values: np.ndarray, name: str) -> None:
    """Refuse numbers whose squares and products would overflow."""
    if float(max(values.max(), -values.min())) > _LARGEST:
        raise ValueError(f"{name} holds values beyond ±{_LARGEST:g}. Rescale it.")


def distinct_rows(X: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Return the first index of each different pair of features and targets."""
    first: dict[bytes, int] = {}
    for row, (features, targets) in enumerate(zip(X, y, strict=True)):
        first.setdefault(xxhash.xxh128_digest(features.tobytes() + targets.tobytes()), row)
    return np.array(list(first.values()))
