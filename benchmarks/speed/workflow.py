"""Searches, the thin estimators and model files."""

import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any
from unittest import mock

import joblib
import numpy as np
from sklearn.linear_model import Ridge
from sklearn.model_selection import GridSearchCV, LeaveOneGroupOut

import sk_egoheight as sk
from benchmarks.speed._inputs import walks
from benchmarks.speed._timing import Comparison
from sk_egoheight._core import base


def _search(data: Any, memory: str | None = None) -> None:
    pipeline = sk.make_height_pipeline("hog").set_params(memory=memory)
    grid = {"videoregressor__estimator__alpha": np.logspace(-1, 4, 6)}
    search = GridSearchCV(pipeline, grid, cv=LeaveOneGroupOut(), scoring="neg_mean_absolute_error")
    search.fit(data.videos, data.heights, groups=data.groups)


def _search_with_pipeline_memory(data: Any) -> None:
    def uncached(function: Any, rows: list[Any], params: dict[str, Any], **_: Any) -> list[Any]:
        return [function(row, **params) for row in rows]

    with tempfile.TemporaryDirectory() as folder, mock.patch.object(base, "map_cached", uncached):
        _search(data, folder)


def headline() -> Iterator[Comparison]:
    data = walks(10)
    yield Comparison(
        "A search of ten folds x six settings from 20 walks, `hog`",
        "`Pipeline(memory=)`, no per-video cache",
        partial(_search, data),
        partial(_search_with_pipeline_memory, data),
        repeats=1,
    )


def further() -> Iterator[Comparison]:
    data = walks(2)
    for videos in (20, 600):
        rows = list(np.random.default_rng(0).normal(size=(videos, 40, 300)))
        y = np.arange(videos)
        yield Comparison(
            f"`VideoRegressor(Ridge())`, {videos} videos",
            "`Ridge` on joined frames, pooled by hand",
            lambda rows=rows, y=y: sk.VideoRegressor(Ridge()).fit(rows, y).predict(rows),
            lambda rows=rows, y=y: _pooled_by_hand(rows, y),
            repeats=9,
        )
    model = sk.make_height_pipeline("two-stream").set_params(twostreamregressor__epochs=1)
    model.fit(data.videos[:2], data.heights[:2])
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "model")
        yield Comparison(
            "`save_model` and `load_model`, two-stream",
            "`joblib.dump` and `joblib.load`",
            lambda: (sk.save_model(model, path), sk.load_model(path)),
            lambda: (joblib.dump(model, path), joblib.load(path)),
            repeats=9,
        )


def _pooled_by_hand(rows: list[np.ndarray], y: np.ndarray) -> list[float]:
    counts = list(map(len, rows))
    model = Ridge().fit(np.concatenate(rows), np.repeat(y, counts))
    parts = np.split(model.predict(np.concatenate(rows)), np.cumsum(counts)[:-1])
    return [part.mean() for part in parts]
